"""Puts `simpler` and `simpler_setup` into this process. Not being on disk, they shadow no real ones."""

import sys
from collections.abc import Callable, Iterable
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

from . import _native, buffers, callables, chip_worker, compiler, config, scene, scene_args, settings, tensors
from .errors import NotOffered
from .node import domains, orchestrator, registry, scenes, sub_server
from .run_handle import RunHandle
from .worker import Worker


def _named(*members: Any) -> dict[str, object]:
    return {member.__name__: member for member in members}


_SCENES = _named(
    scene.SceneTestCase,
    scene.SceneTestLevel,
    scene.scene_level,
    scene.scene_test,
    scenes.CallableNamespace,
    scene_args.Scalar,
    scene_args.TaskArgsBuilder,
    scene_args.TensorArg,
)
_TASK_INTERFACE = _named(
    callables.ChipCallable,
    callables.CoreCallable,
    chip_worker.ChipWorker,
    config.CallConfig,
    config.RuntimeEnv,
    domains.ChipDomainContext,
    domains.CommBufferSpec,
    domains.CommDomainHandle,
    tensors.ArgDirection,
    tensors.ChipTensor,
    _native.DataType,
    tensors.TaskArgs,
    tensors.TensorArgType,
    _native.get_element_size,
    tensors.scalar_to_uint64,
) | {
    "ChipStorageTaskArgs": tensors.TaskArgs,
    "Tensor": tensors.ChipTensor,
    "MAX_TENSOR_DIMS": tensors.MAX_RANK,
}
_BUFFERS = _named(
    buffers.AccessMode, buffers.AddressSpace, buffers.BackendKind, buffers.Buffer, buffers.CanonicalIdentity
) | {"OWNER_INSTANCE_ID_BYTES": buffers.OWNER_INSTANCE_ID_BYTES, "Tensor": tensors.ChipTensor}
_LIMITS = {"MAX_REGISTERED_CALLABLE_IDS": registry.MAX_REGISTERED_CALLABLE_IDS}
_INTEROP = {"make_chip_tensor_arg": tensors.on_host, "torch_dtype_to_datatype": tensors.to_datatype}
_SETUP: dict[str, dict[str, object]] = {
    "elf_parser": _named(compiler.extract_text_section),
    "kernel_compiler": _named(compiler.KernelCompiler),
    "log_config": _named(settings.configure_logging),
    "platform_info": _named(settings.parse_platform),
    "pto_isa": _named(compiler.ensure_pto_isa_root),
    "runtime_builder": _named(config.RuntimeBuilder, config.RuntimeBinaries),
    "torch_interop": _INTEROP | {"make_tensor_arg": lambda worker, host: tensors.on_host(host)},
}
_MODULES: dict[str, dict[str, object]] = {
    "_task_interface": _TASK_INTERFACE | _BUFFERS | _LIMITS,
    "simpler": _named(Worker),
    "simpler.buffer": _BUFFERS | _named(sub_server.MappedArg, sub_server.MappedArgs),
    "simpler.orchestrator": _named(orchestrator.Orchestrator),
    "simpler.callable_identity": _named(chip_worker.CallableHandle),
    "simpler.worker": _named(Worker, RunHandle, chip_worker.CallableHandle),
    "simpler.task_interface": _TASK_INTERFACE,
    "simpler_setup": _SCENES | {name: member for each in _SETUP.values() for name, member in each.items()},
    **{f"simpler_setup.{name}": members for name, members in _SETUP.items()},
    "simpler_setup.goldens": {},
    "simpler_setup.scene_test": _SCENES
    | {
        "_build_chip_task_args": scene_args.to_task_args,
        "_build_l2_ref_args": scene_args.to_task_args,
        "_build_l3_task_args": scenes.build_task_args,
        "_rehosted_buffer_for": scenes.rehosted_buffer_for,
        "_rehosted_ref": scenes.rehosted_ref,
        "_rehosted_ref_for": scenes.rehosted_ref_for,
        "_compare_outputs": scene_args.compare_outputs,
        "_outputs_dir": scene.outputs_dir,
        "_sanitize_for_filename": scene.sanitize_for_filename,
    },
}


class _Missing:
    """Scenes import simpler's diagnostic tools, but use them only for its flags: only a use is refused."""

    def __init__(self, name: str) -> None:
        self._name = name

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        is_of_mailbox = "mailbox" in self._name.lower()
        raise NotOffered(f"simpler's private mailbox ({self._name})" if is_of_mailbox else self._name)

    __call__ = __bool__ = __index__ = __iter__ = __getitem__ = __instancecheck__ = __mro_entries__ = _refuse
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __floordiv__ = __rfloordiv__ = _refuse

    def __getattr__(self, name: str) -> "_Missing":
        return _missing(self._name)(name)


def _missing(owner: str) -> Callable[[str], _Missing]:
    def look_up(name: str) -> _Missing:
        if name.startswith(("__", "pytest", "_pytest")):  # Python and pytest probe objects for these.
            raise AttributeError(name)
        return _Missing(f"{owner}.{name}")

    return look_up


class _Finder(MetaPathFinder, Loader):
    """For the modules of simpler's that the table lacks."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if name.startswith("simpler_setup.goldens."):
            raise ImportError(
                f"{name} is in no simpler_setup/goldens folder above the scene; run it in its checkout"
            )
        if name.partition(".")[0] not in ("simpler", "simpler_setup"):
            return None
        return ModuleSpec(name, self, is_package=True)

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = _missing(module.__name__)


def checkouts(paths: Iterable[Path]) -> list[Path]:
    """The checkouts of simpler that hold these paths."""
    folders = (folder for path in paths for folder in (path.resolve(), *path.resolve().parents))
    return [folder for folder in dict.fromkeys(folders) if (folder / "simpler_setup/goldens").is_dir()]


def install(paths: Iterable[Path]) -> None:
    """The reference maths of simpler_setup.goldens comes from the scenes' own checkout."""
    for name, members in _MODULES.items():
        module = sys.modules[name] = ModuleType(name)
        vars(module).update(members, __path__=[], __spec__=ModuleSpec(name, None, is_package=True))
        parent, _, child = name.rpartition(".")
        if parent:
            # simpler_setup.scene_test stays the decorator.
            vars(sys.modules[parent]).setdefault(child, module)
        if name != "simpler_setup.goldens":
            vars(module)["__getattr__"] = _missing(name)
    for checkout in checkouts(paths):
        sys.modules["simpler_setup.goldens"].__path__.append(str(checkout / "simpler_setup/goldens"))
        sys.path.append(str(checkout))  # Scenes import each other by their paths from there.
    sys.meta_path.append(_Finder())

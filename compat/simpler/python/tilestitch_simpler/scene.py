"""SceneTestCase. Scenes override and call some of its private methods, so those keep simpler's names too."""

import inspect
import os
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from enum import IntEnum
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, NoReturn, TypeVar

from .callables import ChipCallable, CoreCallable, Source
from .chip_worker import CallableHandle
from .config import CallConfig, RuntimeEnv
from .errors import NotOffered
from .node.scenes import CallableNamespace, rehosted
from .scene_args import TaskArgsBuilder, compare_outputs, duplicate, to_task_args
from .selection import Case, select
from .settings import choose_devices
from .standalone import run_scenes
from .worker import Worker

_CONFIG_KEYS = ("aicpu_thread_num", "runtime_env", "device_count", "num_sub_workers")

Marked = TypeVar("Marked")


class SceneTestLevel(IntEnum):
    CHIP = 2
    NODE = 3
    NETWORK1 = 4


def scene_level(level: int) -> Callable[[Marked], Marked]:
    def mark(test: Any) -> Any:
        test._st_level = int(level)
        return test

    return mark


def scene_test(level: int, runtime: str) -> Callable[[Marked], Marked]:
    def declare(scene: Any) -> Any:
        for case in scene.CASES:
            _check_case(scene.__name__, case)
        scene._st_level, scene._st_runtime = int(level), runtime
        # Now, because a scene in another folder may inherit these entries.
        for description in (scene.CALLABLE, *scene.CALLABLE.get("callables", ())):
            _resolve_paths(description, _folder_of(scene))
        return scene

    return declare


def _resolve_paths(description: Mapping[str, Any], folder: Path) -> None:
    for entry in (description.get("orchestration"), *description.get("incores", ())):
        if isinstance(entry, dict) and "source" in entry:
            entry["source"] = str(folder / entry["source"])
            dirs = map(str, entry.get("extra_include_dirs", ()))
            entry["extra_include_dirs"] = [d if d.startswith("$") else str(folder / d) for d in dirs]


def _check_case(scene: str, case: Case) -> None:
    for key in ("name", "platforms"):
        if key not in case:
            raise ValueError(f"a case of {scene} has no '{key}'")
    config = case.get("config", {})
    for given, known in ((config, _CONFIG_KEYS), (config.get("runtime_env", {}), RuntimeEnv.__slots__)):
        for key in given:
            if key not in known:
                raise ValueError(f"{scene}::{case['name']}: no config key '{key}'; use {', '.join(known)}")


def _source(entry: Mapping[str, Any], core_type: str | None) -> Source:
    folders = [os.path.expandvars(folder) for folder in entry.get("extra_include_dirs", ())]
    for folder in folders:
        if variable := re.match(r"\$\{?(\w+)", folder):
            raise ValueError(f"{entry['source']} needs headers from ${variable[1]}, which is not set")
    return Source.find(entry["source"], core_type, folders)


def _chip_callable(description: Mapping[str, Any]) -> ChipCallable:
    entry = description["orchestration"]
    children = [
        (incore["func_id"], CoreCallable(_source(incore, incore["core_type"]), incore.get("name")))
        for incore in description.get("incores", ())
    ]
    binary = _source(entry, None).recipe()
    signature = entry.get("signature", ())
    return ChipCallable.build(
        signature, entry["function_name"], binary, children, entry.get("config_name", "")
    )


def _most(cases: Sequence[Case], key: str, default: int) -> int:
    return int(max((case.get("config", {}).get(key, default) for case in cases), default=default))


def _folder_of(scene: type) -> Path:
    return Path(inspect.getfile(scene)).absolute().parent


class SceneTestCase:
    CALLABLE: ClassVar[dict[str, Any]] = {}
    CASES: ClassVar[list[Case]] = []
    RTOL: float = 1e-5
    ATOL: float = 1e-5
    SKIP_GOLDEN = False
    RUNTIME_ENV: ClassVar[dict[str, object]] = {}
    _st_level: ClassVar[int]
    _st_runtime: ClassVar[str]
    _st_chip_handles: ClassVar[dict[str, Any]]  # At level 3, by name. NAME_sig is a signature.
    _st_sub_handles: ClassVar[dict[str, Any]]
    _registration: tuple[Worker, ChipCallable, CallableHandle] | None = None

    def generate_args(self, params: Any) -> TaskArgsBuilder:
        raise NotImplementedError(f"{type(self).__name__} must define generate_args")

    def compute_golden(self, args: TaskArgsBuilder, params: Any) -> None:
        raise NotImplementedError(f"{type(self).__name__} must define compute_golden")

    def compare_outputs(
        self,
        test_args: TaskArgsBuilder,
        golden_args: TaskArgsBuilder,
        output_names: Sequence[str],
        params: Any,
    ) -> None:
        compare_outputs(test_args, golden_args, output_names, self.RTOL, self.ATOL)

    @classmethod
    def compile_chip_callable(cls, platform: str) -> ChipCallable:
        return _chip_callable(cls.CALLABLE)

    @classmethod
    def _compile_l3_callables(cls, platform: str) -> dict[str, Any]:
        chips: dict[str, Any] = {}
        for entry in cls.CALLABLE.get("callables", ()):
            if "orchestration" in entry:
                chips[entry["name"]] = _chip_callable(entry)
                chips[f"{entry['name']}_sig"] = entry["orchestration"].get("signature", [])
        return chips

    def build_callable(self, platform: str) -> Any:
        if self._st_level == SceneTestLevel.NODE:
            return self._compile_l3_callables(platform)
        return self.compile_chip_callable(platform)

    def test_run(self, st_platform: str, st_worker: Worker, request: Any) -> None:
        """What pytest collects."""
        option = request.config.getoption
        run_case = self._case_runner(st_worker, st_platform)
        for case in self._matching_cases(st_platform, request):
            try:
                run_case(case, rounds=option("--rounds"), skip_golden=option("--skip-golden"))
            except Exception as error:
                error.add_note(f"in the case {type(self).__name__}::{case['name']}")
                raise

    @staticmethod
    def run_module(module_name: str) -> NoReturn:
        sys.exit(run_scenes(scenes_of(module_name), sys.argv[1:]))

    @classmethod
    def _new_worker(cls, platform: str, **options: Any) -> Worker:
        if not hasattr(cls, "_st_runtime"):
            raise ValueError(f"{cls.__name__} needs the decorator @scene_test(level=2, runtime=...)")
        marks = getattr(cls, "pytestmark", [])
        sdma = any(mark.name == "sdma" for mark in (marks if isinstance(marks, list) else [marks]))
        return Worker(cls._st_level, platform=platform, runtime=cls._st_runtime, enable_sdma=sdma, **options)

    @classmethod
    def _create_worker(cls, platform: str, device_id: int = 0) -> Worker:
        worker = cls._new_worker(platform, device_id=device_id)
        worker.init()
        return worker

    @classmethod
    def _worker_for(cls, cases: Sequence[Case], platform: str, devices: Sequence[int]) -> Worker:
        if getattr(cls, "_st_level", None) != SceneTestLevel.NODE:
            return cls._create_worker(platform, devices[0])
        ids = choose_devices(devices, _most(cases, "device_count", 1), platform)
        worker = cls._new_worker(platform, device_ids=ids, num_sub_workers=_most(cases, "num_sub_workers", 0))
        cls._st_chip_handles = {
            name: worker.register(each) if isinstance(each, ChipCallable) else each
            for name, each in cls._compile_l3_callables(platform).items()
        }
        functions = (entry for entry in cls.CALLABLE.get("callables", ()) if "callable" in entry)
        cls._st_sub_handles = {entry["name"]: worker.register(entry["callable"]) for entry in functions}
        worker.init()
        return worker

    def _case_runner(self, worker: Worker, platform: str) -> Callable[..., None]:
        """It takes a case, `rounds` and `skip_golden`."""
        if self._st_level != SceneTestLevel.NODE:
            return partial(self._run_and_validate_l2, worker, self.build_callable(platform))
        return partial(self._run_and_validate_l3, worker, self._st_chip_handles, self._st_sub_handles)

    @classmethod
    def _has_own_level_3_test(cls) -> bool:
        """It may drive the worker itself, or expect an error. At level 2 it only adds diagnostics."""
        return cls._st_level == SceneTestLevel.NODE and cls.test_run is not SceneTestCase.test_run

    def _matching_cases(self, st_platform: str, request: Any) -> list[Case]:
        option = request.config.getoption
        return select(type(self), st_platform, option("--case"), option("--manual"))

    @staticmethod
    def _effective_enable_dep_gen(request: Any) -> bool:
        return False  # The flag is refused.

    def _build_config(self, config_dict: Mapping[str, Any], *diagnostics: Any, **named: Any) -> CallConfig:
        rings = RuntimeEnv(**config_dict.get("runtime_env", {}))
        return CallConfig(config_dict.get("aicpu_thread_num", 0), rings, *diagnostics, **named)

    def _handle(self, worker: Worker, chip: ChipCallable) -> CallableHandle:
        """A scene's cases share one registration."""
        if self._registration is None or self._registration[:2] != (worker, chip):
            self._registration = worker, chip, worker.register(chip)
        return self._registration[2]

    def _environment(self) -> ExitStack:
        """Sets RUNTIME_ENV for a `with` block. A variable that names a path is relative to the scene."""
        undo = ExitStack()
        for name, value in self.RUNTIME_ENV.items():
            if name in os.environ:
                undo.callback(os.environ.update, {name: os.environ[name]})
            else:
                undo.callback(os.environ.pop, name, None)
            is_path = name.endswith(("_DIR", "_PATH"))
            os.environ[name] = str(_folder_of(type(self)) / str(value) if is_path else value)
        return undo

    def _run_and_validate_l2(
        self,
        worker: Worker,
        callable_obj: ChipCallable,
        case: Case,
        rounds: int = 1,
        skip_golden: bool = False,
        **diagnostics: Any,
    ) -> None:
        # First, so that a source that does not compile is found before any slow reference maths.
        handle = self._handle(worker, callable_obj)
        config = self._build_config(case.get("config", {}), **diagnostics)
        actual = self._arguments(case)
        args, outputs = to_task_args(actual, callable_obj.signature)
        run = partial(worker.run, handle, args, config=config)
        self._repeat(run, case, actual, outputs, rounds, self._golden(case, actual, skip_golden))

    def _run_and_validate_l3(
        self,
        worker: Worker,
        compiled_callables: Mapping[str, Any],
        sub_handles: Mapping[str, Any],
        case: Case,
        rounds: int = 1,
        skip_golden: bool = False,
        **diagnostics: Any,
    ) -> None:
        config = self._build_config(case.get("config", {}), **diagnostics)
        function = self.CALLABLE["orchestration"]
        callables = CallableNamespace({**compiled_callables, **sub_handles})
        actual = self._arguments(case)
        expected = self._golden(case, actual, skip_golden)

        def orchestrate(orch: object, *_: object) -> None:
            function(orch, callables, actual, config)

        outputs = actual.tensor_names()  # No signature says which they are.
        with rehosted(worker, actual):
            self._repeat(partial(worker.run, orchestrate), case, actual, outputs, rounds, expected)

    def _arguments(self, case: Case) -> TaskArgsBuilder:
        args = self.generate_args(case.get("params", {}))
        if not isinstance(args, TaskArgsBuilder):
            raise TypeError(f"generate_args must return a TaskArgsBuilder, not {type(args).__name__}")
        return args

    def _golden(self, case: Case, args: TaskArgsBuilder, skip_golden: bool) -> TaskArgsBuilder | None:
        if skip_golden or case.get("skip_golden", self.SKIP_GOLDEN):
            return None
        expected = args.clone()
        self.compute_golden(expected, case.get("params", {}))
        return expected

    def _repeat(
        self,
        run: Callable[[], None],
        case: Case,
        actual: TaskArgsBuilder,
        outputs: Sequence[str],
        rounds: int,
        expected: TaskArgsBuilder | None,
    ) -> None:
        untouched = {name: duplicate(getattr(actual, name)) for name in outputs if rounds > 1}
        for index in range(max(rounds, 1)):
            if index > 0:  # Each round starts from the same outputs.
                for name, values in untouched.items():
                    getattr(actual, name)[...] = values
            with self._environment():
                run()
            if expected is not None:
                self.compare_outputs(actual, expected, outputs, case.get("params", {}))


def scenes_of(module_name: str) -> list[type[SceneTestCase]]:
    members = vars(sys.modules[module_name]).values()
    classes = (each for each in members if isinstance(each, type) and each.__module__ == module_name)
    return [each for each in dict.fromkeys(classes) if issubclass(each, SceneTestCase) and each.CASES]


def outputs_dir() -> NoReturn:
    raise NotOffered("simpler's diagnostic files; use --graph, --trace or --report")


def sanitize_for_filename(text: str) -> str:
    return re.sub(r"[^\w.-]", "_", text)

"""Tensors in .npy, .npz and .safetensors files."""

import os
import re
import secrets
import shutil
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any
from zipfile import ZipFile

import numpy as np
from numpy.typing import NDArray

from . import _packing
from ._build import Warning
from ._native import ArgumentError, Error

# One that NumPy cannot load stands as its error, which matters only if the program asks for it.
Tensor = NDArray[Any] | ArgumentError
Tensors = dict[str, Tensor]

COLLECTIONS = (".npz", ".safetensors")
SUFFIXES = (".npy", *COLLECTIONS)

_NPY_MAGIC = b"\x93NUMPY"
_SAFETENSORS_TYPES = re.compile(r"BOOL|BF16|[FIU](16|32|64)|[IU]8")
# Those that the package does not load for NumPy.
_SMALL_SAFETENSORS_TYPES = {
    "F8_E4M3": "float8_e4m3fn",
    "F8_E5M2": "float8_e5m2",
    "F8_E8M0": "float8_e8m0fnu",
    "F4": "float4_e2m1fn",
}
_NPY_TYPES = re.compile(r"'.(b1|V2|f[248]|[iu][1248])'")
_LONGEST_NPY_HEADER = 1 << 20


def _unusable(kind: str) -> ArgumentError:
    return ArgumentError(
        f"holds {kind}, which no kernel takes; use float32, float16, bfloat16, bool, an integer type, "
        "float8_e4m3fn, float8_e5m2, float8_e8m0fnu or float4_e2m1fn"
    )


def _untyped(kind: str) -> ArgumentError:
    return ArgumentError(f"holds {kind}, whose type NumPy's format does not keep; save it with safetensors")


def _read_npy(file: IO[bytes]) -> Tensor:
    try:
        array = np.lib.format.read_array(file, allow_pickle=False)
    except ValueError:  # For damage, and for a type that NumPy saves but does not load.
        file.seek(0)
        stored = re.search(
            "{'descr': (.+?), 'fortran_order'", file.read(_LONGEST_NPY_HEADER).decode("latin-1")
        )
        if stored is None or _NPY_TYPES.fullmatch(stored[1]):
            raise
        if stored[1] == "'<f1'":
            return _untyped("float8_e5m2")
        return _unusable("pickled Python objects" if stored[1] == "'|O'" else stored[1][:80])
    if array.dtype == np.dtype("V1"):
        return _untyped("|V1, an 8-bit or 4-bit type")
    if array.dtype != np.dtype("V2"):
        return array
    import ml_dtypes

    return np.asarray(array.view(ml_dtypes.bfloat16))  # NumPy saves it as two untyped bytes.


def _read_npz(file: IO[bytes], path: Path) -> Tensors:
    tensors = {}
    with ZipFile(file) as archive:
        for name in archive.namelist():
            with archive.open(name) as member:
                if member.read(len(_NPY_MAGIC)) == _NPY_MAGIC:
                    member.seek(0)
                    tensors[name.removesuffix(".npy")] = _read_npy(member)
        if archive.namelist() and not tensors:
            raise ArgumentError(
                f"cannot read {path}: it is an archive without NumPy arrays, such as torch.save writes; "
                "write it with numpy.savez or safetensors"
            )
    return tensors


def _read_safetensors(path: Path) -> Tensors:
    import ml_dtypes  # noqa: F401  # It tells NumPy the names of its types.
    from safetensors import deserialize, safe_open

    with safe_open(path, "numpy") as file:
        kinds = {name: file.get_slice(name).get_dtype() for name in file.keys()}  # noqa: SIM118
        tensors: Tensors = {
            name: file.get_tensor(name) if _SAFETENSORS_TYPES.fullmatch(kind) else _unusable(kind)
            for name, kind in kinds.items()
        }
    if any(kind in _SMALL_SAFETENSORS_TYPES for kind in kinds.values()):
        for name, stored in deserialize(path.read_bytes()):  # type: ignore[no-untyped-call]
            if dtype := _SMALL_SAFETENSORS_TYPES.get(stored["dtype"]):
                codes = np.frombuffer(stored["data"], np.uint8)
                values = _packing.unpack(codes, dtype) if dtype in _packing.NAMES else codes.view(dtype)
                tensors[name] = values.reshape(stored["shape"])
    return tensors


def read(path: Path) -> Tensor | Tensors:
    """The one array of a .npy file, or all those of a collection."""
    try:
        with path.open("rb") as file:
            if path.suffix.lower() == ".safetensors":
                return _read_safetensors(path)
            magic = file.read(len(_NPY_MAGIC))
            file.seek(0)
            if magic.startswith(b"PK"):
                return _read_npz(file, path)
            if _NPY_MAGIC.startswith(magic):
                return _read_npy(file)
    except ArgumentError:
        raise
    except OSError as error:
        raise ArgumentError(f"cannot read {path}: {error.strerror or error}") from error
    except MemoryError as error:
        raise ArgumentError(f"cannot read {path}: the size that it states does not fit in memory") from error
    except Exception as error:  # The readers raise a dozen types for a damaged file.
        reason = f"it is truncated or damaged ({error}); write it again"
        raise ArgumentError(f"cannot read {path}: {reason}") from error
    raise ArgumentError(
        f"cannot read {path}: it is a pickle or text, and not in NumPy's format; write it with numpy.save"
    )


def check_writable(path: Path) -> None:
    """Refuses before a run what `write` would refuse after it."""
    if path.suffix.lower() not in COLLECTIONS:
        raise ArgumentError(f"cannot write {path}: its name must end in .npz or .safetensors")
    if path.is_dir():
        raise ArgumentError(f"cannot write {path}: it is a folder; name a file")
    folder = path.resolve().parent
    if not folder.is_dir():
        raise ArgumentError(f"cannot write {path}: there is no folder {folder}")
    if not os.access(folder, os.W_OK):
        raise ArgumentError(f"cannot write {path}: the folder {folder} is read-only")


def _refuse_lacking_types(path: Path, tensors: Mapping[str, NDArray[Any]]) -> None:
    if path.suffix.lower() != ".npz":
        return
    better = path.with_suffix(".safetensors")
    for name, array in tensors.items():
        kind = array.dtype.name
        if kind in _SMALL_SAFETENSORS_TYPES.values():
            raise ArgumentError(
                f"cannot write {path}: '{name}' holds {kind}, which .npz cannot hold; name {better}"
            )
        if kind == "bfloat16":
            message = (
                f"{path}: .npz cannot hold the type of '{name}', bfloat16, so NumPy will read it as |V2, "
                f"though tilestitch reads it right; name {better} to keep it"
            )
            warnings.warn(message, Warning, stacklevel=1)


def _storable(name: str, array: NDArray[Any]) -> NDArray[Any]:
    if array.dtype.name != "int4":
        return np.asarray(array, order="C")
    warnings.warn(
        f"no format has int4, so '{name}' is written as its bytes, two values in each", Warning, stacklevel=1
    )
    return _packing.pack(array)


def _safetensors_bytes(tensors: Mapping[str, NDArray[Any]]) -> bytes:
    from safetensors import TensorSpec, serialize

    kinds = {name: array.dtype.name for name, array in tensors.items()}
    packed = {name: _packing.pack(tensors[name]) for name, kind in kinds.items() if kind in _packing.NAMES}
    kinds |= {name: f"{kinds[name]}_x2" for name in packed}
    specs = {
        name: TensorSpec(
            dtype=kinds[name], shape=array.shape, data_ptr=array.ctypes.data, data_len=array.nbytes
        )
        for name, array in {**tensors, **packed}.items()
    }
    return bytes(serialize(specs))


def write(path: Path, tensors: Mapping[str, NDArray[Any]]) -> None:
    """Whatever happens, the file is the old one or the whole new one."""
    _refuse_lacking_types(path, tensors)
    tensors = {name: _storable(name, array) for name, array in tensors.items()}
    target = path.resolve()
    draft = target.with_name(f".tilestitch-draft-{secrets.token_hex(8)}")
    try:
        with draft.open("xb") as file:
            if path.suffix.lower() == ".npz":
                # numpy.savez would take results named "file" or "allow_pickle" for its own parameters.
                with ZipFile(file, "w") as archive:
                    for name, array in tensors.items():
                        with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                            np.save(member, array, allow_pickle=False)
            else:
                file.write(_safetensors_bytes(tensors))
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise Error(f"cannot write {path}: {error.strerror}; any earlier file is unchanged") from error
    finally:
        draft.unlink(missing_ok=True)

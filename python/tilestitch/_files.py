"""Tensors in .npy, .npz and .safetensors files."""

import os
import secrets
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np
from numpy.typing import NDArray

from ._native import ArgumentError, Error

Tensors = dict[str, NDArray[Any]]

COLLECTIONS = (".npz", ".safetensors")
SUFFIXES = (".npy", *COLLECTIONS)


def _restore_bfloat16(array: NDArray[Any]) -> NDArray[Any]:
    """NumPy saves bfloat16 as two untyped bytes."""
    if array.dtype != np.dtype("V2"):
        return array
    import ml_dtypes

    return np.asarray(array.view(ml_dtypes.bfloat16))


def _read(path: Path) -> NDArray[Any] | Tensors:
    if path.suffix.lower() == ".safetensors":
        import ml_dtypes  # noqa: F401  # It tells NumPy about bfloat16.
        from safetensors.numpy import load_file

        return load_file(path)
    loaded = np.load(path, allow_pickle=False)
    if isinstance(loaded, np.ndarray):
        return _restore_bfloat16(loaded)
    with loaded:
        members = {name: loaded[name] for name in loaded.files}
    arrays = {name: array for name, array in members.items() if isinstance(array, np.ndarray)}
    if members and not arrays:
        raise ArgumentError(
            f"cannot read {path}: it is an archive without NumPy arrays, such as torch.save writes; "
            "write it with numpy.savez or safetensors"
        )
    return {name: _restore_bfloat16(array) for name, array in arrays.items()}


def read(path: Path) -> NDArray[Any] | Tensors:
    """The one array of a .npy file, or all those of a collection."""
    try:
        return _read(path)
    except ArgumentError:
        raise
    except OSError as error:
        raise ArgumentError(f"cannot read {path}: {error.strerror or error}") from error
    except MemoryError as error:
        raise ArgumentError(f"cannot read {path}: it does not fit in memory, or is damaged") from error
    except Exception as error:  # The readers raise a dozen types for a damaged file.
        if "Object arrays" in str(error):
            reason = "it holds pickled Python objects, which are never loaded; save an array of numbers"
        elif "pickle" in str(error):
            reason = "it is a pickle, text or truncated, and not in NumPy's format; write it with numpy.save"
        else:
            reason = f"it is truncated or damaged ({error}); write it again"
        raise ArgumentError(f"cannot read {path}: {reason}") from error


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


def write(path: Path, tensors: Mapping[str, NDArray[Any]]) -> None:
    """Whatever happens, the file is the old one or the whole new one."""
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
                from safetensors.numpy import save

                file.write(save({name: np.asarray(array, order="C") for name, array in tensors.items()}))
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise Error(f"cannot write {path}: {error.strerror}; any earlier file is unchanged") from error
    finally:
        draft.unlink(missing_ok=True)

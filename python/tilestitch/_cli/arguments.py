"""A program's arguments, from the words of a command line."""

import re
from collections.abc import Sequence
from contextlib import suppress
from os.path import exists, expanduser, isfile
from pathlib import Path

from .. import _files
from .._native import ArgumentError


def _number(text: str) -> bool | int | float | None:
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    with suppress(ValueError):
        return int(text, 16 if "x" in text.lower() else 10)
    with suppress(ValueError):
        value = float(text)
        if abs(value) == float("inf") and "inf" not in text.lower():
            raise ArgumentError(f"{text} is out of range for every element type")
        return value
    return None


def _value(name: str, text: str) -> object:
    if (number := _number(text)) is not None:
        return number
    if re.fullmatch(r"[-+]?[\d.]*(,[\d.]+)+", text):
        raise ArgumentError(
            f"argument '{name}': '{text}' is not a number; write a decimal point, as in 2.5, and no comma"
        )
    path = Path(expanduser(text))
    if not text or not (exists(path) or path.suffix.lower() in _files.SUFFIXES):
        raise ArgumentError(f"argument '{name}': '{text}' is neither a number nor a file")
    loaded = _files.read(path)
    if not isinstance(loaded, dict):
        return loaded
    if name in loaded:
        return loaded[name]
    if len(loaded) == 1:
        return loaded.popitem()[1]
    raise ArgumentError(f"argument '{name}': {path} holds {len(loaded)} tensors, and none has that name")


def _collection(word: str) -> _files.Tensors:
    if Path(word).suffix.lower() not in _files.COLLECTIONS:
        raise ArgumentError(
            f"'{word}' is not an argument; write NAME=FILE.npy or NAME=NUMBER, or name a .npz or .safetensors"
        )
    loaded = _files.read(Path(word))
    if not isinstance(loaded, dict):
        raise ArgumentError(f"{word} holds one array with no name; write NAME={word}")
    return loaded


def parse(words: Sequence[str]) -> tuple[dict[str, object], dict[str, object]]:
    """Those given by name, and what whole files hold."""
    named: dict[str, object] = {}
    spare: dict[str, object] = {}
    sources: dict[str, list[str]] = {}
    for word in words:
        name, equals, text = word.partition("=")
        if not equals or isfile(word):
            for held, tensor in _collection(word).items():
                spare[held] = tensor
                sources.setdefault(held, []).append(word)
        elif not name:
            raise ArgumentError(f"'{word}' has no name; write NAME=VALUE with no space around the =")
        elif name in named:
            raise ArgumentError(f"argument '{name}' is given twice")
        else:
            named[name] = _value(name, text)
    for name, files in sources.items():
        if len(files) > 1 and name not in named:
            raise ArgumentError(f"'{name}' is in both {files[0]} and {files[1]}; choose with {name}=FILE")
    return named, spare

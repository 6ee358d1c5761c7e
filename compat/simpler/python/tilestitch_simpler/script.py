"""Runs a file written for simpler as the main module."""

import ast
import sys
import traceback
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType

from tilestitch import ArgumentError, Error

from . import modules, through_pytest
from .scene import scenes_of
from .standalone import run_scenes


def _refuse_bare_tests(file: Path, tree: ast.Module) -> None:
    """Run as a script, such a file would do nothing and seem to pass."""
    has_tests = any(
        isinstance(node, ast.FunctionDef | ast.ClassDef) and node.name.lower().startswith("test")
        for node in tree.body
    )
    if has_tests and not through_pytest.has_main(tree):
        raise ArgumentError(
            f"{file} holds only pytest tests; use: pytest -p tilestitch.pytest_scenes {file} --platform NAME"
        )


def _package_of(folder: Path) -> str:
    """Some scenes import their neighbours with leading dots."""
    top = folder
    while (top / "__init__.py").is_file() and (top.parent / "__init__.py").is_file():
        top = top.parent
    package = sys.modules["_scene_folder"] = ModuleType("_scene_folder")
    package.__path__ = [str(top)]
    return ".".join([package.__name__, *folder.relative_to(top).parts])


def run(file: Path, words: Sequence[str]) -> int:
    try:
        text = file.read_bytes()
    except OSError as error:
        advice = "; for a folder, use: pytest -p tilestitch.pytest_scenes" if file.is_dir() else ""
        raise ArgumentError(f"cannot read the scene {file}: {error.strerror}{advice}") from None
    path = file.absolute()
    if through_pytest.is_needed(text):
        return through_pytest.run(path, words)
    modules.install([path])
    main = ModuleType("__main__")
    main.__file__ = str(path)
    sys.path.insert(0, str(path.parent))
    main.__package__ = _package_of(path.parent.resolve())
    sys.modules["__main__"] = main
    sys.argv = [str(file), *words]

    try:
        tree = ast.parse(text, str(path))
        exec(compile(tree, str(path), "exec"), vars(main))
    except Error:
        raise
    except Exception as error:
        # The user's own Python failed. Our frames, which come first, say nothing about it.
        frames = error.__traceback__
        while frames is not None and frames.tb_frame.f_code.co_filename != str(path):
            frames = frames.tb_next
        traceback.print_exception(type(error), error, frames)
        return 1
    if scenes := scenes_of("__main__"):  # The file did not call run_module.
        return run_scenes(scenes, words)
    _refuse_bare_tests(file, tree)
    return 0

"""One case of a scene: its arguments, what is expected of them, and its rounds."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING

from .scene_args import TaskArgsBuilder, duplicate, to_task_args
from .selection import Case
from .tensors import ArgDirection

if TYPE_CHECKING:
    from .scene import SceneTestCase


class Trial:
    def __init__(
        self, scene: SceneTestCase, case: Case, signature: Sequence[ArgDirection], skip_golden: bool
    ) -> None:
        self._scene = scene
        self._params = case.get("params", {})
        self._actual = scene.generate_args(self._params)
        if not isinstance(self._actual, TaskArgsBuilder):
            raise TypeError(f"generate_args must return a TaskArgsBuilder, not {type(self._actual).__name__}")
        self.args, self._outputs = to_task_args(self._actual, signature)
        is_judged = not skip_golden and not case.get("skip_golden", scene.SKIP_GOLDEN)
        self._expected = self._golden() if is_judged else None

    def rounds(self, count: int) -> Iterator[None]:
        """Each starts from the same outputs."""
        outputs = [getattr(self._actual, name) for name in self._outputs]
        untouched = [duplicate(output) for output in outputs] if count > 1 else []
        yield
        for _ in range(count - 1):
            for output, values in zip(outputs, untouched, strict=True):
                output[...] = values
            yield

    def judge(self) -> None:
        if self._expected is not None:
            self._scene.compare_outputs(self._actual, self._expected, self._outputs, self._params)

    def _golden(self) -> TaskArgsBuilder:
        expected = self._actual.clone()
        self._scene.compute_golden(expected, self._params)
        return expected


def environment(variables: Mapping[str, str]) -> ExitStack:
    """Sets the variables, until the `with` block that it opens ends."""
    undo = ExitStack()
    for name, value in variables.items():
        if name in os.environ:
            undo.callback(os.environ.update, {name: os.environ[name]})
        else:
            undo.callback(os.environ.pop, name, None)
        os.environ[name] = value
    return undo

"""One case of a scene: its arguments, and their rounds."""

from collections.abc import Iterator, Sequence

from .scene_args import TaskArgsBuilder, duplicate, to_task_args
from .tensors import ArgDirection


class CaseRun:
    def __init__(self, actual: TaskArgsBuilder, signature: Sequence[ArgDirection]) -> None:
        if not isinstance(actual, TaskArgsBuilder):
            raise TypeError(f"generate_args must return a TaskArgsBuilder, not {type(actual).__name__}")
        self.actual = actual
        self.args, self.output_names = to_task_args(actual, signature)

    def rounds(self, count: int) -> Iterator[None]:
        """Each starts from the same outputs."""
        outputs = [getattr(self.actual, name) for name in self.output_names]
        untouched = [duplicate(output) for output in outputs] if count > 1 else []
        yield
        for _ in range(count - 1):
            for output, values in zip(outputs, untouched, strict=True):
                output[...] = values
            yield

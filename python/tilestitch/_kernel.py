"""One kernel, called with no program."""

from typing import Any

from ._native import ArgumentError, Program, Stats

_FILES = {"graph", "trace", "report", "findings", "dump"}


class DeviceKernel:
    """What `Device.kernel` returns. A call is a run of one task, and updates the arrays in place."""

    __module__ = "tilestitch"

    def __init__(self, program: Program, blocks: int = 1) -> None:
        self._program = program
        self._blocks = blocks

    def blocks(self, count: int) -> "DeviceKernel":
        """The same kernel, run as so many blocks."""
        return DeviceKernel(self._program, count)

    def __call__(self, /, *arguments: object, **files: Any) -> None:
        """Takes tensors and numbers in the order of its parameters, and the files of `Program.run`."""
        if unknown := files.keys() - _FILES:
            raise ArgumentError(
                f"a kernel takes its arguments by position, and '{min(unknown)}' names no file to write"
            )
        named = {str(position): value for position, value in enumerate(arguments, 1)}
        self._program.run({**named, "blocks": self._blocks}, **files)

    @property
    def stats(self) -> Stats:
        """Of the last call that succeeded."""
        return self._program.stats

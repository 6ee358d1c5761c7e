"""simpler's Worker. Its levels share little but their name."""

from typing import Any, Self

from .errors import NotOffered, UnknownAttribute
from .node.worker import NodeWorker
from .single_worker import SingleWorker


class Worker:
    def __init__(self, level: int = 2, *, enable_sdma: bool = False, **options: Any) -> None:
        if level not in (2, 3):
            raise NotOffered(f"several hosts (level {int(level)}), only levels 2 and 3")
        if enable_sdma:
            raise NotOffered("the SDMA engine")
        self.level = level
        self._of_level = SingleWorker(**options) if level == 2 else NodeWorker(**options)

    def __getattr__(self, name: str) -> Any:
        if name != "_of_level" and hasattr(self._of_level, name):
            return getattr(self._of_level, name)
        if name == "_chip_shms":
            raise UnknownAttribute("simpler's private mailbox (Worker._chip_shms)")
        raise UnknownAttribute(f"Worker.{name}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

"""What is shown of long work."""

import sys
import threading
import time
from typing import Self

_QUIET_SECONDS = 0.5
_REFRESH_SECONDS = 0.2


def microseconds(seconds: float | None) -> str:
    return "" if seconds is None else f"{seconds * 1e6:,.1f} us"


class Status:
    """A line that shows long work on a terminal, and nothing in a pipe. Set `text` while the work goes on."""

    def __init__(self, text: str, *, is_shown: bool = True) -> None:
        self.text = text
        self._is_shown = is_shown
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._show, daemon=True)

    def __enter__(self) -> Self:
        if self._is_shown and sys.stderr is not None and sys.stderr.isatty():
            self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        if self._thread.is_alive():
            self._thread.join()

    def compiled(self, done: int, total: int, file: str) -> None:
        self.text = f"Compiled {done} of {total} files {file}"

    def _show(self) -> None:
        start = time.monotonic()
        if self._done.wait(_QUIET_SECONDS):
            return
        from rich.console import Console
        from rich.text import Text

        with Console(stderr=True).status(Text(self.text)) as line:
            while not self._done.wait(_REFRESH_SECONDS):
                line.update(Text(f"{self.text} ({time.monotonic() - start:.0f} s)"))

"""What Worker.submit gives."""

import math
from collections.abc import Iterable
from concurrent.futures import Future


class RunHandle:
    def __init__(self, future: Future[None]) -> None:
        self._future = future
        self._was_awaited = False

    @property
    def done(self) -> bool:
        return self._future.done()

    def wait(self, timeout: float | None = None) -> None:
        """Raises the run's failure, or TimeoutError."""
        if timeout is not None and not 0 <= timeout < math.inf:
            raise ValueError(f"the timeout must be a non-negative finite number of seconds, not {timeout}")
        try:
            self._future.exception(timeout)
        except TimeoutError:
            raise TimeoutError(f"the wait timed out after {timeout} seconds; the run goes on") from None
        self._was_awaited = True
        self._future.result()

    result = wait

    def _has_news(self) -> bool:
        """Whether it goes on, or has failed and nobody has been told."""
        return not self.done or (self._future.exception() is not None and not self._was_awaited)


def raise_unseen_failure(runs: Iterable[RunHandle]) -> None:
    for run in runs:
        if run._has_news():
            run.wait()

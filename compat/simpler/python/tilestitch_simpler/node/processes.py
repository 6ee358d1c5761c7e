"""Forked processes, each of which serves the controller's calls to one object, in order.

They are forked, not spawned, so that they have the tensors and the functions that were made before init().
"""

import ctypes
import os
import signal
import sys
import threading
import traceback
from collections.abc import Iterable
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import partial
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any, NoReturn

from tilestitch import CompileError

from ..errors import CompileFailed, NotOffered, RunFailed, with_code
from .lane import Lane

_PR_SET_PDEATHSIG = 1
_SECONDS_TO_EXIT = 10  # Then a process is killed.


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(AttributeError, OSError, ValueError):  # It may be None, broken or closed.
            stream.flush()
    ctypes.CDLL(None).fflush(None)


def _for_controller(name: str, error: Exception) -> Exception:
    """Of a type that can be pickled, and with the name of the process."""
    if isinstance(error, NotOffered):
        return error
    if isinstance(error, ValueError):
        return ValueError(f"{name}: {error}")
    kind = CompileFailed if isinstance(error, CompileError) else RunFailed
    return with_code(kind(f"{name}: {error}"), getattr(error, "code", "other"))


def _serve(name: str, server: Any, pipe: Connection) -> None:
    while request := pipe.recv():
        method, arguments = request
        try:
            reply = getattr(server, method)(*arguments)
        except Exception as error:
            reply = _for_controller(name, error)
        _flush()
        pipe.send(reply)
    server.close()


def _describe_end(status: os.waitid_result) -> str:
    if status.si_code == os.CLD_EXITED:
        return f"exited with the code {status.si_status}"
    return f"was killed by signal {status.si_status} ({signal.strsignal(status.si_status)})"


class Process:
    def __init__(self, family: "Family", name: str, server: object, fatal_signal: int) -> None:
        self.name = name
        self._family = family
        self._fatal_signal = fatal_signal
        self._reaping = threading.Lock()  # Until it is reaped, its id is nobody else's.
        self._is_reaped = False
        self._pipe, its_end = Pipe()
        pid: Future[int] = Future()
        # Linux signals a child when the thread that forked it ends, so that thread stays, and watches it.
        self._watcher = threading.Thread(target=self._watch, args=(server, its_end, pid), daemon=True)
        with its_end:
            self._watcher.start()
            self._pid = pid.result()
        self._lane = Lane()

    def call(self, method: str, *arguments: object) -> Future[Any]:
        return self._lane.post(partial(self._ask, method, arguments))

    def kill(self, signal_number: int | None = None) -> None:
        with self._reaping:
            if not self._is_reaped:
                os.kill(self._pid, signal_number or self._fatal_signal)

    def ask_to_exit(self) -> None:
        self._lane.post(partial(self._pipe.send, None))

    def join(self) -> None:
        self._watcher.join(_SECONDS_TO_EXIT)
        self.kill(signal.SIGKILL)
        self._watcher.join()
        self._lane.finish()
        self._pipe.close()

    def _ask(self, method: str, arguments: tuple[object, ...]) -> Any:
        try:
            self._pipe.send((method, arguments))
            reply = self._pipe.recv()
        except (EOFError, OSError):
            self._watcher.join(_SECONDS_TO_EXIT)  # It finds the cause.
            self._family.fail(f"the process of {self.name} has closed its pipe")
            raise self._family.failure() from None
        if isinstance(reply, Exception):
            raise reply
        return reply

    def _watch(self, server: object, its_end: Connection, started: Future[int]) -> None:
        controller = os.getpid()
        _flush()
        try:
            pid = os.fork()
        except OSError as error:
            return started.set_exception(RunFailed(f"cannot fork the process of {self.name}: {error}"))
        if pid == 0:
            self._live(controller, server, its_end)
        started.set_result(pid)
        ending = "has ended"
        with suppress(ChildProcessError):  # The script ignores SIGCHLD, or reaps children itself.
            if status := os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT):
                ending = _describe_end(status)
        with self._reaping, suppress(ChildProcessError):
            self._is_reaped = True
            os.waitpid(pid, 0)
        self._family.on_exit(f"the process of {self.name} {ending}")

    def _live(self, controller: int, server: object, pipe: Connection) -> NoReturn:
        """In the child."""
        try:
            signal.signal(signal.SIGINT, signal.SIG_IGN)  # The controller decides what Ctrl-C ends.
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(self._fatal_signal))
            if os.getppid() == controller:
                _serve(self.name, server, pipe)
            os._exit(0)
        except Exception:
            traceback.print_exc()
        finally:
            os._exit(1)


class Family:
    """The processes of one worker. When one dies the others are ended, and all calls fail with that cause."""

    def __init__(self) -> None:
        self.members: list[Process] = []
        self._causes: list[str] = []
        self._is_closing = False

    def fork(self, name: str, server: object, fatal_signal: int) -> Process:
        """The signal must end the process. It also gets it when the controller dies."""
        self.members.append(Process(self, name, server, fatal_signal))
        return self.members[-1]

    def on_exit(self, cause: str) -> None:
        if not self._is_closing:
            self.fail(cause)

    def fail(self, cause: str) -> None:
        self._causes.append(cause)
        for member in self.members:
            member.kill()

    def failure(self) -> RunFailed:
        text = f"{self._causes[0]}; close this worker and make a new one"
        return with_code(RunFailed(text), "crash")

    def require_alive(self) -> None:
        if self._causes:
            raise self.failure()

    def close(self) -> None:
        self._is_closing = True
        for member in self.members:
            member.ask_to_exit()
        for member in self.members:
            member.join()


def gather(calls: Iterable[Future[Any]]) -> list[Any]:
    """Waits for all, also when one fails."""
    futures = list(calls)
    wait(futures)
    return [future.result() for future in futures]

"""Ranks under a real launcher, which last for many tests and do what each sends them."""

import os
import re
import subprocess
import sys
import tempfile
from contextlib import suppress
from multiprocessing.connection import Listener
from pathlib import Path
from textwrap import dedent

SERVER = Path(__file__).with_name("rank_server.py")
MPIEXEC = str(Path(sys.executable).with_name("mpiexec"))
PATIENCE = 90
RUN = "result = run(*given)"
# It keeps MPI's connection open, so that mpiexec does not see its rank die.
OUTLIVING_SHELL = ["sh", "-c", '"$@"; exec sleep 300', "sh"]


def launcher(engine, count):
    """The words before a script's name."""
    if engine == "mpi":
        return [MPIEXEC, "-n", str(count), sys.executable]
    return [sys.executable, "-m", "torch.distributed.run", "--standalone", f"--nproc-per-node={count}"]


class Ranks:
    """The command `last_within` starts the last rank. With `is_fragile`, the others outlive one that dies."""

    def __init__(self, engine, count, *, last_within=(), is_fragile=False, **environment):
        self.count = count
        with tempfile.TemporaryDirectory() as folder, Listener(f"{folder}/test") as listener:
            serve = [str(SERVER), engine, listener.address]
            rank = [sys.executable, *serve]
            if is_fragile:
                words = [MPIEXEC, "-n", str(count), *OUTLIVING_SHELL, *rank]
            elif last_within:
                words = [*launcher(engine, count - 1), *serve, ":", "-n", "1", *last_within, *rank]
            else:
                words = [*launcher(engine, count), *serve]
            self.process = subprocess.Popen(words, env=os.environ | environment, stdin=subprocess.DEVNULL)
            listener._listener._socket.settimeout(PATIENCE)
            links = [listener.accept() for _ in range(count)]
        greetings = sorted((link.recv(), link) for link in links)
        self.pids = [pid for (_, pid), _ in greetings]
        self._links = [link for _, link in greetings]
        self._is_fragile = is_fragile
        # MPICH leaves its own shared memory behind when it is killed.
        self._mpi_files = re.findall(r"/dev/shm/mpich_\w+", Path(f"/proc/{self.pids[0]}/maps").read_text())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for link in self._links:
            with suppress(OSError):
                link.send(None)
        try:
            assert self._is_fragile or self.process.wait(30) == 0
        finally:
            self.process.terminate()
            self.process.wait()
            for file in self._mpi_files:
                Path(file).unlink(missing_ok=True)

    def start(self, rank, code, given=None):
        self._links[rank].send((dedent(code), given))

    def finish(self, rank):
        if not self._links[rank].poll(PATIENCE):
            self.process.terminate()
            raise TimeoutError(f"rank {rank} hangs")
        return self._links[rank].recv()

    def each(self, code, given=None):
        """What each rank leaves in `result`, or its error. `given` has an item for each."""
        for rank in range(self.count):
            self.start(rank, code, None if given is None else given[rank])
        return [self.finish(rank) for rank in range(self.count)]

    def attempt(self, arguments, files=None, **device):
        files = files or [{}] * self.count
        return self.each(RUN, [(own, device, wanted) for own, wanted in zip(arguments, files, strict=True)])

    def run(self, arguments, files=None, **device):
        results = self.attempt(arguments, files, **device)
        for result in results:
            if isinstance(result, Exception):
                raise result
        return results

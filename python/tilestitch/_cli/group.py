"""`--group`: the ranks that the user's launcher has started."""

import atexit
import os
from typing import NamedTuple

from .._native import ArgumentError

ENGINES = ("mpi", "torch")


class Launched(NamedTuple):
    group: object
    rank: int


def _mpi() -> Launched:
    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:
        raise ArgumentError(
            f"--group mpi needs mpi4py and an MPI (pip install mpi4py mpich): {error}"
        ) from None
    return Launched(MPI.COMM_WORLD, MPI.COMM_WORLD.rank)


def _torch() -> Launched:
    if "RANK" not in os.environ:
        raise ArgumentError(
            "--group torch needs torchrun, as in: torchrun --nproc-per-node 2 -m tilestitch run ..."
        )
    try:
        import torch.distributed as dist
    except ImportError as error:
        raise ArgumentError(f"--group torch needs PyTorch (pip install torch): {error}") from None
    dist.init_process_group("gloo")
    atexit.register(dist.destroy_process_group)
    return Launched(dist.group.WORLD, dist.get_rank())


def launched(engine: str) -> Launched:
    return _mpi() if engine == "mpi" else _torch()

"""One rank: `rank_server.py ENGINE ADDRESS` runs the code that it is sent, and sends back `result`."""

import os
import sys
import time
from multiprocessing.connection import Client

from rank_scripts import FOLDER

import tilestitch as ts


def join(engine):
    if engine == "mpi":
        from mpi4py import MPI

        return MPI.COMM_WORLD, MPI.COMM_WORLD.rank
    import torch.distributed as dist

    dist.init_process_group("gloo")
    return dist.group.WORLD, dist.get_rank()


group, rank = join(sys.argv[1])
programs = {}


def program_on(name="cpu", replay=False, **options):
    key = repr((name, replay, options))
    if key not in programs:
        device = ts.Device(name, emulate=name.startswith("a"), group=group, **options)
        programs[key] = device.load(FOLDER, replay=replay)
    return programs[key]


def run(arguments, device, files):
    program = program_on(**device)
    start = time.process_time()
    results = program.run(arguments, **files)
    stats = {name: getattr(program.stats, name) for name in ("tasks", "replayed", "reused", "seconds")}
    return results | stats | {"cpu_seconds": time.process_time() - start}


with Client(sys.argv[2]) as test:
    test.send((rank, os.getpid()))
    while request := test.recv():
        code, given = request
        result = None
        try:
            exec(code)
        except ts.Error as error:
            result = error
        test.send(result)

"""A script that uses simpler's Worker and ChipWorker. test_scene.py runs it."""

import argparse
from pathlib import Path

import numpy as np
import pytest
from simpler.task_interface import (
    ArgDirection,
    CallConfig,
    ChipCallable,
    ChipStorageTaskArgs,
    ChipTensor,
    ChipWorker,
    CoreCallable,
    DataType,
    TaskArgs,
)
from simpler.worker import Worker
from simpler_setup import KernelCompiler, RuntimeBuilder, ensure_pto_isa_root, extract_text_section

RUNTIME = "host_build_graph"
KERNELS = Path(__file__).parent / "kernels"

parser = argparse.ArgumentParser()
parser.add_argument("-p", "--platform")
parser.add_argument("--offset", type=float)
parser.add_argument("--dispatcher")
options = parser.parse_args()

binaries = RuntimeBuilder(options.platform).get_binaries(RUNTIME)
binaries.dispatcher_path = options.dispatcher
low = ChipWorker()
low.init(0, binaries)

compiler = KernelCompiler(options.platform)
kernel = extract_text_section(compiler.compile_incore(KERNELS / "axpy.cpp", "aiv", ensure_pto_isa_root()))
signature = [ArgDirection.IN, ArgDirection.OUT]
orchestration = compiler.compile_orchestration(RUNTIME, KERNELS / "later.cpp")
chip = ChipCallable.build(signature, "negate", orchestration, [(7, CoreCallable.build(signature, kernel))])

x = np.arange(32, dtype=np.float32).reshape(2, 16)
with Worker(level=2, platform=options.platform, runtime=RUNTIME, device_id=0) as worker:
    handle = worker.register(chip)
    worker.init()
    buffer = worker.malloc(2 * x.nbytes)
    worker.copy_to(buffer, x)
    args = TaskArgs()
    args.add_tensor(buffer.tensor(x.shape, DataType.FLOAT32))
    args.add_tensor(buffer.tensor(x.shape, DataType.FLOAT32, byte_offset=x.nbytes))
    args.add_scalar(options.offset)
    worker.submit(handle, args).wait(60)
    both = np.empty((4, 16), np.float32)
    worker.copy_from(both, buffer)
    np.testing.assert_array_equal(both, np.vstack([x, options.offset - x]))

    with pytest.raises(ValueError, match="not within one live buffer"):
        worker.copy_to(buffer, np.zeros(3 * x.nbytes, np.uint8))
    with pytest.raises(NotImplementedError, match="enable_pmu"):
        worker.run(handle, args, CallConfig(enable_pmu=2))
    worker.free(buffer)
    with pytest.raises(ValueError, match="not within one live buffer"):
        worker.run(handle, args)
with pytest.raises(RuntimeError, match="closed"):
    worker.malloc(8)

other = Worker(level=2, platform=options.platform, runtime=RUNTIME)
other.init()
own_handle = other.register(chip)
with pytest.raises(RuntimeError, match="not registered"):
    other.run(handle)
other.submit(own_handle)  # It lacks its arguments, and nobody waits for it.
with pytest.raises(RuntimeError, match="not that many tensor arguments"):
    other.close()

y = np.zeros_like(x)
args = ChipStorageTaskArgs()
for array in (x, y):
    args.add_tensor(ChipTensor.make(array.ctypes.data, array.shape, DataType.FLOAT32))
args.add_scalar(0.0)
low.run(low.register_callable(chip), args)
low.finalize()
print(f"the sum is {y.sum():.0f}")

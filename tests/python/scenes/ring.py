"""A level-3 scene: chips signal each other in a ring, and a sub-worker sums what they wrote."""

import numpy as np
from simpler.task_interface import ArgDirection, CommBufferSpec, DataType, TaskArgs, TensorArgType
from simpler_setup import SceneTestCase, TaskArgsBuilder, TensorArg, scene_test
from simpler_setup.scene_test import _rehosted_buffer_for, _rehosted_ref

ROWS, COLUMNS = 4, 16  # Of each chip's part of x.


def add_up(args):
    x, total = (np.frombuffer(each.buffer, np.int32) for each in args)
    total[0] = x.sum() + args.scalar(0)


def orchestrate(orch, callables, tensors, config):
    chips = tensors.x.shape[1] // COLUMNS
    x = _rehosted_buffer_for(tensors, tensors.x)
    workers = list(reversed(range(chips)))
    signal = CommBufferSpec("signal", "int32", 1, 4)
    with orch.allocate_domain(name="ring", workers=workers, window_size=64, buffers=[signal]) as domain:
        members = []
        for worker in workers:
            rank, args = domain[worker].domain_rank, TaskArgs()
            part = x.tensor((ROWS, COLUMNS), DataType.INT32, (chips * COLUMNS, 1), 4 * COLUMNS * worker)
            args.add_tensor(part, TensorArgType.INOUT)
            after = (rank + 1) % chips
            for scalar in (domain[worker].device_ctx, after, after + 1, rank + 1, rank):
                args.add_scalar(scalar)
            members.append(args)
        orch.submit_next_level_group(callables.signal, members, config, workers=workers)
    args = TaskArgs()
    args.add_tensor(_rehosted_ref(tensors, "x"), TensorArgType.INPUT)
    args.add_tensor(_rehosted_ref(tensors, "total"), TensorArgType.OUTPUT_EXISTING)
    args.add_scalar(7)
    orch.submit_sub(callables.add_up, args)


@scene_test(level=3, runtime="tensormap_and_ringbuffer")
class TestRing(SceneTestCase):
    CALLABLE = {  # noqa: RUF012
        "orchestration": orchestrate,
        "callables": [
            {
                "name": "signal",
                "orchestration": {
                    "source": "kernels/signal_once.cpp",
                    "function_name": "signal_once",
                    "signature": [ArgDirection.INOUT],
                },
                "incores": [{"func_id": 0, "source": "kernels/signal.cpp", "core_type": "aiv"}],
            },
            {"name": "add_up", "callable": add_up},
        ],
    }
    CASES = [  # noqa: RUF012
        {
            "name": "three",
            "platforms": ["a2a3sim", "a2a3"],
            "config": {"device_count": 3, "num_sub_workers": 1},
        }
    ]

    def generate_args(self, params):
        x = np.arange(ROWS * 3 * COLUMNS, dtype=np.int32).reshape(ROWS, -1)
        return TaskArgsBuilder(TensorArg("x", x), TensorArg("total", np.zeros(1, np.int32)))

    def compute_golden(self, args, params):
        args.x[:] = 10 * args.x + np.repeat([2, 1, 0], COLUMNS)
        args.total[0] = args.x.sum() + 7

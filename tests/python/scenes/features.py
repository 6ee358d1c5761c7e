"""A scene as simpler's users write them. test_scene.py runs it."""

import ctypes

import numpy as np
from simpler.task_interface import ArgDirection
from simpler_setup import Scalar, SceneTestCase, TaskArgsBuilder, TensorArg, scene_test

# In the order of kernels/orchestration.cpp.
RIGHT = [
    "scopes",
    "views",
    "data",
    "manual",
    "predicates",
    "mixed",
    "graphs",
    "polls",
    "spins",
    "aliases",
    "write_after_read",
    "halves",
    "forgets_dependency",
]
WRONG = [
    "too_many_together",
    "too_many_blocks",
    "reports",
    "outlives_scope",
    "automatic_in_manual",
    "unknown_kernel",
    "scalar_first",
    "view_too_far",
]


@scene_test(level=2, runtime="tensormap_and_ringbuffer")
class TestFeatures(SceneTestCase):
    CALLABLE = {  # noqa: RUF012
        "orchestration": {
            "source": "kernels/orchestration.cpp",
            "function_name": "aicpu_orchestration_entry",
            "signature": [ArgDirection.IN, ArgDirection.INOUT],
        },
        "incores": [
            {"func_id": 0, "source": "kernels/axpy.cpp", "core_type": "aiv"},
            {"func_id": 1, "source": "kernels/place.cpp", "core_type": "aic"},
            {"func_id": 2, "source": "kernels/place.cpp", "core_type": "aiv"},
            {"func_id": 3, "source": "kernels/meet.cpp", "core_type": "aiv"},
        ],
    }
    CASES = [  # noqa: RUF012
        {
            "name": name,
            "platforms": ["a2a3sim", "a2a3"],
            "manual": name in WRONG,
            "params": {"name": name},
            "config": {"aicpu_thread_num": 4, "runtime_env": {"ring_heap": 1024}},
        }
        for name in RIGHT + WRONG
    ]

    def generate_args(self, params):
        x, y = np.arange(128, dtype=np.float32).reshape(8, 16), np.zeros((8, 16), np.float32)
        if params["name"] == "aliases":
            both = np.zeros((12, 16), np.float32)
            x, y = both[4:], both[:8]
        return TaskArgsBuilder(
            TensorArg("x", x),
            TensorArg("y", y),
            Scalar("function", ctypes.c_int64((RIGHT + WRONG).index(params["name"]))),
        )

    def compute_golden(self, args, params):
        x, y = args.x, args.y
        match params["name"]:
            case "scopes":
                y[:] = 3 * (2 * x + 1)
            case "views":
                y[:] = np.hstack([x[:, :8].T, x[:, 1::2]])
            case "data":
                y[:] = 14
                y[0, 0] = 15
            case "manual":
                y[:] = 2 * x + 5
            case "predicates":
                y[1] = 1
            case "mixed":
                y[:6, 0] = 2
            case "graphs":
                y[:] = 16 * x + 14
            case "polls":
                y[:] = 4
            case "spins":
                y[:, 0] = 1
            case "aliases":
                x[:4] = y[:] = 4
                y[0, 0] = 5
            case "write_after_read":
                y[:] = 2 * x
            case "halves" | "forgets_dependency":
                y[:] = x

    def compare_outputs(self, test_args, golden_args, output_names, params):
        if params["name"] == "graphs":
            print(f"the graph's function ran {test_args.y[0, 0]:.0f} times")
            test_args.y[0, 0] = golden_args.y[0, 0]
        super().compare_outputs(test_args, golden_args, ["x", *output_names], params)


if __name__ == "__main__":
    SceneTestCase.run_module(__name__)

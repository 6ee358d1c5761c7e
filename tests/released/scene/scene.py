import numpy as np
from simpler.task_interface import ArgDirection
from simpler_setup import SceneTestCase, TaskArgsBuilder, TensorArg, scene_test


@scene_test(level=2, runtime="tensormap_and_ringbuffer")
class TestFill(SceneTestCase):
    CALLABLE = {  # noqa: RUF012
        "orchestration": {
            "source": "orchestration.cpp",
            "function_name": "aicpu_orchestration_entry",
            "signature": [ArgDirection.OUT],
        },
        "incores": [{"func_id": 0, "source": "fill.cpp", "core_type": "aiv"}],
    }
    CASES = [{"name": "one", "platforms": ["a2a3sim", "a2a3"], "params": {}}]  # noqa: RUF012

    def generate_args(self, params):
        return TaskArgsBuilder(TensorArg("y", np.zeros(1, np.float32)))

    def compute_golden(self, args, params):
        args.y[0] = 42


if __name__ == "__main__":
    SceneTestCase.run_module(__name__)

// StarPU. Its submitting thread runs no tasks, so THREADS counts workers beside it. Data is registered
// outside the timing.
#include <starpu.h>

#include "peers/job.h"

namespace {

void run_update(void** buffers, void* rounds) {
  const auto cell = [buffers](int i) {
    return reinterpret_cast<uint32_t*>(STARPU_VARIABLE_GET_PTR(buffers[i]));
  };
  update(cell(0), cell(1), cell(2), *static_cast<int32_t*>(rounds));
}

}  // namespace

int main(int count, char** words) {
  Job job(count, words);
  starpu_conf configuration;
  starpu_conf_init(&configuration);
  configuration.ncpus = job.threads;
  configuration.ncuda = configuration.nopencl = 0;
  if (starpu_init(&configuration) != 0) std::abort();
  starpu_codelet codelet;
  starpu_codelet_init(&codelet);
  codelet.cpu_funcs[0] = run_update;
  codelet.nbuffers = 3;
  codelet.modes[0] = codelet.modes[1] = STARPU_R;
  codelet.modes[2] = STARPU_RW;

  std::vector<starpu_data_handle_t> handles(job.cells());
  for (size_t i = 0; i < handles.size(); ++i) {
    const auto address = reinterpret_cast<uintptr_t>(job.cell(static_cast<int64_t>(i)));
    starpu_variable_data_register(&handles[i], STARPU_MAIN_RAM, address, sizeof(uint32_t));
  }
  job.measure([&] {
    for_each_task(job.pattern, job.tasks, [&](size_t a, size_t b, size_t c) {
      starpu_task* task = starpu_task_create();
      task->cl = &codelet;
      task->cl_arg = &job.rounds;
      task->handles[0] = handles[a];
      task->handles[1] = handles[b];
      task->handles[2] = handles[c];
      if (starpu_task_submit(task) != 0) std::abort();
    });
    starpu_task_wait_for_all();
  });
  for (starpu_data_handle_t handle : handles) starpu_data_unregister(handle);
  starpu_shutdown();
}

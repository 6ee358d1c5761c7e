// The later spelling. It also leans on <string> without including it, as simpler's headers let it.
#include "orchestration_api.h"

extern "C" void negate(const ChipTaskArgs& args) {
  SIMPLER_SCOPE(ScopeMode::MANUAL) {
    const simpler::tmr::Tensor& x = args.tensor(0).ref();
    CoreTaskArgs task;
    task.add_input(x);
    task.add_output(args.tensor(1).ref());
    task.add_scalar(std::stof(std::string("-1")));
    task.add_scalar(args.scalar(0));
    const TaskId id = rt_submit_aiv_task(7, task).task_id();
    if (id.is_invalid()) rt_report_fatal(SIMPLER_ERROR_INVALID_ARGS, "no id");
  }
}

// One task of signal.cpp, on the first tensor. Other tensors only take part in the order of level-3 tasks.
#include "pto_orchestration_api.h"

extern "C" void signal_once(const ChipTaskArgs& given) {
  if (given.scalar(4) > 9) return rt_report_fatal(PTO2_ERROR_EXPLICIT_ORCH_FATAL, "that is no digit");
  CoreTaskArgs args;
  args.add_inout(given.tensor(0).ref());
  for (int32_t i = 0; i < given.scalar_count(); ++i) args.add_scalar(given.scalar(i));
  rt_submit_aiv_task(0, args);
}

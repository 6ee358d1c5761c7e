#include "pto_orchestration_api.h"

extern "C" void aicpu_orchestration_entry(const ChipTaskArgs& given) {
  CoreTaskArgs args;
  args.add_output(given.tensor(0).ref());
  rt_submit_aiv_task(0, args);
}

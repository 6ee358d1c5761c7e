// Between an orchestration and ../../runtime/, which is linked into the same program.
#pragma once

#include <tilestitch/detail/program_abi.h>
#include <tilestitch_simpler/task_args.h>

#define TILESTITCH_SIMPLER_FATAL_CODES(X) \
  X(NONE, 0)                              \
  X(SCOPE_DEADLOCK, 1)                    \
  X(HEAP_RING_DEADLOCK, 2)                \
  X(FLOW_CONTROL_DEADLOCK, 3)             \
  X(DEP_POOL_OVERFLOW, 4)                 \
  X(INVALID_ARGS, 5)                      \
  X(REQUIRE_SYNC_START_INVALID, 7)        \
  X(TENSOR_WAIT_TIMEOUT, 8)               \
  X(EXPLICIT_ORCH_FATAL, 9)               \
  X(SCOPE_TASKS_OVERFLOW, 10)             \
  X(TENSORMAP_OVERFLOW, 11)               \
  X(SCHEDULER_TIMEOUT, 100)               \
  X(ASYNC_COMPLETION_INVALID, 101)        \
  X(ASYNC_WAIT_OVERFLOW, 102)             \
  X(ASYNC_REGISTRATION_FAILED, 103)

#define TILESTITCH_SIMPLER_DEFINE(name, code) constexpr int32_t PTO2_ERROR_##name = code;
TILESTITCH_SIMPLER_FATAL_CODES(TILESTITCH_SIMPLER_DEFINE)
#undef TILESTITCH_SIMPLER_DEFINE

#define PTO2_ORCHESTRATION_CONFIG_DEFINED
struct PTO2OrchestrationConfig {
  int expected_arg_count;
};

namespace tilestitch::simpler {

using detail::Site;

// An argument that records its caller's line, since no default argument can follow a pack.
template <class T>
struct WithSite {
  WithSite(const T& value, Site site = Site::here()) : value(value), site(site) {}

  const T& value;
  Site site;
};

// The function of rt_submit_graph, with its arguments bound.
struct GraphBody {
  const void* function;
  const uint64_t* config;
  size_t config_count;
  void (*run)(void* closure);
  void* closure;
};

// A function that the source does not define is null.
struct Orchestration {
  const char* file;
  void (*entry)(const ChipTaskArgs&);
  PTO2OrchestrationConfig (*config)(const ChipTaskArgs&);
};

// The calls below may be made only while this is running.
void run(detail::RuntimeApi& runtime, const Orchestration& orchestration);

detail::RuntimeApi& runtime();
TaskOutputTensors submit(const MixedKernels& kernels, const TaskArgs& args, Site site);
PTO2TaskId submit_graph(const GraphBody& body, const TaskArgs& args, Site site);
uint64_t read(const ChipTensor& tensor, uint32_t ndims, const uint32_t indices[], Site site);
void write(const ChipTensor& tensor, uint32_t ndims, const uint32_t indices[], uint64_t value, Site site);
void log(int32_t level, const char* label, const char* function, const char* format, ...);

// A fatal error does not unwind: the orchestration goes on, and its calls do nothing. The first one counts.
bool is_fatal();
void report_fatal(int32_t code, Site site, const char* format, ...);
inline void report_invalid(Site site, const char* reason) {
  report_fatal(PTO2_ERROR_INVALID_ARGS, site, "%s", reason);
}

}  // namespace tilestitch::simpler

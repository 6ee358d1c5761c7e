// simpler's fatal errors. One does not unwind: the orchestration goes on, and its calls do nothing.
#pragma once

#include <tilestitch/program_abi.h>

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

namespace tilestitch::simpler {

using detail::Site;

class Fatal {
 public:
  bool is_set() const { return code_ != PTO2_ERROR_NONE; }

  // The first one wins.
  [[gnu::cold]] void set(int32_t code, Site site, const char* format, ...) {
    if (is_set()) return;
    code_ = code == PTO2_ERROR_NONE ? PTO2_ERROR_EXPLICIT_ORCH_FATAL : code;
    site_ = site;
    va_list values;
    va_start(values, format);
    std::vsnprintf(text_, sizeof text_, format == nullptr ? "" : format, values);
    va_end(values);
  }

  // failures.py finds the code in this message.
  void throw_if_set() const {
    if (is_set()) detail::fail(site_, "fatal %d (%s): %s", code_, name(), text_);
  }

 private:
  const char* name() const {
#define TILESTITCH_SIMPLER_NAME(name, code) \
  if (code_ == (code)) return #name;
    TILESTITCH_SIMPLER_FATAL_CODES(TILESTITCH_SIMPLER_NAME)
#undef TILESTITCH_SIMPLER_NAME
    return "UNKNOWN";
  }

  int32_t code_ = PTO2_ERROR_NONE;
  Site site_;
  char text_[200];
};

}  // namespace tilestitch::simpler

#include "host/export.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <sstream>
#include <utility>

#include <tilestitch/detail/abi.h>

#include "log.h"

namespace tilestitch::emulator {
namespace {

// Not a string, which would be destroyed before the calls that a process makes as it exits.
thread_local char recent_errors[4096];
thread_local size_t recent_errors_size = 0;
thread_local std::chrono::nanoseconds time_in_calls{};

const char* variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

// The variable is CALL[:N[:CODE]]. Calls are counted from when it last changed.
void inject_failure(std::string_view call) {
  // A hash, so that no lock is needed: a fork could leave it held.
  static std::atomic<size_t> counting_for = 0;
  static std::atomic<int64_t> count = 0;

  std::string wanted = variable("TILESTITCH_EMULATOR_FAIL");
  const size_t hash = std::hash<std::string>()(wanted);
  if (counting_for.exchange(hash) != hash) count = 0;
  if (wanted.empty()) return;

  std::replace(wanted.begin(), wanted.end(), ':', ' ');
  std::string name;
  int64_t which = 1;
  cann::Status status = call.starts_with("hal") ? cann::kHalInvalidValue : cann::kInternalError;
  std::istringstream(wanted) >> name >> which >> status;
  if (name == "*" || name == call)
    require(++count != which, status, "TILESTITCH_EMULATOR_FAIL asked for this");
}

// CANN keeps every message of a thread until they are read. The driver's calls leave none.
void remember_error(std::string_view call, std::string_view reason) {
  if (reason == kUnlogged || call.starts_with("hal")) return;
  for (const std::string_view text : {std::string_view(recent_errors_size > 0 ? "\n" : ""), reason}) {
    recent_errors_size +=
        text.copy(recent_errors + recent_errors_size, sizeof recent_errors - 1 - recent_errors_size);
  }
  recent_errors[recent_errors_size] = '\0';
}

}  // namespace

bool is_hidden(std::string_view call) {
  std::istringstream prefixes(variable("TILESTITCH_EMULATOR_HIDE"));
  for (std::string prefix; std::getline(prefixes, prefix, ',');) {
    if (!prefix.empty() && call.starts_with(prefix)) return true;
  }
  return false;
}

cann::Status make_call(const char* name, const std::function<void()>& body,
                       const std::function<std::string()>& arguments) {
  const auto start = std::chrono::steady_clock::now();
  cann::Status status = 0;
  try {
    inject_failure(name);
    body();
  } catch (const Refusal& refusal) {
    status = refusal.status;
    remember_error(name, refusal.reason);
  } catch (const std::bad_alloc&) {
    status = cann::kOutOfMemory;
    remember_error(name, "the emulator's host is out of memory");
  }
  if (log_path() != nullptr) log_line(name + arguments() + " = " + std::to_string(status));
  time_in_calls += std::chrono::steady_clock::now() - start;
  return status;
}

// Not CANN's. It lets a benchmark tell the caller's own time from the emulator's.
extern "C" TILESTITCH_API int64_t tilestitch_emulator_nanoseconds_in_calls() {
  return time_in_calls.count();
}

extern "C" TILESTITCH_API const char* aclGetRecentErrMsg() {
  if (log_path() != nullptr) log_line("aclGetRecentErrMsg");
  return std::exchange(recent_errors_size, 0) > 0 ? recent_errors : nullptr;
}

}  // namespace tilestitch::emulator

#include "host/export.h"

#include <fcntl.h>

#include <algorithm>
#include <mutex>
#include <sstream>
#include <utility>

#include <tilestitch/detail/abi.h>

namespace tilestitch::emulator {
namespace {

thread_local std::string recent_error;
thread_local std::chrono::nanoseconds time_in_calls{};

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace

bool is_hidden(std::string_view call) {
  std::istringstream prefixes(variable("TILESTITCH_EMULATOR_HIDE"));
  for (std::string prefix; std::getline(prefixes, prefix, ',');) {
    if (!prefix.empty() && call.starts_with(prefix)) return true;
  }
  return false;
}

// The variable is CALL[:N[:CODE]]. Calls are counted from when it last changed.
void inject_failure(std::string_view call) {
  static std::mutex mutex;
  static auto& counting_for = *new std::string;
  static int64_t count = 0;

  std::string wanted = variable("TILESTITCH_EMULATOR_FAIL");
  const std::lock_guard lock(mutex);
  if (std::exchange(counting_for, wanted) != wanted) count = 0;
  if (wanted.empty()) return;

  std::replace(wanted.begin(), wanted.end(), ':', ' ');
  std::string name;
  int64_t which = 1;
  cann::Status status = call.starts_with("hal") ? cann::kHalInvalidValue : cann::kInternalError;
  std::istringstream(wanted) >> name >> which >> status;
  if (name == "*" || name == call)
    require(++count != which, status, "TILESTITCH_EMULATOR_FAIL asked for this");
}

// One append for each line, so that lines from several processes do not mix.
void log_call(const std::string& line) {
  const std::string path = variable("TILESTITCH_EMULATOR_LOG");
  if (path.empty()) return;
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  if (file < 0 || write(file, (line + "\n").data(), line.size() + 1) < 0) std::perror(path.c_str());
  if (file >= 0) close(file);
}

void remember_error(std::string reason) {
  recent_error = std::move(reason);
}

void count_time_since(std::chrono::steady_clock::time_point start) {
  time_in_calls += std::chrono::steady_clock::now() - start;
}

// Not CANN's. It lets a benchmark tell the caller's own time from the emulator's.
extern "C" TILESTITCH_API int64_t tilestitch_emulator_nanoseconds_in_calls() {
  return time_in_calls.count();
}

extern "C" TILESTITCH_API const char* aclGetRecentErrMsg() {
  thread_local std::string given;
  given = std::exchange(recent_error, {});
  log_call("aclGetRecentErrMsg");
  return given.empty() ? nullptr : given.c_str();
}

}  // namespace tilestitch::emulator

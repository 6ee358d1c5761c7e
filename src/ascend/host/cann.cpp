#include "ascend/host/cann.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <map>
#include <memory>

#include "ascend/host/opening_lock.h"

namespace tilestitch::cann {
namespace {

struct Meaning {
  Status status;
  const char* meaning;
  const char* remedy;
  ErrorCode code = ErrorCode::Other;
};

constexpr char kAfterFault[] =
    "The device stays faulted until this process ends. ASCEND_SLOG_PRINT_TO_STDOUT=1 with "
    "ASCEND_GLOBAL_LOG_LEVEL=1 prints the device's log, whose first error is the cause";
constexpr char kReport[] =
    "Please report this, with the file that 'tilestitch doctor --out FILE' saves for this device";
constexpr char kLookUp[] = "Look it up in CANN's rt_error_codes.h, or the driver's ascend_hal_error.h";
constexpr char kCheckVisible[] = "Check the device's id and ASCEND_RT_VISIBLE_DEVICES";

constexpr Meaning kMeanings[] = {
    {kInvalidArgument, "invalid argument", kReport},
    {kInvalidParameter, "invalid parameter", kReport},
    {kInvalidDevice, "invalid device", kCheckVisible},
    {kNoContext, "this thread has no device", "Check that no other library has reset the device"},
    {kForeignStream, "the stream belongs to another device", kReport},
    {kInvalidHandle, "invalid handle", "Check that no other library has reset the device, and open it again"},
    {kNotSupported, "not supported", "Upgrade the driver and the firmware"},
    {kOutOfMemory, "out of device memory", "Free device tensors, or stop other processes that use the device",
     ErrorCode::OutOfMemory},
    {kInternalError, "internal error of the runtime", kReport},
    {kUnknownSoc, "unknown chip", "Install a CANN toolkit that knows this chip"},
    {kAicoreTimeout, "an AICore timed out", kAfterFault, ErrorCode::Timeout},
    {kAicoreException, "exception on an AICore", kAfterFault, ErrorCode::Crash},
    {kAicpuTimeout, "the AICPU timed out", kAfterFault, ErrorCode::Timeout},
    {kAicpuException, "exception on the AICPU: a crash, a failed op, or a missing library or symbol",
     kAfterFault, ErrorCode::Crash},
    {kVectorTimeout, "a vector core timed out", kAfterFault, ErrorCode::Timeout},
    {kVectorException, "exception on a vector core", kAfterFault, ErrorCode::Crash},
    {kAicoreTrap, "an AICore met a trap, as from a failed assertion", kAfterFault, ErrorCode::Crash},
    {kVectorTrap, "a vector core met a trap, as from a failed assertion", kAfterFault, ErrorCode::Crash},
    {kSchedulerError, "the firmware reports a failed task", kAfterFault, ErrorCode::Crash},
    {kSuspectedRemoteError, "a bus error, usually from a bad address in a kernel", kAfterFault,
     ErrorCode::Crash},
    {kMemoryError, "error in the device's memory", kAfterFault, ErrorCode::Crash},
    {kUncorrectableMemory, "uncorrectable error in the device's memory", kAfterFault, ErrorCode::Crash},
    {kSuspectedMemoryError, "suspected error in the device's memory", kAfterFault, ErrorCode::Crash},
    {kLinkError, "a link between devices failed", kAfterFault, ErrorCode::Crash},
    {kLostHeartbeat, "the device no longer answers", kAfterFault},
    {kSyncTimeout, "the device did not finish in time", kAfterFault, ErrorCode::Timeout},
    {kDriverError, "internal error of the driver, usual after a device fault", kAfterFault},
    {kChannelClosed, "the channel to the device closed, usual after a device fault", kAfterFault},
    {kHalInvalidValue, "the driver refused a value", kReport},
    {kHalNotSupported, "the driver does not support this here",
     "tilestitch needs a whole device, whose cores' registers the driver maps: not a virtual or split one"},
    {kHalBusy, "the driver is busy", "Try again, with fewer processes starting at once"},
    {kHalProcessExited, "the driver says that the process has exited; it is also seen for a wrong device id",
     kCheckVisible},
    {kHalNoProcess, "the driver finds no such process; it is also seen on a faulted device",
     "Start this program again, and if that does not help have the device reset, for example with npu-smi"},
};

Meaning meaning_of(Status status) {
  for (const Meaning& known : kMeanings) {
    if (known.status == status) return known;
  }
  return {status, "a code that tilestitch does not know", kLookUp};
}

void* open_library(const std::filesystem::path& path, const char* remedy) {
  void* library = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr) throw RunError(fmt::format("cannot open CANN: {}. {}.", dlerror(), remedy));
  return library;
}

void* open_toolkit_library(const std::filesystem::path& home, const char* name) {
  return open_library(home / "lib64" / name,
                      "Source the toolkit's set_env.sh, which sets ASCEND_HOME_PATH and the library path");
}

// The driver is usually installed apart from the toolkit, on the library path.
void* open_driver(const std::filesystem::path& home) {
  const std::filesystem::path beside = home / "lib64/libascend_hal.so";
  return open_library(exists(beside) ? beside : beside.filename(),
                      "Install the Ascend driver, and put its lib64/driver folder on LD_LIBRARY_PATH");
}

// Not a string, which would be destroyed before the calls that a process makes as it exits.
thread_local char first_error[2048];

}  // namespace

bool CallError::is_fault() const {
  const std::string_view remedy = meaning_of(status_).remedy;
  return remedy == kAfterFault || remedy == kLookUp;
}

std::string take_first_error() {
  std::string error = first_error;
  first_error[0] = '\0';
  return error;
}

EntryPoint::EntryPoint(const Toolkit& toolkit, const char* name, void* library)
    : toolkit_(toolkit), name_(name), address_(dlsym(library, name)) {}

void* EntryPoint::address() const {
  if (address_ != nullptr) return address_;
  throw RunError(fmt::format("the CANN toolkit in {} does not export {}. Install CANN 8.5 or newer.",
                             toolkit_.home().string(), name_));
}

void EntryPoint::check(Status status) const {
  if (status == 0) return;
  const Meaning known = meaning_of(status);
  std::string message =
      fmt::format("{} failed with {} ({}). {}.", name_, status, known.meaning, known.remedy);
  if (const std::string more = toolkit_.recent_error(); !more.empty()) message += "\nCANN says: " + more;
  if (first_error[0] == '\0') first_error[message.copy(first_error, sizeof first_error - 1)] = '\0';
  throw CallError(message, known.code, status);
}

Toolkit::Toolkit(const std::filesystem::path& home)
    : home_(home),
      libraries_{open_toolkit_library(home, "libruntime.so"), open_toolkit_library(home, "libascendcl.so"),
                 open_driver(home)} {}

const Toolkit& Toolkit::open(const std::filesystem::path& home) {
  const ascend::OpeningLock lock;
  static auto& opened = *new std::map<std::filesystem::path, std::unique_ptr<Toolkit>>;
  const std::filesystem::path folder = weakly_canonical(absolute(home));
  std::unique_ptr<Toolkit>& toolkit = opened[folder];
  if (!toolkit) toolkit.reset(new Toolkit(folder));
  return *toolkit;
}

std::string Toolkit::recent_error() const {
  const auto get = reinterpret_cast<const char* (*)()>(dlsym(libraries_[Acl], "aclGetRecentErrMsg"));
  const char* text = get != nullptr ? get() : nullptr;
  return text != nullptr ? text : "";
}

std::string Toolkit::take_emulated_warnings() const {
  const auto take =
      reinterpret_cast<const char* (*)()>(dlsym(libraries_[Runtime], "tilestitch_take_warnings"));
  return take != nullptr ? take() : "";
}

}  // namespace tilestitch::cann

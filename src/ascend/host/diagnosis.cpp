#include "ascend/host/diagnosis.h"

#include <fmt/core.h>

#include "ascend/host/probe.h"
#include "base/process.h"
#include "base/text.h"

namespace tilestitch::ascend {
namespace {

constexpr char kOldestDriver[] = "25.2";  // The first with the bootstrap loader.
constexpr char kOldestPto[] = "8b9fa9d8 (2026-03-20)";
constexpr char kReviewedPto[] = "3186c381";
constexpr char kReportRemedy[] =
    "if that does not help, report the file that --out saves, with CANN's logs from ~/ascend/log";

// "9.0.1-beta" is {9, 0}, and text that is no version comes after all others.
std::pair<int, int> release_of(const std::string& version) {
  std::pair<int, int> release(INT32_MAX, 0);
  std::sscanf(version.c_str(), "%d.%d", &release.first, &release.second);  // NOLINT(cert-err34-c)
  return release;
}

std::string package_version(const cann::Toolkit& cann, const char* package) {
  char version[cann::kLongestVersion] = {};
  if (cann.aclsysGetVersionStr && cann.aclsysGetVersionStr.attempt(package, version) == 0) return version;
  cann.recent_error();  // So that it is not taken for the cause of a later failure.
  return "unknown";
}

std::string check_versions(const cann::Toolkit& cann, const Chip& chip) {
  const std::string runtime = package_version(cann, "runtime");
  const std::string driver = package_version(cann, "driver");
  std::string found = fmt::format("CANN {} in {}, driver {}", runtime, cann.home().string(), driver);
  if (release_of(runtime) >= release_of(chip.hardware.oldest_cann) &&
      release_of(driver) >= release_of(kOldestDriver))
    return found;
  throw RunError(fmt::format("{}. Install CANN {} and driver {}, or newer, for an {}.", found,
                             chip.hardware.oldest_cann, kOldestDriver, chip.name));
}

std::string compiler_version(const Words& command) {
  const Finished finished = run_command({.arguments = {command.front(), "--version"}, .timeout = 20});
  return finished.succeeded() ? std::string(split(finished.output, '\n')[0])
                              : "--version " + finished.failure;
}

std::string compiler_versions(const CannToolchain& toolchain) {
  const compile::Toolchain commands = toolchain.for_folders();
  return fmt::format("for the AICores {}; for the AICPU {}", compiler_version(commands.vector.compile),
                     compiler_version(commands.program.compile));
}

class Walk {
 public:
  Walk(const device::DeviceName& name, const InspectOptions& options) : name_(name), options_(options) {}

  void start_device();

 private:
  void settle_assumptions(const Npu& npu, Probe& probe);
  bool stage(const char* subject, const std::function<std::string()>& step,
             const std::string& remedy = kReportRemedy) const;

  const device::DeviceName& name_;
  const InspectOptions& options_;
};

// Gives whether the step succeeded.
bool Walk::stage(const char* subject, const std::function<std::string()>& step,
                 const std::string& remedy) const {
  Finding finding{.subject = subject};
  try {
    finding.detail = step();
  } catch (const Error& error) {
    if (error.code() == ErrorCode::Interrupted) throw;
    finding = {false, subject, error.what(), remedy};
  }
  options_.report(finding);
  return finding.ok;
}

void Walk::start_device() {
  const cann::Toolkit* cann = nullptr;
  stage("versions", [&] {
    cann = &cann::Toolkit::open(toolkit_folder(name_.chip, options_.emulate));
    return check_versions(*cann, chip_of(name_.chip));
  });
  if (cann == nullptr) return;
  const CannToolchain toolchain(cann->home(), name_.chip);
  stage("compilers", [&] { return compiler_versions(toolchain); });

  Npu* npu = nullptr;
  Npu::Visit visit;
  const auto open = [&] {
    npu = &Npu::open(cann->home(), name_.chip, name_.id);
    visit = npu->enter();
    return fmt::format("{}: {}, driver id {}", npu->name(), npu->soc_name(), npu->driver_id());
  };
  DeviceRuntime runtime;
  compile::FolderBinaries basics;
  const auto compile = [&] {
    runtime = toolchain.build_runtime();
    basics = build_probe(*npu, "basics", options_);
    return "the dispatcher, the runtime, the executor and a small program";
  };
  const auto install = [&] {
    const uint64_t fingerprint = bootstrap(*npu, runtime.dispatcher.path, runtime.runtime.path);
    return "installed " + installed_name(fingerprint, npu->driver_id());
  };
  std::optional<Probe> probe;
  const auto load = [&] {
    return fmt::format("launch path {}",
                       name_of(probe.emplace(*npu, runtime, basics, options_).launch_path()));
  };
  if (!stage("open", open) || !stage("compile", compile) || !stage("bootstrap", install)) return;
  if (stage("register", load) && probe) settle_assumptions(*npu, *probe);
}

// One that fails does not hide those after it, as long as the device can go on.
void Walk::settle_assumptions(const Npu& npu, Probe& probe) {
  const auto check = [&](const char* subject, std::string (Probe::*step)()) {
    return npu.usable() && stage(subject, [&] { return (probe.*step)(); });
  };
  if (!check("launch", &Probe::launch) || !check("one kernel", &Probe::one_kernel)) return;
  check("position", &Probe::position);
  check("vector lanes", &Probe::vector_lanes);
  check("caches", &Probe::caches);
  check("new memory", &Probe::new_memory);
  check("two programs", &Probe::two_programs);
  check("accumulation", &Probe::accumulation);

  compile::FolderBinaries tiles;
  const auto compile = [&] {
    tiles = build_probe(npu, "tiles", options_);
    return "the headers have TAXPY, so they are new enough for every example";
  };
  if (stage("PTO-ISA", compile,
            fmt::format("--pin pto=DIR, with the include folder of PTO-ISA {} or newer", kOldestPto)) &&
      npu.usable()) {
    stage("tile kernel", [&] { return probe.tile_kernel(tiles); });
  }
  check("flags", &Probe::flags);
  if (npu.cann().aclrtValueWait || npu.cann().rtsValueWait) check("streams", &Probe::streams);
  if (options_.watchdog_seconds > 0) check("watchdog", &Probe::watchdog);
  // Last, as the likeliest to leave the device unusable.
  check("late kernel", &Probe::late_kernel);
  check("cancel", &Probe::cancel);
}

}  // namespace

Finding look_for_npus() {
  const std::string home = environment("ASCEND_HOME_PATH").value_or("");
  if (home.empty()) {
    return {false, "NPU", "no CANN toolkit: ASCEND_HOME_PATH is not set",
            "source the toolkit's set_env.sh; without an NPU, use the device cpu or --emulate"};
  }
  try {
    int32_t count = 0;
    cann::Toolkit::open(home).rtGetDeviceCount(&count);
    return {count > 0, "NPU", fmt::format("the toolkit in {} sees {} devices", home, count),
            count > 0 ? "" : "check the driver with npu-smi, and ASCEND_RT_VISIBLE_DEVICES"};
  } catch (const Error& error) {
    return {false, "NPU", error.what(), "mend the installation of CANN, or use the device cpu"};
  }
}

std::vector<Finding> list_needs() {
  std::string chips;
  for (const Chip& chip : kChips)
    chips += fmt::format("{} needs CANN {}, ", chip.name, chip.hardware.oldest_cann);
  return {
      {true, "chips", fmt::format("{}and each needs driver {}, or newer", chips, kOldestDriver)},
      {true, "examples",
       fmt::format(
           "on an NPU, attention and gpt2 need PTO-ISA {} or newer, llama and torch_layer one as new as {}, "
           "add, matmul and matmul_all_reduce any PTO-ISA, and column_sums none",
           kOldestPto, kReviewedPto)}};
}

void walk_stages(const device::DeviceName& name, const InspectOptions& options) {
  cann::take_first_error();
  Walk(name, options).start_device();
  const std::string error = cann::take_first_error();
  if (error.empty()) return options.report({true, "first error", "none of CANN's calls failed"});
  options.report({false, "first error", error, kReportRemedy});
}

}  // namespace tilestitch::ascend

#include "ascend/device_code/check.h"

#include <set>
#include <tuple>

#include <tilestitch/error.h>

#include "ascend/device_code/diagnostics.h"
#include "ascend/device_code/instructions.h"
#include "base/installation.h"
#include "compile/engine.h"

namespace tilestitch::ascend {
namespace {

// Reports are cached, so this changes whenever the same output of clang would give another report.
constexpr char kRevision[] = "2";

// CUDA is the dialect in which clang keeps host and device functions apart.
Words as_device_code() {
  Words flags = {"-x", "cuda", "--cuda-device-only", "-nocudainc", "-nocudalib", "--cuda-path=/nonexistent",
                 "-w"};
  for (const char* flag : {"-fno-cuda-host-device-constexpr", "-fnative-half-type",
                           "-fnative-half-arguments-and-returns", "-disable-llvm-passes"}) {
    flags += {"-Xclang", flag};
  }
  // With -std=gnu++, libstdc++ would use the host's __float128, which clang refuses in device code.
  flags += {"-U__FLOAT128__", "-U__SIZEOF_FLOAT128__"};
  return flags + Words{"-O0", "-Wno-c++11-narrowing"};
}

// With empty qualifiers. It gives code for a kernel that clang refuses as device code.
Words as_host_code() {
  return {"-x", "c++", "-Wno-everything", "-Xclang", "-disable-llvm-passes"};
}

Words as_optimized_host_code() {
  return {"-x", "c++", "-Wno-everything", "-O3", "-fno-exceptions"};
}

fs::path shipped(const char* folder) {
  return (installation_root() / "share/tilestitch" / folder).lexically_normal();
}

Words common_flags(ChipId chip, CoreKind core, const Words& file_flags) {
  const Chip::Hardware& hardware = chip_of(chip).hardware;
  const char* kind = core == CoreKind::Cube ? "CUBE" : "VEC";
  Words flags = {"-std=c++17", "-S", "-emit-llvm", "-g", "-fdebug-compilation-dir=.", "-ferror-limit=0"};
  // Without spelling corrections, a built-in that we lack is not taken for a host function of a like name.
  flags += {"-fno-spell-checking", "-fno-caret-diagnostics", "-fno-show-column", "-fno-color-diagnostics"};
  flags += {"-DMEMORY_BASE", fmt::format("-D__NPU_ARCH__={}", hardware.npu_arch),
            fmt::format("-D__DAV_{}__", kind),
            fmt::format("-D__DAV_{}_{}__", replace_all(hardware.core_arch, "dav-c", "C"), kind)};
  // Our tile headers come before any of the user's, which need all of ccec's built-ins.
  for (const fs::path& folder :
       {shipped("device_code"), shipped("cpu"), fs::path("."), installation_root() / "include"}) {
    flags.push_back("-I" + folder.native());
  }
  flags += {"-include", shipped("device_code/ccec/built_in.h"), "-include",
            shipped("device_code/tilestitch_target.h")};
  // The folders that clang searches after this one are the system's.
  return flags + compile::preprocessor_flags(file_flags) + Words{"-isystem", shipped("")};
}

class KernelCheck {
 public:
  KernelCheck(const Words& command, const compile::Inspector& inspector)
      : command_(command), inspector_(inspector) {
    sources_.folder = inspector.directory;
    sources_.ours = {shipped(""), (installation_root() / "include/tilestitch").lexically_normal()};
  }

  // A sound kernel takes one run of clang, unless it has a table.
  std::vector<Fault> find_faults() {
    const Output device = run_clang(as_device_code());
    Diagnosed diagnosed = read_diagnostics(device.finished.output, sources_);
    for (const std::string& error : diagnosed.other_errors)
      inspector_.explain("not checked in full: " + error);
    if (!device.finished.succeeded() && diagnosed.faults.empty() && diagnosed.other_errors.empty()) {
      inspector_.explain("not checked in full: clang " + device.finished.failure);
    }

    std::vector<Fault> faults = std::move(diagnosed.faults);
    const std::string code = device.finished.succeeded() ? device.code : run_clang(as_host_code()).code;
    const Scanned scanned = scan_instructions(code, sources_);
    std::ranges::copy(scanned.faults, std::back_inserter(faults));
    if (!scanned.table_reads.empty()) {
      const Scanned optimized = scan_instructions(run_clang(as_optimized_host_code()).code, sources_);
      std::ranges::copy(optimized.table_reads, std::back_inserter(faults));
    }
    return faults;
  }

 private:
  struct Output {
    Finished finished;
    std::string code;  // Empty after a failure.
  };

  Output run_clang(const Words& mode) {
    const fs::path file = inspector_.scratch / "code.ll";
    Words arguments = command_ + Words{"-o", file};
    arguments.insert(arguments.begin() + 1, mode.begin(), mode.end());
    const compile::CompilerRun run = inspector_.run(arguments);

    const Words& folders = run.search.angled;
    sources_.system.clear();
    for (auto folder = folders.rbegin(); folder != folders.rend(); ++folder) {
      if (normal_path(*folder) == normal_path(shipped(""))) break;
      sources_.system.push_back(normal_path(*folder));
    }
    return {run.finished, run.finished.succeeded() ? try_read_file(file).value_or("") : ""};
  }

  const Words& command_;
  const compile::Inspector& inspector_;
  Sources sources_;
};

// A line for each kind of fault at each place.
std::string report_of(std::vector<Fault> faults) {
  const auto key = [](const Fault& fault) {
    return std::tie(fault.place.file, fault.place.line, fault.kind);
  };
  std::ranges::stable_sort(faults, {}, key);
  const auto same = [&](const Fault& a, const Fault& b) { return key(a) == key(b); };
  faults.erase(std::unique(faults.begin(), faults.end(), same), faults.end());
  std::string report;
  for (const Fault& fault : faults) report += fmt::format("{}: {}.\n", fault.place.text(), fault.message);
  return report;
}

}  // namespace

compile::Toolchain::Inspect device_code_check(ChipId chip, CoreKind core) {
  const std::optional<fs::path> clang = compile::find_clang();
  if (!clang) return {};
  return [chip, core, clang = *clang](const fs::path& file, const Words& flags) {
    const Words command = Words{clang} + common_flags(chip, core, flags) + Words{file};
    const auto inspect = [command](const compile::Inspector& inspector) {
      return report_of(KernelCheck(command, inspector).find_faults());
    };
    const Words modes = as_device_code() + as_host_code() + as_optimized_host_code();
    return compile::Inspection{
        .identity = kRevision + shell_line(command + modes), .unpinned = "pto", .run = inspect};
  };
}

void report_faults(compile::FolderBinaries& binaries, bool refuse, const BuildOptions& options) {
  std::set<std::string_view> seen;  // Kernels share headers, and a mixed one is compiled twice.
  std::string all;
  for (compile::KernelBinaries& kernel : binaries.kernels) {
    if (refuse && !kernel.is_asked_for) {
      if (!kernel.report.empty()) kernel.absence = "it cannot run on an AICore:\n" + kernel.report;
      continue;
    }
    for (const std::string_view line : split(kernel.report, '\n')) {
      if (line.empty() || !seen.insert(line).second) continue;
      const std::string fault = normal_path(binaries.folder) / line;
      all += "\n" + fault;
      if (!refuse)
        compile::warn_user(options, fault + " This runs on the emulator, but would not on a chip.");
    }
  }
  if (refuse && !all.empty()) {
    throw CompileError(
        fmt::format("the kernels in {} cannot run on an AICore:{}\nIf your chip does run them, set "
                    "TILESTITCH_CLANG=none.",
                    binaries.folder.string(), all));
  }
}

}  // namespace tilestitch::ascend

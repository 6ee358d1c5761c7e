#include "ascend/host/toolchain.h"

#include <fmt/core.h>
#include <tilestitch/error.h>

#include "ascend/device_code/check.h"
#include "ascend/device_code/fault.h"
#include "base/installation.h"
#include "compile/folder/refusals.h"
#include "tiles/refusals/refusal.h"

namespace tilestitch::ascend {
namespace {

namespace fs = std::filesystem;

constexpr char kAicpuCompiler[] = "tools/hcc/bin/aarch64-target-linux-gnu-g++";
constexpr char kAicoreCompiler[] = "bin/ccec";
constexpr char kAicoreLinker[] = "bin/ld.lld";

// Our own sources for the device, laid out as under src/.
fs::path shipped_sources() {
  return installation_root() / "share/tilestitch/src";
}

std::string include_flag(const fs::path& folder) {
  return "-I" + folder.native();
}

// CANN loads libraries into one global scope, where two that export more could bind to each other.
Words export_only(const fs::path& version_script) {
  return {"-Xlinker", "--version-script=" + version_script.native(), "-Wl,-Bsymbolic"};
}

// Compiled together, the files of a part take a third of the time. The dispatcher is a library of its own.
Words all_sources_of(const fs::path& part) {
  Words sources;
  for (const fs::path& name : list_files(shipped_sources() / part)) {
    if (name.extension() == ".cpp" && name != "dispatcher.cpp") sources.push_back(part / name);
  }
  return sources;
}

// ccec and PTO declare these only for a build with a print buffer. Empty if the error is about something
// else.
std::string_view undeclared_print(std::string_view error) {
  if (!error.starts_with("use of undeclared identifier ") && !error.starts_with("no member named "))
    return "";
  if (contains(error, "'TPRINT'")) return "TPRINT";
  return contains(error, "identifier 'cce'") || contains(error, "'printf' in namespace 'cce'") ? "cce::printf"
                                                                                               : "";
}

compile::Summarize summarize_for(ChipId chip) {
  const auto refusals = compile::summarize_refusals(std::bind_front(tiles::describe_refusal, chip));
  return [refusals](const compile::FirstError& error) {
    const std::string_view print = undeclared_print(error.text);
    if (print.empty()) return refusals(error);
    const Fault fault = print_call({fs::path(error.place.file).lexically_normal(), error.place.line}, print);
    return fault.place.text() + ": " + fault.message;
  };
}

BuiltFile build_alone(const compile::Job& job) {
  const compile::Built built = compile::build({job}, {});
  return {built.jobs[0].result, built.folder};
}

}  // namespace

bool is_emulated(const fs::path& toolkit) {
  return resolved(toolkit).parent_path().native().ends_with("/lib/tilestitch/emulator");
}

CannToolchain::CannToolchain(const fs::path& toolkit, ChipId chip)
    : toolkit_(fs::absolute(toolkit)), chip_(chip) {}

std::string CannToolchain::tool(const char* path) const {
  if (const std::optional<fs::path> found = find_program(toolkit_ / path)) return *found;
  throw CompileError(
      fmt::format("the CANN toolkit in {} has no {}. Install the whole toolkit, with its compilers.",
                  toolkit_.string(), path));
}

Words CannToolchain::aicpu_command() const {
  return {tool(kAicpuCompiler),
          "-std=gnu++17",
          "-O3",
          "-fPIC",
          "-I.",
          include_flag(installation_root() / "include")};
}

Words CannToolchain::aicore_command(const char* core) const {
  Words command = {tool(kAicoreCompiler),
                   "-c",
                   "-O3",
                   "-g",
                   "-x",
                   "cce",
                   "-std=c++17",
                   "--cce-aicore-only",
                   fmt::format("--cce-aicore-arch={}-{}", chip_of(chip_).hardware.core_arch, core),
                   "-I.",
                   include_flag(installation_root() / "include"),
                   include_flag(shipped_sources() / "ascend/aicore"),
                   include_flag(toolkit_ / "include")};
  for (const char* flag : {"stack-size=0x8000", "function-stack-size=0x8000", "record-overflow=false",
                           "addr-transform", "dcci-insert-for-scalar=false"}) {
    command = command + Words{"-mllvm", fmt::format("-cce-aicore-{}", flag)};
  }
  return command;
}

compile::Job CannToolchain::aicpu_job(const char* label, const std::vector<Words>& units) const {
  const Words link =
      Words{tool(kAicpuCompiler), "-shared", "-pthread", "-Wl,--build-id,--no-as-needed", "-ldl"} +
      export_only(shipped_sources() / "ascend/aicpu/exports.map");
  compile::Job job{.label = label, .directory = shipped_sources(), .links = {link}};
  for (const Words& sources : units) {
    Words command = aicpu_command() + Words{"-c", "-w", "-DNDEBUG", "-fvisibility=hidden"};
    for (size_t i = 0; i + 1 < sources.size(); ++i) command = command + Words{"-include", sources[i]};
    job.compiles.push_back({command, sources.back()});
  }
  return job;
}

compile::Job CannToolchain::dispatcher_job() const {
  return aicpu_job("the AICPU dispatcher", {{"ascend/aicpu/dispatcher.cpp"}});
}

BuiltFile CannToolchain::build_dispatcher() const {
  return build_alone(dispatcher_job());
}

DeviceRuntime CannToolchain::build_runtime(const BuildOptions& options) const {
  const compile::Job executor{
      .label = "the AICore executor",
      .directory = shipped_sources(),
      .compiles = {{aicore_command("cube"), "ascend/aicore/executor.cpp"},
                   {aicore_command("vec"), "ascend/aicore/executor.cpp"}},
      .links = {{tool(kAicoreLinker), "-m", "aicorelinux", "-Ttext=0", "-static", "-n"}}};
  const compile::Job runtime =
      aicpu_job("the AICPU runtime",
                {all_sources_of("schedule") + all_sources_of("run"), all_sources_of("ascend/aicpu"),
                 all_sources_of("stitch") + all_sources_of("ranks/exchange")});
  const compile::Built built =
      compile::build({runtime, dispatcher_job(), executor},
                     {.progress = options.progress, .interrupted = options.interrupted});
  return {.dispatcher = {built.jobs[1].result, built.folder},
          .runtime = {built.jobs[0].result, built.folder},
          .executor = {built.jobs[2].result, built.folder}};
}

BuiltFile CannToolchain::build_ops(const fs::path& source) const {
  const Words command = aicpu_command() + Words{"-shared", "-Wl,--build-id,-Bsymbolic"};
  return build_alone({.label = source,
                      .directory = fs::absolute(source).parent_path(),
                      .compiles = {{command, "." / source.filename()}}});
}

compile::Toolchain CannToolchain::for_folders() const {
  Words kernel_flags = {"-DMEMORY_BASE", "-include", shipped_sources() / "ascend/aicore/tilestitch_target.h"};
  if (const char* flag = chip_of(chip_).hardware.kernel_flag)
    kernel_flags = kernel_flags + Words{"-mllvm", flag};
  const Words link = {tool(kAicoreLinker), "-e", "tilestitch_kernel"};
  return {
      .program = {aicpu_command() + Words{"-shared", "-fvisibility=hidden"},
                  export_only(installation_root() / "share/tilestitch/exports.map") + Words{"-Wl,-z,defs"}},
      .cube = {.compile = aicore_command("cube") + kernel_flags, .links = {link}},
      .vector = {.compile = aicore_command("vec") + kernel_flags, .links = {link}}};
}

compile::FolderBinaries CannToolchain::build_folder(const compile::Source& source,
                                                    const BuildOptions& options) const {
  compile::Toolchain commands = for_folders();
  commands.cube.inspect = device_code_check(chip_, CoreKind::Cube);
  commands.vector.inspect = device_code_check(chip_, CoreKind::Vector);
  commands.cube.summarize = commands.vector.summarize = summarize_for(chip_);
  compile::FolderBinaries binaries = compile::build_folder(source, commands, options);
  report_faults(binaries, /*refuse=*/!is_emulated(toolkit_), options);
  return binaries;
}

}  // namespace tilestitch::ascend

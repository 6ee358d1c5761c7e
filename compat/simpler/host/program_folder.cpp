// Each file in the folder is one macro call. Its flags bring in the user's source, so no path is pasted into
// code. What a source needs is read from the symbols of its binary.
#include "program_folder.h"

#include <algorithm>
#include <fstream>
#include <iomanip>

namespace tilestitch::simpler {
namespace {

namespace fs = std::filesystem;
using Flags = std::vector<std::string>;

constexpr char kProgramFile[] = "program.cpp";

// Each holds only an #error.
constexpr std::pair<const char*, const char*> kRefusedHeaders[] = {
    {"pto_async_kernel_api.h", "simpler's deferred completion or its DMA engines"},
    {"worker_chip_message_queue.h", "simpler's channels to a running orchestration"},
    {"worker_chip_orch_endpoint.h", "simpler's channels to a running orchestration"}};

void append(Flags& flags, const Flags& more) {
  flags.insert(flags.end(), more.begin(), more.end());
}

std::string file_of(const Incore& incore) {
  return (incore.is_vector ? "vector/" : "cube/") + incore.name + ".cpp";
}

fs::path prelude(const Platform& platform, const char* name) {
  return platform.installation / "share/tilestitch/scenes/include/tilestitch_simpler" / name;
}

void append_source(Flags& flags, const SourceFile& source, const fs::path& prelude,
                   const Platform& platform) {
  const std::string hertz = platform.chip == "a5" ? "1000000000" : "50000000";
  // simpler's own compiles are as lenient, and as silent.
  append(flags, {"-w", "-fno-strict-aliasing", "-I", prelude.parent_path().parent_path()});
  for (const fs::path& folder : source.include_dirs) append(flags, {"-I", folder});
  append(flags, {"-DTILESTITCH_SIMPLER_CLOCK_HZ=" + hertz, "-include", prelude, "-include", source.path});
}

Flags program_flags(const Callable& callable, const SourceFile& source, const Platform& platform) {
  std::ostringstream file_name;
  file_name << std::quoted(source.path.filename().native());
  Flags flags = {"-std=gnu++17", "-DTILESTITCH_SIMPLER_ENTRY=" + callable.entry,
                 "-DTILESTITCH_SIMPLER_CONFIG=" + callable.config,
                 "-DTILESTITCH_SIMPLER_SOURCE=" + file_name.str()};
  if (platform.is_sim) {
    // Shortens the paths in messages. The AICPU's compiler, GCC 7.3, refuses it.
    flags.push_back("-fmacro-prefix-map=" + source.path.parent_path().native() + "/=");
    // The whole archive, because it comes before the source that needs it.
    append(flags, {"-L", platform.installation / "lib", "-Wl,--whole-archive", "-ltilestitch_simpler",
                   "-Wl,--no-whole-archive"});
  } else {
    for (const char* file : {"elements.cpp", "entry.cpp", "graphs.cpp", "tasks.cpp"})
      append(flags, {"-include", platform.installation / "share/tilestitch/scenes/runtime" / file});
  }
  append_source(flags, source, prelude(platform, "program.h"), platform);
  return flags;
}

Flags kernel_flags(const SourceFile& source, const Platform& platform) {
  Flags flags;
  if (platform.is_sim || platform.emulate) flags = {"-std=gnu++20", "-fpermissive", "-DNDEBUG"};
  // ccec's -g would tie the cache's entry to the folder, which is new in each process.
  if (!platform.is_sim) flags.emplace_back("-g0");
  flags.emplace_back("-DTILESTITCH_KEEP_HARDWARE_LANE");
  append_source(flags, source, prelude(platform, "kernel.h"), platform);
  return flags;
}

std::shared_ptr<const fs::path> make_folder(const fs::path& name) {
  std::string parent = fs::temp_directory_path() / "tilestitch-scene-XXXXXX";
  if (mkdtemp(parent.data()) == nullptr)
    throw CompileError("cannot make the folder " + parent + "; set TMPDIR to a writable one");
  const auto remove = [parent](const fs::path* folder) {
    std::error_code ignored;
    fs::remove_all(parent, ignored);
    delete folder;
  };
  return {new fs::path(parent / name), remove};
}

void write_line(const fs::path& file, const char* line) {
  fs::create_directories(file.parent_path());
  if (!(std::ofstream(file) << line << std::endl))  // NOLINT(performance-avoid-endl): a full disk shows now.
    throw CompileError("cannot write " + file.native() + "; set TMPDIR to a folder that has room");
}

detail::FolderSymbols compile(const fs::path& folder, const BuildOptions& options,
                              const Platform& platform) try {
  return detail::build_and_list_symbols(folder, options, platform.device(), platform.emulate);
} catch (const detail::CommandFailed& error) {
  for (const auto& [header, part] : kRefusedHeaders) {
    if (std::ranges::count(error.files_read, header, &fs::path::filename) > 0)
      throw Unsupported(std::string(part) + " (" + header + ")");
  }
  throw;
}

// Adds take_turns.h to the kernels that read volatile or atomic memory. The compiler tells which those are:
// instrumented as for ThreadSanitizer, their objects call functions of their own for such reads.
void make_spins_yield(ProgramFolder& folder, const Callable& callable, const Platform& platform, bool clang) {
  BuildOptions probe = folder.options;
  probe.warn = [](const std::string&) {};  // They say that the linker's inputs are not used.
  for (const Incore& incore : callable.incores) {
    Flags& flags = probe.file_flags[file_of(incore)];
    append(flags, {"-c", "-O1", "-fsanitize=thread"});
    append(flags, clang ? Flags{"-mllvm", "-tsan-distinguish-volatile"}
                        : Flags{"--param=tsan-distinguish-volatile=1"});
  }
  const auto can_see_other_cores = [](const std::string& symbol) {
    return symbol.starts_with("__tsan_volatile_read") || symbol.starts_with("__tsan_atomic32") ||
           symbol.starts_with("__tsan_atomic64");
  };
  const detail::FolderSymbols symbols = compile(*folder.path, probe, platform);
  for (const Incore& incore : callable.incores) {
    if (std::ranges::none_of(symbols.kernels.at(incore.name), can_see_other_cores)) continue;
    Flags& flags = folder.options.file_flags[file_of(incore)];
    flags.insert(flags.begin(),
                 {"-fsanitize-coverage=trace-pc", "-include", prelude(platform, "take_turns.h")});
  }
}

}  // namespace

ProgramFolder::ProgramFolder(const Callable& callable, const Platform& platform, const BuildOptions& build)
    : path(make_folder(callable.orchestration ? callable.orchestration->path.stem() : "_")), options{build} {
  write_line(*path / kProgramFile, callable.orchestration ? "TILESTITCH_SIMPLER_PROGRAM" : "");
  if (callable.orchestration)
    options.file_flags[kProgramFile] = program_flags(callable, *callable.orchestration, platform);
  for (const Incore& incore : callable.incores) {
    write_line(*path / file_of(incore), "TILESTITCH_SIMPLER_KERNEL");
    options.file_flags[file_of(incore)] = kernel_flags(incore.source, platform);
  }

  const std::set<std::string> markers = compile(*path, options, platform).program;
  polls = markers.contains("tilestitch_simpler_polls");
  // On the CPU only the cores of one task share a thread. On the emulator all cores do.
  const bool cores_share_threads =
      platform.emulate || (platform.is_sim && markers.contains("tilestitch_simpler_uses_several_cores"));
  // take_turns.h needs our own tile headers.
  if (cores_share_threads && callable.orchestration && !options.pins.contains("pto"))
    make_spins_yield(*this, callable, platform, markers.contains("tilestitch_simpler_built_by_clang"));
}

}  // namespace tilestitch::simpler

#include "compile/folder/folder.h"

#include <algorithm>

#include <fmt/core.h>
#include <tilestitch/error.h>

#include "base/elf.h"
#include "base/files.h"
#include "base/installation.h"
#include "base/kernel_name.h"
#include "base/text.h"
#include "compile/constants.h"
#include "compile/engine.h"
#include "compile/folder/guards.h"
#include "compile/folder/recorded_names.h"

namespace tilestitch::compile {
namespace {

bool imports(const Elf& elf, std::string_view part_of_name) {
  for (uint32_t section = 0; section < elf.sections().size(); ++section) {
    const uint32_t type = elf.sections()[section].header.sh_type;
    if (type != SHT_SYMTAB && type != SHT_DYNSYM) continue;
    for (const Elf::Symbol& symbol : elf.symbols(section)) {
      if (symbol.header.st_shndx == SHN_UNDEF && contains(symbol.name, part_of_name)) return true;
    }
  }
  return false;
}

// GlobalView is in the symbols that a kernel imports from our tile library. PTO's own headers leave no
// import, but a kernel for an NPU has debugging information, which names GlobalTensor. With ours, that name
// may be there only for a debugger or a print.
bool moves_tiles(std::string_view object) {
  const bool has_our_tensors = contains(object, "GlobalView") || contains(object, "PrintedTensor");
  if (!has_our_tensors) return contains(object, "GlobalTensor");
  const std::optional<Elf> elf = Elf::parse(object);
  return !elf || imports(*elf, "GlobalView");
}

void warn_if_empty(const fs::path& source, const KernelBinaries& binary, const BuildOptions& options) {
  const auto is_empty = [](const fs::path& object) { return object.empty() || does_nothing(object); };
  if (has_guard(source) && is_empty(binary.cube_object) && is_empty(binary.vector_object)) {
    warn_user(
        options,
        fmt::format("{} compiles to a kernel that does nothing. If a guard such as __DAV_VEC__ keeps its "
                    "body for another chip or kind of core, choose that device, or move it to cube/, vector/ "
                    "or mixed/",
                    source.string()));
  }
}

// A name that the optimizer could not follow is still likely to be one of these.
std::set<std::string> literals_of(std::string_view binary) {
  std::set<std::string> literals;
  const std::optional<Elf> elf = Elf::parse(binary);
  if (!elf) return literals;
  for (const Elf::Section& section : elf->sections()) {
    if (!section.name.starts_with(".rodata")) continue;
    for (const std::string_view literal : split(section.bytes, '\0')) literals.emplace(literal);
  }
  return literals;
}

// Which kernels compile does not matter until the program is known to ask for them. So its own are compiled
// beside it, and may fail. The shared ones follow.
class FolderBuild {
 public:
  FolderBuild(const Source& source, const Toolchain& toolchain, const BuildOptions& options)
      : source_(source), toolchain_(toolchain), options_(options), sources_(list_kernels(source)) {
    binaries_.folder = fs::absolute(source.folder);
    for (const KernelSource& kernel : sources_) {
      if (!kernel.is_shared) refuse_twin(kernel);
      binaries_.kernels.push_back({.name = kernel.name, .kind = kernel.kind, .source = kernel.file});
      binaries_.kernels.back().is_asked_for = source.alone || options.file_flags.contains(kernel.file);
    }
  }

  FolderBinaries run() && {
    std::vector<Job> jobs;
    if (!source_.alone) jobs.push_back(job_for(toolchain_.program, kProgramFile, ""));
    const std::vector<size_t> own = choose([&](size_t index) { return !sources_[index].is_shared; });
    const Built first = compile(std::move(jobs), own);
    const bool computes_names = !source_.alone && !take_program(first.jobs[0].result);
    take_kernels(own, first);

    const std::vector<size_t> shared = choose([&](size_t index) {
      const bool is_asked_for = binaries_.kernels[index].is_asked_for;
      if (is_asked_for) refuse_twin(sources_[index]);
      return sources_[index].is_shared && sources_[index].twin.empty() && (is_asked_for || computes_names);
    });
    if (!shared.empty()) take_kernels(shared, compile({}, shared));
    Constants(options_.constants).refuse_others(constants_);

    for (size_t index = 0; index < sources_.size(); ++index) {
      KernelBinaries& kernel = binaries_.kernels[index];
      if (!kernel.cube.empty() || !kernel.vector.empty() || !kernel.absence.empty()) continue;
      kernel.absence = sources_[index].twin.empty() ? "the program's binary does not name it"
                                                    : describe_twin(sources_[index]);
    }
    return std::move(binaries_);
  }

 private:
  template <class Predicate>
  std::vector<size_t> choose(const Predicate& is_chosen) const {
    std::vector<size_t> chosen;
    for (size_t index = 0; index < sources_.size(); ++index) {
      if (is_chosen(index)) chosen.push_back(index);
    }
    return chosen;
  }

  static std::string describe_twin(const KernelSource& kernel) {
    return fmt::format("{} and {}; rename one", kernel.file.string(), kernel.twin.string());
  }

  void refuse_twin(const KernelSource& kernel) const {
    if (kernel.twin.empty()) return;
    throw ArgumentError(fmt::format("two kernels in {} are named '{}': {}", source_.folder.string(),
                                    kernel.name, describe_twin(kernel)));
  }

  // The AICPU's compiler may be too old to map macros.
  Words hiding_flags(bool is_kernel) const {
    if (source_.hidden.empty()) return {};
    return {
        fmt::format("-fdebug-prefix-map={}=/tilestitch", installation_root().native()),
        fmt::format("-f{}-prefix-map={}=/sources", is_kernel ? "file" : "debug", source_.hidden.native())};
  }

  Job job_for(const Toolchain::Commands& commands, const fs::path& file, const char* note) const {
    const bool is_kernel = &commands != &toolchain_.program;
    const auto given = options_.file_flags.find(file);
    const Words flags =
        source_.include_flags() + (given == options_.file_flags.end() ? Words{} : given->second);
    Job job{file.native() + note,
            binaries_.folder,
            {{commands.compile + flags + hiding_flags(is_kernel), file, commands.libraries}}};
    if (is_kernel) job.compiles[0].retries = retries_for_kernel(job.directory, file);
    if (std::ranges::count(flags, "-c") == 0) job.links = commands.links;
    if (commands.inspect) job.inspection = commands.inspect(file, flags);
    job.summarize = commands.summarize;
    return job;
  }

  Built compile(std::vector<Job> jobs, const std::vector<size_t>& kernels) {
    for (const size_t index : kernels) {
      const KernelSource& kernel = sources_[index];
      const auto add = [&](const Toolchain::Commands& commands, const char* note) {
        jobs.push_back(job_for(commands, kernel.file, kernel.kind == CoreKind::Mixed ? note : ""));
        jobs.back().may_fail = !binaries_.kernels[index].is_asked_for;
      };
      if (kernel.kind != CoreKind::Vector) add(toolchain_.cube, " (cube)");
      if (kernel.kind != CoreKind::Cube) add(toolchain_.vector, " (vector)");
    }
    Built built = build(jobs, options_);
    constants_.merge(built.constants);
    binaries_.holders.push_back(built.folder);
    return built;
  }

  // Gives whether the program names all its kernels.
  bool take_program(const fs::path& binary) {
    binaries_.program = binary;
    const std::string bytes = read_file(binary);
    RecordedNames asked = recorded_names(bytes, detail::NameKind::Kernel);
    const bool is_whole = asked.is_whole && std::ranges::none_of(asked.known, [](const std::string& name) {
                            return name.size() == detail::kRecordedNameBytes;
                          });
    if (!is_whole) asked.known.merge(literals_of(bytes));

    std::vector<std::string> names;
    for (const KernelSource& kernel : sources_) names.push_back(kernel.name);
    for (const std::string& name : asked.known) {
      const std::vector<size_t> meant = kernels_meant_by(name, names);
      if (meant.size() == 1) binaries_.kernels[meant[0]].is_asked_for = true;
    }
    if (source_.is_only_built && asked.known.empty()) {
      for (size_t index = 0; index < sources_.size(); ++index)
        binaries_.kernels[index].is_asked_for |= !sources_[index].is_shared;
    }
    return is_whole;
  }

  // Their jobs are the last of `built`.
  void take_kernels(const std::vector<size_t>& kernels, const Built& built) {
    auto files = built.jobs.end();
    for (const size_t index : kernels) files -= sources_[index].kind == CoreKind::Mixed ? 2 : 1;
    for (const size_t index : kernels) {
      KernelBinaries& kernel = binaries_.kernels[index];
      if (kernel.kind != CoreKind::Vector) take_files(*files++, kernel, kernel.cube, kernel.cube_object);
      if (kernel.kind != CoreKind::Cube) take_files(*files++, kernel, kernel.vector, kernel.vector_object);
      if (kernel.absence.empty()) {
        if (!kernel.moves_tiles) warn_if_empty(source_.folder / kernel.source, kernel, options_);
        continue;
      }
      kernel = {.name = kernel.name, .kind = kernel.kind, .source = kernel.source, .absence = kernel.absence};
      if (sources_[index].is_shared) continue;
      warn_user(options_,
                fmt::format("kernel '{}' is left out, which matters only if the program asks for it: {}",
                            kernel.name, kernel.absence));
    }
  }

  static void take_files(const JobFiles& files, KernelBinaries& kernel, fs::path& result, fs::path& object) {
    if (files.failure) {
      try {
        std::rethrow_exception(files.failure);
      } catch (const Error& error) {
        if (kernel.is_asked_for) throw;
        kernel.absence = error.what();
        return;
      }
    }
    result = files.result;
    object = files.objects[0];
    kernel.moves_tiles |= moves_tiles(read_file(object));
    kernel.report += files.report;
  }

  const Source& source_;
  const Toolchain& toolchain_;
  const BuildOptions& options_;
  const std::vector<KernelSource> sources_;
  FolderBinaries binaries_;  // Its kernels are in the order of their sources.
  std::set<std::string> constants_;
};

}  // namespace

FolderBinaries build_folder(const Source& source, const Toolchain& toolchain, const BuildOptions& options) {
  return FolderBuild(source, toolchain, options).run();
}

}  // namespace tilestitch::compile

#include "compile/folder/folder.h"

#include <algorithm>
#include <sstream>

#include <fmt/core.h>
#include <tilestitch/detail/argument_names.h>
#include <tilestitch/error.h>

#include "base/elf.h"
#include "base/files.h"
#include "base/text.h"
#include "compile/constants.h"
#include "compile/engine.h"
#include "compile/folder/guards.h"

namespace tilestitch::compile {
namespace {

constexpr std::pair<const char*, CoreKind> kSubfolders[] = {
    {"cube", CoreKind::Cube}, {"vector", CoreKind::Vector}, {"mixed", CoreKind::Mixed}};

void refuse_other_than_program(const fs::path& folder) {
  std::error_code error;
  const fs::file_status status = fs::status(folder, error);
  if (error) {
    throw ArgumentError(
        fmt::format("cannot open the program folder '{}': {}", folder.string(), error.message()));
  }
  if (!fs::is_directory(status)) {
    throw ArgumentError(
        fmt::format("{} is a file; name the folder that holds {}", folder.string(), kProgramFile));
  }
  if (!fs::is_regular_file(folder / kProgramFile, error)) {
    throw ArgumentError(
        fmt::format("{} has no {}; a program folder holds it, and kernels in vector/, cube/ or mixed/",
                    folder.string(), kProgramFile));
  }
}

std::optional<std::vector<std::string>> argument_names(std::string_view program) {
  const std::optional<Elf> elf = Elf::parse(program);
  if (!elf) return std::nullopt;
  const auto section =
      std::ranges::find(elf->sections(), TILESTITCH_DETAIL_NAMES_SECTION, &Elf::Section::name);
  if (section == elf->sections().end()) return std::nullopt;

  std::string text(section->bytes);
  std::erase_if(text, [](char c) { return c == '$' || c == '#'; });  // What assemblers put before a number.
  std::istringstream records(text);
  std::set<std::string> names;
  for (std::string record; std::getline(records, record, '\0');) {
    if (record.empty()) continue;
    std::istringstream numbers(record);
    int64_t words[detail::kRecordedNameBytes / 8 + 1] = {};
    for (size_t i = 0; i + 1 < std::size(words); ++i) numbers >> words[i];
    if (!numbers) return std::nullopt;
    names.emplace(reinterpret_cast<const char*>(words));
  }
  return std::vector(names.begin(), names.end());
}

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

}  // namespace

std::vector<KernelSource> list_kernels(const fs::path& folder) {
  refuse_other_than_program(folder);
  std::vector<KernelSource> kernels;
  for (const auto& [subfolder, kind] : kSubfolders) {
    if (!is_folder(folder / subfolder)) continue;
    const auto names = try_list_folder(folder / subfolder);
    if (!names) {
      throw ArgumentError(fmt::format("cannot list {}: {}", (folder / subfolder).string(),
                                      std::generic_category().message(errno)));
    }
    for (const fs::path name : *names) {
      // Editors and archivers leave hidden files such as .#add.cpp and ._add.cpp.
      if (name.extension() == ".cpp" && !name.native().starts_with('.'))
        kernels.push_back({name.stem(), kind, subfolder / name});
    }
  }
  std::ranges::stable_sort(kernels, {}, &KernelSource::name);
  const auto twin = std::ranges::adjacent_find(kernels, {}, &KernelSource::name);
  if (twin != kernels.end()) {
    throw ArgumentError(fmt::format("two kernels in {} are named '{}': {} and {}; rename one",
                                    folder.string(), twin->name, twin[0].file.string(),
                                    twin[1].file.string()));
  }
  return kernels;
}

FolderBinaries build_folder(const fs::path& folder, const Toolchain& toolchain, const BuildOptions& options) {
  const std::vector<KernelSource> kernels = list_kernels(folder);
  std::vector<Job> jobs;
  const auto add_job = [&](const Toolchain::Commands& commands, const fs::path& file, const char* note) {
    const auto given = options.file_flags.find(file);
    const Words flags = given == options.file_flags.end() ? Words{} : given->second;
    Job job{
        file.native() + note, fs::absolute(folder), {{commands.compile + flags, file, commands.libraries}}};
    if (file != kProgramFile) job.compiles[0].retries = retries_for_kernel(job.directory, file);
    if (std::ranges::count(flags, "-c") == 0) job.links = commands.links;
    if (commands.inspect) job.inspection = commands.inspect(file, flags);
    job.summarize = commands.summarize;
    jobs.push_back(std::move(job));
  };
  add_job(toolchain.program, kProgramFile, "");
  for (const KernelSource& kernel : kernels) {
    const bool mixed = kernel.kind == CoreKind::Mixed;
    if (kernel.kind != CoreKind::Vector) add_job(toolchain.cube, kernel.file, mixed ? " (cube)" : "");
    if (kernel.kind != CoreKind::Cube) add_job(toolchain.vector, kernel.file, mixed ? " (vector)" : "");
  }
  const Built built = build(jobs, options);
  Constants(options.constants).refuse_others(built.constants);

  auto files = built.jobs.begin();
  const auto take = [&](fs::path& result, fs::path& object) {
    result = files->result;
    object = files++->objects[0];
  };
  FolderBinaries binaries{.program = files++->result, .folder = built.folder};
  for (const JobFiles& job : built.jobs) binaries.report += job.report;
  binaries.argument_names = argument_names(read_file(binaries.program));
  for (const KernelSource& kernel : kernels) {
    KernelBinaries& binary = binaries.kernels.emplace_back(KernelBinaries{kernel.name, kernel.kind});
    if (kernel.kind != CoreKind::Vector) take(binary.cube, binary.cube_object);
    if (kernel.kind != CoreKind::Cube) take(binary.vector, binary.vector_object);
    for (const fs::path& object : {binary.cube_object, binary.vector_object}) {
      binary.moves_tiles |= !object.empty() && moves_tiles(read_file(object));
    }
    if (!binary.moves_tiles) warn_if_empty(folder / kernel.file, binary, options);
  }
  return binaries;
}

}  // namespace tilestitch::compile

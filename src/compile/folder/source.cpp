#include "compile/folder/source.h"

#include <algorithm>
#include <map>

#include <fmt/core.h>

namespace tilestitch::compile {
namespace {

constexpr std::pair<const char*, CoreKind> kSubfolders[] = {
    {"cube", CoreKind::Cube}, {"vector", CoreKind::Vector}, {"mixed", CoreKind::Mixed}};

using KernelsByName = std::map<std::string, KernelSource>;

std::optional<CoreKind> kind_named(const fs::path& folder) {
  for (const auto& [name, kind] : kSubfolders) {
    if (folder.filename() == name) return kind;
  }
  return std::nullopt;
}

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

std::vector<fs::path> included_folders(const BuildOptions& options) {
  std::vector<fs::path> folders;
  for (const fs::path& given : options.include) {
    if (!is_folder(given)) {
      throw ArgumentError(fmt::format(
          "cannot include '{}': it is no folder; name one that holds headers, or vector/, cube/ or mixed/",
          given.string()));
    }
    folders.push_back(resolved(given));
  }
  return folders;
}

// Editors and archivers leave hidden files such as .#add.cpp and ._add.cpp.
bool is_hidden(const fs::path& path) {
  return path.filename().native().starts_with('.');
}

bool names_kernel(const fs::path& file) {
  return file.extension() == ".cpp" && !is_hidden(file);
}

std::vector<std::string> names_in(const fs::path& folder) {
  std::optional<std::vector<std::string>> names = try_list_folder(folder);
  if (names) return std::move(*names);
  throw ArgumentError(
      fmt::format("cannot list {}: {}", folder.string(), std::generic_category().message(errno)));
}

// A subfolder that cannot be listed, as with a loop of links, must not stop a program that has no use for it.
std::vector<fs::path> files_below(const fs::path& subfolder) try {
  return list_files(subfolder, is_hidden);
} catch (const ShortageError&) {
  throw;
} catch (const Error&) {
  return {};
}

void add_kernel(KernelsByName& kernels, const KernelSource& kernel) {
  const auto [entry, is_new] = kernels.emplace(kernel.name, kernel);
  if (!is_new) entry->second.twin = kernel.file;
}

// `root` is an included folder, or empty for the program's own.
KernelsByName kernels_in(const fs::path& folder, const fs::path& root) {
  KernelsByName kernels;
  for (const auto& [subfolder, kind] : kSubfolders) {
    const fs::path top = root / subfolder;
    if (!is_folder(folder / top)) continue;
    for (const fs::path name : names_in(folder / top)) {
      if (!is_folder(folder / top / name)) {
        if (names_kernel(name)) add_kernel(kernels, {name.stem(), kind, top / name, !root.empty()});
      } else if (!is_hidden(name)) {
        for (const fs::path& below : files_below(folder / top / name)) {
          if (names_kernel(below))
            add_kernel(kernels, {(name / below).replace_extension(), kind, top / name / below, true});
        }
      }
    }
  }
  if (root.empty()) return kernels;
  const CoreKind kind = kind_named(root).value_or(CoreKind::Vector);
  for (const fs::path name : names_in(folder / root)) {
    if (names_kernel(name) && name != kProgramFile)
      kernels.emplace(name.stem(), KernelSource{name.stem(), kind, root / name, true});
  }
  return kernels;
}

}  // namespace

Words Source::include_flags() const {
  Words flags;
  for (const fs::path& root : include) flags.push_back("-I" + root.native());
  return flags;
}

Source program_source(const fs::path& folder, const BuildOptions& options) {
  refuse_other_than_program(folder);
  return {folder, included_folders(options)};
}

Source kernel_source(const fs::path& file, const BuildOptions& options) {
  std::error_code error;
  if (!fs::is_regular_file(file, error) || file.extension() != ".cpp") {
    throw ArgumentError(fmt::format("cannot load the kernel '{}': {}", file.string(),
                                    error ? error.message() : "name its .cpp file"));
  }
  const fs::path path = normal_path(file);
  fs::path folder = path.parent_path();
  CoreKind kind = CoreKind::Vector;
  for (fs::path above = folder; above.has_filename(); above = above.parent_path()) {
    if (const std::optional<CoreKind> named = kind_named(above)) {
      folder = above.parent_path();
      kind = *named;
      break;
    }
  }
  return {folder, included_folders(options),
          KernelSource{path.stem(), kind, path.lexically_relative(folder)}};
}

std::vector<KernelSource> list_kernels(const Source& source) {
  if (source.alone) return {*source.alone};
  KernelsByName by_name = kernels_in(source.folder, "");
  for (const fs::path& root : source.include) by_name.merge(kernels_in(source.folder, root));
  std::vector<KernelSource> kernels;
  for (const auto& [name, kernel] : by_name) kernels.push_back(kernel);
  return kernels;
}

}  // namespace tilestitch::compile

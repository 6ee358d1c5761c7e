// For a front end: the symbols in a folder's binaries.
#include <tilestitch/detail/front_end.h>

#include "api/devices.h"
#include "base/elf.h"
#include "base/files.h"

namespace tilestitch::detail {
namespace {

void add_symbols(const std::filesystem::path& object, std::set<std::string>& names) {
  if (object.empty()) return;
  const std::string bytes = read_file(object);
  const std::optional<Elf> elf = Elf::parse(bytes);
  if (!elf) throw CompileError("the compiler's output " + object.native() + " is not an ELF64 file");
  for (uint32_t section = 0; section < elf->sections().size(); ++section) {
    if (elf->sections()[section].header.sh_type != SHT_SYMTAB) continue;
    for (const Elf::Symbol& symbol : elf->symbols(section)) names.emplace(symbol.name);
  }
}

}  // namespace

FolderSymbols build_and_list_symbols(const std::filesystem::path& folder, const BuildOptions& options,
                                     std::string_view device, bool emulate) {
  const compile::FolderBinaries binaries = api::build_for(device::parse_device_name(device), emulate,
                                                          compile::program_source(folder, options), options);
  FolderSymbols symbols;
  add_symbols(binaries.program, symbols.program);
  for (const compile::KernelBinaries& kernel : binaries.kernels) {
    add_symbols(kernel.cube_object, symbols.kernels[kernel.name]);
    add_symbols(kernel.vector_object, symbols.kernels[kernel.name]);
  }
  return symbols;
}

}  // namespace tilestitch::detail

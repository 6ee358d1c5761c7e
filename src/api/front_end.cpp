#include <tilestitch/detail/front_end.h>

#include "api/devices.h"
#include "base/elf.h"
#include "base/files.h"
#include "device/array_access.h"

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

// The window goes before the device that it came from.
struct SharedWindow::State {
  Device device;
  std::unique_ptr<ranks::Window> window;
};

SharedWindow::SharedWindow(const Device& device, uint64_t bytes)
    : state_(std::make_shared<State>(State{device, device.backend_->make_window(bytes)})) {}

Array SharedWindow::memory() const {
  const ranks::Window& window = *state_->window;
  const Region bytes{
      static_cast<int64_t>(window.address()), 1, 1, {static_cast<int64_t>(window.size())}, {1}};
  return ArrayAccess::make(bytes, Element::UInt8, /*writable=*/true, state_, state_->device.backend_);
}

std::string SharedWindow::handle() const {
  return state_->window->handle();
}

void SharedWindow::admit(const std::string& handle) const {
  state_->window->admit(handle);
}

uint64_t SharedWindow::map(const std::string& handle) const {
  return state_->window->map(handle);
}

void write_bytes(const Array& tensor, uint64_t address, const void* data, size_t bytes) {
  device::Backend& backend = *ArrayAccess::device(tensor);
  const device::Turn turn(backend.turns(), device::Turn::Kind::Exclusive, {});
  turn.wait(nullptr);
  backend.upload(run::bytes_at(reinterpret_cast<int64_t>(data), bytes), run::bytes_at(address, bytes));
}

void read_bytes(const Array& tensor, uint64_t address, void* data, size_t bytes) {
  device::Backend& backend = *ArrayAccess::device(tensor);
  const device::Turn turn(backend.turns(), device::Turn::Kind::Exclusive, {});
  turn.wait(nullptr);
  backend.download(run::bytes_at(address, bytes), run::bytes_at(reinterpret_cast<int64_t>(data), bytes));
}

}  // namespace tilestitch::detail

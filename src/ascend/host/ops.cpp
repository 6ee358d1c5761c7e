#include <fmt/core.h>
#include <tilestitch/aicpu.h>

#include "ascend/host/device.h"
#include "base/elf.h"
#include "base/suggest.h"
#include "device/array_access.h"

namespace tilestitch {
namespace {

// The device's scheduler cuts longer names short.
constexpr size_t kLongestName = 200;
constexpr size_t kMostArgumentBytes = size_t{1} << 30;

// A launch of a name that is not there would fault the device.
void check_exports(const std::filesystem::path& library, const std::vector<std::string>& names,
                   const std::string& label) {
  const std::optional<std::string> image = try_read_file(library);
  if (!image) throw ArgumentError(fmt::format("cannot read {}: {}", label, std::strerror(errno)));
  const std::optional<Elf> elf = Elf::parse(*image);
  if (!elf) throw ArgumentError(fmt::format("{} is neither a shared library nor a .cpp file", label));
  std::vector<std::string> exported;
  for (const Elf::Symbol& symbol : elf->defined(SHT_DYNSYM)) {
    if (ELF64_ST_TYPE(symbol.header.st_info) == STT_FUNC && symbol.name.size() <= kLongestName)
      exported.emplace_back(symbol.name);
  }
  for (const std::string& name : names) {
    if (std::ranges::count(exported, name) != 0) continue;
    throw ArgumentError(
        fmt::format("{} exports no C function '{}'; {}", label, name, suggest(name, exported)));
  }
}

uint64_t install(ascend::Npu& npu, const std::filesystem::path& file, const std::vector<std::string>& names) {
  const ascend::CannToolchain toolchain(npu.cann().home(), npu.chip());
  const ascend::BuiltFile library =
      file.extension() == ".cpp" ? toolchain.build_ops(file) : ascend::BuiltFile{file};
  check_exports(library.path, names, file);
  return bootstrap(npu, toolchain.build_dispatcher().path, library.path);
}

}  // namespace

struct AicpuOps::State {
  State(const std::shared_ptr<ascend::AscendDevice>& device, const std::filesystem::path& file,
        const std::vector<std::string>& names)
      : device(device),
        library(device->npu(), device->launch_path(), install(device->npu(), file, names), names),
        stream(device->npu()) {}

  std::shared_ptr<ascend::AscendDevice> device;
  ascend::AicpuLibrary library;
  ascend::Stream stream;
};

AicpuOps::AicpuOps(const Device& device, const std::filesystem::path& file,
                   const std::vector<std::string>& names) {
  const auto backend = std::dynamic_pointer_cast<ascend::AscendDevice>(device.backend_);
  if (!backend)
    throw ArgumentError("a CPU device has no AICPU: load ops on " + device::list_chips(&Chip::name, " or "));
  backend->check_process();
  const auto visit = backend->npu().enter();
  state_ = std::make_shared<State>(backend, file, names);
}

void AicpuOps::launch(std::string_view name, const void* arguments, size_t bytes, int blocks,
                      const Interrupter* interrupter) const {
  const std::vector<std::string>& names = state_->library.symbols();
  const auto op = std::ranges::find(names, name);
  if (op == names.end())
    throw ArgumentError(fmt::format("no op '{}' was loaded; {}", name, suggest(name, names)));
  if (blocks < 1 || blocks > UINT16_MAX)
    throw ArgumentError(fmt::format("blocks must be from 1 to 65535, not {}", blocks));
  if (bytes > kMostArgumentBytes)
    throw ArgumentError("an op's arguments may have 1 GiB: pass more in a device tensor");
  const device::Turn turn(state_->device->turns(), device::Turn::Kind::Exclusive, {});
  turn.wait(interrupter);
  const auto visit = state_->device->npu().enter();
  state_->library.launch(state_->stream, op - names.begin(), {static_cast<const char*>(arguments), bytes},
                         blocks, ascend::AicpuLibrary::Watchdog::On);
  state_->stream.finish();
}

uint64_t AicpuOps::address_of(const Array& tensor) const {
  if (device::ArrayAccess::device(tensor) != state_->device.get()) {
    throw ArgumentError("an op can only reach tensors of its own device: make one with Device::tensor");
  }
  return device::ArrayAccess::region(tensor).address;
}

}  // namespace tilestitch

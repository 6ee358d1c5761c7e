// From a folder, a kernel or a program file to binaries, and from those to a Program or a file.
#include <sys/utsname.h>

#include <fmt/core.h>

#include "api/destination.h"
#include "api/devices.h"
#include "api/program_state.h"
#include "api/rehearsed_program.h"
#include "ascend/host/device.h"
#include "base/hash.h"
#include "base/installation.h"
#include "base/text.h"
#include "compile/ship/program_file.h"
#include "cpu/toolchain.h"

namespace tilestitch {
namespace {

using BinariesFor = std::function<compile::FolderBinaries(device::Backend&)>;

// Beyond what kAbiVersion covers, a kernel relies on the tile library, and an NPU's runtime on the host's.
compile::Target target_of(ChipId id, bool is_cpu, bool is_emulated) {
  const Chip& chip = chip_of(id);
  const fs::path shared = installation_root() / "share/tilestitch";
  Words relied_on;
  compile::Target target{is_cpu ? chip.cpu_device
                                : (is_emulated ? "emulated " : "") + std::string(chip.name)};
  if (utsname host{}; (is_cpu || is_emulated) && uname(&host) == 0) {
    target.host = host.machine;
    relied_on = {pin_digest("cpu", shared), read_file(installation_root() / "include/tilestitch_chips.h")};
  }
  if (!is_cpu) relied_on.push_back(pin_digest("src", shared));
  if (is_emulated)
    relied_on.push_back(read_file(installation_root() / "lib/tilestitch/emulator/intrinsics.h"));
  target.abi = fmt::format("{}-{}", detail::kAbiVersion, digest(pack(relied_on)));
  return target;
}

compile::Target target_of(const device::Backend& backend) {
  return target_of(backend.name.chip, backend.name.is_cpu, backend.is_emulated);
}

std::shared_ptr<detail::ProgramState> load_program(const Device& device, device::Backend* backend,
                                                   std::string name, bool replay,
                                                   const BinariesFor& binaries_for) {
  const std::shared_ptr<void> preparing = backend->membership ? backend->membership->prepare() : nullptr;
  compile::FolderBinaries binaries = binaries_for(*backend);
  api::Interface interface(binaries);
  std::unique_ptr<device::LoadedProgram> loaded = backend->load(std::move(binaries), replay);
  if (device::Backend* const rehearsal = backend->rehearsal.get()) {
    loaded = std::make_unique<api::RehearsedProgram>(*backend, std::move(loaded),
                                                     rehearsal->load(binaries_for(*rehearsal), replay));
  }
  return std::shared_ptr<detail::ProgramState>(
      new detail::ProgramState{device, backend, std::move(loaded), std::move(interface), std::move(name)});
}

// An editor cannot read the device compiler's dialect, nor PTO's headers for it.
void describe_for_editors(const compile::Source& source, const device::DeviceName& name,
                          BuildOptions options) {
  if (!name.is_cpu) options.pins.erase("pto");
  cpu::write_compile_commands(source, name.chip, options);
}

}  // namespace

compile::FolderBinaries api::build_for(const device::DeviceName& name, bool emulate,
                                       const compile::Source& source, const BuildOptions& options) {
  return name.is_cpu ? cpu::build(source, name.chip, options)
                     : ascend::build(source, name.chip, emulate, options);
}

Program Device::load(const fs::path& folder, const LoadOptions& options) const {
  backend_->check_process();
  const std::string name = normal_path(folder).filename();
  if (std::error_code ignored; !fs::is_regular_file(folder, ignored)) {
    const compile::Source source = compile::program_source(folder, options);
    return Program(load_program(*this, backend_.get(), name, options.replay,
                                [&](device::Backend& backend) { return backend.build(source, options); }));
  }
  const compile::ProgramFile file(folder, options);
  const compile::Target target = target_of(*backend_);
  file.require(target);
  return Program(load_program(*this, backend_.get(), name, options.replay, [&](device::Backend& backend) {
    return file.binaries_for(&backend == backend_.get() ? target : target_of(backend), backend.special_build,
                             std::bind_front(&device::Backend::build, &backend));
  }));
}

DeviceKernel Device::kernel(const fs::path& file, const BuildOptions& options) const {
  backend_->check_process();
  const compile::Source source = compile::kernel_source(file, options);
  const auto compile = [&](device::Backend& backend) { return backend.build(source, options); };
  return DeviceKernel(Program(load_program(*this, backend_.get(), file.stem(), /*replay=*/false, compile)));
}

void build(const fs::path& folder, const BuildOptions& options, std::string_view device, bool emulate) {
  const device::DeviceName name = device::parse_device_name(device);
  api::check_options(name, {.emulate = emulate});
  compile::Source source = compile::program_source(folder, options);
  source.is_only_built = true;
  describe_for_editors(source, name, options);
  api::build_for(name, emulate, source, options);
}

void build_file(const fs::path& folder, const fs::path& out, const FileOptions& options) {
  if (options.devices.empty()) throw ArgumentError("a program file needs at least one device");
  std::map<std::string, device::DeviceName> names;  // In an order of their own, and each once.
  for (const std::string& device : options.devices) {
    const device::DeviceName name = device::parse_device_name(device);
    names.emplace(device.substr(0, device.find(':')), name);
  }
  const auto is_cpu = [](const auto& entry) { return entry.second.is_cpu; };
  if (std::ranges::all_of(names, is_cpu))
    api::check_options(names.begin()->second, {.emulate = options.emulate});
  if (contains(environment("CXX").value_or(""), "=native"))
    throw ArgumentError(
        "CXX compiles for this very processor, and another might crash; leave out its =native flag");
  api::check_writable(out);
  if (out.extension() == ".cpp" || out.extension() == ".h" || api::is_stream(out))
    throw ArgumentError(
        fmt::format("cannot write {}: name a file of its own, such as program.zip", out.string()));

  const compile::Source source = compile::program_source(folder, options);
  std::vector<std::pair<compile::Target, compile::Builder>> targets;
  for (const auto& [device, name] : names) {
    const bool is_emulated =
        !name.is_cpu && ascend::is_emulated(ascend::toolkit_folder(name.chip, options.emulate));
    targets.emplace_back(target_of(name.chip, name.is_cpu, is_emulated),
                         std::bind_front(api::build_for, name, options.emulate));
  }
  compile::write_program_file(api::file_behind(out), source, options, targets);
}

}  // namespace tilestitch

// Device, and what is built for one.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>
#include <tilestitch/detail/front_end.h>

#include "arrays.h"
#include "dlpack.h"
#include "gil.h"
#include "interrupt.h"

namespace nb = nanobind;
using namespace nb::literals;

namespace tilestitch::python {
namespace {

DeviceTensor upload(const Device& device, nb::handle object) {
  nb::object keep;
  const Argument argument = to_argument("array", object, keep, &device);
  if (!argument.tensor) throw ArgumentError("Device.tensor takes a tensor, not a number");
  return {
      interruptibly([&](Interrupter* interrupter) { return device.tensor(*argument.tensor, interrupter); })};
}

DeviceTensor share(const Device& device, nb::handle object) {
  if (nb::isinstance<DeviceTensor>(object)) {
    const Array& array = nb::cast<DeviceTensor&>(object).array;
    interruptibly([&](Interrupter* interrupter) { array.wait(interrupter); });
    return {device.view(array)};
  }
  if (!nb::hasattr(object, "__dlpack__"))
    throw ArgumentError("Device.from_dlpack takes a tensor that has __dlpack__");
  const Array array = from_dlpack("tensor", object, &device);
  if (array.npu() != device.npu())
    throw ArgumentError(
        "this tensor is in the host's memory, which an NPU cannot share; copy it with Device.tensor");
  return {device.view(array)};
}

// The device keeps its options, and must own nothing of Python's.
void open_device(Device* device, std::string_view name, DeviceOptions options, const BuildOptions& build) {
  if (build.progress) options.progress = std::cref(build.progress);
  options.interrupted = std::cref(build.interrupted);
  new (device) Device(name, options);
}

Program load_kernel(const Device& device, const std::filesystem::path& file, const BuildOptions& options) {
  return detail::ProgramAccess::program_of(device.kernel(file, options));
}

// `emulate` is for those that are NPUs, unless there is only one.
void build_each(const std::filesystem::path& folder, const BuildOptions& options,
                const std::vector<std::string>& devices, bool emulate) {
  for (const std::string& device : devices)
    build(folder, options, device, emulate && (devices.size() == 1 || !device.starts_with("cpu")));
}

void write_file(const std::filesystem::path& folder, const std::filesystem::path& out,
                const BuildOptions& options, const std::vector<std::string>& devices, bool emulate) {
  build_file(folder, out, {options, devices, emulate});
}

Program load(const Device& device, const std::filesystem::path& folder, const BuildOptions& options,
             bool replay) {
  return device.load(folder, {options, replay});
}

}  // namespace
}  // namespace tilestitch::python

void bind_device(nb::module_& module) {
  using namespace tilestitch;
  using namespace tilestitch::python;

  nb::class_<DeviceOptions>(module, "DeviceOptions")
      .def(nb::init<int, double, bool, bool, bool, bool>())
      .def_rw("dispatcher", &DeviceOptions::dispatcher)
      .def_rw("keep_going", &DeviceOptions::keep_going)
      .def_rw("debug", &DeviceOptions::debug)
      .def_rw("stop_at_nan", &DeviceOptions::stop_at_nan)
      .def_rw("estimate", &DeviceOptions::estimate);

  nb::class_<Device>(module, "Device")
      .def("__init__", open_device, CallUnlocked())
      .def("load", load, CallUnlocked())
      .def("kernel", load_kernel, CallUnlocked())
      .def_prop_ro("rank", &Device::rank)
      .def_prop_ro("ranks", &Device::ranks)
      .def("tensor", upload, "array"_a.none())
      .def("from_dlpack", share, "tensor"_a.none());

  module.def("build", build_each, CallUnlocked());
  module.def("build_file", write_file, CallUnlocked());
  module.def("inspect_device", [](std::string_view name, const BuildOptions& build, bool emulate,
                                  double watchdog_seconds, nb::handle report) {
    const auto call_back = [report](const Finding& finding) { with_lock([&] { report(Finding(finding)); }); };
    return interruptibly([&](Interrupter* interrupter) {
      return inspect_device(name, {build, emulate, watchdog_seconds, call_back, interrupter});
    });
  });
}

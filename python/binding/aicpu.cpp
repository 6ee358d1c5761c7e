// Users' own ops on the AICPU.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>
#include <tilestitch/aicpu.h>

#include "arrays.h"
#include "interrupt.h"

namespace nb = nanobind;

void bind_aicpu(nb::module_& module) {
  using namespace tilestitch;
  using namespace tilestitch::python;

  const auto launch = [](const AicpuOps& ops, const std::string& name, const nb::bytes& arguments,
                         int blocks) {
    const std::string_view bytes(arguments.c_str(), arguments.size());
    interruptibly(
        [&](Interrupter* interrupter) { ops.launch(name, bytes.data(), bytes.size(), blocks, interrupter); });
  };
  nb::class_<AicpuOps>(module, "AicpuOps")
      .def(nb::init<const Device&, const std::filesystem::path&, const std::vector<std::string>&>(),
           CallUnlocked())
      .def("launch", launch)
      .def("address_of",
           [](const AicpuOps& ops, const DeviceTensor& tensor) { return ops.address_of(tensor.array); });
}

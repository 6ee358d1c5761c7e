// tilestitch_simpler._native. The options, the figures and the errors are types of tilestitch._native.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/set.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "binding/gil.h"
#include "chip_device.h"
#include "domain_member.h"
#include "task_order.h"

namespace nb = nanobind;

namespace tilestitch::simpler {
namespace {

using Path = std::filesystem::path;
using Extents = std::vector<uint32_t>;

void describe(TensorArgument* argument, std::string name, uint64_t address, const Extents& shapes,
              const Extents& strides, DataType dtype, bool on_device, bool is_input, bool is_writable) {
  if (shapes.size() != strides.size())
    throw std::invalid_argument("'" + name + "' needs a stride for each axis");
  const ChipTensor tensor =
      make_tensor_strided(reinterpret_cast<void*>(address), shapes.data(), strides.data(),
                          static_cast<uint32_t>(shapes.size()), dtype, /*manual_dep=*/false,
                          /*version=*/0, on_device ? AddressSpace::DEVICE : AddressSpace::HOST);
  new (argument) TensorArgument{std::move(name), tensor, is_input, is_writable};
}

void copy_to(DeviceHeap& heap, uint64_t on_device, uint64_t on_host, size_t bytes) {
  detail::write_bytes(heap.find(on_device, bytes), on_device, reinterpret_cast<void*>(on_host), bytes);
}

void copy_from(DeviceHeap& heap, uint64_t on_host, uint64_t on_device, size_t bytes) {
  detail::read_bytes(heap.find(on_device, bytes), on_device, reinterpret_cast<void*>(on_host), bytes);
}

// A handle is not text, so Python holds it as bytes.
nb::bytes handle_of(const DomainMember& member) {
  const std::string handle = member.handle();
  return nb::bytes(handle.data(), handle.size());
}

void admit(const DomainMember& member, const nb::bytes& handle) {
  member.admit({handle.c_str(), handle.size()});
}

uint64_t connect(DomainMember& member, uint32_t rank, const std::vector<nb::bytes>& handles) {
  std::vector<std::string> copies;
  copies.reserve(handles.size());
  for (const nb::bytes& handle : handles) copies.emplace_back(handle.c_str(), handle.size());
  return member.connect(rank, copies);
}

void bind_level_3(nb::module_& module) {
  using Numbers = const std::vector<int64_t>&;
  module.attr("THREADS_FOR_POLLING") = kThreadsForPolling;
  module.attr("COMM_MAX_RANK_NUM") = COMM_MAX_RANK_NUM;
  nb::class_<DomainMember>(module, "DomainMember")
      .def(nb::init<DeviceHeap&, uint64_t, bool>(), nb::keep_alive<1, 2>())
      .def_prop_ro("base", &DomainMember::base)
      .def("handle", handle_of)
      .def("admit", admit)
      .def("connect", connect);
  nb::class_<Interrupter>(module, "Interrupter")
      .def(nb::init<>())
      .def("interrupt", &Interrupter::interrupt)
      .def(
          "watch", [](Interrupter& interrupter, RunOptions& options) { options.interrupter = &interrupter; },
          nb::keep_alive<2, 1>());
  nb::class_<View>(module, "View").def(nb::init<uint64_t, int64_t, int32_t, Numbers, Numbers>());
  nb::class_<TaskOrder>(module, "TaskOrder")
      .def(nb::init<>())
      .def("writers_of", &TaskOrder::writers_of)
      .def("add_writer", &TaskOrder::add_writer);
}

}  // namespace
}  // namespace tilestitch::simpler

NB_MODULE(_native, module) {
  using namespace tilestitch::simpler;
  using tilestitch::python::CallUnlocked;
  nb::module_::import_("tilestitch._native");

  const nb::exception<Unsupported> unsupported(module, "Unsupported");
  nb::enum_<DataType> data_type(module, "DataType", nb::is_arithmetic());
  for (uint8_t type = 0; DataType{type} < DataType::DATA_TYPE_NUM; ++type)
    data_type.value(get_dtype_name(DataType{type}), DataType{type});
  module.def("get_element_size", get_element_size);
  nb::class_<SourceFile>(module, "SourceFile").def(nb::init<Path, std::vector<Path>>());
  nb::class_<Incore>(module, "Incore").def(nb::init<int32_t, std::string, bool, SourceFile>());
  nb::class_<Callable>(module, "Callable")
      .def(nb::init<std::optional<SourceFile>, std::string, std::string, std::vector<Incore>>());
  nb::class_<Platform>(module, "Platform").def(nb::init<Path, std::string, bool, bool>());
  nb::class_<TensorArgument>(module, "TensorArgument").def("__init__", describe);
  const nb::class_<LoadedCallable> loaded_callable(module, "LoadedCallable");
  nb::class_<DeviceHeap>(module, "DeviceHeap")
      .def("malloc", &DeviceHeap::allocate, CallUnlocked())
      .def("free", &DeviceHeap::free, CallUnlocked())
      .def("copy_to", copy_to, CallUnlocked())
      .def("copy_from", copy_from, CallUnlocked())
      .def("committed", &DeviceHeap::committed);
  nb::class_<ChipDevice>(module, "ChipDevice")
      .def(nb::init<const Platform&, int, const ts::DeviceOptions&>(), CallUnlocked())
      .def("load", &ChipDevice::load, CallUnlocked())
      .def("run", &ChipDevice::run, CallUnlocked())
      .def_prop_ro("heap", &ChipDevice::heap);
  nb::class_<ProgramFolder>(module, "ProgramFolder")
      .def(nb::init<const Callable&, const Platform&, const ts::BuildOptions&>(), CallUnlocked());
  bind_level_3(module);
}

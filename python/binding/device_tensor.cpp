// DeviceTensor: its views, its copies and its export.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>

#include "arrays.h"
#include "dlpack.h"
#include "interrupt.h"

namespace nb = nanobind;
using namespace nb::literals;

namespace tilestitch::python {
namespace {

using DlpackDevice = std::pair<int, int>;

Array copy_of(const Array& array) {
  return interruptibly([&](Interrupter* interrupter) { return array.copy(interrupter); });
}

nb::tuple shape_of(const Array& array) {
  nb::list extents;
  for (int axis = 0; axis < array.rank(); ++axis) extents.append(extent_in_numpy(array, axis));
  return nb::tuple(extents);
}

Array take_slice(const Array& array, int axis, const nb::slice& slice) {
  const int64_t extent = extent_in_numpy(array, axis);
  const auto [begin, end, step, count] = slice.compute(extent);
  if (step < 0) throw nb::index_error("a device tensor is sliced with positive steps only");
  if (count == 0) return array.slice(axis, 0, 0);
  if (extent == array.shape(axis)) return array.slice(axis, begin, end, step);
  if (step != 1 || begin % 2 != 0 || end % 2 != 0)
    throw nb::index_error(
        "a slice of 4-bit values must take whole bytes: an even start and end, and no step");
  return array.slice(axis, begin / 2, end / 2);
}

Array take_element(const Array& array, int axis, nb::handle key) {
  if (PyBool_Check(key.ptr()) || PyIndex_Check(key.ptr()) == 0 ||
      nb::cast<int>(nb::getattr(key, "ndim", nb::int_(0))) != 0)
    throw nb::index_error("a device tensor is indexed by integers, slices and ...; use its numpy() for more");
  const int64_t index = PyNumber_AsSsize_t(key.ptr(), PyExc_IndexError);
  if (PyErr_Occurred() != nullptr) throw nb::python_error();
  const int64_t extent = array.shape(axis);
  if (extent != extent_in_numpy(array, axis))
    throw nb::index_error("4-bit values are taken two at a time; use a slice");
  if (index < -extent || index >= extent)
    throw nb::index_error(
        nb::str("the index {} is outside an axis of {} elements").format(index, extent).c_str());
  return array.select(axis, index < 0 ? index + extent : index);
}

Array take(Array array, nb::handle key) {
  const nb::tuple keys = nb::isinstance<nb::tuple>(key) ? nb::borrow<nb::tuple>(key) : nb::make_tuple(key);
  int ellipses = 0;
  for (const nb::handle each : keys) ellipses += each.is(nb::ellipsis()) ? 1 : 0;
  const int64_t untouched = array.rank() - (static_cast<int64_t>(keys.size()) - ellipses);
  if (ellipses > 1 || untouched < 0)
    throw nb::index_error(nb::str("too many indices for a tensor of {} axes").format(array.rank()).c_str());
  int axis = 0;
  for (const nb::handle each : keys) {
    if (each.is(nb::ellipsis())) {
      axis += static_cast<int>(untouched);
    } else if (nb::isinstance<nb::slice>(each)) {
      array = take_slice(array, axis++, nb::borrow<nb::slice>(each));
    } else {
      array = take_element(array, axis, each);
    }
  }
  return array;
}

// A tensor keeps its type, as in a run. Numbers and lists take the target's.
void assign(const DeviceTensor& tensor, nb::handle key, nb::object value) {
  const Array target = take(tensor.array, key);
  if (!nb::hasattr(value, "__dlpack__")) {
    const nb::module_ numpy = nb::module_::import_("numpy");
    if (nb::hasattr(value, "item"))
      value = value.attr("item")();  // NumPy would let its own integers overflow.
    value = numpy.attr("asarray")(value, dtype_of(target.element()));
    if (detail::is_packed(target.element())) value = numpy.attr("broadcast_to")(value, shape_of(target));
  }
  nb::object keep;
  const Device device = target.device();
  const Argument source = to_argument("value", value, keep, &device);
  interruptibly([&](Interrupter* interrupter) { target.assign(*source.tensor, interrupter); });
}

DlpackDevice dlpack_device(const DeviceTensor& tensor) {
  const std::optional<int> npu = tensor.array.npu();
  return {npu ? kDlpackNpu : kDlpackHost, npu.value_or(0)};
}

// The wait makes the memory ready for any stream of the consumer's.
nb::object export_dlpack(const DeviceTensor& tensor, nb::handle /*stream*/, nb::handle max_version,
                         std::optional<DlpackDevice> wanted, std::optional<bool> copy) {
  Array array = tensor.array;
  const bool moves = wanted && wanted != dlpack_device(tensor);
  if (moves && (wanted != DlpackDevice(kDlpackHost, 0) || copy == false))
    throw nb::buffer_error("a device tensor is exported where it is, or as a copy in the host's memory");
  if (moves) {
    array = copy_of(array);
  } else {
    interruptibly([&](Interrupter* interrupter) {
      if (copy == true) array = array.device().tensor(array, interrupter);
      array.wait(interrupter);
    });
  }
  return to_dlpack(array).attr("__dlpack__")("max_version"_a = max_version);
}

// Without it NumPy would wrap the tensor in an array of one object.
void refuse_array(const DeviceTensor& /*tensor*/, const nb::args& /*dtype*/, const nb::kwargs& /*copy*/) {
  throw nb::type_error("this tensor is on a device; use its numpy() to get a copy");
}

// An element stands for its value, as in `if done[0]`. Any other tensor is true, as any object is.
bool is_true(const DeviceTensor& tensor) {
  return tensor.array.rank() > 0 || nb::bool_(to_numpy(copy_of(tensor.array)));
}

int64_t length_of(const DeviceTensor& tensor) {
  if (tensor.array.rank() == 0) throw nb::type_error("a tensor with no axis has no length");
  return extent_in_numpy(tensor.array, 0);
}

nb::str describe(const DeviceTensor& tensor) {
  return nb::str("DeviceTensor(shape={}, dtype={})")
      .format(shape_of(tensor.array), dtype_of(tensor.array.element()));
}

}  // namespace
}  // namespace tilestitch::python

void bind_device_tensor(nb::module_& module) {
  using namespace tilestitch::python;

  nb::class_<DeviceTensor>(module, "DeviceTensor", nb::is_weak_referenceable(),
                           "A tensor that stays on its device between runs.")
      .def(
          "numpy", [](const DeviceTensor& tensor) { return to_numpy(copy_of(tensor.array)); },
          "A copy in the host's memory.")
      .def(
          "__getitem__",
          [](const DeviceTensor& tensor, nb::handle key) { return DeviceTensor{take(tensor.array, key)}; },
          "key"_a.none())
      .def("__setitem__", assign, "key"_a.none(), "value"_a)
      .def("__dlpack__", export_dlpack, nb::kw_only(), "stream"_a = nb::none(), "max_version"_a = nb::none(),
           "dl_device"_a = nb::none(), "copy"_a = nb::none())
      .def("__dlpack_device__", dlpack_device)
      .def("__repr__", describe)
      .def("__array__", refuse_array)
      .def("__contains__", refuse_array)
      .def("__bool__", is_true)
      .def("__len__", length_of)
      .def_prop_ro("shape", [](const DeviceTensor& tensor) { return shape_of(tensor.array); })
      .def_prop_ro("dtype", [](const DeviceTensor& tensor) { return dtype_of(tensor.array.element()); });
}

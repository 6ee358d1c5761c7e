// Converts between Python's tensors and numbers and tilestitch's.
#pragma once

#include <nanobind/nanobind.h>

#include <tilestitch/tilestitch.h>

namespace tilestitch::python {

// What Device.tensor returns.
struct DeviceTensor {
  Array array;
};

// Views the object's memory, which stays valid while the object and `keep` live. One on an NPU needs the
// device, which may otherwise be null. Throws ArgumentError.
Argument to_argument(const std::string& name, nanobind::handle object, nanobind::object& keep,
                     const Device* device);

// Of a tensor that to_argument has taken: whether it is neither NumPy's nor ours.
bool is_foreign(nanobind::handle tensor);

// Shares a row-major array in the host's memory.
nanobind::object to_numpy(const Array& array);

nanobind::object dtype_of(Element element);

// After an in-out's run. An array of 4-bit values was passed as a packed copy, which is in `keep`.
void write_back(nanobind::handle object, const nanobind::object& keep, Element element);

// NumPy counts 4-bit values, and an Array their bytes.
int64_t extent_in_numpy(const Array& array, int axis);

}  // namespace tilestitch::python

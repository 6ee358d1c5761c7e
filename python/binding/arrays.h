// Converts between Python's tensors and numbers and tilestitch's.
#pragma once

#include <nanobind/nanobind.h>

#include <tilestitch/tilestitch.h>

namespace tilestitch::python {

// What Device.tensor returns.
struct DeviceTensor {
  Array array;
};

// Views the object's memory, which stays valid while the object and `keep` live. Throws ArgumentError.
Argument to_argument(const std::string& name, nanobind::handle object, nanobind::object& keep);

// Shares a row-major array in the host's memory.
nanobind::object to_numpy(Array array);

nanobind::object dtype_of(Element element);

}  // namespace tilestitch::python

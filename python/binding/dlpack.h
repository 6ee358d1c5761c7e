// Tensors of other libraries, in and out.
#pragma once

#include <nanobind/nanobind.h>

#include <tilestitch/tilestitch.h>

namespace tilestitch::python {

// DLPack has no number for an NPU. PyTorch gives its tensors there this one, for an extension's device.
inline constexpr int kDlpackHost = 1;
inline constexpr int kDlpackNpu = 12;

// Views the object's memory, which the array keeps alive. One on an NPU becomes a tensor of `device`, which
// may be null. Throws ArgumentError.
Array from_dlpack(const std::string& name, nanobind::handle object, const Device* device);

// An object with `__dlpack__`. The types that DLPack lacks stand as their bytes.
nanobind::object to_dlpack(const Array& array);

// Why a run must not write a PyTorch tensor, or null.
const char* autograd_refusal(nanobind::handle object);

// If it is PyTorch's, tells autograd that it has changed.
void mark_written(nanobind::handle object);

}  // namespace tilestitch::python

#include "arrays.h"

#include <nanobind/ndarray.h>

// NumPy's own interface is several times faster than the buffer protocol or DLPack, and carries bfloat16.
#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#include <numpy/arrayobject.h>

#include "device/array_access.h"

namespace nb = nanobind;

namespace tilestitch::python {
namespace {

using device::ArrayAccess;

constexpr int kElementCount = static_cast<int>(Element::Float64) + 1;

// Not at import, so that commands that use no tensors start quickly.
void import_numpy() {
  if (PyArray_ImportNumPyAPI() < 0) throw nb::python_error();
}

[[noreturn]] void refuse(const std::string& name, const std::string& reason) {
  throw ArgumentError("argument '" + name + "' " + reason);
}

void check_rank(const std::string& name, size_t rank) {
  if (rank <= kMaxRank) return;
  refuse(name, "has " + std::to_string(rank) + " axes, but a tensor has at most 5; reshape it");
}

std::optional<Element> sized(Element smallest, size_t bytes) {
  if (bytes != 1 && bytes != 2 && bytes != 4 && bytes != 8) return std::nullopt;
  return static_cast<Element>(static_cast<int>(smallest) + __builtin_ctzll(bytes));
}

std::optional<Element> floating(size_t bytes) {
  if (bytes == 2) return Element::Float16;
  if (bytes == 4) return Element::Float32;
  return bytes == 8 ? std::optional(Element::Float64) : std::nullopt;
}

std::optional<Element> element_of(PyArrayObject* array) {
  const int type = PyArray_TYPE(array);
  const auto bytes = static_cast<size_t>(PyArray_ITEMSIZE(array));
  if (PyTypeNum_ISFLOAT(type)) return floating(bytes);
  if (PyTypeNum_ISSIGNED(type)) return sized(Element::Int8, bytes);
  if (PyTypeNum_ISUNSIGNED(type)) return sized(Element::UInt8, bytes);
  if (PyTypeNum_ISBOOL(type)) return Element::Bool;
  const nb::handle dtype(reinterpret_cast<PyObject*>(PyArray_DESCR(array)));
  return dtype.equal(dtype_of(Element::BFloat16)) ? std::optional(Element::BFloat16) : std::nullopt;
}

std::optional<Element> element_of(nb::dlpack::dtype dtype) {
  switch (static_cast<nb::dlpack::dtype_code>(dtype.code)) {
    case nb::dlpack::dtype_code::Float:
      return floating(dtype.bits / 8);
    case nb::dlpack::dtype_code::Int:
      return sized(Element::Int8, dtype.bits / 8);
    case nb::dlpack::dtype_code::UInt:
      return sized(Element::UInt8, dtype.bits / 8);
    case nb::dlpack::dtype_code::Bool:
      return Element::Bool;
    case nb::dlpack::dtype_code::Bfloat:
      return Element::BFloat16;
    default:
      return std::nullopt;
  }
}

[[noreturn]] void refuse_type(const std::string& name, nb::handle tensor) {
  refuse(name, std::string("holds ") +
                   nb::str(nb::getattr(tensor, "dtype", nb::str("an unknown type"))).c_str() +
                   ", which no kernel takes; use float32, float16, bfloat16, bool or an integer type");
}

Array from_numpy(const std::string& name, nb::handle object, nb::object& copy) {
  auto* array = reinterpret_cast<PyArrayObject*>(object.ptr());
  const std::optional<Element> element = element_of(array);
  if (!element) refuse_type(name, object);
  check_rank(name, static_cast<size_t>(PyArray_NDIM(array)));
  const bool writable = PyArray_ISWRITEABLE(array);
  if (!PyArray_ISNOTSWAPPED(array) || !PyArray_ISALIGNED(array)) {
    copy = object.attr("astype")(dtype_of(*element), "C");
    array = reinterpret_cast<PyArrayObject*>(copy.ptr());
  }
  Region region{reinterpret_cast<int64_t>(PyArray_DATA(array)), detail::element_bytes(*element),
                PyArray_NDIM(array)};
  for (int axis = 0; axis < region.rank; ++axis) {
    region.shape[axis] = PyArray_DIM(array, axis);
    region.stride[axis] = PyArray_STRIDE(array, axis) / region.element_bytes;
  }
  return ArrayAccess::make(region, *element, writable);
}

template <class... Constraints>
std::optional<Array> from_dlpack(const std::string& name, nb::handle object, nb::object& keep) {
  using Tensor = nb::ndarray<Constraints...>;
  Tensor tensor;
  if (!nb::try_cast(object, tensor, /*convert=*/false)) return std::nullopt;
  if (tensor.device_type() != nb::device::cpu::value)
    refuse(name, "is not in the host's memory; move it there");
  const std::optional<Element> element = element_of(tensor.dtype());
  if (!element) refuse_type(name, object);
  check_rank(name, tensor.ndim());
  Region region{reinterpret_cast<int64_t>(tensor.data()), detail::element_bytes(*element),
                static_cast<int32_t>(tensor.ndim())};
  std::copy_n(tensor.shape_ptr(), tensor.ndim(), region.shape);
  std::copy_n(tensor.stride_ptr(), tensor.ndim(), region.stride);
  keep = nb::capsule(new Tensor(tensor), [](void* held) noexcept { delete static_cast<Tensor*>(held); });
  return ArrayAccess::make(region, *element, /*writable=*/sizeof...(Constraints) == 0);
}

Argument from_integer(std::string name, nb::handle object) {
  if (int64_t value = 0; nb::try_cast(object, value)) return {std::move(name), value};
  if (uint64_t value = 0; nb::try_cast(object, value)) return {std::move(name), value};
  if (double value = 0; nb::try_cast(object, value) && std::abs(value) > 0x1p63)
    return {std::move(name), value};
  refuse(name, "is out of range for every element type");
}

}  // namespace

Argument to_argument(std::string name, nb::handle object, nb::object& keep, nb::object& copy) {
  import_numpy();
  if (PyArray_Check(object.ptr())) {
    Array array = from_numpy(name, object, copy);
    return {std::move(name), std::move(array)};
  }
  if (PyFloat_Check(object.ptr())) return {std::move(name), PyFloat_AS_DOUBLE(object.ptr())};
  if (PyLong_Check(object.ptr())) return from_integer(std::move(name), object);
  if (nb::isinstance<DeviceTensor>(object)) return {std::move(name), nb::cast<DeviceTensor&>(object).array};
  if (PyArray_IsScalar(object.ptr(), Generic)) {
    keep = nb::steal(PyArray_FromScalar(object.ptr(), nullptr));
    Array array = from_numpy(name, keep, copy);
    return {std::move(name), std::move(array)};
  }
  if (nb::hasattr(object, "__dlpack__")) {
    // PyTorch exports no tensor that has a gradient.
    const nb::object plain = nb::hasattr(object, "detach") ? object.attr("detach")() : nb::borrow(object);
    std::optional<Array> array = from_dlpack<>(name, plain, keep);
    if (!array) array = from_dlpack<nb::ro>(name, plain, keep);
    if (!array)
      refuse(name, "could not be exported through DLPack; pass a dense tensor in the host's memory");
    return {std::move(name), std::move(*array)};
  }
  refuse(name, std::string("is a ") + nb::inst_name(object).c_str() +
                   "; pass a number, a NumPy array, a DLPack tensor or a device tensor");
}

nb::object to_numpy(Array array) {
  const Region region = ArrayAccess::region(array);
  auto* dtype = reinterpret_cast<PyArray_Descr*>(dtype_of(array.element()).release().ptr());
  nb::capsule owner(new Array(std::move(array)),
                    [](void* held) noexcept { delete static_cast<Array*>(held); });
  nb::object result =
      nb::steal(PyArray_NewFromDescr(&PyArray_Type, dtype, region.rank, region.shape, nullptr,
                                     reinterpret_cast<void*>(region.address), NPY_ARRAY_CARRAY, nullptr));
  if (!result ||
      PyArray_SetBaseObject(reinterpret_cast<PyArrayObject*>(result.ptr()), owner.release().ptr()) < 0) {
    throw nb::python_error();
  }
  return result;
}

nb::object dtype_of(Element element) {
  static nb::handle dtypes[kElementCount];
  nb::handle& dtype = dtypes[static_cast<int>(element)];
  if (!dtype) {
    import_numpy();
    if (element == Element::BFloat16) nb::module_::import_("ml_dtypes");  // It tells NumPy the name.
    dtype = nb::module_::import_("numpy").attr("dtype")(detail::element_name(element)).release();
  }
  return nb::borrow(dtype);
}

}  // namespace tilestitch::python

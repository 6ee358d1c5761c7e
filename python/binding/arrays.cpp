#include "arrays.h"

#include <nanobind/ndarray.h>

// NumPy's own interface is several times faster than the buffer protocol or DLPack, and carries bfloat16.
#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#include <numpy/arrayobject.h>

namespace nb = nanobind;

namespace tilestitch::python {
namespace {

constexpr int kElementCount = static_cast<int>(Element::Int4x2) + 1;

constexpr Element kMlDtypes[] = {Element::BFloat16,   Element::Float8E4M3,   Element::Float8E5M2,
                                 Element::Float8E8M0, Element::Float4E2M1x2, Element::Int4x2};

// The rest stand as their bytes.
bool has_dtype(Element element) {
  return element != Element::HiFloat8 && element != Element::Float4E1M2x2;
}

nb::object packing(const char* function) {
  return nb::module_::import_("tilestitch._packing").attr(function);
}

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
  for (const Element element : kMlDtypes) {
    if (type == reinterpret_cast<PyArray_Descr*>(dtype_of(element).ptr())->type_num) return element;
  }
  return std::nullopt;
}

std::optional<Element> element_of(nb::dlpack::dtype dtype) {
  if (dtype.bits == 4 && dtype.lanes == 2) {
    if (dtype.code == static_cast<uint8_t>(nb::dlpack::dtype_code::Int)) return Element::Int4x2;
    if (dtype.code == static_cast<uint8_t>(nb::dlpack::dtype_code::Float4_E2M1FN))
      return Element::Float4E2M1x2;
  }
  if (dtype.bits % 8 != 0) return std::nullopt;
  switch (static_cast<nb::dlpack::dtype_code>(dtype.code)) {
    case nb::dlpack::dtype_code::Float:
      return floating(dtype.bits / 8);
    case nb::dlpack::dtype_code::Int:
      return sized(Element::Int8, dtype.bits / 8);
    case nb::dlpack::dtype_code::UInt:
      return sized(Element::UInt8, dtype.bits / 8);
    case nb::dlpack::dtype_code::Bool:
      return dtype.bits == 8 ? std::optional(Element::Bool) : std::nullopt;
    case nb::dlpack::dtype_code::Bfloat:
      return dtype.bits == 16 ? std::optional(Element::BFloat16) : std::nullopt;
    case nb::dlpack::dtype_code::Float8_E4M3FN:
      return Element::Float8E4M3;
    case nb::dlpack::dtype_code::Float8_E5M2:
      return Element::Float8E5M2;
    case nb::dlpack::dtype_code::Float8_E8M0FNU:
      return Element::Float8E8M0;
    default:
      return std::nullopt;
  }
}

[[noreturn]] void refuse_type(const std::string& name, nb::handle tensor) {
  refuse(name, std::string("holds ") +
                   nb::str(nb::getattr(tensor, "dtype", nb::str("an unknown type"))).c_str() +
                   ", which no kernel takes; use float32, float16, bfloat16, bool, an integer type, "
                   "float8_e4m3fn, float8_e5m2, float8_e8m0fnu or float4_e2m1fn");
}

Array from_numpy(const std::string& name, nb::handle object, nb::object& keep) {
  auto* array = reinterpret_cast<PyArrayObject*>(object.ptr());
  const std::optional<Element> element = element_of(array);
  if (!element) refuse_type(name, object);
  check_rank(name, static_cast<size_t>(PyArray_NDIM(array)));
  if (detail::is_packed(*element)) {
    const int rank = PyArray_NDIM(array);
    if (rank == 0 || PyArray_DIM(array, rank - 1) % 2 != 0)
      refuse(name, "holds 4-bit values, two to a byte, so its last axis must have an even length; pad it");
    keep = packing("pack")(object);
    array = reinterpret_cast<PyArrayObject*>(keep.ptr());
  }
  return Array::from_bytes(PyArray_DATA(array), *element, PyArray_NDIM(array), PyArray_DIMS(array),
                           PyArray_STRIDES(array), PyArray_ISWRITEABLE(array), PyArray_ISBYTESWAPPED(array));
}

template <class... Constraints>
std::optional<Array> from_dlpack(const std::string& name, nb::handle object, nb::object& keep) {
  using Tensor = nb::ndarray<Constraints...>;
  Tensor tensor;
  if (!nb::try_cast(object, tensor, /*convert=*/false)) return std::nullopt;
  if (tensor.device_type() != nb::device::cpu::value)
    refuse(name, "is not in the host's memory; move it there");
  if (const int lanes = tensor.dtype().lanes; lanes != (tensor.dtype().bits == 4 ? 2 : 1)) {
    refuse(name, "has elements of " + std::to_string(lanes) + " DLPack lanes; make the lanes an axis");
  }
  const std::optional<Element> element = element_of(tensor.dtype());
  if (!element) refuse_type(name, object);
  check_rank(name, tensor.ndim());
  if (tensor.data() == nullptr && tensor.size() > 0) refuse(name, "has no memory; pass its clone()");
  keep = nb::capsule(new Tensor(tensor), [](void* held) noexcept { delete static_cast<Tensor*>(held); });
  return Array(tensor.data(), *element, {tensor.shape_ptr(), tensor.shape_ptr() + tensor.ndim()},
               {tensor.stride_ptr(), tensor.stride_ptr() + tensor.ndim()},
               /*writable=*/sizeof...(Constraints) == 0);
}

Argument from_integer(const std::string& name, nb::handle object) {
  if (int64_t value = 0; nb::try_cast(object, value)) return {name, value};
  if (uint64_t value = 0; nb::try_cast(object, value)) return {name, value};
  if (double value = 0; nb::try_cast(object, value) && std::abs(value) > 0x1p63) return {name, value};
  refuse(name, "is out of range for every element type");
}

}  // namespace

Argument to_argument(const std::string& name, nb::handle object, nb::object& keep) {
  import_numpy();
  if (PyArray_Check(object.ptr())) return {name, from_numpy(name, object, keep)};
  if (PyFloat_Check(object.ptr())) return {name, PyFloat_AS_DOUBLE(object.ptr())};
  if (PyLong_Check(object.ptr())) return from_integer(name, object);
  if (nb::isinstance<DeviceTensor>(object)) return {name, nb::cast<DeviceTensor&>(object).array};
  if (PyArray_IsScalar(object.ptr(), Generic)) {
    keep = nb::steal(PyArray_FromScalar(object.ptr(), nullptr));
    return {name, from_numpy(name, keep, keep)};
  }
  if (nb::hasattr(object, "__dlpack__")) {
    // DLPack has no such flag, and PyTorch exports the memory as it is.
    if (nb::hasattr(object, "is_neg") && nb::bool_(object.attr("is_neg")()))
      refuse(name, "is a view that negates its memory; pass its resolve_neg()");
    // PyTorch exports no tensor that has a gradient.
    const nb::object plain = nb::hasattr(object, "detach") ? object.attr("detach")() : nb::borrow(object);
    std::optional<Array> array = from_dlpack<>(name, plain, keep);
    if (!array) array = from_dlpack<nb::ro>(name, plain, keep);
    if (!array)
      refuse(name, "could not be exported through DLPack; pass a dense tensor in the host's memory");
    return {name, std::move(*array)};
  }
  // It stands for a tensor that a file's reader could not load.
  if (PyExceptionInstance_Check(object.ptr())) refuse(name, nb::str(object).c_str());
  refuse(name, std::string("is a ") + nb::inst_name(object).c_str() +
                   "; pass a number, a NumPy array, a DLPack tensor or a device tensor");
}

nb::object to_numpy(Array array) {
  const int rank = array.rank();
  npy_intp shape[kMaxRank];
  for (int axis = 0; axis < rank; ++axis) shape[axis] = array.shape(axis);
  void* const data = array.address();
  const Element element = array.element();
  auto* dtype = reinterpret_cast<PyArray_Descr*>(dtype_of(element).release().ptr());
  nb::capsule owner(new Array(std::move(array)),
                    [](void* held) noexcept { delete static_cast<Array*>(held); });
  nb::object result = nb::steal(
      PyArray_NewFromDescr(&PyArray_Type, dtype, rank, shape, nullptr, data, NPY_ARRAY_CARRAY, nullptr));
  if (!result ||
      PyArray_SetBaseObject(reinterpret_cast<PyArrayObject*>(result.ptr()), owner.release().ptr()) < 0) {
    throw nb::python_error();
  }
  return detail::is_packed(element) && has_dtype(element) ? packing("unpack")(result, dtype_of(element))
                                                          : result;
}

void write_back(nb::handle object, const nb::object& keep, Element element) {
  if (detail::is_packed(element) && PyArray_Check(object.ptr()))
    object[nb::ellipsis()] = packing("unpack")(keep, dtype_of(element));
}

int64_t extent_in_numpy(const Array& array, int axis) {
  const bool doubles =
      axis == array.rank() - 1 && detail::is_packed(array.element()) && has_dtype(array.element());
  return array.shape(axis) * (doubles ? 2 : 1);
}

nb::object dtype_of(Element element) {
  if (!has_dtype(element)) return dtype_of(Element::UInt8);
  static nb::handle dtypes[kElementCount];
  nb::handle& dtype = dtypes[static_cast<int>(element)];
  if (!dtype) {
    import_numpy();
    if (element == Element::BFloat16 || detail::is_storage_only(element))
      nb::module_::import_("ml_dtypes");  // It tells NumPy the name.
    dtype = nb::module_::import_("numpy").attr("dtype")(detail::element_name(element)).release();
  }
  return nb::borrow(dtype);
}

}  // namespace tilestitch::python

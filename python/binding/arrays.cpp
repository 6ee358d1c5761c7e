#include "arrays.h"

#include "dlpack.h"
#include "refusals.h"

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

Argument from_integer(const std::string& name, nb::handle object) {
  if (int64_t value = 0; nb::try_cast(object, value)) return {name, value};
  if (uint64_t value = 0; nb::try_cast(object, value)) return {name, value};
  if (double value = 0; nb::try_cast(object, value) && std::abs(value) > 0x1p63) return {name, value};
  refuse(name, "is out of range for every element type");
}

}  // namespace

Argument to_argument(const std::string& name, nb::handle object, nb::object& keep, const Device* device) {
  import_numpy();
  if (PyArray_Check(object.ptr())) return {name, from_numpy(name, object, keep)};
  if (PyFloat_Check(object.ptr())) return {name, PyFloat_AS_DOUBLE(object.ptr())};
  if (PyLong_Check(object.ptr())) return from_integer(name, object);
  if (nb::isinstance<DeviceTensor>(object)) return {name, nb::cast<DeviceTensor&>(object).array};
  if (PyArray_IsScalar(object.ptr(), Generic)) {
    keep = nb::steal(PyArray_FromScalar(object.ptr(), nullptr));
    Argument argument(name, from_numpy(name, keep, keep));
    argument._write_refusal = "a NumPy scalar cannot change; pass an array, such as a[i, ...]";
    return argument;
  }
  if (nb::hasattr(object, "__dlpack__")) return {name, from_dlpack(name, object, device)};
  // It stands for a tensor that a file's reader could not load.
  if (PyExceptionInstance_Check(object.ptr())) refuse(name, nb::str(object).c_str());
  refuse(name, std::string("is a ") + nb::inst_name(object).c_str() +
                   "; pass a number, a NumPy array, a DLPack tensor or a device tensor");
}

bool is_foreign(nb::handle tensor) {
  return !PyArray_Check(tensor.ptr()) && !nb::isinstance<DeviceTensor>(tensor);
}

nb::object to_numpy(const Array& array) {
  const int rank = array.rank();
  npy_intp shape[kMaxRank];
  for (int axis = 0; axis < rank; ++axis) shape[axis] = array.shape(axis);
  void* const data = array.address();
  const Element element = array.element();
  auto* dtype = reinterpret_cast<PyArray_Descr*>(dtype_of(element).release().ptr());
  nb::capsule owner(new Array(array), [](void* held) noexcept { delete static_cast<Array*>(held); });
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

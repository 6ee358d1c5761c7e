#include "dlpack.h"

#include <algorithm>

#include <nanobind/ndarray.h>

#include "refusals.h"

namespace nb = nanobind;

namespace tilestitch::python {
namespace {

using Code = nb::dlpack::dtype_code;

constexpr std::pair<Element, Code> kCodes[] = {{Element::Float32, Code::Float},
                                               {Element::Float16, Code::Float},
                                               {Element::Float64, Code::Float},
                                               {Element::BFloat16, Code::Bfloat},
                                               {Element::Bool, Code::Bool},
                                               {Element::Int8, Code::Int},
                                               {Element::Int16, Code::Int},
                                               {Element::Int32, Code::Int},
                                               {Element::Int64, Code::Int},
                                               {Element::UInt8, Code::UInt},
                                               {Element::UInt16, Code::UInt},
                                               {Element::UInt32, Code::UInt},
                                               {Element::UInt64, Code::UInt},
                                               {Element::Float8E4M3, Code::Float8_E4M3FN},
                                               {Element::Float8E5M2, Code::Float8_E5M2},
                                               {Element::Float8E8M0, Code::Float8_E8M0FNU},
                                               {Element::Float4E2M1x2, Code::Float4_E2M1FN},
                                               {Element::Int4x2, Code::Int}};

nb::dlpack::dtype dlpack_type(Element element) {
  const auto* const known = std::ranges::find(kCodes, element, &std::pair<Element, Code>::first);
  if (known == std::end(kCodes)) return dlpack_type(Element::UInt8);
  const auto code = static_cast<uint8_t>(known->second);
  if (detail::is_packed(element)) return {code, 4, 2};
  return {code, static_cast<uint8_t>(8 * detail::element_bytes(element)), 1};
}

template <class... Constraints>
std::optional<Array> import_tensor(const std::string& name, nb::handle object, const Device* device) {
  using Tensor = nb::ndarray<Constraints...>;
  Tensor tensor;
  if (!nb::try_cast(object, tensor, /*convert=*/false)) return std::nullopt;
  const bool is_on_npu = tensor.device_type() == kDlpackNpu;
  if (is_on_npu && (device == nullptr || device->npu() != tensor.device_id())) {
    refuse(name, "is in the memory of NPU " + std::to_string(tensor.device_id()) +
                     "; use a device with that id, or move it to the host");
  }
  if (!is_on_npu && tensor.device_type() != kDlpackHost)
    refuse(name, "is not in the host's memory; move it there");
  if (const int lanes = tensor.dtype().lanes; lanes != (tensor.dtype().bits == 4 ? 2 : 1)) {
    refuse(name, "has elements of " + std::to_string(lanes) + " DLPack lanes; make the lanes an axis");
  }
  const auto is_its_type = [&](const auto& entry) { return dlpack_type(entry.first) == tensor.dtype(); };
  const auto* const known = std::ranges::find_if(kCodes, is_its_type);
  if (known == std::end(kCodes)) refuse_type(name, object);
  check_rank(name, tensor.ndim());
  if (tensor.data() == nullptr && tensor.size() > 0) refuse(name, "has no memory; pass its clone()");
  Array array(tensor.data(), known->first, {tensor.shape_ptr(), tensor.shape_ptr() + tensor.ndim()},
              {tensor.stride_ptr(), tensor.stride_ptr() + tensor.ndim()},
              /*writable=*/sizeof...(Constraints) == 0, std::make_shared<Tensor>(tensor));
  return is_on_npu ? device->view(array) : array;
}

// Null unless the object is one of its tensors. It is never imported from here.
nb::object torch_of(nb::handle object) {
  static const nb::handle name = nb::str("torch").release();
  nb::object torch = nb::steal(PyImport_GetModule(name.ptr()));
  const bool is_tensor =
      torch && nb::hasattr(torch, "Tensor") && nb::isinstance(object, torch.attr("Tensor"));
  return is_tensor ? torch : nb::object();
}

}  // namespace

Array from_dlpack(const std::string& name, nb::handle object, const Device* device) {
  // DLPack has no such flag, and PyTorch exports the memory as it is.
  if (nb::hasattr(object, "is_neg") && nb::bool_(object.attr("is_neg")()))
    refuse(name, "is a view that negates its memory; pass its resolve_neg()");
  // PyTorch exports no tensor that has a gradient.
  const nb::object plain = nb::hasattr(object, "detach") ? object.attr("detach")() : nb::borrow(object);
  std::optional<Array> array = import_tensor<>(name, plain, device);
  if (!array) array = import_tensor<nb::ro>(name, plain, device);
  if (!array) refuse(name, "could not be exported through DLPack; pass a dense tensor in the host's memory");
  return std::move(*array);
}

nb::object to_dlpack(const Array& array) {
  size_t shape[kMaxRank];
  int64_t strides[kMaxRank];
  for (int axis = 0; axis < array.rank(); ++axis) {
    shape[axis] = array.shape(axis);
    strides[axis] = array.stride(axis);
  }
  const nb::capsule owner(new Array(array), [](void* held) noexcept { delete static_cast<Array*>(held); });
  const auto wrap = [&]<class... Constraints>() {
    return nb::cast(nb::ndarray<nb::array_api, Constraints...>(
        array.address(), array.rank(), shape, owner, strides, dlpack_type(array.element()),
        array.npu() ? kDlpackNpu : kDlpackHost, array.npu().value_or(0)));
  };
  return array.writable() ? wrap() : wrap.operator()<nb::ro>();
}

const char* autograd_refusal(nb::handle object) {
  const nb::object torch = torch_of(object);
  if (!torch) return nullptr;
  const bool is_followed =
      (!object.attr("grad_fn").is_none() && nb::bool_(torch.attr("is_grad_enabled")())) ||
      !torch.attr("autograd").attr("forward_ad").attr("unpack_dual")(object)[1].is_none();
  return is_followed ? "autograd follows it, and could not follow that; pass its detach(), or make a "
                       "tilestitch.torch.operator with a backward program"
                     : nullptr;
}

void mark_written(nb::handle object) {
  if (const nb::object torch = torch_of(object))
    torch.attr("autograd").attr("graph").attr("increment_version")(object);
}

}  // namespace tilestitch::python

#include <fmt/format.h>

#include "device/array_access.h"
#include "device/backend.h"
#include "device/host_memory.h"

namespace tilestitch {
namespace detail {

Array ArrayAccess::adopt(const Region& region, Element element) {
  void* address = reinterpret_cast<void*>(region.address);
  return make(region, element, /*writable=*/true,
              device::HostMemory::own(address, run::output_bytes(region)));
}

Array ArrayAccess::allocate(Region shape, Element element) {
  pack(shape);
  std::shared_ptr<void> memory = device::HostMemory::allocate_tensor(run::output_bytes(shape));
  shape.address = reinterpret_cast<int64_t>(memory.get());
  return make(shape, element, /*writable=*/true, std::move(memory));
}

}  // namespace detail

namespace {

// Without strides.
Region checked_region(const void* data, Element element, size_t rank, const int64_t* shape) {
  if (rank > kMaxRank) {
    throw ArgumentError(fmt::format("a tensor has at most {} axes, not {}; reshape it", kMaxRank, rank));
  }
  Region region{reinterpret_cast<int64_t>(data), detail::element_bytes(element), static_cast<int32_t>(rank)};
  int64_t bytes = region.element_bytes;
  for (size_t axis = 0; axis < rank; ++axis) {
    if (shape[axis] < 0) {
      throw ArgumentError(fmt::format("axis {} has the negative extent {}", axis, shape[axis]));
    }
    if (__builtin_mul_overflow(bytes, std::max<int64_t>(shape[axis], 1), &bytes)) {
      throw ArgumentError(fmt::format("with axis {}, the tensor has 2^63 bytes or more", axis));
    }
    region.shape[axis] = shape[axis];
  }
  return region;
}

}  // namespace

Array::Array(const void* data, Element element, const std::vector<int64_t>& shape,
             const std::vector<int64_t>& strides, bool writable, std::shared_ptr<void> owner)
    : region_(checked_region(data, element, shape.size(), shape.data())),
      element_(element),
      writable_(writable),
      owner_(std::move(owner)) {
  if (!strides.empty() && strides.size() != shape.size()) {
    throw ArgumentError(
        fmt::format("a tensor of {} axes cannot have {} strides", shape.size(), strides.size()));
  }
  detail::pack(region_);
  std::copy(strides.begin(), strides.end(), region_.stride);
}

Array Array::from_bytes(const void* data, Element element, int rank, const int64_t* shape,
                        const int64_t* byte_strides, bool writable, bool swapped) {
  Array array = device::ArrayAccess::make(checked_region(data, element, rank, shape), element, writable);
  Region& region = array.region_;
  for (int axis = 0; axis < rank; ++axis) {
    region.stride[axis] = byte_strides[axis] >> __builtin_ctz(region.element_bytes);
    array.strides_count_bytes_ |= shape[axis] > 1 && (byte_strides[axis] & (region.element_bytes - 1)) != 0;
  }
  if (array.strides_count_bytes_) std::copy_n(byte_strides, rank, region.stride);
  array.swapped_ = swapped && region.element_bytes > 1;
  return array;
}

void* Array::host_address(Element expected) const {
  if (on_device()) throw ArgumentError("this tensor is on a device; use copy() to read it");
  if (!device::ArrayAccess::is_region(*this)) {
    throw ArgumentError("this tensor has another byte order or uneven strides; use copy() to read it");
  }
  if (expected != element_) {
    throw ArgumentError(fmt::format("this tensor holds {}, not {}", detail::element_name(element_),
                                    detail::element_name(expected)));
  }
  return address();
}

Array Array::copy(const Interrupter* interrupter) const {
  Array result = device::ArrayAccess::allocate(region_, element_);
  if (!on_device()) {
    device::copy_elements(device::ArrayAccess::layout(*this), device::Layout(result.region_));
    return result;
  }
  const device::Turn turn = device_->take_turn(interrupter);
  device_->download(address(), result.address(), static_cast<size_t>(size() * region_.element_bytes));
  return result;
}

}  // namespace tilestitch

#include <cstring>

#include <fmt/format.h>

#include "device/array_access.h"
#include "device/backend.h"
#include "device/host_memory.h"

namespace tilestitch {
namespace device {
namespace {

void copy_axis(const Region& from, const Region& to, int axis, const char* source, char* target) {
  const int64_t bytes = from.element_bytes;
  if (axis == from.rank) {
    std::memcpy(target, source, static_cast<size_t>(bytes));
  } else if (axis == from.rank - 1 && from.stride[axis] == 1 && to.stride[axis] == 1) {
    std::memcpy(target, source, static_cast<size_t>(from.shape[axis] * bytes));
  } else {
    for (int64_t i = 0; i < from.shape[axis]; ++i) {
      copy_axis(from, to, axis + 1, source + i * from.stride[axis] * bytes,
                target + i * to.stride[axis] * bytes);
    }
  }
}

}  // namespace

void copy_elements(const Region& from, const Region& to) {
  if (detail::element_count(from) == 0) return;
  copy_axis(from, to, 0, reinterpret_cast<const char*>(from.address), reinterpret_cast<char*>(to.address));
}

Array ArrayAccess::adopt(const Region& region, Element element) {
  const size_t bytes = run::output_bytes(region);
  const auto release = [bytes](void* address) { HostMemory().release(address, bytes); };
  return make(region, element, /*writable=*/true, {reinterpret_cast<void*>(region.address), release});
}

Array ArrayAccess::allocate(Region shape, Element element) {
  detail::pack(shape);
  const size_t bytes = run::output_bytes(shape);
  shape.address = reinterpret_cast<int64_t>(HostMemory().allocate(bytes, /*zeroed=*/false));
  if (shape.address == 0)
    throw RunError(fmt::format("out of memory: {} bytes asked for, to copy a tensor", bytes),
                   ErrorCode::OutOfMemory);
  return adopt(shape, element);
}

}  // namespace device

Array::Array(const void* data, Element element, const std::vector<int64_t>& shape,
             const std::vector<int64_t>& strides, bool writable, std::shared_ptr<void> owner)
    : element_(element), writable_(writable), owner_(std::move(owner)) {
  if (shape.size() > kMaxRank) {
    throw ArgumentError(
        fmt::format("a tensor has at most {} axes, not {}; reshape it", kMaxRank, shape.size()));
  }
  if (!strides.empty() && strides.size() != shape.size()) {
    throw ArgumentError(
        fmt::format("a tensor of {} axes cannot have {} strides", shape.size(), strides.size()));
  }
  region_.address = reinterpret_cast<int64_t>(data);
  region_.element_bytes = detail::element_bytes(element);
  region_.rank = static_cast<int32_t>(shape.size());
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] < 0)
      throw ArgumentError(fmt::format("axis {} has the negative extent {}", axis, shape[axis]));
    region_.shape[axis] = shape[axis];
  }
  detail::pack(region_);
  std::copy(strides.begin(), strides.end(), region_.stride);
}

void* Array::host_address(Element expected) const {
  if (on_device()) throw ArgumentError("this tensor is on a device; use copy() to read it");
  if (expected != element_) {
    throw ArgumentError(fmt::format("this tensor holds {}, not {}", detail::element_name(element_),
                                    detail::element_name(expected)));
  }
  return reinterpret_cast<void*>(region_.address);
}

Array Array::copy() const {
  Array result = device::ArrayAccess::allocate(region_, element_);
  if (!on_device()) {
    device::copy_elements(region_, result.region_);
    return result;
  }
  device_->check_process();
  const std::lock_guard turn(device_->turn);
  device_->download(reinterpret_cast<const void*>(region_.address), result.host_address(element_),
                    static_cast<size_t>(size() * region_.element_bytes));
  return result;
}

}  // namespace tilestitch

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

Array ArrayAccess::read(const Array& array) {
  Array result = allocate(array.region_, array.element_);
  if (array.device_) {
    array.device_->download(layout(array), layout(result));
  } else {
    run::copy_elements(layout(array), layout(result));
  }
  return result;
}

void ArrayAccess::write(const run::Layout& from, const Array& to) {
  if (to.device_) return to.device_->upload(from, layout(to));
  run::copy_elements(from, layout(to));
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

// The layout in which `source` has the shape of `target`. Throws ArgumentError.
run::Layout broadcast(const run::Layout& source, const Region& target) {
  run::Layout spread = source;
  spread.rank = target.rank;
  std::copy_n(target.shape, target.rank, spread.shape);
  std::ranges::fill(spread.byte_stride, 0);
  for (int axis = 0; axis < source.rank; ++axis) {
    if (source.shape[axis] == 1) continue;
    const int place = axis + target.rank - source.rank;
    if (place < 0 || source.shape[axis] != target.shape[place]) {
      throw ArgumentError(fmt::format("cannot assign a tensor of shape [{}] to one of shape [{}]",
                                      fmt::join(source.shape, source.shape + source.rank, ", "),
                                      fmt::join(target.shape, target.shape + target.rank, ", ")));
    }
    spread.byte_stride[place] = source.byte_stride[axis];
  }
  return spread;
}

// Waits, if the tensor is on a device, until it may be used, and `source` read.
class CopyTurn {
 public:
  CopyTurn(const Array& tensor, bool writes, const Interrupter* interrupter, const Array* source = nullptr) {
    if (!tensor.on_device()) return;
    std::vector<device::Turn::Use> uses = {{&tensor, writes}};
    if (source != nullptr) uses.push_back({source, false});
    turn_.emplace(device::ArrayAccess::device(tensor)->turns(), device::Turn::Kind::Copy,
                  [uses] { return uses; });
    turn_->wait(interrupter);
  }

 private:
  std::optional<device::Turn> turn_;
};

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

Device Array::device() const {
  if (!on_device()) throw ArgumentError("this tensor is on no device; put it on one with tensor()");
  return Device(device_);
}

std::optional<int> Array::npu() const {
  return device_ && !device_->name.is_cpu ? std::optional(device_->name.id) : std::nullopt;
}

Array Array::slice(int axis, int64_t begin, int64_t end, int64_t step) const {
  if (axis < 0 || axis >= rank())
    throw ArgumentError(fmt::format("slice: there is no axis {} in a tensor of {} axes", axis, rank()));
  if (begin < 0 || begin > end || end > shape(axis) || step < 1) {
    throw ArgumentError(fmt::format("slice: {} to {} in steps of {} is not within the {} elements of axis {}",
                                    begin, end, step, shape(axis), axis));
  }
  Array view = *this;
  const int64_t count = begin == end ? 0 : (end - begin - 1) / step + 1;
  view.region_.address += begin * device::ArrayAccess::layout(*this).byte_stride[axis];
  view.region_.shape[axis] = count;
  if (count > 1) view.region_.stride[axis] *= step;
  return view;
}

Array Array::select(int axis, int64_t index) const {
  if (axis < 0 || axis >= rank())
    throw ArgumentError(fmt::format("select: there is no axis {} in a tensor of {} axes", axis, rank()));
  if (index < 0 || index >= shape(axis)) {
    throw ArgumentError(
        fmt::format("select: {} is not within the {} elements of axis {}", index, shape(axis), axis));
  }
  Array view = slice(axis, index, index + 1);
  Region& region = view.region_;
  std::shift_left(region.shape + axis, region.shape + region.rank, 1);
  std::shift_left(region.stride + axis, region.stride + region.rank, 1);
  --region.rank;
  return view;
}

Array Array::copy(const Interrupter* interrupter) const {
  const CopyTurn turn(*this, /*writes=*/false, interrupter);
  return device::ArrayAccess::read(*this);
}

void Array::wait(const Interrupter* interrupter) const {
  const CopyTurn turn(*this, /*writes=*/true, interrupter);
}

void Array::assign(const Array& source, const Interrupter* interrupter) const {
  using device::ArrayAccess;
  if (source.element_ != element_) {
    throw ArgumentError(fmt::format("cannot assign {} to a tensor of {}; convert it first",
                                    detail::element_name(source.element_), detail::element_name(element_)));
  }
  if (!writable_) throw ArgumentError("cannot assign to this tensor: it is read-only");
  broadcast(ArrayAccess::layout(source), region_);

  // One device at a time, so that two copies in opposite directions cannot wait for each other.
  if (source.on_device() && source.device_ != device_) return assign(source.copy(interrupter), interrupter);
  const CopyTurn turn(*this, /*writes=*/true, interrupter, &source);
  const bool needs_copy = source.npu() || ArrayAccess::share_memory(source, *this);
  const Array values = needs_copy ? ArrayAccess::read(source) : source;
  ArrayAccess::write(broadcast(ArrayAccess::layout(values), region_), *this);
}

}  // namespace tilestitch

// A piece of the runtime's memory: an argument, an allocation, or what the orchestration brought itself.
#pragma once

#include <vector>

#include <tilestitch_simpler/calls.h>

namespace tilestitch::simpler {

inline Region region_of(const ChipTensor& tensor) {
  const uint64_t bytes = get_element_size(tensor.dtype);
  Region region;
  region.address = static_cast<int64_t>(tensor.buffer.addr + tensor.start_offset * bytes);
  region.element_bytes = static_cast<int32_t>(bytes);
  region.rank = static_cast<int32_t>(tensor.ndims);
  for (int axis = 0; axis < kMaxRank; ++axis) {
    region.shape[axis] = tensor.shapes[axis];
    region.stride[axis] = tensor.strides[axis];
  }
  return region;
}

inline Region bytes_at(uint64_t address, uint64_t count) {
  return {static_cast<int64_t>(address), 1, 1, {static_cast<int64_t>(count)}, {1}};
}

struct Memory {
  explicit Memory(const detail::TensorView& view) : whole(view), range(detail::byte_range(view.region)) {}

  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;

  // Even empty memory holds its own address.
  bool holds(uint64_t address) const {
    const auto byte = static_cast<int64_t>(address);
    return byte == range.begin || (range.begin < byte && byte < range.end);
  }

  bool holds_all_of(const PTOBufferHandle& buffer) const {
    return holds(buffer.addr) && static_cast<int64_t>(buffer.addr + buffer.size) <= range.end;
  }

  bool overlaps(const Memory& other) const {
    return std::max(range.begin, other.range.begin) < std::min(range.end, other.range.end);
  }

  ChipTensor tensor{};  // Of an allocation.
  detail::TensorView whole;
  detail::ByteRange range;
  const char* name = nullptr;  // Of a host tensor.
  Memory* group = this;        // Host tensors that overlap all name the same one of them.
  bool is_allocated = false;
  bool must_be_saved = false;
  bool may_be_written = false;                  // In this run. Only the group's counts.
  std::vector<detail::TaskId> unordered_users;  // Of an allocation.
};

}  // namespace tilestitch::simpler

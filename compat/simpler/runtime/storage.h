// The memory behind a tensor: an argument, an allocation, or memory that the orchestration brought itself.
#pragma once

#include <vector>

#include "invocation.h"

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

// Returns once the orchestration itself may touch the operand.
inline void wait_for_access(detail::RuntimeApi& runtime, const detail::Operand& operand,
                            const std::vector<detail::TaskId>& after, Site site) {
  detail::Submission task;
  task.site = site;
  task.operands = &operand;
  task.operand_count = 1;
  task.after = after.data();
  task.after_count = static_cast<uint32_t>(after.size());
  runtime.wait(task);
}

struct Storage {
  explicit Storage(const detail::TensorView& view) : whole(view), range(detail::byte_range(view.region)) {}
  Storage(const Storage&) = delete;  // `group` points to it.

  // Even empty memory holds its own address.
  bool holds(uint64_t address) const {
    const auto byte = static_cast<int64_t>(address);
    return byte == range.begin || (range.begin < byte && byte < range.end);
  }

  bool holds_all_of(const PTOBufferHandle& buffer) const {
    return holds(buffer.addr) && static_cast<int64_t>(buffer.addr + buffer.size) <= range.end;
  }

  bool overlaps(const Storage& other) const {
    return std::max(range.begin, other.range.begin) < std::min(range.end, other.range.end);
  }

  ChipTensor tensor{};  // Of an allocation or a host tensor.
  detail::TensorView whole;
  detail::ByteRange range;
  const char* name = nullptr;  // Of a host tensor.
  Storage* group = this;       // The representative of the host tensors that overlap this one.
  bool is_allocated = false;
  bool must_be_saved = false;
  bool may_be_written = false;                  // So far in this run. Kept on the group's representative.
  std::vector<detail::TaskId> unordered_users;  // Of an allocation.
};

}  // namespace tilestitch::simpler

// Finds the runtime's memory behind a ChipTensor, which has only an address, and owns the allocated tensors.
#pragma once

#include <deque>

#include "call.h"
#include "memory.h"

namespace tilestitch::simpler {

class Memories {
 public:
  Memories(detail::RuntimeApi& host, const Call& call) : host_(host), call_(call) {}
  Memories(const Memories&) = delete;
  Memories& operator=(const Memories&) = delete;
  ~Memories() { release_to(0); }

  const ChipTensor& add_argument(const Call::Tensor& given, Site site) {
    const auto dtype = static_cast<DataType>(given.dtype);
    const auto describe = [&](uint64_t address, AddressSpace space) -> const ChipTensor& {
      return arguments_.emplace_back(make_tensor_strided(reinterpret_cast<void*>(address), given.shapes,
                                                         given.strides, given.ndims, dtype, false, 0, space));
    };
    if (given.address != 0) return describe(given.address, AddressSpace::DEVICE);

    // Host tensors come as unsigned integers, since not every DataType is an Element.
    const int doublings = __builtin_ctzll(get_element_size(dtype));
    const auto element = static_cast<Element>(static_cast<int>(Element::UInt8) + doublings);
    Memory& memory = external_.emplace_back(host_.argument(given.name, element, detail::Role::InOut, site));
    memory.name = given.name;
    memory.must_be_saved = given.must_be_restored != 0;
    join_groups(memory);
    return describe(static_cast<uint64_t>(memory.range.begin), AddressSpace::HOST);
  }

  // Its owner is to be set before the next find().
  Memory& allocate(const TensorCreateInfo& info, Site site) {
    // Kernels may count on simpler's alignment, and on the padding that it leaves after a tensor.
    constexpr uint64_t kAlignment = 1024;
    const auto round_up = [](uint64_t n) { return (n + kAlignment - 1) / kAlignment * kAlignment; };
    const ChipTensor tensor =
        make_tensor_external(nullptr, info.shapes, info.ndims, info.dtype, info.manual_dep);
    const Region shape = bytes_at(0, round_up(tensor.buffer.size) + kAlignment);
    Memory& memory = allocated_.emplace_back(host_.scratch(shape, /*zeroed=*/false, site));
    ++memory.whole.handle->views;
    memory.is_allocated = memory.may_be_written = true;
    memory.tensor = tensor;
    memory.tensor.buffer.addr = round_up(static_cast<uint64_t>(memory.range.begin));
    if (info.has_initial_value) fill(memory, info.initial_value, site);
    return memory;
  }

  // Allocations are a stack, which scopes cut back.
  size_t allocations() const { return allocated_.size(); }
  Memory& allocation(size_t index) { return allocated_[index]; }

  void release_to(size_t count) {
    for (; allocated_.size() > count; allocated_.pop_back()) {
      detail::Handle* handle = allocated_.back().whole.handle;
      --handle->views;
      host_.release(handle);
    }
  }

  template <class Visit>
  void for_each_output(PTO2TaskId task, Visit visit) {
    const auto is_before = [](const Memory& memory, uint64_t id) {
      return memory.tensor.owner_task_id.raw < id;
    };
    auto memory = std::lower_bound(allocated_.begin(), allocated_.end(), task.raw, is_before);
    for (; memory != allocated_.end() && memory->tensor.owner_task_id == task; ++memory) visit(*memory);
  }

  // Null for a tensor whose scope has ended.
  Memory* find(const ChipTensor& tensor, Site site) {
    const uint64_t address = tensor.buffer.addr;
    if (tensor.owner_task_id.is_valid()) {
      Memory* found = nullptr;
      for_each_output(tensor.owner_task_id, [&](Memory& memory) {
        if (memory.holds(address)) found = &memory;
      });
      return found;
    }
    if (Memory* memory = find_external(tensor.buffer)) return memory;
    for (auto memory = allocated_.rbegin(); memory != allocated_.rend(); ++memory) {
      if (memory->holds(address)) return &*memory;
    }
    return &adopt(tensor.buffer, site);
  }

  // simpler never copies an IN tensor back, so its caller sees no write to one. We work in place, and so hand
  // the caller the first content to put back.
  void before_write(Memory& memory, Site site) {
    memory.group->may_be_written = true;
    if (!std::exchange(memory.must_be_saved, false)) return;
    char name[sizeof(Call::Tensor::name) + 8];
    std::snprintf(name, sizeof name, "saved %s", memory.name);
    const auto bytes = static_cast<size_t>(memory.range.end - memory.range.begin);
    const auto* source = reinterpret_cast<const void*>(memory.range.begin);
    auto* copy =
        reinterpret_cast<void*>(host_.output(name, Element::UInt8, bytes_at(0, bytes), site).region.address);
    host_.refresh(source, bytes);
    std::memcpy(copy, source, bytes);
    host_.refresh(copy, bytes);
  }

 private:
  void join_groups(Memory& newest) {
    for (const Memory& other : external_) {
      if (!other.overlaps(newest)) continue;
      const Memory* const joined = other.group;
      for (Memory& member : external_) {
        if (member.group == joined) member.group = &newest;
      }
    }
  }

  Memory* find_external(const PTOBufferHandle& buffer) {
    Memory* holds_the_start = nullptr;
    for (Memory& memory : external_) {
      if (memory.holds_all_of(buffer)) return &memory;
      if (holds_the_start == nullptr && memory.holds(buffer.addr)) holds_the_start = &memory;
    }
    return holds_the_start;
  }

  // The whole block from Worker.malloc, or else memory of the orchestration's own.
  Memory& adopt(const PTOBufferHandle& buffer, Site site) {
    Region region = bytes_at(buffer.addr, buffer.size);
    for (const Call::Block* block = call_.blocks(); block < call_.blocks() + call_.block_count; ++block) {
      if (buffer.addr - block->address < block->bytes) region = bytes_at(block->address, block->bytes);
    }
    return external_.emplace_back(host_.adopt(region, site));
  }

  void fill(const Memory& memory, uint64_t value, Site site) {
    // Nothing is pending. The wait tells the checker of the write, and keeps a graph from being replayed.
    const detail::TensorView view{memory.whole.handle, region_of(memory.tensor)};
    const detail::Operand operand{&view, detail::Role::Out};
    detail::Submission submission;
    submission.operands = &operand;
    submission.operand_count = 1;
    submission.site = site;
    host_.wait(submission);

    char* const data = memory.tensor.data_as<char>();
    const uint64_t step = get_element_size(memory.tensor.dtype);
    for (uint64_t at = 0; at < memory.tensor.buffer.size; at += step) std::memcpy(data + at, &value, step);
    host_.refresh(data, memory.tensor.buffer.size);
  }

  detail::RuntimeApi& host_;
  const Call& call_;
  // Deques, because orchestrations hold references to the descriptors.
  std::deque<ChipTensor> arguments_;
  std::deque<Memory> external_;
  std::deque<Memory> allocated_;  // In the order of their owners.
};

}  // namespace tilestitch::simpler

// Finds the Storage behind a ChipTensor, which has only an address, and owns the allocated tensors.
#pragma once

#include <deque>

#include "storage.h"

namespace tilestitch::simpler {

class StorageTable {
 public:
  StorageTable(detail::RuntimeApi& runtime, DeviceList<PTOBufferHandle> blocks)
      : runtime_(runtime), blocks_(blocks) {}
  ~StorageTable() { release_to(0); }

  const ChipTensor& add_argument(const TensorEntry& given, Site site) {
    if (given.tensor.is_device_memory()) return given.tensor;
    const Element element = unsigned_element(given.tensor.dtype);
    Storage& storage =
        external_.emplace_back(runtime_.argument(given.name, element, detail::Role::InOut, site));
    storage.name = given.name;
    storage.must_be_saved = given.must_be_restored;
    storage.tensor = given.tensor;
    storage.tensor.buffer.addr = static_cast<uint64_t>(storage.range.begin);  // An NPU has its own copy.
    join_groups(storage);
    return storage.tensor;
  }

  // It has no owner_task_id until its task is submitted.
  Storage& allocate(const TensorCreateInfo& info, Site site) {
    // Kernels may count on simpler's alignment, and on the padding that it leaves after a tensor.
    constexpr uint64_t kAlignment = 1024;
    const auto round_up = [](uint64_t n) { return (n + kAlignment - 1) / kAlignment * kAlignment; };
    const ChipTensor tensor =
        make_tensor_external(nullptr, info.shapes, info.ndims, info.dtype, info.manual_dep);
    const Region shape = bytes_at(0, round_up(tensor.buffer.size) + kAlignment);
    Storage& storage = allocated_.emplace_back(runtime_.scratch(shape, /*zeroed=*/false, site));
    ++storage.whole.handle->views;
    storage.is_allocated = storage.may_be_written = true;
    storage.tensor = tensor;
    storage.tensor.buffer.addr = round_up(static_cast<uint64_t>(storage.range.begin));
    if (info.has_initial_value) fill(storage, info.initial_value, site);
    return storage;
  }

  // Allocations form a stack: the end of a scope pops those made in it.
  size_t allocations() const { return allocated_.size(); }
  Storage& allocation(size_t index) { return allocated_[index]; }

  void release_to(size_t count) {
    for (; allocated_.size() > count; allocated_.pop_back()) {
      detail::Handle* handle = allocated_.back().whole.handle;
      --handle->views;
      runtime_.release(handle);
    }
  }

  template <class Visit>
  void for_each_output(PTO2TaskId task, Visit visit) {
    const auto is_before = [](const Storage& storage, uint64_t id) {
      return storage.tensor.owner_task_id.raw < id;
    };
    auto storage = std::lower_bound(allocated_.begin(), allocated_.end(), task.raw, is_before);
    for (; storage != allocated_.end() && storage->tensor.owner_task_id == task; ++storage) visit(*storage);
  }

  // Null for a tensor whose scope has ended.
  Storage* find(const ChipTensor& tensor, Site site) {
    const uint64_t address = tensor.buffer.addr;
    if (tensor.owner_task_id.is_valid()) {
      Storage* found = nullptr;
      for_each_output(tensor.owner_task_id, [&](Storage& storage) {
        if (storage.holds(address)) found = &storage;
      });
      return found;
    }
    if (Storage* storage = find_external(tensor.buffer)) return storage;
    for (auto storage = allocated_.rbegin(); storage != allocated_.rend(); ++storage) {
      if (storage->holds(address)) return &*storage;
    }
    return &adopt(tensor.buffer, site);
  }

  // simpler never copies an IN tensor back, so its caller sees no write to one. We work in place, so the
  // original content goes to an output, from which the host restores it.
  void before_write(Storage& storage, Site site) {
    storage.group->may_be_written = true;
    if (!std::exchange(storage.must_be_saved, false)) return;
    const std::string name = kSavedPrefix + std::string(storage.name);
    const auto bytes = static_cast<size_t>(storage.range.end - storage.range.begin);
    const auto* source = reinterpret_cast<const void*>(storage.range.begin);
    void* copy =
        from_u64<void*>(runtime_.output(name, Element::UInt8, bytes_at(0, bytes), site).region.address);
    runtime_.refresh(source, bytes);
    std::memcpy(copy, source, bytes);
    runtime_.refresh(copy, bytes);
  }

 private:
  void join_groups(Storage& newest) {
    for (const Storage& other : external_) {
      if (!other.overlaps(newest)) continue;
      const Storage* const joined = other.group;
      for (Storage& member : external_) {
        if (member.group == joined) member.group = &newest;
      }
    }
  }

  Storage* find_external(const PTOBufferHandle& buffer) {
    Storage* holds_the_start = nullptr;
    for (Storage& storage : external_) {
      if (storage.holds_all_of(buffer)) return &storage;
      if (holds_the_start == nullptr && storage.holds(buffer.addr)) holds_the_start = &storage;
    }
    return holds_the_start;
  }

  // The whole block from Worker.malloc or the whole window, or else memory of the orchestration's own.
  Storage& adopt(const PTOBufferHandle& buffer, Site site) {
    Region region = bytes_at(buffer.addr, buffer.size);
    for (const PTOBufferHandle& block : blocks_) {
      if (buffer.addr - block.addr < block.size) region = bytes_at(block.addr, block.size);
    }
    return external_.emplace_back(runtime_.adopt(region, site));
  }

  void fill(const Storage& storage, uint64_t value, Site site) {
    // Nothing is pending. The wait tells the checker of the write, and keeps a graph from being replayed.
    const detail::TensorView view{storage.whole.handle, region_of(storage.tensor)};
    wait_for_access(runtime_, {&view, detail::Role::Out}, {}, site);

    char* const data = storage.tensor.data_as<char>();
    const uint64_t step = get_element_size(storage.tensor.dtype);
    for (uint64_t at = 0; at < storage.tensor.buffer.size; at += step) std::memcpy(data + at, &value, step);
    runtime_.refresh(data, storage.tensor.buffer.size);
  }

  detail::RuntimeApi& runtime_;
  const DeviceList<PTOBufferHandle> blocks_;
  // Deques, because orchestrations hold references to the descriptors.
  std::deque<Storage> external_;
  std::deque<Storage> allocated_;  // In the order of their owners.
};

}  // namespace tilestitch::simpler

#include "schedule/scratch.h"

#include <algorithm>
#include <utility>

namespace tilestitch::schedule {
namespace {

constexpr size_t kLineBytes = 64;

struct SizeClass {
  size_t index;
  size_t bytes;
};

// Whole cache lines, and at most a quarter more than was asked for.
SizeClass size_class(size_t bytes) {
  const size_t last_line = (std::max<size_t>(bytes, 1) - 1) / kLineBytes;
  // Keeps the three leading bits, which gives four sizes to each power of two.
  const int shift = std::max(0, 61 - __builtin_clzll(last_line | 1));
  const size_t steps = last_line >> shift;
  return {4 * static_cast<size_t>(shift) + steps, ((steps + 1) << shift) * kLineBytes};
}

}  // namespace

Scratch::~Scratch() {
  collect();
  release_idle();
}

ScratchBlock* Scratch::allocate(size_t bytes) {
  const SizeClass size = size_class(bytes);
  ScratchBlock*& idle = idle_[size.index];
  if (idle == nullptr) collect();
  if (idle == nullptr) {
    // Whatever the size, each core may have two such blocks draining, or big tasks would not overlap.
    const auto width = static_cast<size_t>(cores_.width());
    const size_t two_blocks = 2 * std::min(size.bytes, SIZE_MAX / 2 / width);
    drain_to(width * std::max(kScratchBeforeHelping, two_blocks), /*only_while_busy=*/true);
    drain_to(width * std::max(kScratchBeforeWaiting, two_blocks), /*only_while_busy=*/false);
  }
  if (idle != nullptr) {
    idle_bytes_ -= size.bytes;
    return std::exchange(idle, idle->next);
  }
  blocks_.reserve(1);
  void* address = allocate_outside(size.bytes, /*zeroed=*/false);
  if (address == nullptr) return nullptr;
  held_bytes_ += size.bytes;
  ScratchBlock* block = blocks_.take();
  *block = {&returned_, address, size.bytes, size.index, nullptr};
  return block;
}

void* Scratch::allocate_outside(size_t bytes, bool zeroed) {
  trim();
  if (void* address = memory_.allocate(bytes, zeroed)) return address;
  drain_to(0, /*only_while_busy=*/false);
  release_idle();
  return memory_.allocate(bytes, zeroed);
}

size_t Scratch::bytes_in_use() {
  collect();
  return held_bytes_ - idle_bytes_;
}

void Scratch::trim() {
  collect();
  if (idle_bytes_ > kMaxIdleScratch) release_idle();
}

void Scratch::drain_to(size_t bytes, bool only_while_busy) {
  if (draining() > bytes) {
    cores_.work_until(
        {[this, bytes] { return draining() <= bytes; }, std::nullopt, only_while_busy, /*is_limit=*/true});
  }
  collect();
}

void Scratch::collect() {
  for (ScratchBlock* block = returned_.blocks.take_all(); block != nullptr;) {
    ScratchBlock* next = std::exchange(block->next, idle_[block->size_class]);
    idle_[block->size_class] = block;
    idle_bytes_ += block->bytes;
    block = next;
  }
}

void Scratch::release_idle() {
  for (ScratchBlock*& idle : idle_) {
    for (; idle != nullptr; idle = idle->next) {
      memory_.release(idle->address, idle->bytes);
      blocks_.give_back(idle);
    }
  }
  held_bytes_ -= std::exchange(idle_bytes_, 0);
}

}  // namespace tilestitch::schedule

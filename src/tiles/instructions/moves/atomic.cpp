#include "tiles/instructions/moves/atomic.h"

#include <pthread.h>
#include <sched.h>

#include <atomic>

#include <tilestitch_target.h>

#include "tiles/cores/kernel_call.h"
#include "tiles/instructions/element.h"
#include "tiles/instructions/monitor.h"

namespace tilestitch::tiles {
namespace {

// A row of a tile covers at most 65 granules, far fewer than there are locks.
constexpr int kGranuleShift = 14;
constexpr uintptr_t kLocks = 1024;

struct alignas(64) Lock {
  std::atomic<const void*> owner;
};

Lock locks[kLocks];

// The threads that held them are not in a forked child.
[[maybe_unused]] const int kChildrenStartUnlocked = pthread_atfork(nullptr, nullptr, [] {
  for (Lock& lock : locks) {
    if (lock.owner != nullptr) lock.owner = nullptr;
  }
});

const void* this_thread() {
  return &running_core;
}

void acquire(Lock& lock) {
  const void* nobody = nullptr;
  while (!lock.owner.compare_exchange_weak(nobody, this_thread(), std::memory_order_acquire)) {
    for (int spins = 0; lock.owner.load(std::memory_order_relaxed) != nullptr; ++spins) {
      if (spins < 4096) continue;
      const auto inside = enter_runtime();
      sched_yield();
    }
    nobody = nullptr;
  }
}

void add_one(uint8_t* to, const void* value, Type type) {
  if (type == Type::Float32) return put(to, get<float>(to) + get<float>(value));
  if (is_floating(type)) return put_real(to, type, get_real(to, type) + get_real(value, type));
  const Integer sum = get_integer(to, type) + get_integer(value, type);
  put_integer(to, type, type == Type::Bool ? sum != 0 : sum);
}

bool meets_other_processes() {
  const KernelCall* const call = this_core().call;
  return call != nullptr && call->outside_signals;
}

template <class Word, class Update>
void swap_in(uint8_t* element, const Update& update) {
  const std::atomic_ref word(*reinterpret_cast<Word*>(element));
  Word seen = word.load(std::memory_order_relaxed);
  uint8_t wanted[sizeof(uint64_t)] = {};  // Room for any type.
  do {
    put(wanted, seen);
    update(wanted);
  } while (!word.compare_exchange_weak(seen, get<Word>(wanted)));
}

// `update` changes the element that it is given, and may be called again.
template <class Update>
void update_element(AddressLock& lock, uint8_t* element, int size, bool is_shared, const Update& update) {
  lock.cover(element, element);
  if (!is_shared) return update(element);
  if (size == 1) return swap_in<uint8_t>(element, update);
  if (size == 2) return swap_in<uint16_t>(element, update);
  if (size == 4) return swap_in<uint32_t>(element, update);
  swap_in<uint64_t>(element, update);
}

}  // namespace

void AddressLock::cover(const uint8_t* first, const uint8_t* last) {
  const uintptr_t begin = reinterpret_cast<uintptr_t>(first) >> kGranuleShift;
  const uintptr_t end = (reinterpret_cast<uintptr_t>(last) >> kGranuleShift) + 1;
  if (begin >= begin_ && end <= end_) return;
  release();

  // Always in the order of the table, so that two threads never wait for each other.
  const uintptr_t low = begin % kLocks;
  const uintptr_t high = low + (end - begin);
  for (uintptr_t index = kLocks; index < high; ++index) acquire(locks[index - kLocks]);
  for (uintptr_t index = low; index < high && index < kLocks; ++index) acquire(locks[index]);
  begin_ = begin;
  end_ = end;
}

void AddressLock::release() {
  for (; begin_ < end_; ++begin_) locks[begin_ % kLocks].owner.store(nullptr, std::memory_order_release);
}

void AddressLock::release_abandoned() {
  for (Lock& lock : locks) {
    if (lock.owner.load(std::memory_order_relaxed) == this_thread()) lock.owner.store(nullptr);
  }
}

void add_atomically(const Matrix& to, const Matrix& from, Type type, int rows, int cols) {
  AddressLock lock;
  Lines to_lines{}, from_lines{};
  const bool words = type == Type::Float32 || type == Type::Int32;
  const bool is_shared = meets_other_processes();
  if (words && !is_shared && as_lines(to, to_lines) && to_lines.chunk == 0 && as_lines(from, from_lines)) {
    // A group of rows under one lock, where they are close enough to share it.
    const int group = to_lines.pitch > 0 && to_lines.pitch <= 1 << kGranuleShift ? 8 : 1;
    for (int row = 0; row < rows; row += group) {
      const int count = rows - row < group ? rows - row : group;
      lock.cover(to.at(row, 0), to.at(row + count - 1, cols - 1));
      simd().add(type, to_lines, from_lines, count, 4 * int64_t{cols});
      to_lines.data += count * to_lines.pitch;
      from_lines.data += count * from_lines.pitch;
    }
    return;
  }
  for (int row = 0; row < rows; ++row) {
    for (int col = 0; col < cols; ++col) {
      update_element(lock, to.at(row, col), to.size, is_shared,
                     [&](uint8_t* element) { add_one(element, from.at(row, col), type); });
    }
  }
}

void keep_extreme_atomically(const Matrix& to, const Matrix& from, Type type, int cols, bool keeps_larger) {
  AddressLock lock;
  const bool is_shared = meets_other_processes();
  for (int col = 0; col < cols; ++col) {
    const double value = get_real(from.at(0, col), type);
    update_element(lock, to.at(0, col), to.size, is_shared, [&](uint8_t* element) {
      const double old = get_real(element, type);
      if (keeps_larger ? value > old : value < old) std::memcpy(element, from.at(0, col), to.size);
    });
  }
}

}  // namespace tilestitch::tiles

namespace tilestitch {

void target::add_element(void* address, const void* value, Element type, const char* file, int line) {
  using namespace tiles;
  auto* const target = static_cast<uint8_t*>(address);
  if (CoreMonitor* monitor = this_core().monitor) {
    monitor->begin({"add", {file, line}}, PIPE_S, {}, {});
    monitor->access_global(row_major({target, 0}, bytes_of(type)), 1, 1, GlobalUse::Add);
  }
  AddressLock lock;
  update_element(lock, target, bytes_of(type), meets_other_processes(),
                 [&](uint8_t* element) { add_one(element, value, type); });
}

}  // namespace tilestitch

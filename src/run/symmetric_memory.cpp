#include "run/symmetric_memory.h"

#include <algorithm>

#include <tilestitch/error.h>

#include "stitch/mix.h"

namespace tilestitch::run {
namespace {

// Smaller ones would take as much on a chip. Pages that are not touched cost nothing on a CPU.
constexpr uint64_t kLeastWindowBytes = 2 << 20;

bool has_views(const Buffer* buffer) {
  return buffer != nullptr && buffer->views > 0;
}

}  // namespace

SymmetricMemory::Slot* SymmetricMemory::take(const Request& request, const ranks::Place& place,
                                             ranks::WindowSource& source, ranks::Exchange& exchange,
                                             schedule::Scheduler& scheduler, schedule::Memory& memory) {
  const auto meet = [&](std::vector<uint64_t>& words) {
    exchange.meet(ranks::Kind::Symmetric, request.count, request.element, request.site, words);
    return !scheduler.failed();
  };
  slots_.resize(kMostWindows);
  std::vector<uint64_t> users;
  for (const Slot& slot : slots_)
    users.push_back(std::any_of(slot.buffers.begin(), slot.buffers.end(), has_views) ? 1 : 0);
  users.push_back(digest());
  if (!meet(users)) return nullptr;
  // A run that failed may have left the ranks with different windows.
  if (users.back() != place.routes.size() * digest()) close_unused(users, 0, source);

  const auto bytes = static_cast<uint64_t>(request.count * detail::element_bytes(request.element));
  const uint64_t window_bytes = std::max(bytes, kLeastWindowBytes);
  size_t index = choose(users, window_bytes);
  if (index == kMostWindows) {
    throw RunError(describe(request.site) + ": more than " + std::to_string(kMostWindows) +
                   " symmetric tensors are in use; cut small ones from one that is larger");
  }
  Slot& slot = slots_[index];
  if (slot.bytes < window_bytes) {
    close_unused(users, schedule::kMaxIdleScratch, source);
    slot = {};
    slot.addresses = source.open(index, window_bytes);
    slot.bytes = window_bytes;
    slot.stamp = stitch::mix(place.run, ++made_in_run_);
  } else {
    void* const own = reinterpret_cast<void*>(slot.addresses[place.rank]);
    std::memset(own, 0, bytes);
    memory.refresh(own, bytes);
  }
  slot.buffers.assign(place.routes.size(), nullptr);
  std::vector<uint64_t> nothing;
  return meet(nothing) ? &slot : nullptr;
}

uint64_t SymmetricMemory::digest() const {
  uint64_t digest = 0;
  for (const Slot& slot : slots_) digest = stitch::mix(digest, slot.stamp);
  return digest;
}

void SymmetricMemory::close_unused(const std::vector<uint64_t>& users, uint64_t bytes_kept,
                                   ranks::WindowSource& source) {
  uint64_t bytes = 0;
  for (size_t index = 0; index < kMostWindows; ++index) {
    if (users[index] != 0 || slots_[index].bytes == 0) continue;
    bytes += slots_[index].bytes;
    if (bytes <= bytes_kept) continue;
    slots_[index] = {};
    source.close(index);
  }
}

// The smallest unused window that is large enough, or else the smallest of all, which is to be replaced.
size_t SymmetricMemory::choose(const std::vector<uint64_t>& users, uint64_t bytes) const {
  const auto cost = [&](size_t index) {
    return std::make_pair(slots_[index].bytes < bytes, slots_[index].bytes);
  };
  size_t best = kMostWindows;
  for (size_t index = 0; index < kMostWindows; ++index) {
    if (users[index] == 0 && (best == kMostWindows || cost(index) < cost(best))) best = index;
  }
  return best;
}

SymmetricMemory::Slot& SymmetricMemory::slot_of(const Buffer& buffer) {
  return *std::find_if(slots_.begin(), slots_.end(), [&](const Slot& slot) {
    return std::find(slot.buffers.begin(), slot.buffers.end(), &buffer) != slot.buffers.end();
  });
}

void SymmetricMemory::end_run() {
  made_in_run_ = 0;
  for (Slot& slot : slots_) slot.buffers.clear();
}

}  // namespace tilestitch::run

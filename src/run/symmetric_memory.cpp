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

SymmetricMemory::Window* SymmetricMemory::take(const Request& request, const ranks::Place& place,
                                               ranks::WindowSource& source, ranks::Exchange& exchange,
                                               schedule::Scheduler& scheduler, schedule::Memory& memory) {
  const auto meet = [&](std::vector<uint64_t>& words) {
    exchange.meet(ranks::Kind::Symmetric, request.count, request.element, request.site, words);
    return !scheduler.failed();
  };
  windows_.resize(kMostWindows);
  std::vector<uint64_t> users;
  for (const Window& window : windows_)
    users.push_back(std::any_of(window.buffers.begin(), window.buffers.end(), has_views) ? 1 : 0);
  users.push_back(digest());
  if (!meet(users)) return nullptr;
  // A run that failed may have left the ranks with different windows.
  if (users.back() != place.routes.size() * digest()) close_unused(users, 0, source);

  const auto bytes = static_cast<uint64_t>(request.count * detail::element_bytes(request.element));
  const uint64_t window_bytes = std::max(bytes, kLeastWindowBytes);
  size_t slot = choose(users, window_bytes);
  if (slot == kMostWindows) {
    throw RunError(describe(request.site) + ": more than " + std::to_string(kMostWindows) +
                   " symmetric tensors are in use; cut small ones from one that is larger");
  }
  Window& window = windows_[slot];
  if (window.bytes < window_bytes) {
    close_unused(users, schedule::kMaxIdleScratch, source);
    window = {};
    window.addresses = source.open(slot, window_bytes);
    window.bytes = window_bytes;
    window.stamp = stitch::mix(place.run, ++made_in_run_);
  } else {
    void* const own = reinterpret_cast<void*>(window.addresses[place.rank]);
    std::memset(own, 0, bytes);
    memory.refresh(own, bytes);
  }
  window.buffers.assign(place.routes.size(), nullptr);
  std::vector<uint64_t> nothing;
  return meet(nothing) ? &window : nullptr;
}

uint64_t SymmetricMemory::digest() const {
  uint64_t digest = 0;
  for (const Window& window : windows_) digest = stitch::mix(digest, window.stamp);
  return digest;
}

void SymmetricMemory::close_unused(const std::vector<uint64_t>& users, uint64_t bytes_kept,
                                   ranks::WindowSource& source) {
  uint64_t bytes = 0;
  for (size_t slot = 0; slot < kMostWindows; ++slot) {
    if (users[slot] != 0 || windows_[slot].bytes == 0) continue;
    bytes += windows_[slot].bytes;
    if (bytes <= bytes_kept) continue;
    windows_[slot] = {};
    source.close(slot);
  }
}

// The smallest unused window that is large enough, or else the smallest of all, which is to be replaced.
size_t SymmetricMemory::choose(const std::vector<uint64_t>& users, uint64_t bytes) const {
  const auto cost = [&](size_t slot) {
    return std::make_pair(windows_[slot].bytes < bytes, windows_[slot].bytes);
  };
  size_t best = kMostWindows;
  for (size_t slot = 0; slot < kMostWindows; ++slot) {
    if (users[slot] == 0 && (best == kMostWindows || cost(slot) < cost(best))) best = slot;
  }
  return best;
}

SymmetricMemory::Window& SymmetricMemory::window_of(const Buffer& buffer) {
  return *std::find_if(windows_.begin(), windows_.end(), [&](const Window& window) {
    return std::find(window.buffers.begin(), window.buffers.end(), &buffer) != window.buffers.end();
  });
}

void SymmetricMemory::end_run() {
  made_in_run_ = 0;
  for (Window& window : windows_) window.buffers.clear();
}

}  // namespace tilestitch::run

// The NaNs that the instructions of one task have stored. Any thread may use it.
#pragma once

#include <mutex>
#include <utility>
#include <vector>

#include "base/nan.h"

namespace tilestitch::tiles {

class NanLog {
 public:
  // The earliest are the ones that matter.
  static constexpr size_t kMostStores = 4096;

  void add(NanStore store) {
    const std::lock_guard lock(mutex_);
    if (stores_.size() < kMostStores) stores_.push_back(std::move(store));
  }

  // Of a NaN that one core of the task has stored, and another now loads.
  std::string maker_at(int64_t address) {
    const std::lock_guard lock(mutex_);
    for (const NanStore& store : stores_) {
      if (store.first <= address && address <= store.last) return store.maker;
    }
    return "";
  }

  std::vector<NanStore> take() {
    const std::lock_guard lock(mutex_);
    return std::exchange(stores_, {});
  }

 private:
  std::mutex mutex_;
  std::vector<NanStore> stores_;
};

}  // namespace tilestitch::tiles

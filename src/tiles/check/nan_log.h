// The NaNs that the instructions of one task have stored. Any thread may use it.
#pragma once

#include <mutex>
#include <utility>

#include "base/nan.h"

namespace tilestitch::tiles {

class NanLog {
 public:
  void add(const uint8_t* begin, const uint8_t* end, const std::string& maker) {
    const std::lock_guard lock(mutex_);
    stores_.add(reinterpret_cast<int64_t>(begin), reinterpret_cast<int64_t>(end), maker);
  }

  // Of a NaN that a core now loads.
  std::string maker_at(const uint8_t* address) {
    const std::lock_guard lock(mutex_);
    const std::string* const maker = stores_.maker_at(reinterpret_cast<int64_t>(address));
    return maker != nullptr ? *maker : "";
  }

  NanStores take() {
    const std::lock_guard lock(mutex_);
    return std::exchange(stores_, {});
  }

 private:
  std::mutex mutex_;
  NanStores stores_;
};

}  // namespace tilestitch::tiles

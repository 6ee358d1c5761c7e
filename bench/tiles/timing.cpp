#include "timing.h"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <stdexcept>

namespace timing {
namespace {

std::vector<void (*)()>& families() {
  static std::vector<void (*)()> all;
  return all;
}

}  // namespace

// The rivals take turns, so that a slow spell of the machine hits all of them.
void report(const std::string& name, const std::vector<Work>& rivals) {
  constexpr int kCalls = 20;
  std::vector<double> best(rivals.size(), INFINITY);
  for (int round = 0; round < 100; ++round) {
    for (size_t rival = 0; rival < rivals.size(); ++rival) {
      const auto start = std::chrono::steady_clock::now();
      for (int call = 0; call < kCalls; ++call) rivals[rival]();
      const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
      best[rival] = std::min(best[rival], time.count() / kCalls);
    }
  }
  std::printf("%s,%g,%g\n", name.c_str(), best[0],
              best.size() > 1 ? *std::min_element(best.begin() + 1, best.end()) : 0);
}

void require(bool right, const std::string& name) {
  if (!right) throw std::runtime_error(name + " gave a wrong result");
}

Family::Family(void (*time)()) {
  families().push_back(time);
}

void time_families() {
  for (const auto time : families()) time();
}

}  // namespace timing

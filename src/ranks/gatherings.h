// The parts that the ranks give each other at the steps of a run. One may come long before this rank's own.
#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "ranks/tuning.h"

namespace tilestitch::ranks {

// By rank. Nothing for one that has given none.
using Parts = std::vector<std::optional<std::string>>;

// Any thread may use it.
class Gatherings {
 public:
  void add(uint64_t run, uint64_t step, int rank, std::string part) {
    const std::lock_guard lock(mutex_);
    runs_[run].steps[step][rank] = std::move(part);
    changed_.notify_all();
  }

  // The rank gives no more parts: in that run, or with none in any.
  void excuse(int rank, std::optional<uint64_t> run) {
    const std::lock_guard lock(mutex_);
    (run ? runs_[*run].excused : gone_).insert(rank);
    changed_.notify_all();
  }

  void drop_before(uint64_t run) {
    const std::lock_guard lock(mutex_);
    runs_.erase(runs_.begin(), runs_.lower_bound(run));
  }

  // Waits for the part of each rank that is not excused, unless it gives up first.
  Parts take(uint64_t run_number, uint64_t step, int ranks, const std::function<bool()>& gives_up) {
    std::unique_lock lock(mutex_);
    Run& run = runs_[run_number];
    std::map<int, std::string>& given = run.steps[step];
    for (int rank = 0; rank < ranks;) {
      if (given.contains(rank) || run.excused.contains(rank) || gone_.contains(rank)) {
        ++rank;
        continue;
      }
      // By the system clock, because ThreadSanitizer does not know the calls that wait on the steady one.
      changed_.wait_until(lock, std::chrono::system_clock::now() + kLookForInterrupt);
      lock.unlock();
      if (gives_up()) rank = ranks;
      lock.lock();
    }
    Parts parts(ranks);
    for (auto& [rank, part] : given) parts[rank] = std::move(part);
    run.steps.erase(step);
    return parts;
  }

 private:
  struct Run {
    std::map<uint64_t, std::map<int, std::string>> steps;
    std::set<int> excused;
  };

  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<uint64_t, Run> runs_;
  std::set<int> gone_;
};

}  // namespace tilestitch::ranks

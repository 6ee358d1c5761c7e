// Finds that all ranks wait for each other. No clock decides that, so a slow rank is never mistaken for it.
//
// A rank that has got nowhere for a while calls the roll of its threads. When each has looked for work in
// vain, the rank reports to all whether anything has happened on it since its last report. It calls the next
// roll only when it has every rank's report of the last one, and reports travel behind the data. So if all
// the reports of one roll are quiet, there was a moment at which no rank could go on and nothing was on its
// way.
#pragma once

#include <atomic>
#include <deque>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "schedule/task.h"

namespace tilestitch::ranks {

// Any thread may call the first three. The rest need the exchange's lock.
class RollCall {
 public:
  struct Report {
    bool was_active;
    bool is_held_by_limit;
    std::string waits;

    std::string to_bytes() const;
    static Report from_bytes(std::string_view bytes);
  };

  RollCall(int threads, int ranks) : answers_(threads), waiting_(threads), reports_(ranks) {}

  uint64_t roll() const { return roll_.load(); }
  void answer(int thread, uint64_t roll, const schedule::Task* waiting);
  bool expects_answer(int thread) const { return answers_[thread].load() != roll(); }

  void begin_run();
  // Calls the roll if that is due. Returns whether all have answered, and the rank is to report.
  bool needs_report(int rank, int64_t now, int64_t stalled_since);
  // What the threads' tasks were waiting for.
  std::vector<std::string> waiting_kernels();

  // This rank's own too.
  void add(int rank, Report report) { reports_[rank].push_back(std::move(report)); }
  // The reports of the next roll, by rank, if all have come and all are quiet.
  std::optional<std::vector<Report>> take_standstill(int64_t now);

 private:
  std::atomic<uint64_t> roll_{0};
  std::vector<std::atomic<uint64_t>> answers_;
  std::mutex waiting_mutex_;
  std::vector<std::string> waiting_;

  bool is_open_ = false;
  int64_t last_closed_ = 0;
  std::vector<std::deque<Report>> reports_;
};

inline constexpr size_t kMostWaitsShown = 3;

// For a report. `waits` are at least the first kMostWaitsShown of `count`.
std::string describe_waits(int rank, const std::vector<std::string>& waits, size_t count);
std::string describe_deadlock(const std::vector<RollCall::Report>& reports);

}  // namespace tilestitch::ranks

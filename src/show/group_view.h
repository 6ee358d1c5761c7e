// A run on all the ranks of its group, as one of them shows it. Alone, a process is a group of one.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <unordered_map>

#include "show/timeline.h"

namespace tilestitch::show {

class GroupView {
 public:
  struct Rank {
    Rank(int number, const run::RunTrace& trace, const device::Estimate& estimate, const std::string& program,
         const std::string& failure, size_t cores);

    const int number;
    const RunView run;
    const Timeline timeline;
    const size_t cores;  // The trace's other lanes are those of its exchanges.
    std::unordered_map<uint64_t, int64_t> exchange_begins;  // By task.
  };

  struct Message {
    const Rank* sender;
    uint64_t sending_task;
    int64_t bytes;
    int64_t nanos_late;  // By which its task began after the receiver's, if it did.
    bool is_drawn;       // Not if it only tells that two ranks of a collective agree.
  };

  // Adds lanes for the exchanges to each trace. `traces` are by rank, and `own` is the one that has the
  // estimate.
  GroupView(std::map<int, run::RunTrace>& traces, int own, const device::Estimate& estimate,
            const std::string& program, const std::string& failure);

  // Those that a task has received, the latest sender first.
  std::span<const Message> messages_to(const Rank& rank, uint64_t task) const;
  // The rank that came last, if the task had to wait for it.
  std::optional<int> waited_for(const Rank& rank, uint64_t task) const;

  std::deque<Rank> ranks;
  const Rank* own = nullptr;
  int64_t begin = 0, end = 0;

 private:
  const device::Estimate no_estimate_;
  std::map<std::pair<int, uint64_t>, std::vector<Message>> messages_;
};

std::string trace_json(const GroupView& group);
std::string report_html(const GroupView& group);

}  // namespace tilestitch::show

#include "ranks/exchange/roll_call.h"

#include <algorithm>

#include "ranks/exchange/tuning.h"

namespace tilestitch::ranks {

std::string RollCall::Report::to_bytes() const {
  return std::string{static_cast<char>(was_active), static_cast<char>(is_held_by_limit)} + waits;
}

RollCall::Report RollCall::Report::from_bytes(std::string_view bytes) {
  return {bytes[0] != 0, bytes[1] != 0, std::string(bytes.substr(2))};
}

void RollCall::answer(int thread, uint64_t roll, const schedule::Task* waiting) {
  if (answers_[thread].load() == roll) return;
  const std::lock_guard<std::mutex> lock(waiting_mutex_);
  waiting_[thread].clear();
  if (waiting != nullptr) {
    waiting_[thread] = "waits for a signal in kernel '" + waiting->kernel->name + "', called at " +
                       schedule::describe(schedule::Site{waiting->file, waiting->line});
  }
  answers_[thread].store(roll);
}

void RollCall::begin_run() {
  is_open_ = false;
  for (std::deque<Report>& reports : reports_) reports.clear();
}

bool RollCall::needs_report(int rank, int64_t now, int64_t stalled_since) {
  if (!is_open_) {
    is_open_ = reports_[rank].empty() && now - std::max(stalled_since, last_closed_) >= kRollNanos;
    if (is_open_) ++roll_;
    return false;
  }
  for (size_t thread = 0; thread < answers_.size(); ++thread) {
    if (expects_answer(static_cast<int>(thread))) return false;
  }
  is_open_ = false;
  return true;
}

std::vector<std::string> RollCall::waiting_kernels() {
  const std::lock_guard<std::mutex> lock(waiting_mutex_);
  std::vector<std::string> texts;
  for (const std::string& text : waiting_) {
    if (!text.empty() && std::find(texts.begin(), texts.end(), text) == texts.end()) texts.push_back(text);
  }
  return texts;
}

std::optional<std::vector<RollCall::Report>> RollCall::take_standstill(int64_t now) {
  const auto is_missing = [](const std::deque<Report>& reports) { return reports.empty(); };
  if (std::any_of(reports_.begin(), reports_.end(), is_missing)) return std::nullopt;
  last_closed_ = now;
  std::vector<Report> all;
  for (std::deque<Report>& reports : reports_) {
    all.push_back(std::move(reports.front()));
    reports.pop_front();
  }
  const auto was_active = [](const Report& report) { return report.was_active; };
  if (std::any_of(all.begin(), all.end(), was_active)) return std::nullopt;
  return all;
}

}  // namespace tilestitch::ranks

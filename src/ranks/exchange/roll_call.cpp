#include "ranks/exchange/roll_call.h"

#include <algorithm>

#include "ranks/exchange/call.h"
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

std::string describe_waits(int rank, const std::vector<std::string>& waits, size_t count) {
  std::string text;
  for (size_t i = 0; i < std::min(count, kMostWaitsShown); ++i)
    text += "\n  " + rank_name(rank) + " " + waits[i];
  if (count > kMostWaitsShown) text += ", and in " + std::to_string(count - kMostWaitsShown) + " more";
  return text.substr(0, kPieceBytes);
}

std::string describe_deadlock(const std::vector<RollCall::Report>& reports) {
  constexpr size_t kMostRanksShown = 16;
  std::string text = "deadlock: every rank waits for another, and nothing is on its way";
  for (size_t rank = 0; rank < std::min(reports.size(), kMostRanksShown); ++rank) text += reports[rank].waits;
  if (reports.size() > kMostRanksShown)
    text += "\n  and " + std::to_string(reports.size() - kMostRanksShown) + " more ranks";
  return text + "\nGive each receive its send, and let no rank skip a collective or a signal";
}

}  // namespace tilestitch::ranks

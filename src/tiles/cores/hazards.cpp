#include "tiles/cores/hazards.h"

#include <algorithm>
#include <exception>
#include <utility>

namespace tilestitch::tiles {
namespace {

std::atomic<uint64_t> last_run = 0;

}  // namespace

Hazards::Hazards(std::string folder, Locate locate)
    : locate_(std::move(locate)), run_(++last_run), allowances_(std::move(folder)) {}

void Hazards::begin_run(bool keeps_going) {
  run_ = ++last_run;
  keeps_going_ = keeps_going;
  stops_.clear();
}

void Hazards::add(device::Hazard hazard, bool is_fatal) {
  const std::lock_guard lock(mutex_);
  // The destructors of a kernel that is being stopped may wait for flags that it never came to set.
  if (!is_fatal && stops_.contains(hazard.task) && std::uncaught_exceptions() > 0) return;
  allowances_.apply(hazard);

  // Which of two cores comes first differs from run to run.
  const auto [first, second] = std::minmax<std::string>({hazard.at.text(), hazard.other.text()});
  const Key key = {hazard.rule, hazard.is_error, first, second};
  const bool is_outranked = !hazard.is_error && of_this_run_.contains({hazard.rule, true, first, second});
  if (!is_outranked && of_this_run_.insert(key).second) {
    hazard.is_new = of_any_run_.insert(key).second;
    hazards_.push_back(hazard);
    has_any_ = true;
  }
  if (!hazard.fails_run() || (keeps_going_ && !is_fatal)) return;
  stops_.try_emplace(hazard.task, hazard.cause());
  throw RunError(hazard.cause());
}

std::optional<RunError> Hazards::stop_of(uint64_t task) {
  const std::lock_guard lock(mutex_);
  const auto stop = stops_.find(task);
  return stop == stops_.end() ? std::nullopt : std::optional(stop->second);
}

std::optional<device::Hazard> Hazards::first_error() {
  const std::lock_guard lock(mutex_);
  const auto first = std::ranges::find_if(hazards_, &device::Hazard::fails_run);
  return first == hazards_.end() ? std::nullopt : std::optional(*first);
}

std::vector<device::Hazard> Hazards::take() {
  if (!has_any_) return {};
  const std::lock_guard lock(mutex_);
  has_any_ = false;
  of_this_run_.clear();
  std::ranges::stable_sort(hazards_, {}, &device::Hazard::task);
  return std::exchange(hazards_, {});
}

device::SourceLine Hazards::locate(const void* code) const {
  return locate_ ? locate_(code) : device::SourceLine{"an unknown line"};
}

}  // namespace tilestitch::tiles

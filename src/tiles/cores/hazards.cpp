#include "tiles/cores/hazards.h"

#include <algorithm>
#include <utility>

#include <tilestitch/error.h>

namespace tilestitch::tiles {
namespace {

std::atomic<uint64_t> last_run = 0;

}  // namespace

Hazards::Hazards(std::string folder, Locate locate)
    : locate_(std::move(locate)), run_(++last_run), allowances_(std::move(folder)) {}

void Hazards::begin_run(bool keeps_going) {
  run_ = ++last_run;
  keeps_going_ = keeps_going;
}

void Hazards::add(device::Hazard hazard, bool is_fatal) {
  const std::lock_guard lock(mutex_);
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
  if (hazard.fails_run() && (is_fatal || !keeps_going_)) throw RunError(hazard.cause());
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

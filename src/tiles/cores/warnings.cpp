#include "tiles/cores/warnings.h"

#include <utility>

#include "tiles/cores/core.h"

namespace tilestitch::tiles {
namespace {

struct Place {
  uint64_t serial;
  const char* file;
  int line;

  bool operator==(const Place&) const = default;
};

constexpr unsigned kRecentPlaces = 64;
constinit thread_local Place recent[kRecentPlaces] = {};
std::atomic<uint64_t> last_serial = 0;

}  // namespace

Warnings::Warnings() : serial_(++last_serial) {}

bool Warnings::may_be_new(const char* file, int line) const {
  const Place place = {serial_, file, line};
  return std::exchange(recent[static_cast<unsigned>(line) % kRecentPlaces], place) != place;
}

void Warnings::add(const std::string& place, const std::string& problem) {
  const std::lock_guard lock(mutex_);
  if (!places_.insert(place).second) return;
  news_.push_back(place + ": " + problem);
  has_news_ = true;
}

std::vector<std::string> Warnings::take() {
  if (!has_news_) return {};
  const std::lock_guard lock(mutex_);
  has_news_ = false;
  return std::exchange(news_, {});
}

void warn_once(const Instruction& instruction, fmt::string_view problem, fmt::format_args values) {
  const DepthScope inside = enter_runtime();
  static Warnings unclaimed;
  Warnings* const claimed = this_core().warnings;
  Warnings& warnings = claimed != nullptr ? *claimed : unclaimed;
  if (!warnings.may_be_new(instruction.site.file, instruction.site.line)) return;
  warnings.add(position(instruction.site),
               fmt::format("{} {}", instruction.name, fmt::vformat(problem, values)));
  for (const std::string& message : unclaimed.take())
    fmt::print(stderr, "tilestitch: warning: {}\n", message);
}

}  // namespace tilestitch::tiles

#include "tiles/cores/warnings.h"

#include <mutex>
#include <set>

namespace tilestitch::tiles {

void warn_once(const Instruction& instruction, fmt::string_view problem, fmt::format_args values) {
  const DepthScope scope = enter_runtime();
  static std::mutex mutex;
  static std::set<std::string> places;
  const std::lock_guard lock(mutex);
  if (!places.insert(position(instruction.site)).second) return;
  fmt::print(stderr, "tilestitch: warning: {}: {} {}\n", position(instruction.site), instruction.name,
             fmt::vformat(problem, values));
}

}  // namespace tilestitch::tiles

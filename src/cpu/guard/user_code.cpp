#include "cpu/guard/user_code.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "schedule/clock.h"

namespace tilestitch::cpu {
namespace {

// Far longer than a fault takes to reach its handler, even on a busy machine.
constexpr int64_t kTrapMemoryNanos = 2'000'000'000;

std::atomic<int64_t> traps_explain_faults_until{0};

}  // namespace

bool UserCode::contains(uintptr_t address) const {
  return std::ranges::any_of(ranges_, [address](const CodeRange& range) { return range.contains(address); });
}

void UserCode::protect(int rights) const {
  const auto page = static_cast<uintptr_t>(getpagesize());
  for (const CodeRange& range : ranges_) {
    const uintptr_t begin = range.begin / page * page;
    mprotect(reinterpret_cast<void*>(begin), range.end - begin, rights);
  }
}

void UserCode::set_trap() {
  traps_explain_faults_until = schedule::now_nanos() + kTrapMemoryNanos;
  protect(PROT_READ);
}

void UserCode::clear_trap() {
  ++times_cleared_;
  protect(PROT_READ | PROT_EXEC);
}

bool UserCode::trap_was_just_set() {
  return schedule::now_nanos() < traps_explain_faults_until;
}

}  // namespace tilestitch::cpu

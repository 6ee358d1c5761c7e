#include "cpu/guard/user_code.h"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "base/fork.h"
#include "schedule/clock.h"

namespace tilestitch::cpu {
namespace {

// Far longer than a fault takes to reach its handler, even on a busy machine.
constexpr int64_t kTrapMemoryNanos = 2'000'000'000;

std::atomic<int64_t> traps_explain_faults_until{0};

// Under fork_mutex(). Never destroyed, since other threads go on during exit().
auto& all_code = *new std::set<UserCode*>;
[[maybe_unused]] const int kChildrenHaveNoTraps = pthread_atfork(nullptr, nullptr, UserCode::clear_all_traps);

}  // namespace

UserCode::UserCode() {
  const std::lock_guard lock(fork_mutex());
  all_code.insert(this);
}

UserCode::~UserCode() {
  const std::lock_guard lock(fork_mutex());
  all_code.erase(this);
}

void UserCode::clear_all_traps() {
  for (UserCode* code : all_code) {
    if (code->has_had_trap_) code->clear_trap();
  }
}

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
  has_had_trap_ = true;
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

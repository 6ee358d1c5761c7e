// Guards the thread that runs a program, for the length of one run.
#pragma once

#include <signal.h>

#include <optional>

#include "cpu/guard/guard.h"
#include "run/run.h"

namespace tilestitch::cpu {

class ProgramGuard final : public run::Invoker {
 public:
  // Makes sure that the guard's signals reach its handlers on this thread.
  ProgramGuard(GuardedThread& thread, GuardedRun run, const Library* program);
  ProgramGuard(const ProgramGuard&) = delete;
  ProgramGuard& operator=(const ProgramGuard&) = delete;
  ~ProgramGuard() override;

  std::exception_ptr call(void (*code)(void*), void* argument) override;

 private:
  std::string line_at(uintptr_t instruction) const;

  GuardedThread& thread_;
  const GuardedRun run_;
  const Library* const program_;        // Null for a kernel alone.
  std::optional<sigset_t> hosts_mask_;  // If it blocks one of our signals.
};

}  // namespace tilestitch::cpu

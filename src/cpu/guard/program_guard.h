// Guards the thread that runs a program, for the length of one run.
#pragma once

#include <signal.h>

#include <optional>

#include "cpu/guard/guard.h"
#include "run/run.h"

namespace tilestitch::cpu {

class ProgramGuard final : public run::ProgramGuard {
 public:
  // Makes sure that the guard's signals reach its handlers on this thread. `code` is the program's own.
  ProgramGuard(GuardedThread& thread, GuardedRun run, const Library& program, const CodeRange& code);
  ProgramGuard(const ProgramGuard&) = delete;
  ProgramGuard& operator=(const ProgramGuard&) = delete;
  ~ProgramGuard() override;

  std::exception_ptr call(void (*code)(void*), void* argument) override;

  GuardedThread& thread() const { return thread_; }
  const GuardedRun& run() const { return run_; }

 private:
  std::string line_at(uintptr_t instruction) const;

  GuardedThread& thread_;
  const GuardedRun run_;
  const Library& program_;
  const CodeRange& code_;
  std::optional<sigset_t> hosts_mask_;  // If it blocks one of our signals.
};

}  // namespace tilestitch::cpu

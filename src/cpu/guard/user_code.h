// The machine code of a program and its kernels: the only place from which the guard jumps at will.
#pragma once

#include <atomic>
#include <vector>

#include "cpu/library.h"

namespace tilestitch::cpu {

// Once it is filled, any thread may use it, in a signal handler too.
class UserCode {
 public:
  UserCode();
  UserCode(const UserCode&) = delete;
  UserCode& operator=(const UserCode&) = delete;
  ~UserCode();

  void add(const CodeRange& range) { ranges_.push_back(range); }
  bool contains(uintptr_t address) const;

  // Takes away the right to execute it, so that a thread faults at the moment it comes back to it.
  void set_trap();
  void clear_trap();
  uint64_t times_cleared() const { return times_cleared_; }

  // Of any UserCode: whether a fault on an instruction fetch may be due to a trap.
  static bool trap_was_just_set();

  // For a forked child, where no thread is left to do it.
  static void clear_all_traps();

 private:
  void protect(int rights) const;

  std::vector<CodeRange> ranges_;
  std::atomic<bool> has_had_trap_{false};
  std::atomic<uint64_t> times_cleared_{0};
};

}  // namespace tilestitch::cpu

// The checks on global memory: a task's views, undefined scratch, and cache lines shared between tasks.
#pragma once

#include "tiles/check/cache_lines.h"
#include "tiles/check/races.h"

namespace tilestitch::tiles {

// Only `lines` and `blocks` change, each under a lock, so the cores of a task may use it at once.
class TaskCheck::State {
 public:
  State(RunCheck::State& run, ChipId chip, std::string kernel, uint64_t task, std::vector<CheckedView> views);

  // Fails unless the task may do this. Returns whether the task could also write these bytes.
  bool check_access(const Instruction& instruction, const Span& span, Type type, GlobalUse use) const;

  // Faults now if a view's memory is gone, as when a mapped file was cut short. Later that would be fatal.
  void touch_views() const;

  // A copy of the small In views, and the check that plain C++ has not written to them since.
  void copy_inputs(std::string& copy) const;
  void compare_inputs(std::string_view copy) const;

  const ChipId chip;
  mutable TaskLines lines;
  mutable BlockRaces blocks;

 private:
  struct View : CheckedView {
    ViewBytes bytes;
    bool undefined = false;   // It lies in scratch that began undefined.
    bool read_only = false;   // An In that no writable view could overlap.
    int64_t runs_copied = 0;  // All or none.
  };

  // The first byte of the span in no view with one of these roles, or -1.
  int64_t first_outside(const Span& span, unsigned roles) const;
  [[noreturn]] void reject_access(const Instruction& instruction, int64_t address, GlobalUse use) const;
  static void check_defined(const Instruction& instruction, const View& view, const Span& span, Type type);

  std::vector<View> views_;
};

}  // namespace tilestitch::tiles

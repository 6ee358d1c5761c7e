// The checks on global memory: a task's views, undefined scratch, and cache lines shared between tasks.
#pragma once

#include "tiles/check/region.h"
#include "tiles/observer.h"

namespace tilestitch::tiles {

// It never changes, so the cores of a task may use it at once.
class TaskCheck::State {
 public:
  State(RunCheck::State& run, ChipId chip, std::string kernel, uint64_t task, std::vector<CheckedView> views);

  // Fails unless the task may do this. Returns whether the task could also write these bytes.
  bool check_access(const Instruction& instruction, const Span& span, Type type, GlobalUse use) const;

  // Tell the run which cache lines the task writes in part. With a site, it writes them back by dcci there.
  void claim_lines(const Site* flush) const;
  void flush_line(const Site& flush, int64_t address) const;

  // A copy of the small In views, and the check that plain C++ has not written to them since.
  void copy_inputs(std::vector<uint8_t>& copy) const;
  void compare_inputs(const std::vector<uint8_t>& copy) const;

  const ChipId chip;

 private:
  struct View : CheckedView {
    Region region;
    bool undefined = false;  // It lies in scratch that began undefined.
    bool read_only = false;  // An In that no writable view could overlap.
  };

  // The first byte of the span in no view with one of these roles, or -1.
  int64_t first_outside(const Span& span, unsigned roles) const;
  [[noreturn]] void reject_access(const Instruction& instruction, int64_t address, GlobalUse use) const;
  static void check_defined(const Instruction& instruction, const View& view, const Span& span, Type type);
  void claim_line(const View& view, int64_t address, const Site* flush) const;
  static bool is_copied(const View& view);

  RunCheck::State& run_;
  std::string kernel_;
  uint64_t task_;
  std::vector<View> views_;
};

}  // namespace tilestitch::tiles

// What a task may do to global memory: its views, their roles, and scratch that nothing has written.
#pragma once

#include "tiles/check/cache_lines.h"
#include "tiles/check/races.h"
#include "tiles/check/view_bytes.h"
#include "tiles/check/written_bytes.h"

namespace tilestitch::tiles {

// What changes has a lock, so the cores of a task may use it at once.
class TaskCheck::State {
 public:
  struct View : CheckedView {
    ViewBytes bytes;
    bool read_only = false;                      // An In that no writable view could overlap.
    bool adds_only = false;                      // An Accum that no other kind of view could overlap.
    std::shared_ptr<WrittenBytes> scratch = {};  // Of its whole tensor, if that began undefined.
    std::unique_ptr<WrittenBytes> out = {};      // Of an Out: what the task has written, run after run.

    bool may_be_undefined() const { return (scratch && !scratch->is_full()) || (out && !out->is_full()); }
  };

  State(RunCheck::State& run, ChipId chip, std::vector<CheckedView> views, bool sees_plain_code,
        PeerStrand peers);

  // The view that the access goes through. Reports an access that the task may not make, and gives null if
  // that is in no view. A signal may be read through any view.
  const View* admit(const Instruction& instruction, const Span& span, GlobalUse use,
                    bool is_signal = false) const;

  // Reports a load or an addition that reads what nothing has written.
  void check_defined(const Instruction& instruction, const View& view, const Span& span, GlobalUse use) const;
  void mark_written(const Span& span) const;
  bool use_whole_views() const;

  // A view of the tensor that holds the address, or that ends or begins right beside it, or null.
  const View* view_of_tensor_at(int64_t address) const;

  // False for memory that may be a peer's. A task that takes symmetric memory has a view of all that it uses.
  bool must_be_in_view(int64_t address) const {
    return takes_symmetric_ || view_of_tensor_at(address) != nullptr;
  }

  // The addresses around one for which view_of_tensor_at gives null, of which the same holds.
  std::pair<int64_t, int64_t> gap_around(int64_t address) const;

  // Faults now if a view's memory is gone, as when a mapped file was cut short. Later that would be fatal.
  void touch_views() const;

  // Each core calls it when its kernel has returned. The last one checks what the task has left undone.
  void end_core() const;

  const ChipId chip;
  const bool sees_plain_code;
  const PeerStrand peers;
  SharedLines& lines;
  mutable Signals signals;
  mutable CoreRaces races{signals};

 private:
  // The first byte of the span in no view with one of these roles, or -1.
  int64_t first_outside(const Span& span, unsigned roles) const;
  void reject_access(const Instruction& instruction, int64_t address, GlobalUse use) const;
  void check_outs_written() const;

  std::vector<View> views_;
  bool takes_symmetric_ = false;
  mutable std::atomic<int64_t> ended_cores_ = 0;
};

}  // namespace tilestitch::tiles

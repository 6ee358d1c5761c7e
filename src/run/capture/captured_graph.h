// The graph of a function or of a whole run, kept so that it can be submitted again without stitching.
//
// Edges inside it are worked out once. For a function, the accesses that can meet tasks outside it are its
// boundary, and only those go through the stitcher when it is played. An access is on the boundary unless
// others in the function shield it both from what comes before and from what comes after.
#pragma once

#include <vector>

#include "run/submitter.h"
#include "stitch/coordinates.h"

namespace tilestitch::run {

// What the captured graphs of one program may take. A larger graph is submitted afresh each time.
inline constexpr size_t kMaxCapturedBytes = size_t{512} << 20;
inline constexpr size_t kMaxCapturedGraphs = 4096;

class CapturedGraph {
 public:
  // Submits the graph. `bases` stand for the tensors that it was recorded with, in the same order.
  void play(Submitter& submitter, const std::vector<const detail::TensorView*>& bases);

  // Roughly what it takes once it has been played.
  size_t bytes() const;

 private:
  friend class GraphCapture;
  class Linker;
  class Player;

  // A base, or scratch that the graph allocates.
  struct Slot {
    Region region;  // Where it was during the capture.
    stitch::Coordinates coordinates;
    int32_t shares_table_with;  // The first slot that had the same table.
    bool tracked;
    bool is_base;
  };

  struct Use {
    Region region;
    uint32_t slot;
    detail::Role role;
  };

  // An argument word that holds an address in a slot.
  struct Relocation {
    uint32_t word;
    uint32_t slot;
  };

  enum class Kind : uint8_t { Task, Join, Allocate, AllocateZeroed, Release, OpenScope, CloseScope };

  // Words, relocations, edges and boundary uses lie in the order of their entries, so counts are enough.
  struct Entry {
    const Kernel* kernel = nullptr;
    Site site;
    uint32_t first_use = 0;  // Or the slot, for an allocation or a release; or a scope's label.
    uint32_t use_count = 0;
    uint32_t word_count = 0;
    uint32_t relocation_count = 0;
    uint32_t edge_count = 0;
    uint32_t boundary_count = 0;
    int32_t blocks = 1;
    Kind kind = Kind::Task;
    bool together = false;
    bool is_exchange = false;
    schedule::StackId stack = 0;
  };

  bool has_boundary_ = false;
  bool linked_ = false;  // Linking waits for the first playing, which may never come.
  std::vector<Slot> slots_;
  std::vector<Use> uses_;
  std::vector<Entry> entries_;
  std::vector<std::string> labels_;
  std::vector<uint64_t> words_;
  std::vector<Relocation> relocations_;
  std::vector<stitch::Edge> edges_;  // `from` counts the graph's own nodes.
  std::vector<int32_t> boundary_;    // Indices among an entry's uses.

  // Working lists for playing.
  std::vector<Node> nodes_;
  std::vector<Buffer*> buffers_;
  std::vector<int64_t> shifts_;
  std::vector<detail::TensorView> views_;
  std::vector<detail::Operand> operands_;
};

}  // namespace tilestitch::run

// Whether the two ends of a TPipe agree on what is in a slot.
//
// Nothing but bytes passes between them. Each end works out the layout from its own tile.
#pragma once

#include <optional>

#include <pto/cpu/pipe.hpp>

#include "tiles/instructions/monitor.h"

namespace tilestitch::tiles {

// A push or a pop of a tile.
struct SlotUse {
  Instruction instruction;
  TileView tile;  // With the type and the order that it has in the slot.
  pto::TileSplitAxis split;
  bool on_chip;        // The slot is in the consumer's buffer, and the popped tile lies on it.
  int64_t rows, cols;  // Of the whole transfer, as this core takes it to be.
  int32_t entry_offset;
};

// Reports a push that the chip carries out otherwise than it reads, whatever pops it.
void check_push(const SlotUse& push, const PipeView& pipe);

// The pushes and pops of one transfer, each of which is held to those before it.
class SlotUses {
 public:
  void push(const SlotUse& use);
  void pop(const SlotUse& use);
  void forget();

 private:
  void note_lane(const SlotUse& use, bool places_itself);

  std::optional<SlotUse> cube_, lanes_[2];
};

}  // namespace tilestitch::tiles

// The faults that any instruction, or the header itself, may find in a call.
#include <pto/cpu/move.hpp>

#include "tiles/instructions/monitor.h"

namespace tilestitch::tiles {

void reject(const Instruction& instruction, const TileAccess& access) {
  const TileView& tile = *access.tile;
  if (tile.data == nullptr) {
    fail(instruction,
         "uses {} that was never assigned an address. Call TASSIGN on it first, or define "
         "__PTO_AUTO__ for auto mode",
         a_tile(tile.location));
  }
  fail(instruction,
       "uses {} x {} elements from ({}, {}) of {} that has only {} x {}. Check the valid "
       "sizes of its operands",
       access.rows, access.cols, access.row, access.col, a_tile(tile.location), tile.rows, tile.cols);
}

void refused_by_chip(const Instruction& instruction, const char* fault) {
  object(instruction, "{}, so it would not compile for {}", fault, instruction.chip().name);
}

void differs_on_chip(const Instruction& instruction, const char* difference) {
  object(instruction, "on {} {}", instruction.chip().name, difference);
}

void stop(const Instruction& instruction, const char* problem) {
  fail(instruction, "{}", problem);
}

}  // namespace tilestitch::tiles

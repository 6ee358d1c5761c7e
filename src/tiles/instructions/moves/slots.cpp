#include "tiles/instructions/moves/slots.h"

#include <pto/cpu/table.hpp>

#include "tiles/instructions/type_name.h"

namespace tilestitch::tiles {
namespace {

// Of a slot in a buffer: the length of a row, a column or a strip of boxes.
struct SlotLayout {
  Order order;
  int pitch;

  bool operator==(const SlotLayout&) const = default;
};

SlotLayout layout_of_shape(const TileView& tile) {
  return {tile.order, tile.order == Order::ND ? tile.cols : tile.rows};
}

// The cube gives each vector core half of its tile, and the vector cores join theirs.
SlotLayout pushed_layout(const SlotUse& push) {
  SlotLayout layout = layout_of_shape(push.tile);
  const bool from_cube = push.tile.location == TileType::Acc;
  if (from_cube && push.split == pto::TILE_LEFT_RIGHT) layout.pitch /= 2;
  if (!from_cube && push.split == pto::TILE_UP_DOWN) layout.pitch *= 2;
  return layout;
}

std::string describe(SlotLayout layout) {
  return fmt::format("{} with {} {}", order_name(layout.order), layout.pitch,
                     layout.order == Order::ND ? "columns" : "rows");
}

void compare_in_buffer(const SlotUse& push, const SlotUse& pop) {
  const SlotLayout written = pushed_layout(push);
  const SlotLayout read = layout_of_shape(pop.tile);
  const TileView& tile = pop.tile;
  const bool one_line = tile.order == Order::ND ? tile.valid_rows == 1 : tile.valid_cols <= tile.box_cols;
  if (written == read || (written.order == read.order && one_line)) return;
  report(
      {Rule::Operand, pop.instruction, push.instruction.site},
      "takes its slot to be {}, but {} at {} laid it out as {}, and the chip copies nothing. Pop a tile of "
      "that shape",
      describe(read), push.instruction.name, position(push.instruction.site), describe(written));
}

void compare_in_ring(const SlotUse& push, const SlotUse& pop) {
  const int64_t written = push.cols * bytes_of(push.tile.type);
  const int64_t read = pop.cols * bytes_of(pop.tile.type);
  const bool reshapes = push.rows * written == pop.rows * read;
  if (reshapes) return;
  if (written != read && pop.rows > 1 && push.rows > 1) {
    report(
        {Rule::Operand, pop.instruction, push.instruction.site},
        "takes the rows of its slot to be {} bytes apart, but {} at {} put them {} apart. Give both ends the "
        "same valid columns",
        read, push.instruction.name, position(push.instruction.site), written);
  } else if (written == read && pop.rows > push.rows) {
    report({Rule::Undefined, pop.instruction, push.instruction.site, Severity::Warning},
           "takes its slot to have {} rows, but {} at {} put only {} there, so the rest are stale. Give both "
           "ends the same valid rows",
           pop.rows, push.instruction.name, position(push.instruction.site), push.rows);
  }
}

void compare_ends(const SlotUse& push, const SlotUse& pop) {
  if (push.entry_offset != pop.entry_offset) return;
  const bool splits_differ = (push.split == pto::TILE_NO_SPLIT) != (pop.split == pto::TILE_NO_SPLIT);
  if (splits_differ && pop.instruction.chip().isa.flags_per_lane) {
    return report(
        {Rule::Operand, pop.instruction, push.instruction.site},
        "and {} at {} disagree on whether the tile is split, so the second vector core's flags are not "
        "paired. Give both the same TileSplitAxis",
        push.instruction.name, position(push.instruction.site));
  }
  if (pop.on_chip) return compare_in_buffer(push, pop);
  compare_in_ring(push, pop);
}

// A result goes to both vector cores at once, in equal halves.
void check_halves(const SlotUse& push) {
  const bool uneven = push.split == pto::TILE_UP_DOWN ? push.rows % 2 != 0 : push.cols % 32 != 0;
  if (!uneven) return;
  object(
      push.instruction,
      "splits {} x {} valid elements, but {} halves only an even number of rows, or a multiple of 32 columns",
      push.rows, push.cols, push.instruction.chip().name);
}

}  // namespace

void check_push(const SlotUse& push, const PipeView& pipe) {
  const Instruction& instruction = push.instruction;
  const bool from_cube = push.tile.location == TileType::Acc;
  const bool halves_on_chip = from_cube && push.on_chip && push.split != pto::TILE_NO_SPLIT;
  if (pipe.direction == pto::DIR_BOTH_GM) {
    object(instruction, "moves no tile through a DIR_BOTH_GM pipe on {}. Use a TPipe for each direction",
           instruction.chip().name);
  } else if (push.split >= pto::TILE_UP_DOWN_ODD && (push.on_chip || !from_cube)) {
    object(instruction,
           "has no odd split on {}, except of an Acc tile through global memory. Split an even size",
           instruction.chip().name);
  } else if (halves_on_chip) {
    check_halves(push);
  } else if (push.on_chip && push.split == pto::TILE_LEFT_RIGHT &&
             push.tile.valid_cols % push.tile.box_cols != 0) {
    object(instruction,
           "joins halves of {} columns, so the second starts inside a box. Push a multiple of {}",
           push.tile.valid_cols, push.tile.box_cols);
  }

  const int64_t bytes = push.rows * push.cols * bytes_of(push.tile.type) / (halves_on_chip ? 2 : 1);
  if (bytes > pipe.slot_bytes) {
    object(instruction,
           "puts {} bytes in a slot of {}, and so overwrites what follows it. Give the TPipe larger slots",
           bytes, pipe.slot_bytes);
  }
}

void SlotUses::push(const SlotUse& use) {
  if (this_core().kind == CoreKind::Vector) return note_lane(use, true);
  forget();
  cube_ = use;
}

void SlotUses::pop(const SlotUse& use) {
  if (this_core().kind == CoreKind::Vector) {
    if (cube_) compare_ends(*cube_, use);
    return note_lane(use, !use.on_chip);
  }
  for (const std::optional<SlotUse>& push : lanes_) {
    if (push && push->instruction.opcode == Opcode::TPUSH) compare_ends(*push, use);
  }
  forget();
}

void SlotUses::forget() {
  *this = {};
}

// The second vector core takes the first one's half to be as large as its own.
void SlotUses::note_lane(const SlotUse& use, bool places_itself) {
  const int lane = this_core().lane;
  const std::optional<SlotUse>& other = lanes_[1 - lane];
  lanes_[lane] = use;
  // What is left of an earlier TPipe with this flag may have gone the other way.
  if (!other || other->instruction.opcode != use.instruction.opcode) return;
  if (!places_itself || other->split != use.split || use.split == pto::TILE_NO_SPLIT) return;
  const bool by_rows = use.split == pto::TILE_UP_DOWN || use.split == pto::TILE_UP_DOWN_ODD;
  if (by_rows ? other->rows == use.rows : other->cols == use.cols) return;
  report(
      {Rule::Operand, use.instruction, other->instruction.site},
      "is given {} x {} valid elements and {} at {} on the other vector core {} x {}, so their halves do not "
      "meet: the second starts after as many as it has itself. Give both the same valid size",
      use.tile.valid_rows, use.tile.valid_cols, other->instruction.name, position(other->instruction.site),
      other->tile.valid_rows, other->tile.valid_cols);
}

}  // namespace tilestitch::tiles

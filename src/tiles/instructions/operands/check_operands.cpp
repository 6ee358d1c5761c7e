// The test that every instruction makes of its operands, checked or not. Most calls leave it at once.
#include "tiles/instructions/operands/overlap.h"
#include "tiles/instructions/operands/work_tiles.h"

namespace tilestitch::tiles {
namespace {

// An instruction that makes one pass may write each element where it read it, or narrow rows in place.
bool is_plainly_in_place(const Call& call, const TileAccess& from, const TileAccess& to) {
  if (from.tile == to.tile && to.tile->location == TileType::Acc) return true;  // A product that accumulates.
  if (from.use != TileAccess::Read || from.tile->data != to.tile->data || from.tile->cols != to.tile->cols ||
      from.tile->order != Order::ND || to.tile->order != Order::ND || from.row != to.row ||
      from.col != to.col) {
    return false;
  }
  const Overlap rule = call.rule(&Row::overlap);
  if (from.tile->type == to.tile->type) return rule <= Overlap::RowExpansion;
  if (size_of(to) > size_of(from) || has_four_bits(from.tile->type)) return false;
  const bool has_one_part = repeats_of(from) == 1 || from.cols * size_of(from) % kRepeatBytes == 0;
  return rule == Overlap::InRows || (rule == Overlap::HeadsFirst && has_one_part);
}

bool may_overlap(const Call& call) {
  for (const TileAccess* later = call.accesses.data() + call.accesses.size();
       later != call.accesses.data();) {
    --later;
    if (later->tile == nullptr) continue;
    if (later->use == TileAccess::Read) return false;
    for (const TileAccess* earlier = call.accesses.data(); earlier != later; ++earlier) {
      if (earlier->tile == nullptr || !share_storage(*earlier->tile, *later->tile)) continue;
      if (!is_plainly_in_place(call, *earlier, *later)) return true;
    }
  }
  return false;
}

}  // namespace

void check_operands(const Instruction& instruction, std::initializer_list<TileAccess> accesses,
                    Variant variant) {
  const Call call = {instruction, accesses, variant};
  if (instruction.tmp != nullptr) check_work_tile(call);
  if (may_overlap(call)) check_overlap(call);
}

}  // namespace tilestitch::tiles

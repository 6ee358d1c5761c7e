// Instructions whose sources may differ in valid size.
#include <algorithm>

#include <pto/cpu/partial.hpp>

#include "tiles/instructions/arithmetic/domain.h"

namespace tilestitch::tiles {
namespace {

// Whether the chip does nothing when a source has more valid elements than the destination.
constexpr PerChip<bool> kSkipsLargerSources = {true, false};

// Whether TPARTARGMAX and TPARTARGMIN take the second source when either is NaN.
constexpr PerChip<bool> kNanTakesSecond = {true, false};

bool covers(const TileView& tile, const TileView& other) {
  return tile.valid_rows >= other.valid_rows && tile.valid_cols >= other.valid_cols;
}

// Which source is valid wherever the destination is, and where the other one is valid too.
struct Parts {
  Parts(const Instruction& instruction, const TileView& to, const TileView& a, const TileView& b)
      : first_is_full(covers(a, to)),
        rows(to.valid_rows),
        cols(columns_reached(instruction, to)),
        shared_rows(std::min((first_is_full ? b : a).valid_rows, rows)),
        shared_cols(std::min((first_is_full ? b : a).valid_cols, cols)),
        skipped(kSkipsLargerSources[instruction.site.chip] && !(covers(to, a) && covers(to, b))) {
    if (!first_is_full && !covers(b, to))
      fail(instruction,
           "needs one source that is valid wherever the destination is. Give one source its valid size");
    if (skipped) {
      object(instruction,
             "does nothing on {}, since a source's valid size exceeds the destination's, {} x {}. Make it no "
             "larger",
             instruction.chip().name, rows, cols);
    }
  }

  bool overlap() const { return shared_rows != 0 && shared_cols != 0; }
  Domain shared(const TileView& to) const { return {to, to, shared_rows, shared_cols}; }

  TileAccess access_of(const TileView& tile, bool is_first) const {
    if (is_first == first_is_full) return reads(tile, rows, cols);
    return overlap() ? reads(tile, shared_rows, shared_cols) : TileAccess{};
  }

  // The first row of which some elements come from the full source alone.
  int first_copied_row() const { return shared_cols == cols ? shared_rows : 0; }

  const bool first_is_full;
  const int rows, cols, shared_rows, shared_cols;
  const bool skipped;
};

// One destination and its two sources.
struct Merger {
  const Parts& parts;
  const TileView &to, &a, &b;

  const TileView& full() const { return parts.first_is_full ? a : b; }
  Domain all() const { return {to, to, parts.rows, parts.cols}; }

  // The full source, but for what `combine` writes where both are valid.
  template <class Combine>
  Plane compute(Area area, Combine combine) const {
    const Domain domain = all(), shared = parts.shared(to);
    const Plane result = domain.dense(area);
    if (parts.first_copied_row() < parts.rows)
      convert(result, domain.work, domain.lines_of(full()), to.type, domain.rows, domain.cols);
    if (parts.overlap())
      combine(shared, result, shared.stage(whole(a), Area::First), shared.stage(whole(b), Area::Second));
    return result;
  }

  void store(ChipId chip, Plane result) const {
    all().store(result);
    if (!kCopiesBlocks[chip]) return;
    const int row = parts.first_copied_row();
    const int end = full().cols == to.cols ? to.cols : round_up(parts.cols, elements_per_block(to.type));
    copy_tails(matrix_of(to).from(row, 0).plane(), matrix_of(full()).from(row, 0).plane(), bytes_of(to.type),
               parts.rows - row, parts.cols, end);
  }
};

}  // namespace

void partial(const Instruction& instruction, const TileView& to, Op op, const TileView& a,
             const TileView& b) {
  if (is_empty(to)) return;
  const Parts parts(instruction, to, a, b);
  if (parts.skipped) return;
  begin(instruction,
        {parts.access_of(a, true), parts.access_of(b, false), writes(to, parts.rows, parts.cols)});
  const Merger merger = {parts, to, a, b};
  const auto combine = [&](const Domain& shared, Plane result, Source x, Source y) {
    shared.apply(op, result, x, y);
  };
  merger.store(instruction.site.chip, merger.compute(Area::Result, combine));
}

void partial_extreme(const Instruction& instruction, Candidates to, Op op, Candidates a, Candidates b) {
  if (is_empty(to.values)) return;
  for (const Candidates& operand : {to, a, b}) {
    if (same_valid_size(operand.values, operand.indices)) continue;
    fail(instruction, "has {} x {} valid values but {} x {} valid indices. Make them equal",
         operand.values.valid_rows, operand.values.valid_cols, operand.indices.valid_rows,
         operand.indices.valid_cols);
  }
  const Parts parts(instruction, to.values, a.values, b.values);
  if (parts.skipped) return;
  begin(instruction,
        {parts.access_of(a.values, true), parts.access_of(b.values, false), parts.access_of(a.indices, true),
         parts.access_of(b.indices, false), writes(to.values), writes(to.indices)});

  // No comparison holds for a NaN. So the bits mark the first source's wins, or else the second's.
  using enum pto::CmpMode;
  const bool marks_first = kNanTakesSecond[instruction.site.chip];
  const pto::CmpMode mode = marks_first ? (op == Op::Max ? GE : LE) : (op == Op::Max ? LT : GT);
  const Plane bits = {scratch(Area::Third), (parts.cols + 7) / 8};
  const auto choose = [&](const Domain& shared, Plane result, Source x, Source y) {
    simd().select_words(result, bits, marks_first ? x : y, marks_first ? y : x, shared.rows, shared.cols);
  };
  const auto compare_and_choose = [&](const Domain& shared, Plane result, Source x, Source y) {
    simd().compare(mode, shared.work, bits, x, y, shared.rows, shared.cols);
    choose(shared, result, x, y);
  };
  const Merger values = {parts, to.values, a.values, b.values},
               indices = {parts, to.indices, a.indices, b.indices};
  const Plane chosen_values = values.compute(Area::Result, compare_and_choose);
  const Plane chosen_indices = indices.compute(Area::Transposition, choose);
  values.store(instruction.site.chip, chosen_values);
  indices.store(instruction.site.chip, chosen_indices);
}

}  // namespace tilestitch::tiles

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
      fail(instruction, "needs one source that is valid wherever the destination is");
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

  const bool first_is_full;
  const int rows, cols, shared_rows, shared_cols;
  const bool skipped;
};

// Fills `to` from the full source, but for what `combine` writes where both are valid.
template <class Combine>
void merge(const Instruction& instruction, const Parts& parts, const TileView& to, const TileView& a,
           const TileView& b, Combine combine) {
  const TileView& full = parts.first_is_full ? a : b;
  const Domain all(to, to, parts.rows, parts.cols), shared = parts.shared(to);
  const Plane result = all.dense(Area::Result);
  const int copied_from = parts.shared_cols == parts.cols ? parts.shared_rows : 0;
  if (copied_from < parts.rows) convert(result, all.work, all.lines_of(full), to.type, all.rows, all.cols);
  if (parts.overlap())
    combine(shared, result, shared.stage(whole(a), Area::First), shared.stage(whole(b), Area::Second));
  all.store(result);

  if (!kCopiesBlocks[instruction.site.chip]) return;
  const int size = bytes_of(to.type);
  copy_tails(matrix_of(to).from(copied_from, 0).plane(), matrix_of(full).from(copied_from, 0).plane(), size,
             parts.rows - copied_from, parts.cols,
             full.cols == to.cols ? to.cols : round_up(parts.cols, elements_per_block(to.type)));
}

}  // namespace

void partial(const Instruction& instruction, const TileView& to, Op op, const TileView& a,
             const TileView& b) {
  if (is_empty(to)) return;
  const Parts parts(instruction, to, a, b);
  if (parts.skipped) return;
  begin(instruction,
        {parts.access_of(a, true), parts.access_of(b, false), writes(to, parts.rows, parts.cols)});
  merge(instruction, parts, to, a, b,
        [&](const Domain& shared, Plane result, Source x, Source y) { shared.apply(op, result, x, y); });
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
  merge(instruction, parts, to.values, a.values, b.values,
        [&](const Domain& shared, Plane result, Source x, Source y) {
          simd().compare(mode, shared.work, bits, x, y, shared.rows, shared.cols);
          choose(shared, result, x, y);
        });
  merge(instruction, parts, to.indices, a.indices, b.indices, choose);
}

}  // namespace tilestitch::tiles

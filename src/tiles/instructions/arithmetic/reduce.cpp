// Reductions. Where each step is rounded, they take the steps in the chip's order.
#include <algorithm>
#include <bit>

#include <pto/cpu/reduce.hpp>

#include "tiles/instructions/arithmetic/domain.h"

namespace tilestitch::tiles {
namespace {

// Whether a row's repeats are added to each other before their lanes are. Otherwise it is the other way
// round.
constexpr PerChip<bool> kAddsRepeatsFirst = {true, false};

// The width of a row's running product. A block's lanes end up multiplied as floats, and a repeat's by
// halves.
constexpr PerChip<int> kProductBytes = {kBlockBytes, kRepeatBytes};

constexpr PerChip<bool> kFoldsRowsByPairs = {false, true};

// In a pairwise sum of rows. Otherwise it joins the last pair.
constexpr PerChip<bool> kOddRowJoinsFirst = {true, false};

constexpr int kHalvesInRepeat = kRepeatBytes / 2;

// One operation, with results rounded to a type.
struct Step {
  Op op;
  Type work, rounding;

  void operator()(Plane to, Plane a, Plane b, int rows, int cols) const {
    apply(op, work, to, {a}, {b}, rows, cols);
    round_to(rounding, to, rows, cols);
  }
};

Step step_of(const Instruction& instruction, const Domain& domain, Op op) {
  const bool rounds = rounds_each_step(instruction) && chip_takes(instruction, domain.type);
  return {op, domain.work, rounds ? domain.type : domain.work};
}

// Adds neighbours until each run of `width` floats, a power of two, is one.
void add_as_trees(Plane sums, int count, int width) {
  for (; width > 1; width /= 2) {
    simd().add_pairs(sums, sums, 1, count * width / 2);
    round_to(Type::Float16, sums, 1, count * width / 2);
  }
}

// Leaves the sum of each row's repeats in its first one.
void add_repeats(const Step& add, Plane values, int rows, int cols) {
  const auto join = [&](int to, int a, int b) {
    const auto repeat = [&](int index) { return from_column(values, 4, int64_t{index} * kHalvesInRepeat); };
    add(repeat(to), repeat(a), repeat(b), rows, kHalvesInRepeat);
  };
  const int full = cols / kHalvesInRepeat;
  for (int pair = 0; pair < full / 2; ++pair) join(pair, 2 * pair, 2 * pair + 1);
  if (full > 1 && full % 2 != 0) join(0, 0, full - 1);
  if (cols % kHalvesInRepeat != 0) join(0, 0, full);
  for (int count = full / 2; count > 1; count /= 2) {
    for (int pair = 0; pair < count / 2; ++pair) join(pair, 2 * pair, 2 * pair + 1);
    if (count % 2 != 0) join(count / 2 - 1, count / 2 - 1, count - 1);
  }
}

// This and the next return the plane whose first column has the results.
Plane sum_halves(const Step& add, ChipId chip, const TileView& from) {
  const int rows = from.valid_rows, cols = from.valid_cols;
  const int width = std::min<int>(std::bit_ceil<unsigned>(cols), kHalvesInRepeat);
  const int padded = round_up(cols, width);
  Plane values = {scratch(Area::First), 4 * int64_t{padded}};
  const float zero = 0;
  convert(values, Type::Float32, plane_of(from), from.type, rows, cols);
  fill(row_major(from_column(values, 4, cols), 4), &zero, rows, padded - cols);

  int repeats = padded / width;
  if (repeats > 1 && kAddsRepeatsFirst[chip]) {
    add_repeats(add, values, rows, cols);
    const Plane firsts = {scratch(Area::Second), 4 * int64_t{width}};
    copy(row_major(firsts, 4), row_major(values, 4), rows, width);
    values = firsts;
    repeats = 1;
  }
  add_as_trees(values, rows * repeats, width);
  const Plane sums = {values.data, 4 * int64_t{repeats}};
  for (int repeat = 1; repeat < repeats; ++repeat) add(sums, sums, from_column(sums, 4, repeat), rows, 1);
  return sums;
}

// Folds each row into `bytes` of its elements, and then those into one.
Plane fold_rows(const Step& step, const Domain& domain, Plane source, int bytes) {
  const int size = bytes_of(domain.work), rows = domain.rows;
  const int lanes = bytes / bytes_of(domain.type);
  int width = std::min(lanes, domain.cols);
  const Plane folded = {scratch(Area::Result), int64_t{width} * size};
  copy(row_major(folded, size), row_major(source, size), rows, width);
  for (int col = lanes; col < domain.cols; col += lanes)
    step(folded, folded, from_column(source, size, col), rows, std::min(lanes, domain.cols - col));

  if (bytes == kBlockBytes) {
    for (int col = 1; col < width; ++col)
      apply(step.op, step.work, folded, {folded}, {from_column(folded, size, col)}, rows, 1);
    return folded;
  }
  for (int upper = lanes / 2; upper > 0; upper /= 2) {
    if (width > upper) step(folded, folded, from_column(folded, size, upper), rows, width - upper);
    width = std::min(width, upper);
  }
  return folded;
}

void fold_pairwise(const Step& step, ChipId chip, Plane results, Plane source, int rows, int cols) {
  for (; rows > 1; rows /= 2, source = results) {
    step(results, {source.data, 2 * source.pitch}, {source.row(1), 2 * source.pitch}, rows / 2, cols);
    const Plane joined = {results.row(kOddRowJoinsFirst[chip] ? 0 : rows / 2 - 1), 0};
    if (rows % 2 != 0) step(joined, joined, {source.row(rows - 1), 0}, 1, cols);
  }
}

}  // namespace

void reduce_rows(const Instruction& instruction, const TileView& to, Op op, const TileView& from) {
  if (is_empty(from)) return;
  const Domain domain(instruction, to, from);
  begin(instruction, {domain.access_of(whole(from)), writes(to, domain.rows, 1)});
  Plane results = {scratch(Area::Result), bytes_of(domain.work)};
  if (op == Op::Add && from.type == Type::Float16 && rounds_each_step(instruction)) {
    results = sum_halves(step_of(instruction, domain, op), instruction.site.chip, from);
  } else if (const Source source = domain.stage(whole(from), Area::First);
             !simd().reduce_rows(op, domain.work, results.data, source, domain.rows, domain.cols)) {
    results =
        fold_rows(step_of(instruction, domain, op), domain, source, kProductBytes[instruction.site.chip]);
  }
  convert(matrix_of(to).plane(), to.type, results, domain.work, domain.rows, 1);
}

void reduce_columns(const Instruction& instruction, const TileView& to, Op op, const TileView& from,
                    bool pairwise) {
  if (is_empty(from)) return;
  const ChipId chip = instruction.site.chip;
  const Domain domain(instruction, to, from);
  const int rows = domain.rows, cols = domain.cols;
  begin(instruction, {domain.access_of(whole(from)), writes(to, 1, cols)});
  const Step step = step_of(instruction, domain, op);
  const Plane source = domain.stage(whole(from), Area::First);
  const Plane results = domain.dense(Area::Result);
  if (pairwise && rows > 1) {
    fold_pairwise(step, chip, results, source, rows, cols);
  } else if (domain.work != Type::Float32 ||
             !simd().reduce_float_columns(op, {step.rounding, kFoldsRowsByPairs[chip]}, results.data, source,
                                          rows, cols)) {
    const Source running = {{results.data, 0}};
    std::memcpy(results.data, source.data, results.pitch);
    apply(op, domain.work, running, running, {{source.row(1), source.pitch}}, rows - 1, cols);
  }
  const int size = bytes_of(to.type);
  if (kCopiesBlocks[chip] && !pairwise)
    copy_tails(plane_of(to), plane_of(from), size, 1, cols, round_up(cols, elements_per_block(to.type)));
  convert(plane_of(to), to.type, results, domain.work, 1, cols);
}

void add_pairs(const Instruction& instruction, const TileView& to, const TileView& from, bool packed) {
  const int rows = to.valid_rows, sums = to.valid_cols / 2;
  if (is_empty(to) || to.valid_cols == 1) return;
  TileView target = to;
  if (packed && rows > 1) {
    object(instruction,
           "packs the sums of all rows into the first half of its destination on {}, since all columns are "
           "statically valid. Make the valid columns DYNAMIC",
           instruction.chip().name);
    target.cols = sums;
  }
  const Domain pairs(to, from, rows, 2 * sums), results(target, target, rows, sums);
  begin(instruction, {pairs.access_of(whole(from)), results.written()});
  const Plane values = results.dense(Area::Result);
  simd().add_pairs(values, pairs.stage(whole(from), Area::First), rows, sums);
  results.store(values);
}

}  // namespace tilestitch::tiles

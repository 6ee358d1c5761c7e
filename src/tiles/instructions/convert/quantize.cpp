// TQUANT to integers, TDEQUANT, and the sums that end in a narrower type.
#include <pto/cpu/quantize.hpp>

#include <algorithm>

#include "tiles/instructions/element.h"
#include "tiles/instructions/monitor.h"

namespace tilestitch::tiles {
namespace {

constexpr Rounding kSaturated = {pto::RoundMode::CAST_RINT, true};

// TDEQUANT masks each vector of a row as it does the first.
constexpr PerChip<bool> kDequantizesWholeVectors = {false, true};
constexpr int kFloatsInVector = 64;

Plane words(Area area, int cols) {
  return {scratch(area), 4 * int64_t{cols}};
}

Source per_row(const TileView& tile, int64_t pitch) {
  return {{tile.data, pitch}, 1};
}

// A source in which the chip has worked, if it does so.
TileAccess overwrites(const Instruction& instruction, const TileView& tile, int rows, int cols) {
  return {kWorksInSources[instruction.site.chip] ? &tile : nullptr, TileAccess::Destroy, rows, cols};
}

// The chip takes the first elements in memory, whatever the tile's shape.
TileView as_parameters(const Instruction& instruction, const TileView& tile, int count) {
  if (tile.order == Order::ND && tile.valid_rows > 1 && count > 1) {
    object(instruction,
           "takes its scales and offsets from the first row of a row-major tile, not from each "
           "row. Make them column-major");
  }
  return as_one_row(tile, std::min(count, tile.rows * tile.cols));
}

}  // namespace

void quantize(const Instruction& instruction, const TileView& to, const TileView& from, const TileView& scale,
              const TileView* offset) {
  if (is_empty(from)) return;
  const bool asymmetric = to.type == Type::UInt8;
  if (asymmetric && offset == nullptr)
    fail(instruction, "has no offset for INT8_ASYM. Pass a pointer to its tile");
  const int rows = from.valid_rows;
  const int cols = from.valid_cols;
  const bool in_source = kWorksInSources[instruction.site.chip];
  const TileView& domain = in_source ? to : from;
  const TileView scales = as_parameters(instruction, scale, rows);
  const TileView offsets = asymmetric ? as_parameters(instruction, *offset, rows) : scales;
  begin(instruction,
        {reads(from), reads(scales, 1, rows), reads(offsets, 1, rows),
         reads(from, domain.valid_rows, domain.valid_cols), overwrites(instruction, from, rows, cols),
         writes(to, domain.valid_rows, domain.valid_cols)});

  const Plane scaled = in_source ? plane_of(from) : words(Area::First, cols);
  simd().apply(Op::Mul, Type::Float32, scaled, {plane_of(from)}, per_row(scales, 4), rows, cols);
  if (asymmetric) simd().apply(Op::Add, Type::Float32, scaled, {scaled}, per_row(offsets, 4), rows, cols);
  if (!in_source) return convert(plane_of(to), to.type, scaled, Type::Float32, rows, cols, kSaturated);

  const Plane whole = words(Area::First, cols);
  const Plane halves = {from.data, 2 * int64_t{round_up(from.cols, 16)}};
  convert(whole, Type::Int32, scaled, Type::Float32, rows, cols);
  convert(halves, Type::Float16, whole, Type::Int32, rows, cols);
  if (is_empty(to)) return;
  const Plane kept = detached(row_major(halves, 2), to.valid_rows, to.valid_cols, to, Area::First).plane();
  convert(plane_of(to), to.type, kept, Type::Float16, to.valid_rows, to.valid_cols, kSaturated);
}

void dequantize(const Instruction& instruction, const TileView& to, const TileView& from,
                const TileView& scale, const TileView& offset) {
  if (is_empty(to)) return;
  const int rows = to.valid_rows;
  const int cols = to.valid_cols;
  const bool overruns = kDequantizesWholeVectors[instruction.site.chip] && cols > kFloatsInVector &&
                        cols <= to.cols && rows <= to.rows;
  const int width = overruns ? round_up(cols, kFloatsInVector) : cols;
  const int last_row = overruns ? (rows - 1) * to.cols : 0;
  const TileView storage = as_one_row(to, last_row + width);
  const bool spills = width != cols;
  begin(instruction, {reads(from, rows, cols),
                      reads(scale, rows, 1),
                      reads(offset, rows, 1),
                      {spills ? &to : nullptr, TileAccess::Destroy, rows, std::min(width, to.cols)},
                      {spills ? &storage : nullptr, TileAccess::Destroy, 1, width, 0, last_row},
                      writes(to)});

  const Plane values = words(Area::First, width);
  const int64_t pitch = matrix_of(scale).row.inner;
  convert(values, Type::Float32, plane_of(from), from.type, rows, width);
  simd().apply(Op::Sub, Type::Float32, values, {values}, per_row(offset, pitch), rows, width);
  simd().apply(Op::Mul, Type::Float32, values, {values}, per_row(scale, pitch), rows, width);
  // In order, since a row may run into the next.
  for (int row = 0; row < rows; ++row) std::memcpy(plane_of(to).row(row), values.row(row), values.pitch);
}

void dequantize_sum(const Instruction& instruction, const TileView& to, const TileView& a, const TileView& b,
                    float scale) {
  if (is_empty(to)) return;
  const int rows = to.valid_rows;
  const int cols = to.valid_cols;
  begin(instruction, {reads(a, rows, cols), reads(b, rows, cols), overwrites(instruction, a, rows, cols),
                      overwrites(instruction, b, rows, cols), writes(to)});

  const Simd& loops = simd();
  const Plane values = words(Area::First, cols);
  const Source factor = {{reinterpret_cast<uint8_t*>(&scale), 0}, 1};
  const auto leave_in = [&](const TileView& tile) {
    if (kWorksInSources[instruction.site.chip]) copy(matrix_of(tile), row_major(values, 4), rows, cols);
  };
  loops.apply(Op::Add, Type::Int32, values, {plane_of(a)}, {plane_of(b)}, rows, cols);
  loops.convert(values, Type::Float32, values, Type::Int32, pto::RoundMode::CAST_RINT, 1, rows * cols);
  loops.apply(Op::Mul, Type::Float32, values, {values}, factor, 1, rows * cols);
  leave_in(a);
  loops.apply(Op::Relu, Type::Float32, values, {values}, {values}, 1, rows * cols);
  leave_in(b);
  convert(plane_of(to), to.type, values, Type::Float32, rows, cols, kSaturated);
}

void narrow_relu(const Instruction& instruction, Op op, const TileView& to, const TileView& a,
                 const TileView& b) {
  if (is_empty(to)) return;
  const int rows = to.valid_rows;
  const int cols = to.valid_cols;
  begin(instruction, {reads(a, rows, cols), reads(b, rows, cols), writes(to)});

  const ChipId chip = instruction.site.chip;
  const Type work = is_floating(a.type) ? Type::Float32 : Type::Int32;
  const auto widened = [&](const TileView& tile, Area area) {
    if (tile.type == work) return plane_of(tile);
    convert(words(area, cols), work, plane_of(tile), tile.type, rows, cols);
    return words(area, cols);
  };
  const Plane values = words(Area::First, cols);
  simd().apply(op, work, values, {widened(a, Area::First)}, {widened(b, Area::Second)}, rows, cols);
  if (a.type != work && instruction.row().rounds_each_step[chip]) {
    const Plane narrow = {scratch(Area::Second), 2 * int64_t{cols}};
    convert(narrow, a.type, values, work, rows, cols);
    convert(values, work, narrow, a.type, rows, cols);
  }
  simd().apply(Op::Relu, work, values, {values}, {values}, 1, rows * cols);
  convert(plane_of(to), to.type, values, work, rows, cols,
          {.saturates = !is_floating(to.type) || kFloatsSaturate[chip]});
}

}  // namespace tilestitch::tiles

// TCVT.
#include <pto/cpu/convert.hpp>

#include <algorithm>

#include "tiles/instructions/element.h"
#include "tiles/instructions/monitor.h"

namespace tilestitch::tiles {
namespace {

using pto::RoundMode;
using pto::SaturationMode;

// Otherwise only the form with tmp passes the saturation mode on for every pair.
constexpr PerChip<bool> kAlwaysTakesSaturation = {false, true};
// A tile whose type makes every column valid is taken as one long row.
constexpr PerChip<bool> kJoinsWholeRows = {false, true};
// Otherwise it steps from row to row of a column-major tile by no bytes.
constexpr PerChip<bool> kConvertsColumns = {false, true};

constexpr int kInt4PerRepeat = 128;

bool is_directed(RoundMode mode) {
  return mode == RoundMode::CAST_FLOOR || mode == RoundMode::CAST_CEIL || mode == RoundMode::CAST_TRUNC;
}

RoundMode mode_on_chip(Type to, Type from, RoundMode asked) {
  if ((is_small_float(to) && !has_four_bits(to)) || (to == Type::Float16 && from == Type::Int32)) {
    return RoundMode::CAST_RINT;
  }
  if (asked == RoundMode::CAST_ODD && to == Type::Float16 && from == Type::Float32) return asked;
  if (asked != RoundMode::CAST_NONE && asked != RoundMode::CAST_ODD) return asked;
  const bool truncates = is_floating(from) && !is_floating(to) && to != Type::Int4x2;
  return truncates ? RoundMode::CAST_TRUNC : RoundMode::CAST_RINT;
}

bool saturates(const Instruction& instruction, Type to, Type from, Cast cast) {
  const ChipId chip = instruction.site.chip;
  if (is_small_float(to)) return true;
  if (is_floating(to) && !kFloatsSaturate[chip]) return false;
  if (cast.saturation == SaturationMode::ON || !cast.sets_control) return true;
  if (!is_floating(to) && bytes_of(to) > bytes_of(from) && (!is_floating(from) || to == Type::Int64))
    return true;
  return !kAlwaysTakesSaturation[chip] && instruction.tmp == nullptr &&
         usual_saturation(to, from) == SaturationMode::ON;
}

bool uses_tmp(Type to, Type from, Cast cast) {
  return cast.saturation == SaturationMode::OFF && cast.sets_control && is_floating(from) &&
         (to == Type::Int8 || to == Type::Int16);
}

// Rows of elements of one type.
struct Operand {
  Plane plane;
  Type type;
};

void convert_region(Operand to, Operand from, int rows, int cols, Rounding rounding) {
  if (to.type == Type::Float32 && from.type == Type::Float32) {
    return simd().convert(to.plane, to.type, from.plane, from.type, rounding.mode, rows, cols);
  }
  convert(to.plane, to.type, from.plane, from.type, rows, cols, rounding);

  // That saturates on the way to int32_t, whatever it is told.
  if (rounding.saturates || to.type != Type::Int32 || !is_floating(from.type)) return;
  if (all_within(to.plane, rows, cols, INT32_MAX - 1)) return;
  const Plane wide = {scratch(Area::Second), 8 * int64_t{cols}};
  convert(wide, Type::Int64, from.plane, from.type, rows, cols, {rounding.mode, true});
  convert(to.plane, to.type, wide, Type::Int64, rows, cols);
}

void object_to_ignored_mode(const Instruction& instruction, Operand result, Operand from, int rows, int cols,
                            Rounding asked) {
  const Plane wanted = {scratch(Area::Second), int64_t{cols} * bytes_of(result.type)};
  convert(wanted, result.type, from.plane, from.type, rows, cols, asked);
  for (int row = 0; row < rows; ++row) {
    if (std::memcmp(wanted.row(row), result.plane.row(row), wanted.pitch) == 0) continue;
    return object(instruction,
                  "rounds to nearest between these element types, whatever its mode. Give it CAST_RINT");
  }
}

// The tile as the chip steps through it, in rows.
TileView as_stepped(const TileView& tile, int rows, int cols) {
  TileView stepped = as_row_major(tile);
  stepped.valid_rows = rows;
  stepped.valid_cols = cols;
  if (tile.type == Type::Int4x2) stepped.cols *= 2;
  return stepped;
}

// The values of a row of int4b_t after the last whole repeat lie as if each one before them took a byte.
void convert_int4(const Instruction& instruction, const TileView& to, const TileView& from,
                  Rounding rounding) {
  const int rows = to.valid_rows;
  const int head = to.valid_cols / kInt4PerRepeat * kInt4PerRepeat;
  const int tail = to.valid_cols - head;
  const auto rest = [&](const TileView& tile, TileAccess::Use use) {
    return TileAccess{&tile, use, rows, tail, 0, has_four_bits(tile.type) ? 2 * head : head};
  };
  begin(instruction, {reads(from, rows, head), rest(from, TileAccess::Read), writes(to, rows, head),
                      rest(to, TileAccess::Write)});
  if (head != 0 && tail != 0) {
    object(instruction,
           "takes the last {} int4b_t of each row to begin at byte {}, not {}. Convert up to 128 "
           "columns, or a multiple of 128",
           tail, head, head / 2);
  }
  const Matrix kept = detached(matrix_of(in_bytes(from)), rows, in_bytes(from).cols, to, Area::First);
  const Matrix target = matrix_of(in_bytes(to));
  convert(target.plane(), to.type, kept.plane(), from.type, rows, head, rounding);
  convert(target.from(0, head).plane(), to.type, kept.from(0, head).plane(), from.type, rows, tail, rounding);
}

void convert_to_float4(const Instruction& instruction, const TileView& to, const TileView& from,
                       Rounding rounding) {
  const int rows = to.valid_rows;
  const int cols = to.valid_cols;
  begin(instruction, {reads(from), writes(to, rows, std::max(cols, to.cols))});
  if (cols % 2 != 0)
    object(instruction, "drops the last of {} columns of 4-bit floats. Convert an even number", cols);
  const Plane source = detached(matrix_of(from), rows, cols, to, Area::First).plane();
  const Plane target = plane_of(in_bytes(to));
  std::memset(target.data, 0, rows * target.pitch);
  convert(target, to.type, source, from.type, rows, cols / 2 * 2, rounding);
}

}  // namespace

void convert(const Instruction& instruction, const TileView& to, const TileView& from, Cast cast) {
  if (is_empty(to)) return;
  const ChipId chip = instruction.site.chip;
  const Rounding rounding = {mode_on_chip(to.type, from.type, cast.round),
                             saturates(instruction, to.type, from.type, cast)};
  Instruction call = instruction;
  if (!uses_tmp(to.type, from.type, cast)) call.tmp = nullptr;

  if (to.order == Order::DN && (to.valid_rows > 1 || to.valid_cols > 1) && !kConvertsColumns[chip]) {
    object(call,
           "converts only the first {} of the elements of a column-major tile. TRESHAPE both tiles to "
           "row-major",
           to.valid_cols);
    const int count = std::min({to.valid_cols, to.cols, from.cols});
    return convert(call, as_one_row(to, count), as_one_row(from, count), cast);
  }
  const int rows = as_row_major(to).valid_rows;
  const int cols = as_row_major(to).valid_cols;
  const TileView target = as_stepped(to, rows, cols);
  TileView source = as_stepped(from, rows, cols);
  if (cast.whole_rows && kJoinsWholeRows[chip] && to.order == Order::ND && rows > 1 && source.cols > cols) {
    object(call, "reads rows of {} elements from a tile whose rows have {}. Give src a valid width of {}",
           cols, source.cols, cols);
    source.cols = cols;
  }

  if (to.type == Type::Int4x2 || from.type == Type::Int4x2)
    return convert_int4(call, target, source, rounding);
  if (has_four_bits(to.type)) return convert_to_float4(call, target, source, rounding);

  begin(call, {reads(source), writes(target)});
  const TileView stored = in_bytes(source);
  const Operand input = {detached(matrix_of(stored), rows, stored.valid_cols, to, Area::First).plane(),
                         from.type};
  const Operand output = {plane_of(target), to.type};
  convert_region(output, input, rows, cols, rounding);
  if (is_directed(cast.round) && rounding.mode != cast.round) {
    object_to_ignored_mode(call, output, input, rows, cols, {cast.round, rounding.saturates});
  }
}

}  // namespace tilestitch::tiles

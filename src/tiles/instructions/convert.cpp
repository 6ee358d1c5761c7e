// TCVT.
#include <pto/cpu/convert.hpp>

#include "tiles/instructions/element.h"
#include "tiles/instructions/monitor.h"

namespace tilestitch::tiles {

void convert(const Instruction& instruction, const TileView& to, const TileView& from, pto::RoundMode round,
             pto::SaturationMode saturation) {
  using enum Element;
  using pto::RoundMode;
  if (is_empty(to)) return;
  begin(instruction, {reads(from, to.valid_rows, to.valid_cols), writes(to)});

  const bool may_wrap =
      (from.type == Float16 && (to.type == Int8 || to.type == UInt8)) ||
      (to.type == Int16 && (from.type == Float16 || from.type == Float32 || from.type == Int32)) ||
      (from.type == Int64 && to.type == Int32);
  if (from.type == Int32 && to.type == Float16) round = RoundMode::CAST_RINT;

  const TileView target = as_row_major(to);
  const int rows = target.valid_rows;
  const int cols = target.valid_cols;
  const Plane source = detached(matrix_of(as_row_major(from)), rows, cols, to, Area::First).plane();
  if (from.type == Float32 && to.type == Float32) {  // Rounds to whole numbers.
    round = round == RoundMode::CAST_NONE ? RoundMode::CAST_RINT : round;
    return simd().convert(plane_of(target), Float32, source, Float32, round, rows, cols);
  }
  convert(plane_of(target), to.type, source, from.type, rows, cols,
          {round, !may_wrap || saturation == pto::SaturationMode::ON});
}

}  // namespace tilestitch::tiles

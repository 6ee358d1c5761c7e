// The position of an extreme.
#include <bit>

#include <pto/cpu/reduce.hpp>

#include "tiles/instructions/arithmetic/domain.h"

namespace tilestitch::tiles {
namespace {

// Whether a search of columns takes unsigned integers for floating values, and widens a 16-bit index by way
// of half.
constexpr PerChip<bool> kSearchesAsFloating = {true, false};

template <class T>
void search_lines(int32_t* positions, const Matrix& values, Op op, int lines, int length) {
  for (int line = 0; line < lines; ++line) {
    const uint8_t* const first = values.at(line, 0);
    int best = 0;
    T extreme = get<T>(first);
    for (int at = 1; at < length; ++at) {
      const T value = get<T>(first + at * values.col.inner);
      if (op == Op::Max ? value > extreme : value < extreme) {
        best = at;
        extreme = value;
      }
    }
    positions[line] = best;
  }
}

// The position in each row or column, in `area`.
int32_t* search(const TileView& from, Op op, bool per_row, Area area) {
  const Domain domain(from, from, from.valid_rows, from.valid_cols);
  const Matrix values = row_major(domain.stage(whole(from), Area::First), bytes_of(domain.work));
  auto* const positions = reinterpret_cast<int32_t*>(scratch(area));
  const auto run = [&]<class T>(T) {
    if (per_row) return search_lines<T>(positions, values, op, domain.rows, domain.cols);
    search_lines<T>(positions, values.transposed(), op, domain.cols, domain.rows);
  };
  if (domain.work == Type::Float32) {
    run(0.0F);
  } else {
    with_integer_type(domain.work, run);
  }
  return positions;
}

// To 11 significant bits, with ties away from zero.
int32_t through_half(int32_t index) {
  const auto step = static_cast<int32_t>(std::bit_floor<uint32_t>(index) >> 10);
  return step > 1 ? (index + step / 2) / step * step : index;
}

const int32_t* search_as_floating(const Instruction& instruction, const TileView& from, Op op,
                                  bool widens_index, const int32_t* meant) {
  const bool narrow = bytes_of(from.type) == 2;
  int32_t* const found =
      search(retyped(from, narrow ? Type::Float16 : Type::Float32), op, false, Area::Third);
  for (int col = 0; col < from.valid_cols; ++col) {
    if (narrow && widens_index) found[col] = through_half(found[col]);
    if (found[col] == meant[col]) continue;
    object(instruction,
           "gives row {} instead of {} on {}, which compares unsigned integers as floating values and holds "
           "a 16-bit index as half. Convert the source to float",
           found[col], meant[col], instruction.chip().name);
  }
  return found;
}

}  // namespace

void find_extreme(const Instruction& instruction, const TileView* values, const TileView& indices, Op op,
                  const TileView& from, bool per_row) {
  if (is_empty(from)) return;
  const int lines = per_row ? from.valid_rows : from.valid_cols;
  const auto result = [&](const TileView* tile) {
    return TileAccess{tile, TileAccess::Write, per_row ? lines : 1, per_row ? 1 : lines};
  };
  const auto oriented = [&](const TileView& tile) {
    return per_row ? matrix_of(tile) : matrix_of(tile).transposed();
  };
  begin(instruction, {reads(from), result(values), result(&indices)});

  const int32_t* positions = search(from, op, per_row, Area::Second);
  if (!per_row && kSearchesAsFloating[instruction.site.chip] && from.type != Type::Float32 &&
      chip_takes(instruction, from.type))
    positions = search_as_floating(instruction, from, op, values == nullptr, positions);

  if (values != nullptr) {
    const int size = bytes_of(from.type);
    const Matrix source = oriented(from), extremes = row_major({scratch(Area::Result), size}, size);
    for (int line = 0; line < lines; ++line)
      std::memcpy(extremes.at(line, 0), source.at(line, positions[line]), size);
    copy(oriented(*values), extremes, lines, 1);
  }
  const Matrix target = oriented(indices);
  for (int line = 0; line < lines; ++line) put_integer(target.at(line, 0), indices.type, positions[line]);
}

}  // namespace tilestitch::tiles

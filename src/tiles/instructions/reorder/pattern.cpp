// Gathers and scatters by a mask pattern, which names one of each two or four elements or rows.
#include <pto/cpu/gather.hpp>

#include "tiles/instructions/element.h"
#include "tiles/instructions/operands/runs.h"
#include "tiles/instructions/storage.h"

namespace tilestitch::tiles {
namespace {

// The fewest bytes that a copy of rows takes for an element.
constexpr PerChip<int> kNarrowestRowCopy = {2, 1};

struct Selection {
  int first, step;

  int64_t operator[](int64_t index) const { return first + index * step; }
  int among(int count) const { return (count - first + step - 1) / step; }
};

Selection selection_of(pto::MaskPattern mask) {
  constexpr Selection kSelections[] = {{0, 2}, {1, 2}, {0, 4}, {1, 4}, {2, 4}, {3, 4}, {0, 1}};
  return kSelections[static_cast<int>(mask) - 1];
}

// Where a row begins, in elements. The chip keeps that in 16 bits.
int row_start(const TileView& tile, int64_t row) {
  return static_cast<uint16_t>(row * tile.cols);
}

void check_row_start(const Instruction& instruction, const TileView& tile, int64_t row) {
  if (row_start(tile, row) == row * tile.cols) return;
  object(instruction, "takes the wrong rows beyond the first 65536 elements of a tile. Use smaller tiles");
}

// The chip makes as many rows as the source has, although the pattern names only some of them.
void gather_rows(const Instruction& instruction, const TileView& to, const TileView& from, Selection chosen) {
  const int cols = from.valid_cols;
  const int meant = chosen.among(from.valid_rows);
  begin(instruction, {reads(from, 0, cols), reads(from, from.valid_rows, 0), writes(to, 0, cols)},
        {Form::Pattern});
  if (meant > 0) check_row_start(instruction, from, chosen[meant - 1]);
  const Runs sources = {plane_of(from).row(chosen.first), int64_t{cols} * bytes_of(from.type), meant,
                        chosen.step * plane_of(from).pitch};
  const uint8_t* kept = from.data;
  if (overtakes({to.data, sources.bytes, meant, plane_of(to).pitch}, sources)) {
    object(Rule::Overlap, instruction,
           "has dst on src, and overwrites rows there before it has read them. Give dst bytes of its own");
    kept = detached(from, to, Area::First).data;
  }
  for (int row = 0; row < from.valid_rows; ++row) {
    const bool is_meant = row < meant;
    const int64_t start = row_start(from, chosen[row]);
    use_storage(instruction, from, TileAccess::Read, start, is_meant ? cols : 0);
    uint8_t* const target = use_storage(instruction, to, is_meant ? TileAccess::Write : TileAccess::Destroy,
                                        int64_t{row} * to.cols, cols);
    std::memmove(target, kept + start * bytes_of(from.type), static_cast<size_t>(cols) * bytes_of(to.type));
  }
}

Matrix chosen_columns(const TileView& from, const TileView& to, Selection chosen) {
  Matrix source =
      detached(matrix_of(from), from.valid_rows, from.valid_cols, to, Area::First).from(0, chosen.first);
  source.col.inner *= chosen.step;
  return source;
}

// The results follow each other with no gap, whatever the destination's shape.
void gather_packed(const Instruction& instruction, const TileView& to, const TileView& from,
                   Selection chosen) {
  const int rows = from.valid_rows;
  const int cols = chosen.among(from.valid_cols);
  const int size = bytes_of(to.type);
  const TileView flat = as_one_row(to, to.rows * to.cols);
  begin(instruction, {reads(from), writes(flat, 1, rows * cols)}, {Form::Pattern});
  copy(row_major({to.data, int64_t{cols} * size}, size), chosen_columns(from, to, chosen), rows, cols);
}

// The routine for 64-bit elements takes the destination to be as wide as the source.
void gather_wide(const Instruction& instruction, const TileView& to, const TileView& from, Selection chosen) {
  const int cols = columns_reached(instruction, to.type, from.valid_cols / chosen.step);
  const int pitch = to.cols / chosen.step;
  begin(instruction, {reads(from), writes(to, 0, 0)}, {Form::Pattern});
  if (from.valid_rows > 1 && pitch < cols) {
    object(instruction, "puts rows of {} 64-bit elements only {} apart on {}. Make dst as wide as src", cols,
           pitch, instruction.chip().name);
  }
  const Matrix source = chosen_columns(from, to, chosen);
  for (int64_t row = 0; row < from.valid_rows; ++row) {
    uint8_t* const target = use_storage(instruction, to, TileAccess::Write, row * pitch, cols);
    copy(row_major({target, 0}, source.size), source.from(row, 0), 1, cols);
  }
}

void scatter_rows(const Instruction& instruction, const TileView& to, const TileView& from, Selection chosen,
                  int cols) {
  const int size = bytes_of(to.type);
  const int copied = size < kNarrowestRowCopy[instruction.site.chip] ? 2 * cols : cols;
  if (copied > cols && (copied > to.cols || to.valid_cols > cols)) {
    object(instruction, "copies {} 8-bit elements for each row of {} on {}. Use wider elements", copied, cols,
           instruction.chip().name);
  }
  check_row_start(instruction, to, chosen[from.valid_rows - 1]);
  for (int64_t row = 0; row < from.valid_rows; ++row) {
    uint8_t* const target =
        use_storage(instruction, to, TileAccess::Write, row_start(to, chosen[row]), copied);
    std::memmove(target, plane_of(from).row(row), static_cast<size_t>(copied) * size);
  }
}

// Interleaves each row with zeros, once or twice.
void scatter_columns(const TileView& to, const TileView& from, Selection chosen, int cols) {
  const int size = bytes_of(to.type);
  const Plane zeros = {scratch(Area::Second), 0};
  std::memset(zeros.data, 0, 2 * static_cast<size_t>(cols) * size);
  const auto spread = [&](Plane wide, Plane narrow, bool odd, int count) {
    simd().zip(wide, odd ? zeros : narrow, odd ? narrow : zeros, size, from.valid_rows, count);
  };
  if (chosen.step == 2) return spread(plane_of(to), plane_of(from), chosen.first == 1, cols);
  const Plane half_way = {scratch(Area::First), 2 * int64_t{cols} * size};
  spread(half_way, plane_of(from), chosen.first >= 2, cols);
  spread(plane_of(to), half_way, chosen.first % 2 == 1, 2 * cols);
}

}  // namespace

void gather_pattern(const Instruction& instruction, const TileView& to, const TileView& from,
                    Pattern pattern) {
  if (is_empty(from) || is_empty(to)) return;
  const Selection chosen = selection_of(pattern.mask);
  if (pattern.of_rows) return gather_rows(instruction, to, from, chosen);
  if (takes_one_step(instruction, from.type)) return gather_wide(instruction, to, from, chosen);
  gather_packed(instruction, to, from, chosen);
}

void scatter_pattern(const Instruction& instruction, const TileView& to, const TileView& from,
                     Pattern pattern) {
  if (is_empty(to)) return;
  const Selection chosen = selection_of(pattern.mask);
  const int rows = from.valid_rows;
  const int cols = columns_reached(instruction, to.type, from.valid_cols);
  begin(instruction, {reads(from, rows, cols), writes(to, to.rows, to.cols)});
  const int needed_rows = pattern.of_rows ? static_cast<int>(chosen[rows - 1]) + 1 : rows;
  const int needed_cols = pattern.of_rows ? cols : cols * chosen.step;
  if (needed_rows > to.rows || needed_cols > to.cols) {
    fail(instruction,
         "spreads {} x {} elements over {} x {}, but the destination is only {} x {}. Enlarge it", rows, cols,
         needed_rows, needed_cols, to.rows, to.cols);
  }
  const TileView source = detached(from, to, Area::Third);
  std::memset(to.data, 0, to.rows * plane_of(to).pitch);
  if (is_empty(from)) return;
  if (pattern.of_rows) return scatter_rows(instruction, to, source, chosen, cols);
  scatter_columns(to, source, chosen, cols);
}

}  // namespace tilestitch::tiles

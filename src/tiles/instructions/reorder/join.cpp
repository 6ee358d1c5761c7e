// Instructions that make rows from the rows of two tiles.
#include <algorithm>

#include <pto/cpu/join.hpp>

#include "tiles/instructions/element.h"

namespace tilestitch::tiles {
namespace {

// A part of a row that begins a block is moved by a copy of whole blocks, or of at least one repeat.
constexpr PerChip<bool> kJoinsByBlocks = {true, false};

Plane from_column(const TileView& tile, int col) {
  return matrix_of(tile).from(0, col).plane();
}

// The first `cols` columns of a source, kept from whatever is written to either destination.
Matrix kept(const TileView& from, int rows, int cols, TilePair to, Area area) {
  if (cols == 0) return matrix_of(from);
  const Matrix source = detached(matrix_of(from), rows, cols, to.first, area);
  return detached(source, rows, cols, to.second, area);
}

// The chip divides a negative length as an unsigned one too.
uint32_t length_of(const TileView& lengths, int row) {
  const auto stored = static_cast<uint64_t>(get_integer(matrix_of(lengths).at(row, 0), lengths.type));
  return static_cast<uint32_t>(stored / bytes_of(lengths.type));
}

// The chip computes this in the lengths' own type.
void put_length(const TileView& lengths, int row, uint32_t length, int most) {
  const auto narrowed = [&](uint64_t value) { return get_integer(&value, lengths.type); };
  put_integer(matrix_of(lengths).at(row, 0), lengths.type,
              std::min(narrowed(length), narrowed(most)) * bytes_of(lengths.type));
}

}  // namespace

void concatenate(const Instruction& instruction, const TileView& to, TilePair from) {
  if (is_empty(to)) return;
  const int rows = to.valid_rows;
  const int left = from.first.valid_cols;
  const int right = from.second.valid_cols;
  CoreMonitor* const monitor =
      begin(instruction,
            {reads(from.first, rows, left), reads(from.second, rows, right), writes(to, rows, left + right)});

  const int unit = kJoinsByBlocks[instruction.site.chip] ? elements_per_block(to.type) : 1;
  const int left_copied = round_up(left, unit);
  const int right_copied = left == left_copied ? round_up(right, unit) : right;
  if (monitor != nullptr) {
    const int surplus = std::max(left_copied, left + right_copied) - left - right;
    monitor->access_tile({&to, TileAccess::Destroy, rows, surplus, 0, left + right});
  }
  const Matrix first = kept(from.first, rows, left_copied, {to, to}, Area::First);
  const Matrix second = kept(from.second, rows, right_copied, {to, to}, Area::Second);
  copy(matrix_of(to), first, rows, left_copied);
  copy(matrix_of(to).from(0, left), second, rows, right_copied);
}

void concatenate_ragged(const Instruction& instruction, const TileView& to, TilePair from,
                        RowLengths lengths) {
  if (is_empty(to)) return;
  const int rows = to.valid_rows;
  const size_t size = bytes_of(to.type);
  const bool by_scalar_unit = kJoinsByBlocks[instruction.site.chip];
  if (by_scalar_unit) hand_over(PIPE_MTE2, PIPE_S);
  begin(instruction, by_scalar_unit ? PIPE_S : PIPE_V,
        {reads(lengths.left, rows, 1),
         reads(lengths.right, rows, 1),
         writes(to, 0, to.valid_cols),
         {lengths.joined, TileAccess::Write, rows, 1}});
  if (by_scalar_unit) hand_over(PIPE_S, PIPE_V);
  const TileView& also_to = lengths.joined != nullptr ? *lengths.joined : to;
  const Plane first = plane_of(detached(from.first, to, also_to, Area::First));
  const Plane second = plane_of(detached(from.second, to, also_to, Area::Second));
  const TileView left_lengths = detached(lengths.left, to, also_to, Area::Third);
  const TileView right_lengths = detached(lengths.right, to, also_to, Area::Result);
  for (int row = 0; row < rows; ++row) {
    const uint32_t left_length = length_of(left_lengths, row);
    const uint32_t right_length = length_of(right_lengths, row);
    const auto left = static_cast<int>(std::min<uint32_t>(left_length, to.valid_cols));
    const auto right = static_cast<int>(std::min<uint32_t>(right_length, to.valid_cols - left));
    if (kJoinsByBlocks[instruction.site.chip] &&
        (left == 0 || (right == 0 && left % elements_per_block(to.type) == 0))) {
      object(instruction,
             "has an empty part in row {}, for which {} overwrites what follows. Give each part an element",
             row, instruction.chip().name);
    }
    begin(instruction, {{&from.first, TileAccess::Read, 1, left, row},
                        {&from.second, TileAccess::Read, 1, right, row},
                        {&to, TileAccess::Write, 1, left + right, row}});
    if (by_scalar_unit && left % elements_per_block(to.type) != 0) hand_over(PIPE_S, PIPE_MTE3);
    std::memcpy(plane_of(to).row(row), first.row(row), left * size);
    std::memcpy(plane_of(to).row(row) + left * size, second.row(row), right * size);
    if (lengths.joined != nullptr)
      put_length(*lengths.joined, row, left_length + right_length, to.valid_cols);
  }
}

void interleave_rows(const Instruction& instruction, TilePair to, TilePair from) {
  if (is_empty(to.first)) return;
  const int rows = to.first.valid_rows;
  const int pairs = to.first.valid_cols / 2;
  int cols = to.first.valid_cols;
  if (cols % 2 != 0 && pairs * bytes_of(to.first.type) % kRepeatBytes == 0) {
    object(instruction, "leaves out the last of {} valid columns. Use an even number", cols);
    --cols;
  }
  begin(instruction, {reads(from.second, rows, 2 * pairs), reads(from.first, rows, cols),
                      writes(to.first, rows, cols), writes(to.second, rows, cols)});
  const Matrix evens = kept(from.first, rows, cols, to, Area::First);
  const Matrix odds = kept(from.second, rows, 2 * pairs, to, Area::Second);
  const auto make_half = [&](const TileView& tile, int first) {
    simd().zip(plane_of(tile), evens.from(0, first).plane(), odds.from(0, first).plane(), evens.size, rows,
               pairs);
    copy(matrix_of(tile).from(0, 2 * pairs), evens.from(0, first + pairs), rows, cols % 2);
  };
  make_half(to.first, 0);
  make_half(to.second, pairs);
}

void deinterleave_rows(const Instruction& instruction, TilePair to, TilePair from) {
  if (is_empty(to.first)) return;
  const int rows = to.first.valid_rows;
  const int pairs = to.first.valid_cols / 2;
  const int cols = 2 * pairs;
  if (cols != to.first.valid_cols) {
    object(instruction, "leaves out the last of {} valid columns. Use an even number", to.first.valid_cols);
  }
  begin(instruction, {reads(from.second, rows, cols), reads(from.first, rows, cols),
                      writes(to.first, rows, cols), writes(to.second, rows, cols)});
  const Matrix first = kept(from.first, rows, cols, to, Area::First);
  const Matrix second = kept(from.second, rows, cols, to, Area::Second);
  simd().unzip(plane_of(to.first), plane_of(to.second), first.plane(), first.size, rows, pairs);
  simd().unzip(from_column(to.first, pairs), from_column(to.second, pairs), second.plane(), first.size, rows,
               pairs);
}

void split_rows(const Instruction& instruction, TilePair to, const TileView& from) {
  if (is_empty(from)) return;
  const int rows = from.valid_rows;
  const int pairs = from.valid_cols / 2;
  begin(instruction,
        {reads(from, rows, 2 * pairs), writes(to.first, rows, pairs), writes(to.second, rows, pairs)});
  const Matrix source = kept(from, rows, 2 * pairs, to, Area::First);
  simd().unzip(plane_of(to.first), plane_of(to.second), source.plane(), source.size, rows, pairs);
}

}  // namespace tilestitch::tiles

// THISTOGRAM: cumulative counts of one byte of each element.
#include <array>
#include <numeric>

#include <pto/cpu/sort.hpp>

#include "tiles/instructions/element.h"
#include "tiles/instructions/monitor.h"

namespace tilestitch::tiles {
namespace {

constexpr int kBins = 256;
using Bins = std::array<uint32_t, kBins>;

template <class T>
Bins count_row(const uint8_t* row, int cols, int byte, uint32_t prefix) {
  Bins bins = {};
  for (int64_t col = 0; col < cols; ++col) {
    const uint32_t high = get<T>(row + col * sizeof(T)) >> (8 * byte);
    if (high >> 8 == prefix) ++bins[high % kBins];
  }
  std::partial_sum(bins.begin(), bins.end(), bins.begin());
  return bins;
}

}  // namespace

void count_bytes(const Instruction& instruction, const TileView& to, const TileView& from,
                 const TileView& prefix, int byte) {
  if (from.valid_rows == 0 || is_empty(to)) return;
  const int rows = from.valid_rows;
  const bool halves = from.type == Type::UInt16;
  const int higher_bytes = bytes_of(from.type) - 1 - byte;
  if (rows > 1 && to.cols != kBins) {
    object(instruction, "puts its rows 256 elements apart, but dst has {} columns. Give it 256", to.cols);
  }
  const TileView flat = as_one_row(to, to.rows * to.cols);
  begin(instruction, {reads(from), reads(prefix, halves ? rows * higher_bytes : higher_bytes, 1),
                      writes(flat, 1, rows * kBins)});

  const Plane values = plane_of(detached(from, to, Area::First));
  const Matrix bytes = matrix_of(detached(prefix, to, Area::Second));
  for (int row = 0; row < rows; ++row) {
    uint32_t wanted = 0;
    for (int i = 0; i < higher_bytes; ++i) wanted = wanted << 8 | *bytes.at(halves ? row : i, 0);
    const auto count = halves ? count_row<uint16_t> : count_row<uint32_t>;
    put(to.data + row * sizeof(Bins), count(values.row(row), from.valid_cols, byte, wanted));
  }
}

}  // namespace tilestitch::tiles

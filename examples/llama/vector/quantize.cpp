// Splits each row of x into a row of high digits and one of low digits. The blocks divide the rows.
#include "digits.h"
#include "vector.h"

// A slot has a chunk of x, and then room for its two chunks of digits.
constexpr int kDigitsBytes = kBand * kChunk, kSlotBytes = kChunkBytes + 2 * kDigitsBytes;
// The addresses of what lies after the two slots.
constexpr int kWide = 2 * kSlotBytes, kWhole = kWide + kChunkBytes, kLargest = kWhole + kChunkBytes;
using Statistic = PerRow<kBand>;

// Begins a step, and gives its slot. The piece of x arrives at kWide, as float.
AICORE inline int fetch(Steps& steps, ts::In<Element> x, const Piece& piece) {
  const int slot = steps.load();
  auto stored = piece.tile<Element>(slot);
  auto wide = piece.tile<float>(kWide);
  load(stored, piece.of(x));
  steps.compute();
  convert(wide, stored);
  pipe_barrier(PIPE_V);
  return slot;
}

// Raises each row's scale so that the piece fits.
AICORE inline void widen_scale(Statistic& scale, const Piece& piece, int slot) {
  auto wide = piece.tile<float>(kWide), sizes = piece.tile<float>(kWhole), spare = piece.tile<float>(slot);
  Statistic largest(kLargest, piece.rows);
  TABS(sizes, wide);
  pipe_barrier(PIPE_V);
  TROWMAX(largest.column, sizes, spare);
  pipe_barrier(PIPE_V);
  TMULS(largest.row, largest.row, 1.0F / kLargestDigit);
  pipe_barrier(PIPE_V);
  if (piece.col == 0) {
    TMAXS(scale.row, largest.row, 1e-30F);  // A row of zeros must not be divided by zero.
  } else {
    TMAX(scale.row, scale.row, largest.row);
  }
  pipe_barrier(PIPE_V);
}

// On a2a3 the only way from float to int8_t is through half.
AICORE inline void to_digits(Chunk<int8_t>& digits, Chunk<float>& values, Chunk<half>& spare) {
  convert(spare, values);
  pipe_barrier(PIPE_V);
  TCVT(digits, spare, RoundMode::CAST_RINT, SaturationMode::ON);
  pipe_barrier(PIPE_V);
}

AICORE inline void split(Chunk<int8_t>& high, Chunk<int8_t>& low, Statistic& scale, const Piece& piece,
                         int slot) {
  auto wide = piece.tile<float>(kWide), whole = piece.tile<float>(kWhole);
  auto spare = piece.tile<half>(slot);
  TROWEXPANDDIV(wide, wide, scale.column);
  pipe_barrier(PIPE_V);
  TCVT(whole, wide, RoundMode::CAST_RINT);
  pipe_barrier(PIPE_V);
  TSUB(wide, wide, whole);
  to_digits(high, whole, spare);
  TMULS(wide, wide, kBase);
  pipe_barrier(PIPE_V);
  to_digits(low, wide, spare);
}

// `scales` has one row.
TILESTITCH_KERNEL(ts::In<Element> x, ts::Out<int8_t> highs, ts::Out<int8_t> lows, ts::Out<float> scales) {
  const int64_t chunks = pieces(x.shape(1), kChunk);
  const Range bands = share(pieces(x.shape(0), kBand));
  Steps steps(kSlotBytes);
  for (int64_t band = bands.begin; band < bands.end; ++band) {
    const Piece first(x, band * chunks);
    Statistic scale(kLargest + (1 + band % 2) * Statistic::kBytes, first.rows);
    // A row of one chunk is scaled and split in one step. A longer one is read twice.
    for (int64_t chunk = 0; chunks > 1 && chunk < chunks; ++chunk, steps.next()) {
      const Piece piece(x, band * chunks + chunk);
      widen_scale(scale, piece, fetch(steps, x, piece));
      steps.store();
    }
    for (int64_t chunk = 0; chunk < chunks; ++chunk, steps.next()) {
      const Piece piece(x, band * chunks + chunk);
      const int slot = fetch(steps, x, piece);
      auto high = piece.tile<int8_t>(slot + kChunkBytes);
      auto low = piece.tile<int8_t>(slot + kChunkBytes + kDigitsBytes);
      if (chunks == 1) widen_scale(scale, piece, slot);
      split(high, low, scale, piece, slot);

      steps.store();
      store(piece.of(highs), high);
      store(piece.of(lows), low);
      if (chunk == 0) store(window(scales, 0, piece.row, 1, piece.rows), scale.row);
    }
  }
  steps.finish();
}

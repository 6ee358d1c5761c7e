// Adds `bias`, which has one row, to each row of y. The blocks divide the pieces.
#include "vector.h"

TILESTITCH_KERNEL(ts::In<Element> bias, ts::Accum<float> y) {
  const Range mine = share(Piece::count(y));
  Steps steps(kChunkBytes);
  for (int64_t number = mine.begin; number < mine.end; ++number, steps.next()) {
    const Piece piece(y, number);
    const int slot = steps.load();
    auto stored = place<Vec<Element, 1, kChunk>>(slot, 1, piece.cols);
    auto widened = place<Vec<float, 1, kChunk>>(slot + kChunk * sizeof(float), 1, piece.cols);
    load(stored, window(bias, 0, piece.col, 1, piece.cols));
    steps.compute();
    convert(widened, stored);
    steps.store();
    for (int64_t row = piece.row; row < piece.row + piece.rows; ++row) {
      store<AtomicType::AtomicAdd>(window(y, row, piece.col, 1, piece.cols), widened);
    }
  }
  steps.finish();
}

// y = up * gate / (1 + exp(-gate)). The blocks divide the pieces.
#include "vector.h"

TILESTITCH_KERNEL(ts::In<float> gate, ts::In<float> up, ts::Out<Element> y) {
  const Range mine = share(Piece::count(y));
  Steps steps(2 * kChunkBytes);
  for (int64_t number = mine.begin; number < mine.end; ++number, steps.next()) {
    const Piece piece(y, number);
    const int slot = steps.load();
    auto gates = piece.tile<float>(slot), ups = piece.tile<float>(slot + kChunkBytes);
    auto result = piece.tile<Element>(slot);
    load(gates, piece.of(gate));
    load(ups, piece.of(up));

    steps.compute();
    TMUL(ups, ups, gates);
    pipe_barrier(PIPE_V);
    TNEG(gates, gates);
    pipe_barrier(PIPE_V);
    TEXP(gates, gates);
    pipe_barrier(PIPE_V);
    TADDS(gates, gates, 1.0F);
    pipe_barrier(PIPE_V);
    TDIV(ups, ups, gates);
    pipe_barrier(PIPE_V);
    convert(result, ups);

    steps.store();
    store(piece.of(y), result);
  }
  steps.finish();
}

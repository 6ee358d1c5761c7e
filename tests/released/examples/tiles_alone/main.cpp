// Calls a tile kernel as an ordinary function, with no runtime.
#include <cstdio>
#include <vector>

#include <pto/pto-inst.hpp>

using namespace pto;

constexpr int kRows = 16;
constexpr int kColumns = 64;

AICORE void triple(__gm__ float* values) {
  GlobalTensor<float, Shape<1, 1, 1, kRows, kColumns>, Stride<1, 1, 1, kColumns, 1>> matrix(values);
  Tile<TileType::Vec, float, kRows, kColumns> tile;
  TASSIGN(tile, 0);

  TLOAD(tile, matrix);
  set_flag(PIPE_MTE2, PIPE_V, EVENT_ID0);
  wait_flag(PIPE_MTE2, PIPE_V, EVENT_ID0);
  TMULS(tile, tile, 3);
  set_flag(PIPE_V, PIPE_MTE3, EVENT_ID0);
  wait_flag(PIPE_V, PIPE_MTE3, EVENT_ID0);
  TSTORE(matrix, tile);
  pipe_barrier(PIPE_ALL);
}

int main() {
  std::vector<float> values(kRows * kColumns, 14);
  triple(values.data());
  std::printf("3 x 14 = %g\n", values.back());
}

// Times tile instructions on one thread. Each line is: name, nanoseconds, the peer's nanoseconds or 0.
#include <cmath>
#include <cstring>

#include "timing.h"

namespace {

using namespace timing;

template <class T, int kRows, int kCols, int kStride = kCols>
using Global = GlobalTensor<T, Shape<1, 1, 1, kRows, kCols>, Stride<1, 1, 1, kStride, 1>>;

template <class T, int kCount>
struct alignas(64) Array {
  Array() {
    for (int i = 0; i < kCount; ++i) at[i] = static_cast<T>(i * 7919 % 31 - 15);
  }

  T at[kCount];
};

void vectors() {
  using Block = Tile<TileType::Vec, float, 64, 128>;
  constexpr size_t kBytes = Block::Numel * sizeof(float);
  static Array<float, 64 * 256> memory;
  Block a, b, d;
  Tile<TileType::Vec, half, 64, 128> halves;
  Tile<TileType::Vec, float, 64, 1, BLayout::ColMajor> column;
  TASSIGN(a, 0);
  TASSIGN(b, kBytes);
  TASSIGN(d, 2 * kBytes);
  TASSIGN(halves, 3 * kBytes);
  TASSIGN(column, 4 * kBytes);

  // A dense tile, and then one with gaps between its rows, for which memcpy is called for each row.
  const Global<float, 64, 128, 256> strided(memory.at);
  float* const x = a.data();
  static Array<float, Block::Numel> dense;
  const Global<float, 64, 128> whole(dense.at);
  const auto copy_rows = [](float* to, int to_stride, const float* from, int from_stride, int rows) {
    for (int row = 0; row < rows; ++row)
      std::memcpy(to + row * to_stride, from + row * from_stride, kBytes / rows);
  };
  const volatile int one = 1, all = 64;  // Not constants, so that the compiler calls the library's memcpy.
  report("TLOAD", {[&] { TLOAD(a, whole); }, [&] { copy_rows(x, 0, dense.at, 0, one); }});
  report("TSTORE", {[&] { TSTORE(whole, a); }, [&] { copy_rows(dense.at, 0, x, 0, one); }});
  report("Strided TLOAD", {[&] { TLOAD(a, strided); }, [&] { copy_rows(x, 128, memory.at, 256, all); }});
  report("Strided TSTORE", {[&] { TSTORE(strided, a); }, [&] { copy_rows(memory.at, 256, x, 128, all); }});
  TEXPANDS(a, 0);
  TLOAD(a, strided);
  TSTORE(whole, a);
  require(x[128 + 5] == (261 * 7919 % 31) - 15 && dense.at[128 + 5] == x[128 + 5], "TLOAD and TSTORE");
  TMULS(b, a, 0.5F);

  double row_sum = 0, column_sum = 0;
  for (int i = 0; i < 128; ++i) row_sum += x[128 + i];
  for (int i = 0; i < 64; ++i) column_sum += x[128 * i + 1];
  measure("TADD", d, 8000, 1.5 * x[8000], [&] { TADD(d, a, b); });
  measure("TMULS", d, 8000, 3 * x[8000], [&] { TMULS(d, a, 3); });
  measure("TEXP", d, 8000, std::exp(x[8000]), [&] { TEXP(d, a); });
  measure("TCVT", halves, 8000, x[8000], [&] { TCVT(halves, a, RoundMode::CAST_RINT); });
  measure("TROWSUM", column, 1, row_sum, [&] { TROWSUM(column, a, d); });
  measure("TROWMAX", column, 1, 15, [&] { TROWMAX(column, a, d); });
  measure("TROWEXPANDSUB", d, 8000, x[8000] - 15, [&] { TROWEXPANDSUB(d, a, column); });
  measure("TCOLSUM", d, 1, column_sum, [&] { TCOLSUM(d, a); });
  measure("TCOLMAX", d, 1, 15, [&] { TCOLMAX(d, a); });
}

}  // namespace

int main() {
  vectors();
  time_families();
}

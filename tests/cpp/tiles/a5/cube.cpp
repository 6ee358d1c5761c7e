// Matrix products.
#include <algorithm>

#include "tiles/memory.h"

namespace conformance {
namespace {

// A compact tile's boxes are only as tall as its valid rows need.
template <class Acc>
Grid result(Acc c) {
  c.view_.rows = (c.GetValidRow() + 15) / 16 * 16;
  return get(c);
}

template <class T, class Sum, bool kLeftZN, bool kRightZN>
void product(int m, int k, int n) {
  const int most = sizeof(T) == 1 ? 127 : 15;
  const Grid A = random_grid(m, k + 32, -most - 1, most), B = random_grid(k, n + 16, -most - 1, most);
  const auto mat_a = make<std::conditional_t<kLeftZN, MatZN<T, 32, 96>, MatNZ<T, 32, 96>>>(0, A);
  const auto mat_b = make<std::conditional_t<kRightZN, MatZN<T, 64, 160>, MatNZ<T, 64, 160>>>(2, B);
  const auto a = make<TileLeftCompact<T, 32, 64, DYNAMIC, DYNAMIC>>(0, m, k);
  const auto b = make<TileRightCompact<T, 64, 128, DYNAMIC, DYNAMIC>>(0, k, n);
  const auto c = make<TileAccCompact<Sum, 32, 128, DYNAMIC, DYNAMIC>>(0, m, n);
  const Grid C(m, n, [&](int r, int col) {
    double sum = 0;
    const double* const left = &A.values[r * A.cols + 32];
    const double* const right = &B.values[col + 16];
    for (int i = 0; i < k; ++i) sum += left[i] * right[i * B.cols];
    return sum;
  });

  TEXTRACT(a, mat_a, 0, 32);
  TEXTRACT(b, mat_b, 0, 16);
  TMATMUL(c, a, b);
  expect(__PRETTY_FUNCTION__, result(c), C);
  TMATMUL_ACC(c, a, b);
  Memory<Sum> out(C);
  TSTORE<std::decay_t<decltype(c)>, Global<Sum>, AtomicType::AtomicAdd>(out.view(), c);
  expect("TMATMUL_ACC, then an atomic TSTORE", out.grid(), [&](int r, int col) { return 3 * C(r, col); });

  const Grid Bias = random_grid(1, n, -9, 9);
  const auto bias = make<Tile<TileType::Bias, Sum, 1, 128, BLayout::RowMajor, DYNAMIC, DYNAMIC>>(0, 1, n);
  TMOV(bias, make<Tile<TileType::Mat, Sum, 1, 128, BLayout::RowMajor, DYNAMIC, DYNAMIC>>(5, Bias));
  TMATMUL_BIAS(c, a, b, bias);
  expect("a product with a bias", result(c), [&](int r, int col) { return C(r, col) + Bias(0, col); });
  auto any_depth = a;
  any_depth.SetValidCol(64);
  TGEMV(c, any_depth, b);
  auto first_row = c;
  first_row.SetValidRow(1);
  expect("TGEMV computes one row, as deep as b", result(first_row), C);
}

template <class T, class Sum>
void products() {
  product<T, Sum, false, false>(32, 64, 128);
  product<T, Sum, false, true>(13, 37, 113);
  product<T, Sum, true, false>(9, 11, 47);
  product<T, Sum, false, false>(1, 1, 1);
}

// Products of several panels, with each count of rows that has a loop of its own. A row's sums are rounded
// alike whatever the other rows, and however b lies.
template <class T, class Sum>
void panels() {
  constexpr int kRows = 23, kDepth = 544, kCols = 288;
  constexpr bool kIsExact = std::is_integral_v<T>;
  const auto rounded = [](const Grid& grid) {
    return Grid(grid.rows, grid.cols, [&](int r, int c) { return as<T>(grid(r, c)); });
  };
  const auto run = [&](int k, int n, auto mat_b, auto b) {
    const Grid A = rounded(random_grid(kRows, k, -128, 127, kIsExact ? 1 : 0.0137));
    const Grid B = rounded(random_grid(k, n, -128, 127, kIsExact ? 1 : 0.0731));
    using RowMajor = MatNZ<T, mat_b.Rows, mat_b.Cols>;
    const auto mat_a = make<MatNZ<T, 32, mat_b.Rows>>(0, A);
    const auto rows_of_b = make<RowMajor>(3, B);
    mat_b = make<decltype(mat_b)>(7, B);
    b = make<decltype(b)>(0, k, n);
    const auto product = [&](int m, const auto& source) {
      const auto a = make<TileLeftCompact<T, 32, mat_b.Rows, DYNAMIC, DYNAMIC>>(0, m, k);
      const auto c = make<TileAccCompact<Sum, 32, mat_b.Cols, DYNAMIC, DYNAMIC>>(0, m, n);
      TEXTRACT(a, mat_a, 0, 0);
      TEXTRACT(b, source, 0, 0);
      TMATMUL(c, a, b);
      return result(c);
    };
    const Grid all = product(kRows, rows_of_b);
    const Grid errors(kRows, n, [&](int r, int col) {
      double sum = 0;
      for (int i = 0; i < k; ++i) sum += A.values[r * k + i] * B.values[i * n + col];
      return std::fabs(sum - all(r, col)) > (kIsExact ? 0 : 1e-3);
    });
    expect(__PRETTY_FUNCTION__, errors, [](int, int) { return 0; });
    for (const int m : {1, 2, 3, 7, 14}) {
      expect("few rows, and a row-major b", product(m, rows_of_b), all);
      expect("few rows, and a column-major b", product(m, mat_b), all);
    }
  };
  constexpr int kDeep = kDepth * 2 / std::max<int>(2, sizeof(T)) / 32 * 32;
  run(kDeep - 3, 51, MatZN<T, kDeep, 64>(), TileRightCompact<T, kDeep, 64, DYNAMIC, DYNAMIC>());
  run(37, kCols - 5, MatZN<T, 64, kCols>(), TileRightCompact<T, 64, kCols, DYNAMIC, DYNAMIC>());
}

void accumulators() {
  using Acc = TileAcc<float, 32, 32, DYNAMIC, DYNAMIC>;
  const Grid C = random_grid(32, 32, -3000, 3000), Other = random_grid(32, 32, 1, 9);
  const auto c = make<Acc>(0, C), other = make<Acc>(1, Other);
  Acc window(16, 32);
  TASSIGN(window, 1024);
  Memory<float> lower(zeros(16, 32));
  TSTORE(lower.view(), window);
  expect("an Acc window", lower.grid(), [&](int r, int col) { return C(16 + r, col); });

  Memory<bfloat16_t> narrow(zeros(32, 32));
  TSTORE<Acc, Global<bfloat16_t>, AtomicType::AtomicNone, ReluPreMode::NormalRelu>(narrow.view(), c);
  expect("TSTORE with ReLU and narrowing", narrow.grid(),
         [&](int r, int col) { return bfloat16_t(std::max(C(r, col), 0.0)); });
  const auto mat = make<MatNZ<half, 32, 32>>(0, 32, 32);
  TMOV(mat, c);
  expect("TMOV from Acc", get(mat), [&](int r, int col) { return half(C(r, col)); });
  TINSERT(mat, window, 0, 0);
  expect("TINSERT", get(mat, 16, 32), [&](int r, int col) { return half(C(16 + r, col)); });

  const auto a = make<TileLeft<half, 32, 32, DYNAMIC, DYNAMIC>>(0, 32, 32);
  const auto b = make<TileRight<half, 32, 32, DYNAMIC, DYNAMIC>>(0, 32, 32);
  TEXPANDS(mat, 1);
  TMOV(a, mat);
  TMOV(b, mat);
  TMATMUL_ACC(c, other, a, b);
  expect("the second Acc tile is ignored", get(c), [&](int r, int col) { return C(r, col) + 32; });

  // Each product of 1 is lost against 2^24, though their sum would not be.
  put(c, Grid(32, 32, [](int, int) { return 0x1p24; }));
  TMATMUL_ACC(c, a, b);
  expect("a sum begins with the accumulator", get(c), [](int, int) { return 0x1p24; });
}

// 1 + 2^-11 is a tie with 10 bits of fraction, and exact with a2a3's 11.
void short_products() {
  const auto left = make<MatNZ<float, 16, 16>>(0, Grid(16, 16, [](int, int) { return 1 + 0x1p-11; }));
  const auto identity = make<MatNZ<float, 16, 16>>(1, Grid(16, 16, [](int r, int c) { return r == c; }));
  const auto a = make<TileLeft<float, 16, 16, DYNAMIC, DYNAMIC>>(0, 16, 16);
  const auto b = make<TileRight<float, 16, 16, DYNAMIC, DYNAMIC>>(0, 16, 16);
  const auto c = make<TileAcc<float, 16, 16, DYNAMIC, DYNAMIC>>(0, 16, 16);
  TMOV(a, left);
  TMOV(b, identity);
  const auto gives = [&](const char* what, double value) {
    expect(what, get(c), [=](int, int) { return value; });
  };
  a.SetMadTF32Mode(RoundMode::CAST_ROUND);
  TMATMUL(c, a, b);
  gives("TF32, ties away from zero", 1 + 0x1p-10);
  TMATMUL(c, a, b, kOnA2A3);
  gives("HF32", 1 + 0x1p-11);
  a.SetMadTF32Mode(RoundMode::CAST_RINT);
  TMATMUL(c, a, b);
  gives("TF32, ties to even", 1);
  a.ResetMadMode();
  TMATMUL(c, a, b);
  gives("whole floats again", 1 + 0x1p-11);
}

// Sums that no float holds.
void long_int8_product() {
  const auto mat = make<MatNZ<int8_t, 16, 2048>>(0, 16, 2048);
  MatZN<int8_t, 2048, 16> transposed(2048, 16);
  TRESHAPE(transposed, mat);
  TEXPANDS(mat, -127);
  const auto a = make<TileLeft<int8_t, 16, 2048, DYNAMIC, DYNAMIC>>(0, 2, 2047);
  const auto b = make<TileRight<int8_t, 2048, 16, DYNAMIC, DYNAMIC>>(0, 2047, 16);
  const auto c = make<TileAcc<int32_t, 16, 16, DYNAMIC, DYNAMIC>>(0, 2, 16);
  TMOV(a, mat);
  TMOV(b, transposed);
  TMATMUL(c, a, b);
  expect("a long int8 product", get(c), [](int, int) { return 2047 * 127 * 127; });
}

// `values` are those of the codes 0, 1, 2... times `code_step`.
template <class T>
void scaled_product(const std::vector<double>& values, int code_step) {
  constexpr int kPerByte = std::is_same_v<T, float4_e2m1x2_t> ? 2 : 1;
  const int last = static_cast<int>(values.size()) - 1;
  const Grid A = random_grid(16, 64, 0, last), B = random_grid(64, 64, 0, last);
  const Grid SA = random_grid(16, 2, 126, 128), SB = random_grid(2, 64, 126, 128);
  const auto load = [&](const auto& tile, const Grid& codes) {
    std::vector<T> bytes(codes.values.size() / kPerByte);
    for (size_t i = 0; i < codes.values.size(); ++i)
      bytes[i / kPerByte].bits |= int(codes.values[i]) * code_step << i % kPerByte * 4;
    TLOAD(tile, Global<T>(bytes.data(), {1, 1, 1, codes.rows, 64}, {0, 0, 0, 64, 1}));
  };
  MatNZ<T, 16, 64> mat_a(16, 64);
  MatNZ<T, 64, 64> mat_b(64, 64);
  Tile<TileType::Mat, float8_e8m0_t, 16, 2, BLayout::RowMajor, 16, 2, SLayout::RowMajor, 32> mat_sa;
  Tile<TileType::Mat, float8_e8m0_t, 2, 64, BLayout::ColMajor, 2, 64, SLayout::ColMajor, 32> mat_sb;
  TileLeft<T, 16, 64> a;
  TileRight<T, 64, 64> b;
  TileLeftScale<float8_e8m0_t, 16, 2> sa;
  TileRightScale<float8_e8m0_t, 2, 64> sb;
  const auto c = make<TileAcc<float, 16, 64, DYNAMIC, DYNAMIC>>(0, 16, 64);
  TASSIGN(mat_a, 0), TASSIGN(mat_b, 4096), TASSIGN(mat_sa, 8192), TASSIGN(mat_sb, 9216), TASSIGN(a, 512),
      TASSIGN(b, 0);
  TGET_SCALE_ADDR(sa, a), TASSIGN(sb, GetScaleAddr(b.data()));

  float8_e8m0_t scales[32 + 128];
  for (int i = 0; i < 32; ++i) scales[i].bits = SA(i / 2, i % 2);
  for (int i = 0; i < 128; ++i) scales[32 + i].bits = SB(i % 2, i / 2);
  using Scale = float8_e8m0_t;
  load(mat_a, A);
  load(mat_b, B);
  TLOAD(mat_sa, GlobalTensor<Scale, TileShape2D<Scale, 16, 2, Layout::MX_A_ZZ>,
                             BaseShape2D<Scale, 16, 2, Layout::MX_A_ZZ>, Layout::MX_A_ZZ>(scales));
  TLOAD(mat_sb, GlobalTensor<Scale, TileShape2D<Scale, 2, 64, Layout::MX_B_NN>,
                             BaseShape2D<Scale, 2, 64, Layout::MX_B_NN>, Layout::MX_B_NN>(scales + 32));
  TMOV(a, mat_a), TMOV(b, mat_b), TMOV(sa, mat_sa), TMOV(sb, mat_sb);
  const Grid C(16, 64, [&](int r, int col) {
    double sum = 0;
    for (int k = 0; k < 64; ++k)
      sum += std::ldexp(values[A(r, k)] * values[B(k, col)], SA(r, k / 32) + SB(k / 32, col) - 254);
    return sum;
  });
  TMATMUL_MX(c, a, sa, b, sb);
  expect("TMATMUL_MX", get(c), C, 1e-6);
  const auto bias = make<Tile<TileType::Bias, float, 1, 64, BLayout::RowMajor, DYNAMIC, DYNAMIC>>(
      0, random_grid(1, 64, 1, 1));
  TGEMV_MX(c, a, sa, b, sb, bias);
  expect(
      "TGEMV_MX with a bias", get(c), [&](int r, int col) { return C(r, col) + (r == 0 ? 1 : 0); }, 1e-6);
}

// The left half of an operand is written through a narrower tile at the same address.
void small_floats_within_an_operand() {
  using Mat = Tile<TileType::Mat, float8_e4m3_t, 32, 64, BLayout::ColMajor, 32, 64, SLayout::RowMajor>;
  using Tall = Tile<TileType::Mat, float8_e4m3_t, 64, 32, BLayout::ColMajor, 64, 32, SLayout::RowMajor>;
  constexpr uint8_t kOne = 0x38, kTwo = 0x40;
  Mat ones, twos;
  Tall more_ones;
  TileLeft<float8_e4m3_t, 32, 64> left;
  TileLeft<float8_e4m3_t, 32, 32> left_half;
  TileRight<float8_e4m3_t, 64, 32> right;
  TileAcc<float, 32, 32> product;
  TASSIGN(ones, 0), TASSIGN(more_ones, 0), TASSIGN(twos, 2048);
  TASSIGN(left, 0), TASSIGN(left_half, 0), TASSIGN(right, 0), TASSIGN(product, 0);
  for (int i = 0; i < 2048; ++i) ones.data()[i] = {kOne}, twos.data()[i] = {kTwo};
  TMOV(left, ones), TMOV(right, more_ones);
  TEXTRACT(left_half, twos, 0, 0);
  TMATMUL(product, left, right);
  expect("TMATMUL of small floats in two parts", get(product), [](int, int) { return 96; });
}

const Cases kCubeCases([] {
  small_floats_within_an_operand();
  products<float, float>();
  products<half, float>();
  products<bfloat16_t, float>();
  products<int8_t, int32_t>();
  panels<float, float>();
  panels<half, float>();
  panels<bfloat16_t, float>();
  panels<int8_t, int32_t>();
  accumulators();
  short_products();
  long_int8_product();
  scaled_product<float4_e2m1x2_t>({0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6}, 1);
  scaled_product<float8_e4m3_t>({0, 0x1.4p-6, 0x1.8p-5, 0x1.cp-4, 0x1p-2, 0x1.4p-1, 0x1.8p0, 0x1.cp1}, 10);
});

}  // namespace
}  // namespace conformance

// Loads, stores, moves, products, gathers and sorting.
#include <algorithm>
#include <numeric>

#include "conformance.h"

namespace conformance {
namespace {

template <class T, Layout kLayout = Layout::ND>
using Global = GlobalTensor<T, Shape<>, Stride<>, kLayout>;

// A matrix in global memory, with gaps between its rows (ND) or its columns (DN).
template <class T, Layout kLayout = Layout::ND>
struct Memory {
  explicit Memory(const Grid& grid)
      : rows(grid.rows),
        cols(grid.cols),
        row_stride(kLayout == Layout::ND ? cols + 3 : 1),
        col_stride(kLayout == Layout::ND ? 1 : rows + 3),
        elements((rows - 1) * row_stride + (cols - 1) * col_stride + 1, T(99)) {
    for (int i = 0; i < rows * cols; ++i)
      elements[i / cols * row_stride + i % cols * col_stride] = T(grid.values[i]);
  }

  Global<T, kLayout> view() {
    return {elements.data(), {1, 1, 1, rows, cols}, {0, 0, 0, row_stride, col_stride}};
  }
  Grid grid() const {
    return {rows, cols,
            [&](int r, int c) { return static_cast<double>(elements[r * row_stride + c * col_stride]); }};
  }

  int rows, cols, row_stride, col_stride;
  std::vector<T> elements;
};

template <class T, int kRows, int kCols>
using MatNZ = Tile<TileType::Mat, T, kRows, kCols, BLayout::ColMajor, DYNAMIC, DYNAMIC, SLayout::RowMajor>;
template <class T, int kRows, int kCols>
using MatZN = Tile<TileType::Mat, T, kRows, kCols, BLayout::RowMajor, DYNAMIC, DYNAMIC, SLayout::ColMajor>;

Grid zeros(int rows, int cols) {
  return {rows, cols, [](int, int) { return 0; }};
}

template <class T>
void loads_and_stores(Extent extent) {
  const auto [rows, cols] = extent;
  const Grid A = random_grid(rows, cols, -50, 50);
  const auto inside = [&](int r, int c) { return r < A.rows && c < A.cols; };
  const int block_end = (cols * sizeof(T) + 31) / 32 * 32 / sizeof(T);
  Memory<T> nd(A), out(zeros(rows, cols));
  Memory<T, Layout::DN> dn(A), out_dn(zeros(rows, cols));

  const auto vec = make<Vec<T>>(0, rows, cols);
  const double untouched = get(vec, 1, 1)(0, 0);
  TLOAD(vec, nd.view());
  expect("TLOAD leaves the rest alone", get(vec, 32, 64),
         [&](int r, int c) { return inside(r, c) ? A(r, c) : untouched; });
  TSTORE(out.view(), vec);
  expect("TSTORE", out.grid(), A);
  expect("TSTORE leaves the gaps", Grid(1, 1, [&](int, int) { return double(out.elements[A.cols]); }),
         [](int, int) { return 99; });
  TSTORE<Vec<T>, Global<T>, AtomicType::AtomicAdd>(out.view(), vec);
  expect("an atomic TSTORE adds", out.grid(), [&](int r, int c) { return 2 * A(r, c); });

  const auto columns = make<Vec<T, 32, 64, BLayout::ColMajor>>(1, rows, cols);
  TLOAD(columns, dn.view());
  expect("TLOAD of DN", get(columns), A);
  TSTORE(out_dn.view(), columns);
  expect("TSTORE of DN", out_dn.grid(), A);

  const auto padded = make<Vec<T, 32, 64, BLayout::RowMajor, PadValue::Zero>>(1, rows, cols);
  TLOAD(padded, nd.view());
  const auto with_block = [&](int r, int c) {
    return inside(r, c) ? A(r, c) : r < A.rows && c < block_end ? 0 : untouched;
  };
  expect("TLOAD pads to the next block", get(padded, 32, 64), with_block);

  const auto nz = make<MatNZ<T, 32, 64>>(0, rows, cols);
  TLOAD(nz, nd.view());
  expect("TLOAD of ND as NZ", get(nz, 32, 64), with_block);
  TFILLPAD(nz, nz);
  expect("TFILLPAD of Mat", get(nz, 32, 64), [&](int r, int c) { return inside(r, c) ? A(r, c) : 0; });
  const auto zn = make<MatZN<T, 32, 64>>(1, rows, cols);
  TLOAD(zn, dn.view());
  expect("TLOAD of DN as ZN", get(zn), A);

  const auto least = make<Vec<T, 32, 64, BLayout::RowMajor, PadValue::Min>>(2, 32, 64);
  const double minimum = std::is_integral_v<T> ? -std::exp2(8 * sizeof(T) - 1) : -INFINITY;
  const auto with_minimum = [&](int r, int c) { return inside(r, c) ? A(r, c) : minimum; };
  TFILLPAD(least, vec);
  expect("TFILLPAD", get(least), with_minimum);
  auto alias = least;
  TRESHAPE(alias, vec);
  TFILLPAD_INPLACE(alias, vec);
  expect("TRESHAPE aliases, and TFILLPAD_INPLACE pads", get(vec, 32, 64), with_minimum);

  Vec<T, 64, 32> turned(cols, rows);
  TASSIGN(turned, 0);
  TTRANS(turned, vec, least);
  expect("TTRANS in place", get(turned), [&](int r, int c) { return A(c, r); });
}

void global_layouts() {
  std::vector<float> counting(4096);
  std::iota(counting.begin(), counting.end(), 0.0F);
  const auto vec = make<Vec<float>>(0, 24, 5);
  TLOAD(vec, Global<float>(counting.data(), {2, 3, 2, 2, 5}, {2000, 500, 100, 10, 1}));
  expect("TLOAD of five axes", get(vec),
         [](int r, int c) { return r / 12 * 2000 + r / 4 % 3 * 500 + r / 2 % 2 * 100 + r % 2 * 10 + c; });

  using Boxed = GlobalTensor<float, TileShape2D<float, 32, 16, Layout::NZ>,
                             BaseShape2D<float, 48, 16, Layout::NZ>, Layout::NZ>;
  const auto nz = make<MatNZ<float, 32, 16>>(0, 32, 16);
  TLOAD(nz, Boxed(counting.data()));
  expect("TLOAD of NZ", get(nz), [](int r, int c) { return c / 8 * 48 * 8 + r * 8 + c % 8; });

  const Grid V = random_grid(9, 1, 1, 99);
  Memory<float> row(zeros(1, 9)), column(zeros(9, 1));
  TSTORE(row.view(), make<Column<float>>(0, V));
  expect("TSTORE of a column as a row", row.grid(), [&](int, int c) { return V(c, 0); });
  TSTORE(column.view(), make<Column<float>>(0, V));
  expect("TSTORE of a column to ND", column.grid(), V);

  // Rows loaded one at a time through windows, then read as the transpose.
  const Grid A = random_grid(16, 32, -50, 50);
  const auto whole = make<MatNZ<half, 16, 32>>(0, 16, 32);
  for (int r = 15; r >= 0; --r) {
    MatNZ<half, 16, 32> window(1, 32);
    TASSIGN(window, static_cast<uint32_t>(reinterpret_cast<uintptr_t>(whole.data())) + 32 * r);
    TLOAD(window, Memory<half>(Grid(1, 32, [&](int, int c) { return A(r, c); })).view());
  }
  MatZN<half, 32, 16> transposed(32, 16);
  TRESHAPE(transposed, whole);
  expect("Mat windows", get(transposed), [&](int r, int c) { return A(c, r); });
}

template <class T, class Sum, bool kLeftZN, bool kRightZN>
void product(int m, int k, int n) {
  const int most = sizeof(T) == 1 ? 127 : 15;
  const Grid A = random_grid(m, k + 32, -most - 1, most), B = random_grid(k, n + 16, -most - 1, most);
  const auto mat_a = make<std::conditional_t<kLeftZN, MatZN<T, 32, 96>, MatNZ<T, 32, 96>>>(0, A);
  const auto mat_b = make<std::conditional_t<kRightZN, MatZN<T, 64, 160>, MatNZ<T, 64, 160>>>(2, B);
  const auto a = make<TileLeft<T, 32, 64, DYNAMIC, DYNAMIC>>(0, m, k);
  const auto b = make<TileRight<T, 64, 128, DYNAMIC, DYNAMIC>>(0, k, n);
  const auto c = make<TileAcc<Sum, 32, 128, DYNAMIC, DYNAMIC>>(0, m, n);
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
  expect(__PRETTY_FUNCTION__, get(c), C);
  TMATMUL_ACC(c, a, b);
  Memory<Sum> out(C);
  TSTORE<std::decay_t<decltype(c)>, Global<Sum>, AtomicType::AtomicAdd>(out.view(), c);
  expect("TMATMUL_ACC, then an atomic TSTORE", out.grid(), [&](int r, int col) { return 3 * C(r, col); });

  const Grid Bias = random_grid(1, n, -9, 9);
  const auto bias = make<Tile<TileType::Bias, Sum, 1, 128, BLayout::RowMajor, DYNAMIC, DYNAMIC>>(0, 1, n);
  TMOV(bias, make<Tile<TileType::Mat, Sum, 1, 128, BLayout::RowMajor, DYNAMIC, DYNAMIC>>(5, Bias));
  TMATMUL_BIAS(c, a, b, bias);
  expect("a product with a bias", get(c), [&](int r, int col) { return C(r, col) + Bias(0, col); });
  auto any_depth = a;
  any_depth.SetValidCol(64);
  TGEMV(c, any_depth, b);
  expect("TGEMV computes one row, as deep as b", get(c),
         [&](int r, int col) { return C(r, col) + (r == 0 ? 0 : Bias(0, col)); });
}

template <class T, class Sum>
void products() {
  product<T, Sum, false, false>(32, 64, 128);
  product<T, Sum, false, true>(13, 37, 113);
  product<T, Sum, true, false>(9, 11, 47);
  product<T, Sum, false, false>(1, 1, 1);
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
  expect("TINSERT", get(mat), [&](int r, int col) { return half(C(16 + r % 16, col)); });

  const auto a = make<TileLeft<half, 32, 32, DYNAMIC, DYNAMIC>>(0, 32, 32);
  const auto b = make<TileRight<half, 32, 32, DYNAMIC, DYNAMIC>>(0, 32, 32);
  TEXPANDS(mat, 1);
  TMOV(a, mat);
  TMOV(b, mat);
  TMATMUL_ACC(c, other, a, b, kOnA2A3);
  expect("a2a3 adds to c", get(c), [&](int r, int col) { return C(r, col) + 32; });
  TMATMUL_ACC(c, other, a, b);
  expect("a5 adds to cIn", get(c), [&](int r, int col) { return Other(r, col) + 32; });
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
  TASSIGN(sa, GetScaleAddr(a.data())), TASSIGN(sb, GetScaleAddr(b.data()));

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
  TMATMUL_MX(c, a, sa, b, sb);
  expect(
      "TMATMUL_MX", get(c),
      [&](int r, int col) {
        double sum = 0;
        for (int k = 0; k < 64; ++k)
          sum += std::ldexp(values[A(r, k)] * values[B(k, col)], SA(r, k / 32) + SB(k / 32, col) - 254);
        return sum;
      },
      1e-6);
}

void gathers() {
  const Grid A = random_grid(4, 64, -99, 99, 0.5), Where = random_grid(3, 64, 0, 255);
  const auto a = make<Vec<float>>(0, A), d = make<Vec<float>>(1, 3, 64);
  const auto where = make<Vec<int32_t>>(2, Where);
  TGATHER(d, a, where, d);
  expect("TGATHER", get(d), [&](int r, int c) { return A.values[Where(r, c)]; });

  const auto bits = make<Vec<int32_t, 4, 32>>(1, 4, 32);
  TGATHER<Vec<int32_t, 4, 32>, Vec<float>, MaskPattern::P1010>(bits, a);
  expect("TGATHER by a mask copies bits", get(bits),
         [&](int r, int c) { return __builtin_bit_cast(int32_t, float(A(r, 2 * c + 1))); });
  const auto fourths = make<Vec<float, 1, 64>>(1, 1, 64);
  TGATHER<Vec<float, 1, 64>, Vec<float>, MaskPattern::P0100>(fourths, a);
  expect("TGATHER packs rows", get(fourths), [&](int, int c) { return A.values[4 * c + 2]; });

  auto left = a, right = a;
  left.SetValidShape(3, 5);
  TSUBVIEW(right, a, 1, 8);
  right.SetValidShape(3, 9);
  TCONCAT(d, left, right);
  expect("TCONCAT", get(d, 3, 14), [&](int r, int c) { return c < 5 ? A(r, c) : A(r + 1, c + 3); });
  TEXTRACT(right, a, 0, 1);
  expect("TEXTRACT from a Vec tile that it overlaps", get(right), [&](int r, int c) { return A(r, c + 1); });
  TCI<Vec<int32_t>, int32_t, 1>(where, 7);
  expect("TCI", get(where, 1, 64), [](int, int c) { return 7 - c; });
}

void scatters() {
  const Grid A = random_grid(3, 8, 1, 50);
  const auto a = make<Vec<float>>(0, A);
  const auto rows = make<Vec<int32_t>>(1, Grid(1, 3, [](int, int c) { return 2 - c; }));
  Memory<float> out(zeros(3, 8));
  MSCATTER(out.view(), a, rows);
  expect("MSCATTER moves rows by default", out.grid(), [&](int r, int c) { return A(2 - r, c); });

  const auto places = make<Vec<int32_t>>(1, Grid(3, 8, [](int r, int c) { return r * 8 + c; }));
  Memory<float> flat(zeros(1, 8));
  MSCATTER<Coalesce::Elem, ScatterAtomicOp::None, ScatterOOB::Skip>(flat.view(), a, places);
  expect("MSCATTER that skips", flat.grid(), A);
  MSCATTER<Coalesce::Elem, ScatterAtomicOp::Max, ScatterOOB::Wrap>(flat.view(), a, places);
  const auto largest = [&](int, int c) { return std::max({A(0, c), A(1, c), A(2, c)}); };
  expect("MSCATTER that wraps", flat.grid(), largest);
  MSCATTER<Coalesce::Elem, ScatterAtomicOp::Add, ScatterOOB::Clamp>(flat.view(), a, places);
  expect("MSCATTER that clamps", flat.grid(), [&](int r, int c) {
    return largest(r, c) + (c < 7 ? A(0, c) : std::accumulate(A.values.begin() + 7, A.values.end(), 0.0));
  });
  expect_failure("index 8, but the tensor has only 8",
                 [&] { MSCATTER<Coalesce::Elem>(flat.view(), a, places); });

  Memory<float> from(A);
  comm::TPUT(out.view(), from.view(), a);
  comm::TPUT<AtomicType::AtomicAdd>(out.view(), from.view(), a, a);
  expect("TPUT", out.grid(), [&](int r, int c) { return 2 * A(r, c); });
}

template <class T>
void sorting() {
  constexpr int kWidth = 8 / sizeof(T);
  using Row = Vec<T, 1, 1024>;
  const Grid A = random_grid(1, 128, -20, 20);
  const auto records = make<Row>(1, 1, 128 * kWidth), merged = make<Row>(3, 1, 128 * kWidth);
  // The records of each run, as value * 1000 + index.
  const auto expect_runs = [&](const char* what, const Row& tile, int count, int run) {
    std::vector<int> order(128);
    std::iota(order.begin(), order.end(), 0);
    for (int first = 0; first < 128; first += run) {
      std::stable_sort(&order[first], &order[first] + run, [&](int x, int y) { return A(0, x) > A(0, y); });
    }
    const Grid actual(1, count, [&](int, int i) {
      return tile.data()[i * kWidth] * 1000.0 + reinterpret_cast<uint32_t*>(tile.data())[2 * i + 1];
    });
    expect(what, actual, [&](int, int i) { return A(0, order[i]) * 1000 + order[i]; });
  };
  TSORT32(records, make<Row>(0, A),
          make<Vec<uint32_t, 1, 128>>(2, Grid(1, 128, [](int, int c) { return c; })));
  expect_runs("TSORT32", records, 128, 32);
  TMRGSORT(merged, records, 32 * kWidth);
  expect_runs("TMRGSORT", merged, 128, 128);

  Row first(1, 32 * kWidth), second(1, 32 * kWidth);
  TSUBVIEW(first, records, 0, 0);
  TSUBVIEW(second, records, 0, 32 * kWidth);
  const auto top = make<Row>(4, 1, 40 * kWidth);
  MrgSortExecutedNumList counts{};
  TMRGSORT<Row, Row, Row, Row, false>(top, counts, merged, first, second);
  expect_runs("TMRGSORT of two lists", top, 40, 64);
  TMRGSORT<Row, Row, Row, Row, true>(top, counts, merged, first, first);
  const Grid run = get(first);
  int ties = 0;
  for (int i = 0; i < 32; ++i) ties += run(0, i * kWidth) == run(0, 31 * kWidth) ? 1 : 0;
  expect("TMRGSORT stops at the end of a list",
         Grid(1, 2, [&](int, int c) { return c == 0 ? counts.mrgSortList0 : counts.mrgSortList1; }),
         [&](int, int c) { return c == 0 ? 32 : 32 - ties; });
}

void misuse() {
  const auto a = make<Vec<float>>(0, random_grid(32, 64, 1, 9));
  const Grid before = get(a);
  auto idle = a;
  idle.SetValidShape(0, 64);
  TEXPANDS(idle, 0);
  TLOAD(idle, Global<float>(nullptr, {1, 1, 1, 32, 64}));
  TSTORE(Global<float>(nullptr, {1, 1, 1, 32, 64}), idle);
  TROWSUM(a, idle, a);
  expect("a valid size of zero does nothing", get(a), before);

  expect_failure("never assigned", [&] { TADD(a, a, Vec<float>(32, 64)); });
  expect_failure("has only 32 x 64", [&] { TEXPANDS(make<Vec<float>>(0, 33, 64), 1); });
  expect_failure("has only 32 x 64", [&] { TEXPANDS(make<Vec<float>>(0, -1, 64), 1); });
  expect_failure("beyond the Vec buffer", [&] { TASSIGN(idle, -32); });
  expect_failure("element 2048", [&] { a.GetValue(2048); });
}

}  // namespace

void movement_cases() {
  for (const Extent extent : kExtents) {
    loads_and_stores<float>(extent);
    loads_and_stores<half>(extent);
    loads_and_stores<int8_t>(extent);
  }
  global_layouts();
  products<float, float>();
  products<half, float>();
  products<bfloat16_t, float>();
  products<int8_t, int32_t>();
  accumulators();
  long_int8_product();
  scaled_product<float4_e2m1x2_t>({0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6}, 1);
  scaled_product<float8_e4m3_t>({0, 0x1.4p-6, 0x1.8p-5, 0x1.cp-4, 0x1p-2, 0x1.4p-1, 0x1.8p0, 0x1.cp1}, 10);
  gathers();
  scatters();
  sorting<float>();
  sorting<half>();
  misuse();
}

}  // namespace conformance

// Loads and stores.
#include "tiles/memory.h"

namespace conformance {
namespace {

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
  std::vector<float> source = counting();
  const auto vec = make<Vec<float>>(0, 24, 5);
  Tensor<float> five_axes(source.data(), {2, 3, 2, 2, 5}, {2000, 500, 100, 10, 1});
  TLOAD(vec, five_axes);
  expect("TLOAD of five axes", get(vec),
         [](int r, int c) { return r / 12 * 2000 + r / 4 % 3 * 500 + r / 2 % 2 * 100 + r % 2 * 10 + c; });

  using Boxed = GlobalTensor<float, TileShape2D<float, 32, 16, Layout::NZ>,
                             BaseShape2D<float, 48, 16, Layout::NZ>, Layout::NZ>;
  const auto nz = make<MatNZ<float, 32, 16>>(0, 32, 16);
  TLOAD(nz, Boxed(source.data()));  // A temporary is reported, and still loads.
  expect("TLOAD of NZ", get(nz), [](int r, int c) { return c / 8 * 48 * 8 + r * 8 + c % 8; });

  const Grid V = random_grid(9, 1, 1, 99);
  Memory<float> row(zeros(1, 9)), column(zeros(9, 1));
  TSTORE(row.view(), make<Column<float>>(0, V));
  expect("TSTORE of a column as a row", row.grid(), [&](int, int c) { return V(c, 0); });
  TSTORE(column.view(), make<Column<float>>(0, V));
  expect("TSTORE of a column to ND ignores the stride",
         Grid(9, 1, [&](int r, int) { return double(column.elements[r]); }), V);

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

// The tensor has 3 lines of 12 elements, 20 apart. The tile has 2 valid lines of 8.
void sizes_that_differ(ts::tiles::CallSite chip, int pitch) {
  std::vector<float> source = counting(), out(60, -1);
  Global<float> rows(source.data(), {3, 12}, {0, 0, 0, 20, 1});
  const auto vec = make<Vec<float>>(0, 2, 8);
  TLOAD(vec, rows, chip);
  expect("TLOAD takes the tensor's rows", get(vec, 3, 8), [&](int r, int c) { return r * pitch + c; });
  TASSIGN(rows, out.data());
  TSTORE(rows, vec, chip);
  expect("TSTORE writes the tensor's rows", grid_at(out.data(), 1, 60),
         [&](int, int i) { return i / pitch < 3 && i % pitch < 8 ? i : -1; });

  Global<float, Layout::DN> columns(source.data(), {12, 3}, {0, 0, 0, 7, 20});
  const auto down = make<Vec<float, 32, 64, BLayout::ColMajor>>(0, 8, 2);
  TLOAD(down, columns, chip);
  const int tile_pitch = pitch == 20 ? 32 : 24;  // a2a3 skips the whole blocks of 32 - 12 after each 8.
  expect("TLOAD of DN ignores the inner stride",
         Grid(3, 8, [&](int line, int i) { return down.data()[line * tile_pitch + i]; }),
         [&](int line, int i) { return line * pitch + i; });

  Global<float> tall(source.data(), {40, 8}, {0, 0, 0, 8, 1});
  float* const beyond = vec.data() + 32 * 64;
  *beyond = 5;
  TLOAD(vec, tall, chip);
  expect("TLOAD stops at the tile's end", grid_at(beyond, 1, 1), [](int, int) { return 5; });
}

void pad_values() {
  const Grid A = random_grid(3, 5, 1, 9);
  const auto source = make<Vec<float>>(0, A);
  const auto padded = make<Vec<float, 32, 64, BLayout::RowMajor, PadValueCustom(-1.5F)>>(1, 32, 64);
  put(padded, zeros(32, 64));
  auto four_rows = padded;
  four_rows.SetValidShape(4, 8);
  TFILLPAD(four_rows, source);
  expect("TFILLPAD pads whole rows, but only valid ones", get(padded), [&](int r, int c) {
    return r < 3 && c < 5 ? A(r, c) : r < 4 ? -1.5 : 0;
  });
  static_assert(PadValueCustom(half(-1)) == PadValueCustom16(0xbc00) &&
                getCustomPadBits(PadCustom<-2>) == ~1U);

  const auto line = make<Tile<TileType::Mat, float, 8, 16, BLayout::RowMajor, DYNAMIC, DYNAMIC,
                              SLayout::NoneBox, 512, PadValue::Max>>(0, 3, 5);
  TLOAD(line, Memory<float>(A).view());
  expect("TLOAD pads an unboxed Mat tile", get(line, 3, 8),
         [&](int r, int c) { return c < 5 ? A(r, c) : INFINITY; });

  Memory<float> wide(random_grid(40, 72, 1, 99));
  TPREFETCH(source, wide.view());
  const Grid Wide = wide.grid();
  expect("TPREFETCH leaves the last piece", grid_at(source.data(), 8, 8),
         [&](int r, int c) { return Wide(32 + r, 64 + c); });
}

// Scale k of line i is 10 * i + k, whether the lines or their pairs are adjacent in memory.
template <Layout kLayout>
void scales() {
  using Scale = float8_e8m0_t;
  constexpr bool kLeft = kLayout <= Layout::MX_A_ZZ;
  constexpr bool kByLines = kLayout == Layout::MX_A_ND || kLayout == Layout::MX_B_DN;
  constexpr int kLines = 20, kLength = 6, kRows = kLeft ? kLines : kLength, kCols = kLeft ? kLength : kLines;
  Scale bytes[kLines * kLength];
  for (int i = 0; i < kLines; ++i) {
    for (int k = 0; k < kLength; ++k)
      bytes[kByLines ? i * kLength + k : (k / 2 * kLines + i) * 2 + k % 2].bits =
          static_cast<uint8_t>(10 * i + k);
  }
  GlobalTensor<Scale, TileShape2D<Scale, kRows, kCols, kLayout>, BaseShape2D<Scale, kRows, kCols, kLayout>,
               kLayout>
      tensor(bytes);
  const auto tile =
      make<Tile<TileType::Mat, Scale, 32, 32, kLeft ? BLayout::RowMajor : BLayout::ColMajor, DYNAMIC, DYNAMIC,
                kLeft ? SLayout::RowMajor : SLayout::ColMajor, 32>>(0, kRows, kCols);
  TLOAD(tile, tensor);
  const Grid loaded(32, kLength, [&](int i, int k) {
    return tile.data()[kLeft ? offset_of(tile.view_, i, k) : offset_of(tile.view_, k, i)].bits;
  });
  expect("TLOAD of scales", loaded, [](int i, int k) { return i < kLines ? 10 * i + k : 0; });
}

void stores_of_acc() {
  using Acc = TileAcc<float, 16, 32, DYNAMIC, DYNAMIC>;
  const Grid C = random_grid(16, 32, -20, 20);
  const auto acc = make<Acc>(3, C);
  std::vector<float> out(1024);
  GlobalTensor<float, Shape<1, 4, 1, 16, 8>, Stride<1024, 256, 128, 8, 1>, Layout::NZ> boxes(out.data());
  TSTORE(boxes, acc);
  expect("TSTORE of Acc takes strips to be adjacent", grid_at(out.data(), 64, 8),
         [&](int r, int c) { return C(r % 16, r / 16 * 8 + c); });
  Tensor<float, Layout::NCHW> planes(out.data(), {1, 1, 32, 4, 4}, {512, 512, 16, 4, 1});
  TSTORE(planes, acc);
  expect("TSTORE of Acc as NCHW", grid_at(out.data(), 32, 16), [&](int c, int r) { return C(r, c); });

  const auto word = [](float scale) { return uint64_t{__builtin_bit_cast(uint32_t, scale)}; };
  Memory<half> scaled(zeros(16, 32));
  TSTORE(scaled.view(), acc, word(0.5F));
  expect("TSTORE with a scale", scaled.grid(), [&](int r, int c) { return C(r, c) / 2; });
  using Scales = Tile<TileType::Scaling, uint64_t, 1, 32, BLayout::RowMajor, DYNAMIC, DYNAMIC>;
  const auto factors = make<Scales>(0, 1, 32);
  for (int c = 0; c < 32; ++c) factors.data()[c] = word(static_cast<float>(c));
  TSTORE_FP<Acc, Global<half>, Scales, AtomicType::AtomicAdd>(scaled.view(), acc, factors);
  expect("an atomic TSTORE_FP", scaled.grid(), [&](int r, int c) { return C(r, c) * (c + 0.5); });
}

const Cases kGlobalCases([] {
  for (const Extent extent : kExtents) {
    loads_and_stores<float>(extent);
    loads_and_stores<half>(extent);
    loads_and_stores<int8_t>(extent);
  }
  global_layouts();
  sizes_that_differ({__FILE__, __LINE__, ts::ChipId::A5}, 20);
  sizes_that_differ(kOnA2A3, 16);
  pad_values();
  scales<Layout::MX_A_ND>();
  scales<Layout::MX_B_ND>();
  stores_of_acc();
});

}  // namespace
}  // namespace conformance

// Loads and stores.
#include <numeric>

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

const Cases kCases([] {
  for (const Extent extent : kExtents) {
    loads_and_stores<float>(extent);
    loads_and_stores<half>(extent);
    loads_and_stores<int8_t>(extent);
  }
  global_layouts();
});

}  // namespace
}  // namespace conformance

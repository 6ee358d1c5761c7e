// Gathers, scatters, joins and generators, as a5 has them. The reference for bytes that stay is make()'s
// 0xff.
#include <algorithm>
#include <array>

#include "tiles/memory.h"

namespace conformance {
namespace {

using Ints = Vec<int32_t>;
using Words = Vec<uint32_t>;

Grid numbered(int rows, int cols) {
  return {rows, cols, [=](int r, int c) { return 1 + r * cols + c; }};
}

template <GatherOOB kMode>
void gather_out_of_bounds(int (*place)(int)) {
  Memory<int32_t> table(numbered(1, 50));
  auto view = table.view();
  const Grid Where = random_grid(7, 37, 0, 120);
  auto where = make<Ints>(1, Where);
  const auto d = make<Ints>(0, 7, 37);
  MGATHER<Coalesce::Elem, kMode>(d, view, where);
  expect("MGATHER of elements", get(d),
         [&](int r, int c) { return 1 + place(static_cast<int>(Where(r, c))); });
  expect_failure("but the tensor has only 50", [&] { MGATHER<Coalesce::Elem>(d, view, where); });
}

void gathers_to_mat() {
  const Grid Table = numbered(9, 13), Where = random_grid(5, 13, 0, 11);
  Memory<int32_t> table(Table), where(Where), stage(zeros(1, 16 * 24)), small(zeros(1, 8));
  auto table_view = table.view(), where_view = where.view(), stage_view = stage.view(),
       small_view = small.view();
  const auto d = make<MatNZ<int32_t, 16, 24>>(0, 5, 13);
  MGATHER<Coalesce::Row, GatherOOB::Clamp>(d, table_view, where_view);
  expect("MGATHER of rows pads a box", get(d, 16, 24), [&](int r, int c) {
    if (r >= 5 || c >= 16) return -1.0;
    return c < 13 ? Table(std::min(8, static_cast<int>(Where(0, r))), c) : 0;
  });
  MGATHER<Coalesce::Row, GatherOOB::Zero>(d, table_view, where_view);
  expect("MGATHER of rows zeroes the tile", get(d, 16, 24), [&](int r, int c) {
    return r < 5 && c < 13 && Where(0, r) < 9 ? Table(static_cast<int>(Where(0, r)), c) : 0;
  });
  MGATHER<Coalesce::Elem, GatherOOB::Undefined, GatherExec::Simt>(d, table_view, where_view, stage_view);
  expect("MGATHER through scratch", get(d, 16, 24),
         [&](int r, int c) { return r < 5 && c < 13 ? 1 + Where(r, c) : 0; });
  expect_failure("scratch tensor of 8",
                 [&] { MGATHER<Coalesce::Elem>(d, table_view, where_view, small_view); });
}

void gathers_of_blocks_and_rows() {
  const Grid A = numbered(8, 64), Blocks = random_grid(3, 5, 0, 63);
  const auto a = make<Ints>(0, A), d = make<Ints>(1, 3, 37);
  const auto offsets = make<Words>(2, Grid(3, 5, [&](int r, int c) { return 32 * Blocks(r, c); }));
  TGATHERB(d, a, offsets);
  expect("TGATHERB", get(d, 3, 64),
         [&](int r, int c) { return c < 37 ? 1 + 8 * Blocks(r, c / 8) + c % 8 : -1; });
  offsets.data()[1] = 4;
  expect_failure("offset 4", [&] { TGATHERB(d, a, offsets); });

  put(a, numbered(16, 64));
  TGATHER<Ints, Ints, MaskPattern::P1010, GatherAxis::GATHER_COL>(d, a);
  expect("TGATHER makes a row for each of the source's", get(d, 8, 64),
         [](int r, int c) { return 1 + (2 * r + 1) * 64 + c; });

  using Wide = Vec<int64_t, 2, 128>;
  const auto wide = make<Wide>(0, numbered(2, 15)), odd = make<Wide>(1, 2, 7);
  TGATHER<Wide, Wide, MaskPattern::P0101>(odd, wide);
  expect("TGATHER of 64 bits", get(odd, 1, 128),
         [](int, int c) { return c % 64 < 7 ? 1 + c / 64 * 15 + c % 64 * 2 : -1; });
  const auto ones = make<Wide>(0, 2, 70);
  TTRI<Wide, 1>(ones, 0);
  expect("TTRI of 64 bits", get(ones), [](int r, int c) { return c >= 64 ? -1 : c >= r ? 1 : 0; });
}

template <class T, CmpMode kMode>
void search(const Grid& values, bool (*passes)(double, double)) {
  const Grid Limits = random_grid(values.rows, 1, 1, 5);
  const auto d = make<Ints>(1, values.rows, 64);
  const auto counts = make<Column<uint32_t>>(3, values.rows, 1);
  TGATHER<Ints, Vec<T>, Column<uint32_t>, Column<uint32_t>, Ints, kMode>(
      d, make<Vec<T>>(0, values), make<Column<uint32_t>>(2, Limits), counts, d, 1000);
  std::vector<std::vector<int>> found(values.rows);
  for (int r = 0; r < values.rows; ++r) {
    for (int c = 0; c < values.cols; ++c) {
      if (passes(values(r, c), Limits(r, 0))) found[r].push_back(1000 + 64 * r + c);
    }
  }
  expect("TGATHER by comparison", get(d),
         [&](int r, size_t c) { return c < found[r].size() ? found[r][c] : -1; });
  expect("TGATHER counts bytes", get(counts), [&](int r, int) { return 4 * found[r].size(); });
}

void scatters() {
  const Grid A = numbered(3, 13), Where = random_grid(3, 13, 0, 99);
  const auto a = make<Vec<int16_t>>(0, A), d = make<Vec<int16_t>>(1, 3, 52),
             where = make<Vec<int16_t>>(2, Where);
  TSCATTER(d, a, where);
  std::vector<double> expected(32 * 64);
  for (size_t i = 0; i < A.values.size(); ++i) expected[static_cast<size_t>(Where.values[i])] = A.values[i];
  expect("TSCATTER", get(d, 32, 64), [&](int r, int c) { return expected[r * 64 + c]; });
  where.data()[0] = 2048;
  expect_failure("index 2048", [&] { TSCATTER(d, a, where); });

  const auto spread = [&](int r, int c) { return r < 3 && c < 13 ? A(r, c) : 0; };
  TSCATTER<MaskPattern::P1010>(d, a);
  expect("TSCATTER by twos", get(d, 32, 64), [&](int r, int c) { return c % 2 == 1 ? spread(r, c / 2) : 0; });
  TSCATTER<MaskPattern::P0100>(d, a);
  expect("TSCATTER by fours", get(d, 32, 64),
         [&](int r, int c) { return c % 4 == 2 ? spread(r, c / 4) : 0; });
  TSCATTER<MaskPattern::P0010, ScatterAxis::SCATTER_COL>(d, a);
  expect("TSCATTER of rows", get(d, 32, 64), [&](int r, int c) { return r % 4 == 1 ? spread(r / 4, c) : 0; });
  expect_failure("only 32 x 64", [&] { TSCATTER<MaskPattern::P0100>(a, d); });
}

template <class T>
void interleaving() {
  using Rows = Vec<T, 4, 160>;
  constexpr int kCols = 150;
  const Grid A = random_grid(3, kCols, 0, 99), B = random_grid(3, kCols, 0, 99);
  auto a = make<Rows>(0, A), b = make<Rows>(1, B), low = make<Rows>(2, 3, kCols),
       high = make<Rows>(3, 3, kCols);
  const auto stream = [&](int r, int i) { return (i % 2 == 0 ? A : B)(r, i / 2); };
  TINTERLEAVE(high, low, b, a);
  expect("TINTERLEAVE", get(low), stream);
  expect("TINTERLEAVE's second half", get(high), [&](int r, int c) { return stream(r, kCols + c); });
  TDEINTERLEAVE(high, low, high, low);
  expect("TDEINTERLEAVE's evens", get(low), A);
  expect("TDEINTERLEAVE's odds", get(high), B);
  TDEINTERLEAVE(high, low, b);
  expect("TDEINTERLEAVE of one", get(high),
         [&](int r, int c) { return B(r, c < kCols / 2 ? 2 * c + 1 : c); });
  low.SetValidCol(7);
  TINTERLEAVE(high, low, b, a);
  expect("TINTERLEAVE of an odd number", get(high, 3, 7), [&](int r, int c) { return stream(r, 6 + c); });
}

void ragged_rows() {
  const Grid A = numbered(9, 30), Left = random_grid(9, 1, 0, 30), Right = random_grid(9, 1, 0, 30);
  const auto in_bytes = [](const Grid& grid) {
    return Grid(9, 1, [&](int r, int) { return 4 * grid(r, 0); });
  };
  const auto a = make<Ints>(0, A), d = make<Ints>(1, 9, 35), lengths = make<Ints>(2, 9, 1);
  TCONCAT(d, a, a, lengths, make<Ints>(3, in_bytes(Left)), make<Ints>(4, in_bytes(Right)));
  const auto joined = [&](int r) { return std::min(35.0, Left(r, 0) + Right(r, 0)); };
  expect("TCONCAT with lengths", get(d, 9, 64), [&](int r, int c) {
    const auto left = static_cast<int>(Left(r, 0));
    return c >= joined(r) ? -1 : A(r, c < left ? c : c - left);
  });
  expect("TCONCAT's lengths", get(lengths), [&](int r, int) { return 4 * joined(r); });
}

void histograms() {
  const Grid High = random_grid(3, 61, 0, 2), Low = random_grid(3, 61, 0, 255);
  const auto d = make<Vec<uint32_t, 4, 256>>(1, 3, 256);
  const auto counted = [&](int r, int bin, int high) {
    int count = 0;
    for (int c = 0; c < 61; ++c) count += High(r, c) == high && Low(r, c) <= bin ? 1 : 0;
    return count;
  };
  const Grid Both(3, 61, [&](int r, int c) { return 256 * High(r, c) + Low(r, c); });
  THISTOGRAM<HistByte::BYTE_0>(d, make<Vec<uint16_t>>(0, Both),
                               make<Column<uint8_t>>(2, Grid(3, 1, [](int r, int) { return r; })));
  expect("THISTOGRAM of 16 bits", get(d), [&](int r, int c) { return counted(r, c, r); });
  const Grid Shifted(3, 61, [&](int r, int c) { return (7 << 24) + 256 * Both(r, c) + c; });
  THISTOGRAM<HistByte::BYTE_1>(
      d, make<Words>(0, Shifted),
      make<Vec<uint8_t, 2>>(2, Grid(2, 1, [](int r, int) { return r == 0 ? 7 : 2; })));
  expect("THISTOGRAM of 32 bits", get(d), [&](int r, int c) { return counted(r, c, 2); });
}

// An instruction reads all its sources before it writes. In each case, dst lies on one of them.
void gathers_in_place() {
  const Grid A = numbered(8, 64), Backwards(1, 8, [](int, int c) { return 32 * (7 - c); });
  const auto reversed = [&](int, int c) { return A(0, 56 - c / 8 * 8 + c % 8); };
  const auto row = make<Ints>(0, 1, 64);
  TGATHERB(row, make<Ints>(0, A), make<Words>(1, Backwards));
  expect("TGATHERB onto its source", get(row), reversed);
  TGATHERB(row, make<Ints>(1, A), make<Words>(0, Backwards));
  expect("TGATHERB onto its offsets", get(row), reversed);

  Ints lower(4, 64);
  TASSIGN(lower, 2 * 64 * sizeof(int32_t));
  TGATHER<Ints, Ints, MaskPattern::P0101, GatherAxis::GATHER_COL>(lower, make<Ints>(0, A));
  expect("TGATHER of rows onto its source", get(lower), [&](int r, int c) { return A(2 * r, c); });

  const auto matches = make<Ints>(0, 2, 64);
  const auto counts = make<Column<uint32_t>>(1, 2, 1);
  TGATHER<Ints, Vec<int16_t>, Column<uint16_t>, Column<uint32_t>, Ints, CmpMode::EQ>(
      matches, make<Vec<int16_t>>(0, Grid(2, 64, [](int, int) { return 7; })),
      make<Column<uint16_t>>(1, Grid(2, 1, [](int, int) { return 7; })), counts, make<Ints>(2, 2, 64), 0);
  expect("TGATHER by comparison onto its sources", get(matches), [](int r, int c) { return 64 * r + c; });
}

void scatters_in_place() {
  const Grid A = numbered(1, 16);
  const auto d = make<Ints>(0, 1, 32);
  TSCATTER(d, make<Ints>(0, A), make<Ints>(1, Grid(1, 16, [](int, int c) { return 2 * c; })));
  const auto spread = [&](int, int c) { return c % 2 == 0 ? A(0, c / 2) : 0; };
  expect("TSCATTER onto its source", get(d), spread);
  TSCATTER<MaskPattern::P0101>(d, make<Ints>(0, A));
  expect("TSCATTER by twos onto its source", get(d), spread);
}

void joins_and_counts_in_place() {
  const Grid A = numbered(1, 16), B = random_grid(1, 16, 100, 200);
  const auto lengths = make<Ints>(2, Grid(1, 1, [](int, int) { return 16 * sizeof(int32_t); }));
  const auto d = make<Ints>(0, 1, 32);
  TCONCAT(d, make<Ints>(1, A), make<Ints>(0, B), lengths, lengths);
  expect("TCONCAT onto its second source", get(d), [&](int, int c) { return (c < 16 ? A : B)(0, c % 16); });

  const auto bins = make<Vec<uint32_t, 2, 256>>(0, 2, 256);
  const Grid Values(2, 64, [](int, int c) { return 0x300 + c; }), Prefix(2, 1, [](int, int) { return 3; });
  const auto counted = [](int, int bin) { return std::min(bin + 1, 64); };
  THISTOGRAM<HistByte::BYTE_0>(bins, make<Vec<uint16_t>>(0, Values), make<Column<uint8_t>>(1, Prefix));
  expect("THISTOGRAM onto its source", get(bins), counted);
  THISTOGRAM<HistByte::BYTE_0>(bins, make<Vec<uint16_t>>(1, Values), make<Column<uint8_t>>(0, Prefix));
  expect("THISTOGRAM onto its prefix", get(bins), counted);
}

void triangle_past_the_valid_columns() {
  const auto d = make<Ints>(0, 20, 10);
  TTRI<Ints, 0>(d, 0);
  expect("TTRI", get(d, 20, 64), [](int r, int c) { return c <= r ? 1 : c < 10 ? 0 : -1; });
}

std::array<uint32_t, 4> philox(std::array<uint32_t, 4> x, uint32_t key0, uint32_t key1, int rounds) {
  for (; rounds > 0; --rounds, key0 += 0x9E3779B9, key1 += 0xBB67AE85) {
    const uint64_t p = uint64_t{0xD2511F53} * x[0], q = uint64_t{0xCD9E8D57} * x[2];
    x = {uint32_t(q >> 32) ^ x[1] ^ key0, uint32_t(q), uint32_t(p >> 32) ^ x[3] ^ key1, uint32_t(p)};
  }
  return x;
}

void random_numbers() {
  const auto d = make<Words>(0, 3, 37);
  TRandomKey key = {0, 0};
  TRandomCounter counter = {0, 0, 0, 0};
  TRANDOM(d, key, counter);
  constexpr uint32_t kPublished[] = {0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8};
  expect("TRANDOM is Philox", get(d, 1, 4), [&](int, int c) { return kPublished[c]; });

  TRandomKey other_key = {11, 12};
  TRandomCounter about_to_carry = {UINT32_MAX - 39, UINT32_MAX, 5, 6};
  TRANDOM<7>(d, other_key, about_to_carry);
  expect("TRANDOM", get(d, 3, 38), [&](int r, int c) {
    const uint32_t low = about_to_carry[0] + 37 * r + c / 4;
    const bool carried = low < about_to_carry[0];
    return c == 37 ? UINT32_MAX
                   : philox({low, carried ? 0 : UINT32_MAX, carried ? 6U : 5U, 6}, 11, 12, 7)[c % 4];
  });
}

const Cases kIndexingCases([] {
  gather_out_of_bounds<GatherOOB::Clamp>([](int i) { return std::min(i, 49); });
  gather_out_of_bounds<GatherOOB::Wrap>([](int i) { return i % 50; });
  gather_out_of_bounds<GatherOOB::Zero>([](int i) { return i < 50 ? i : -1; });
  gathers_to_mat();
  gathers_of_blocks_and_rows();
  search<float, CmpMode::GT>(random_grid(5, 37, -20, 30, 0.25),
                             [](double x, double limit) { return std::rint(x) > limit || std::rint(x) < 0; });
  search<int16_t, CmpMode::EQ>(random_grid(5, 64, -5, 5), [](double x, double limit) { return x == limit; });
  scatters();
  interleaving<uint8_t>();
  interleaving<int16_t>();
  interleaving<int32_t>();
  ragged_rows();
  histograms();
  gathers_in_place();
  scatters_in_place();
  joins_and_counts_in_place();
  triangle_past_the_valid_columns();
  random_numbers();
});

}  // namespace
}  // namespace conformance

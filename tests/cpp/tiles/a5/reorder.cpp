// Gathers, scatters and sorting.
#include <algorithm>
#include <numeric>

#include "tiles/memory.h"

namespace conformance {
namespace {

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
  const auto line = make<Vec<int32_t, 1, 64>>(2, 1, 64);
  TCI<Vec<int32_t, 1, 64>, int32_t, 1>(line, 7);
  expect("TCI", get(line), [](int, int c) { return 7 - c; });
}

void scatters_of_tiles() {
  const Grid A = random_grid(3, 8, 1, 50);
  const auto a = make<Vec<float>>(0, A);
  Tile<TileType::Vec, int32_t, 1, 8, BLayout::RowMajor, 1, DYNAMIC> rows(3);
  TASSIGN(rows, 1 << 15);
  put(rows, Grid(1, 3, [](int, int c) { return 2 - c; }));
  Memory<float> out(zeros(3, 8));
  auto out_view = out.view();
  MSCATTER(out_view, a, rows, kOnA2A3);
  expect("MSCATTER moves rows by default", out.grid(), [&](int r, int c) { return A(2 - r, c); });
  MSCATTER(out_view, a, rows);
  expect("MSCATTER on a5 ignores the stride",
         Grid(3, 8, [&](int r, int c) { return out.elements[8 * r + c]; }),
         [&](int r, int c) { return A(2 - r, c); });

  const auto places = make<Vec<int32_t>>(1, Grid(3, 8, [](int r, int c) { return r * 8 + c; }));
  Memory<float> flat(zeros(1, 8));
  auto flat_view = flat.view();
  MSCATTER<Coalesce::Elem, ScatterAtomicOp::None, ScatterOOB::Skip>(flat_view, a, places);
  expect("MSCATTER that skips", flat.grid(), A);
  MSCATTER<Coalesce::Elem, ScatterAtomicOp::Max, ScatterOOB::Wrap>(flat_view, a, places);
  const auto largest = [&](int, int c) { return std::max({A(0, c), A(1, c), A(2, c)}); };
  expect("MSCATTER that wraps", flat.grid(), largest);
  MSCATTER<Coalesce::Elem, ScatterAtomicOp::Add, ScatterOOB::Clamp>(flat_view, a, places);
  expect("MSCATTER that clamps", flat.grid(), [&](int r, int c) {
    return largest(r, c) + (c < 7 ? A(0, c) : std::accumulate(A.values.begin() + 7, A.values.end(), 0.0));
  });
  expect_failure("index 8, but the tensor has only 8",
                 [&] { MSCATTER<Coalesce::Elem>(flat_view, a, places); });

  Memory<float> from(A);
  comm::TPUT(out.view(), from.view(), a);
  comm::TPUT<AtomicType::AtomicAdd>(out.view(), from.view(), a, a);
  expect("TPUT", out.grid(), [&](int r, int c) { return 2 * A(r, c); });
}

// The shape and the strides count 4-bit values, as they do for the loads and stores that make up the copy.
template <Layout kLayout>
void copy_of_four_bits() {
  using Values = Tensor<float4_e2m1x2_t, kLayout>;
  uint8_t from[256], to[256] = {};
  std::iota(from, from + 256, 0);
  const auto two_lines = [](uint8_t* bytes) {
    auto* const data = reinterpret_cast<float4_e2m1x2_t*>(bytes);
    return kLayout == Layout::ND ? Values(data, {1, 1, 1, 2, 64}, {0, 0, 0, 128, 1})
                                 : Values(data, {1, 1, 1, 64, 2}, {0, 0, 0, 1, 128});
  };
  comm::TPUT(two_lines(to), two_lines(from), make<Vec<float4_e2m1x2_t>>(0, 2, 64));
  expect("TPUT of 4-bit values", Grid(4, 64, [&](int r, int c) { return to[64 * r + c]; }),
         [](int r, int c) { return r < 2 && c < 32 ? 64 * r + c : 0; });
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
  expect_runs("TMRGSORT leaves all records in tmp", merged, 64, 64);
  expect("TMRGSORT counts only if it may stop", Grid(1, 1, [&](int, int) { return counts.mrgSortList0; }),
         zeros(1, 1));
  TMRGSORT<Row, Row, Row, Row, true>(top, counts, merged, first, first);
  const Grid run = get(first);
  int ties = 0;
  for (int i = 0; i < 32; ++i) ties += run(0, i * kWidth) == run(0, 31 * kWidth) ? 1 : 0;
  expect("TMRGSORT stops at the end of a list",
         Grid(1, 2, [&](int, int c) { return c == 0 ? counts.mrgSortList0 : counts.mrgSortList1; }),
         [&](int, int c) { return c == 0 ? 32 : 32 - ties; });
}

void sorting_edges() {
  using Row = Vec<float, 1, 1024>;
  const auto equal = make<Row>(0, zeros(1, 40)), records = make<Row>(1, 1, 80);
  const auto indices = make<Vec<uint32_t, 1, 128>>(2, Grid(1, 40, [](int, int c) { return 99 - c; }));
  const auto* const words = reinterpret_cast<uint32_t*>(records.data());
  const auto sorted = [&] { return Grid(1, 40, [&](int, int i) { return words[2 * i + 1]; }); };
  TSORT32(records, equal, indices);
  expect("TSORT32 keeps the order of equal values, and leaves a short run", sorted(),
         [](int, int i) { return i < 32 ? 99 - i : UINT32_MAX; });
  put(records, zeros(1, 130));
  TSORT32(records, equal, indices, make<Row>(3, 1, 64));
  expect("TSORT32 with tmp sorts a short run", sorted(), [](int, int i) { return 99 - i; });
  expect("TSORT32 fills a short run up", Grid(1, 65, [&](int, int i) { return records.data()[2 * i]; }),
         [](int, int i) { return i >= 40 && i < 64 ? NAN : 0; });
}

const Cases kReorderCases([] {
  sorting_edges();
  gathers();
  scatters_of_tiles();
  copy_of_four_bits<Layout::ND>();
  copy_of_four_bits<Layout::DN>();
  sorting<float>();
  sorting<half>();
});

}  // namespace
}  // namespace conformance

// Where a2a3's gathers, scatters, joins and generators differ from a5's.
#include "tiles/memory.h"

namespace conformance {
namespace {

using Ints = Vec<int32_t>;

void boxed_tables() {
  // 32 x 16 elements, in two columns of boxes.
  std::vector<int32_t> memory(512);
  const auto at = [&](int r, int c) -> int32_t& { return memory[c / 8 * 256 + r * 8 + c % 8]; };
  for (int i = 0; i < 512; ++i) at(i / 16, i % 16) = i;
  GlobalTensor<int32_t, Shape<2, 1, 2, 16, 8>, Stride<256, 256, 128, 8, 1>, Layout::NZ> table(memory.data());
  using Boxed = Tile<TileType::Vec, int32_t, 16, 16, BLayout::ColMajor, DYNAMIC, DYNAMIC, SLayout::RowMajor>;
  const auto tile = make<Boxed>(0, 5, 16);

  const Grid Elements = random_grid(5, 16, 0, 511), Rows(1, 5, [](int, int c) { return 33 - 7 * c; });
  auto elements = make<Ints>(1, Elements), rows = make<Ints>(2, Rows);
  MGATHER<Coalesce::Elem>(tile, table, elements);
  expect("MGATHER of NZ elements", get(tile), Elements);
  MGATHER<Coalesce::Row, GatherOOB::Zero>(tile, table, rows);
  expect("MGATHER of NZ rows", get(tile, 16, 16),
         [&](int r, int c) { return r > 0 && r < 5 ? 16 * Rows(0, r) + c : 0; });
  MSCATTER<Coalesce::Row, ScatterAtomicOp::Add, ScatterOOB::Skip>(table, tile, rows);
  expect("MSCATTER of NZ rows", Grid(32, 16, at),
         [](int r, int c) { return (16 * r + c) * (r % 7 == 5 ? 2 : 1); });
  put(tile, zeros(5, 16));
  MSCATTER<Coalesce::Elem>(table, tile, elements);
  MGATHER<Coalesce::Elem>(tile, table, elements);
  expect("MSCATTER of NZ elements", get(tile), zeros(5, 16));
}

void whole_blocks_and_repeats() {
  const Grid A(8, 64, [](int r, int c) { return 64 * r + c; });
  auto a = make<Ints>(0, A);
  const auto d = make<Ints>(1, 2, 11);
  const auto offsets =
      make<Vec<uint32_t, 2, 8>>(2, Grid(2, 8, [](int r, int c) { return 32 * (20 * r + 2 * c); }));
  TGATHERB(d, a, offsets);
  expect("TGATHERB writes whole repeats", get(d, 2, 64),
         [](int r, int c) { return 160 * r + c / 8 * 16 + c % 8; });

  auto right = a;
  a.SetValidShape(2, 8);
  right.SetValidShape(2, 3);
  const auto joined = make<Ints>(1, 2, 11);
  TCONCAT(joined, a, right);
  expect("TCONCAT copies whole blocks", get(joined, 2, 64),
         [&](int r, int c) { return c < 16 ? A(r, c % 8) : -1; });
}

void search() {
  const Grid A(2, 5, [](int r, int c) { return c - r - 1.75; });
  const auto d = make<Ints>(1, 2, 64);
  const auto counts = make<Column<int32_t>>(3, 2, 1);
  TGATHER<Ints, Vec<float>, Column<int32_t>, Column<int32_t>, Ints, CmpMode::GT>(
      d, make<Vec<float>>(0, A), make<Column<int32_t>>(2, Grid(2, 1, [](int r, int) { return 1 - 2 * r; })),
      counts, make<Ints>(4, 2, 64), 10);
  constexpr int kFound[2][4] = {{13, 14, -1, -1}, {76, 77, 78, -1}};
  expect("TGATHER compares floats", get(d, 2, 4), [&](int r, int c) { return kFound[r][c]; });
  expect("TGATHER counts elements", get(counts), [](int r, int) { return 2 + r; });
}

void sequences() {
  using Line = Vec<int32_t, 1, 64>;
  using Floats = Vec<float, 1, 512>;
  const auto line = make<Line>(0, 1, 50);
  const auto floats = make<Floats>(1, 1, 512);
  TCI<Line, Floats, int32_t, 1>(line, 7, floats);
  expect("TCI with tmp negates its start", get(line), [](int, int c) { return -7 - c; });
  TCI<Floats, float, 0>(floats, 0.5F);
  expect("TCI of floats", get(floats), [](int, int c) { return 0.5 + c; });
}

const Cases kIndexingCases([] {
  boxed_tables();
  whole_blocks_and_repeats();
  search();
  sequences();
});

}  // namespace
}  // namespace conformance

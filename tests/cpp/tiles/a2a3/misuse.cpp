// What a2a3 takes although it looks wrong.
#include "tiles/conformance.h"

namespace conformance {
namespace {

void work_tile_of_any_valid_size() {
  const Grid values = random_grid(8, 8, -9, 9), column = random_grid(8, 1, -9, 9);
  const auto tile = make<Vec<float>>(0, values);
  TROWEXPANDADD(tile, tile, make<Column<float>>(1, column), make<Column<float>>(2, 8, 8));
  expect("TROWEXPANDADD", get(tile), [&](int r, int c) { return values(r, c) + column(r, 0); });
}

const Cases kMisuseCases(work_tile_of_any_valid_size);

}  // namespace
}  // namespace conformance

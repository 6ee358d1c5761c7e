// The pairs of types that only a2a3 converts, and how it steps through them.
#include "tiles/small_floats.h"

namespace conformance {
namespace {

void int32_to_half() {
  const Grid values = random_grid(9, 45, -70000, 70000);
  const auto halves = make<Vec<half>>(1, 9, 45);
  for (const RoundMode mode : {RoundMode::CAST_NONE, RoundMode::CAST_RINT, RoundMode::CAST_ROUND,
                               RoundMode::CAST_FLOOR, RoundMode::CAST_CEIL, RoundMode::CAST_TRUNC}) {
    TCVT(halves, make<Vec<int32_t>>(0, values), mode);
    expect("TCVT from int32_t to half", get(halves), [&](int r, int c) { return as<half>(values(r, c)); });
  }
}

void int4(int cols) {
  const Grid values = random_grid(3, cols, -40, 40, 0.25);
  const auto halves = make<Vec<half, 4, 256>>(0, values);
  const auto nibbles = make<Vec<int4b_t, 4, 256>>(1, 3, cols);
  const auto whole = [&](int r, int c) { return std::clamp(std::nearbyint(values(r, c)), -8.0, 7.0); };
  const int head = cols / 128 * 128;
  TCVT(nibbles, halves, RoundMode::CAST_NONE);
  expect("TCVT to int4b_t", codes_at(nibbles.data(), 4, 3, 512, 512), [&](int r, int c) {
    const int col = c < head ? c : c >= 2 * head ? c - head : cols;
    return col < cols ? static_cast<int>(whole(r, col)) & 15 : 15;
  });
  TCVT(halves, nibbles, RoundMode::CAST_NONE);
  expect("TCVT from int4b_t", get(halves), whole);
}

void columns() {
  const auto ints = make<Column<int32_t>>(1, 8, 1);
  TCVT(ints, make<Column<float>>(0, Grid(8, 1, [](int r, int /*c*/) { return r + 5; })),
       RoundMode::CAST_RINT);
  expect("TCVT of a column", get(ints), [](int r, int /*c*/) { return r == 0 ? 5 : -1; });
}

const Cases kConversionsCases([] {
  int32_to_half();
  for (const int cols : {37, 150, 256}) int4(cols);
  columns();
});

}  // namespace
}  // namespace conformance

// Where a2a3's arithmetic differs from a5's.
#include "tiles/formulas.h"

namespace conformance {
namespace {

void roundings() {
  number = kNumber<half>;
  A = random_grid(7, 37, -2047, 2047, 0x1p-6);
  B = random_grid(7, 37, 1, 2047, 0x1p-6);
  const auto a = tile_of<Vec<half>>(0, A), b = tile_of<Vec<half>>(1, B), d = tile_of<Vec<half>>(2, 7, 37);
  CASE((TMOV(d, b), TAXPY(d, a, 47)), as<half>(47 * x) + y);
  CASE((TMOV(d, b), TMULADDDST(d, a, a)), as<half>(x * x) + y);
  CASE((TMOV(d, b), TFUSEDMULADD(d, a, a)), as<half>(x * y) + x);
  CASE((TMOV(d, b), TFUSEDMULADDRELU(d, a, a)), std::fmax(as<half>(x * y) + x, 0));
  CASE(TRSQRT(d, b, tile_of(3, 1, 8)), 1 / as<half>(std::sqrt(y)));
  CASE(TDIVS(d, a, 3), x / 3);
  CASE((TMOV(d, a), TDIVS(d, d, 3)), x * as<half>(1.0 / 3));
}

double row_sum(int r) {
  // Of five repeats and a part: ((0 + 1) + 4 + 5) + (2 + 3).
  std::vector<double> lanes(128);
  for (int c = 0; c < 128; ++c) {
    const auto at = [&](int repeat) { return 128 * repeat + c < A.cols ? A(r, 128 * repeat + c) : 0; };
    lanes[c] =
        as<half>(as<half>(as<half>(as<half>(at(0) + at(1)) + at(4)) + at(5)) + as<half>(at(2) + at(3)));
  }
  return tree_sum(lanes, 0, 128);
}

double row_product(int r) {
  float product = 1;
  for (int lane = 0; lane < 16; ++lane) {
    double running = 1;
    for (int c = lane; c < A.cols; c += 16) running = as<half>(running * A(r, c));
    product *= static_cast<float>(running);
  }
  return product;
}

double sum_of_rows(int c, std::initializer_list<int> rows) {
  double sum = 0;
  for (const int r : rows) sum = as<half>(sum + A(r, c));
  return sum;
}

void reductions() {
  number = kNumber<half>;
  using Wide = Vec<half, 8, 768>;
  A = random_grid(5, 700, 960, 1090, 0x1p-10);
  const auto a = tile_of<Wide>(0, A), d = tile_of<Wide>(1, 1, 700), tmp = tile_of<Wide>(2, 5, 700);
  const auto v = tile_of<Column<half>>(3, 5, 1);
  CASE_IN(v, TROWSUM(v, a, tmp), row_sum(r));
  CASE_IN(v, TROWPROD(v, a, tmp), row_product(r));
  CASE(TCOLSUM(d, a), sum_of_rows(c, {0, 1, 2, 3, 4}));
  CASE(TCOLSUM(d, a, tmp, true), sum_of_rows(c, {0, 1, 4}) + sum_of_rows(c, {2, 3}));
}

void integers() {
  number = kNumber<int32_t>;
  using Integers = Vec<int32_t>;
  A = random_grid(7, 37, -5, 5);
  B = random_grid(7, 37, -4, -1);
  const auto a = tile_of<Integers>(0, A), b = tile_of<Integers>(1, B), d = tile_of<Integers>(2, 7, 37);
  const auto tmp = tile_of<Integers>(3, 7, 37);
  const auto mask = make<Vec<uint8_t, 32, 32>>(4, 7, 5);
  CASE((TCMP(mask, a, b, CmpMode::LT), TSELS(d, mask, a, tmp, 9)), x == y ? x : 9);
  CASE((TCMP(mask, a, b, CmpMode::NE), TSELS(d, mask, a, tmp, 9)), x != y ? x : 9);
  // Beyond the valid columns both sources have all bits set, as the mask had.
  const Grid bytes = get(mask, 7, 32);
  expect("the rest of a mask", bytes, [&](int r, int c) { return c < 5 ? bytes(r, c) : 0; });

  CASE(TSUBS(d, a, (1 << 24) + 1), x - (1 << 24));
  CASE(TADDS(d, tile_of<Integers>(5, 8, 37), 1), x - (1 << 24));
  CASE(TREMS(d, a, 3, tmp), x - std::floor(x / 3) * 3);
  CASE(TREM(d, a, b, tmp), x - std::floor(x / y) * y);
  number = kNumber<float>;
  expect_formula("the divisor of TREM", b.view_, FORMULA(y));
}

void integers_as_halves() {
  // As halves, the negative ones are in the opposite order and lie below the positive ones.
  number = kNumber<int16_t>;
  A = random_grid(7, 37, -9000, -8000);
  const auto a = tile_of<Vec<int16_t>>(0, A), d = tile_of<Vec<int16_t>>(1, 7, 37);
  const auto mask = make<Vec<uint8_t, 32, 32>>(2, 7, 5);
  CASE((TCMPS(mask, a, -8500, CmpMode::LT), TSELS(d, mask, a, tile_of(3, 1, 8), 0)), x > -8500 ? x : 0);

  number = kNumber<uint16_t>;
  const auto b = tile_of<Vec<uint16_t>>(0, Grid(3, 2, [](int r, int c) { return r == 2 ? 40000 * c : r; }));
  const auto indices = make<Vec<int32_t>>(1, 1, 2);
  TCOLARGMAX(indices, b, make<Vec<uint16_t>>(2, 3, 2));
  expect("TCOLARGMAX of uint16_t", get(indices), [](int, int) { return 1; });
}

void whole_blocks() {
  number = kNumber<float>;
  A = random_grid(4, 64, -40, 40);
  B = random_grid(2, 5, -40, 40);
  auto a = tile_of(0, A), d = tile_of(1, 4, 5);
  a.SetValidCol(5);
  const auto expect_rows = [&](const char* what, int rows, Formula formula) {
    d.SetValidShape(rows, 64);
    expect_formula(what, d.view_, formula);
    d = tile_of(1, 4, 5);
  };
  TCOLEXPAND(d, a);
  expect_rows("TCOLEXPAND's blocks", 4, FORMULA(c < 8 ? A(0, c) : NAN));
  TCOLSUM(d, a);
  expect_rows("TCOLSUM's block", 1, FORMULA(c < 5 ? x + A(1, c) + A(2, c) + A(3, c) : c < 8 ? x : NAN));
  TPARTADD(d, a, tile_of(2, B));
  expect_rows("TPARTADD's rows", 4, FORMULA(r < 2 ? x + y : x));
}

void row_as_column() {
  number = kNumber<float>;
  A = random_grid(1, 64, -40, 40);
  Tile<TileType::Vec, float, 1, 64> a;
  Tile<TileType::Vec, float, 64, 8> d;
  a.view_.data = tile_of(0, A).view_.data;
  TASSIGN(d, 1 << 15);
  CASE(TROWEXPAND(d, a), A(0, r));
  CASE(TROWEXPANDADD(d, d, a, tile_of(2, 8, 64)), 2 * A(0, r));
}

const Cases kArithmeticCases([] {
  roundings();
  reductions();
  integers();
  integers_as_halves();
  whole_blocks();
  row_as_column();
});

}  // namespace
}  // namespace conformance

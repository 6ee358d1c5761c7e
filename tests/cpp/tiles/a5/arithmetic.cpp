// Elementwise instructions, comparisons and expansions.
#include "tiles/formulas.h"

namespace conformance {
namespace {

void every_type(Extent extent) {
  const auto [rows, cols] = extent;
  const double scale = number.is_integer ? 1 : 0.25;
  A = random_grid(rows, cols, number.is_signed ? -40 : 20, 40, scale);
  B = random_grid(rows, cols, 1, 7, scale);
  V = random_grid(rows, 1, 1, 9);
  const auto a = tile_of(0, A), b = tile_of(1, B), d = tile_of(2, rows, cols), tmp = tile_of(3, rows, cols);
  const auto v = tile_of<Column<float>>(4, V);

  CASE(TADD(d, a, b), x + y);
  CASE(TSUB(d, a, b), x - y);
  CASE(TMUL(d, a, b), x * y);
  CASE(TDIV(d, a, b), x / y);
  CASE(TMAX(d, a, b), std::fmax(x, y));
  CASE(TMIN(d, a, b), std::fmin(x, y));
  CASE(TROWEXPANDSUB(d, a, v), x - V(r, 0));
  CASE(TCOLEXPANDMUL(d, a, b), x * B(0, c));
  CASE(TROWEXPAND(d, v), V(r, 0));
  CASE(TCOLEXPAND(d, a), A(0, c));
  CASE(TRELU(d, a), std::fmax(x, 0));
  CASE(TFMOD(d, a, b), std::fmod(x, y));
  if (number.type != ts::tiles::Type::Int64) {
    CASE(TREM(d, a, b, tmp), x - std::floor(x / y) * y);
  }
  const Grid all = values_of(d.view_, 32, 64), fresh = values_of(tmp.view_, 1, 1);
  expect("what lies outside the valid region", all,
         [&](int r, int c) { return r < extent.rows && c < extent.cols ? all(r, c) : fresh(0, 0); });
  if (number.is_signed) {
    CASE(TNEG(d, a), -x);
    CASE(TABS(d, a), std::fabs(x));
  }
  const auto mask = make<Vec<uint8_t, 32, 32>>(5, rows, (cols + 7) / 8);
  CASE((TCMP(mask, a, b, CmpMode::GT), TSEL(d, mask, b, a, tmp)), x > y ? y : x);
}

void integers() {
  using Integers = Vec<int32_t>;
  const auto a = tile_of<Integers>(0, A), b = tile_of<Integers>(1, B);
  const auto d = tile_of<Integers>(2, A.rows, A.cols), tmp = tile_of<Integers>(3, A.rows, A.cols);
  CASE(TAND(d, a, b), int64_t(x) & int64_t(y));
  CASE(TOR(d, a, b), int64_t(x) | int64_t(y));
  CASE(TXOR(d, a, b, tmp), int64_t(x) ^ int64_t(y));
  CASE(TSHL(d, a, b), x * std::exp2(y));
  CASE(TSHR(d, a, b), std::floor(x / std::exp2(y)));
  CASE(TNOT(d, a), ~int64_t(x));
  CASE(TPOW(d, a, b, tmp), std::pow(x, y));
}

// A scalar must have the real type.
template <class T>
void of_type(Extent extent) {
  number = kNumber<T>;
  every_type(extent);
  if (number.is_integer) integers();
  Vec<T> a(A.rows, A.cols), b = a, d = a;
  a.view_ = tile_of(0, A).view_;
  b.view_ = tile_of(1, B).view_;
  d.view_ = tile_of(2, A.rows, A.cols).view_;
  const auto mask = make<Vec<uint8_t, 32, 32>>(5, A.rows, (A.cols + 7) / 8);
  static constexpr Formula kTripled = FORMULA(x * 3), kFive = FORMULA(5), kChosen = FORMULA(y != 1 ? x : 9);
  TMULS(d, a, 3);
  expect_formula("TMULS", d.view_, kTripled);
  TEXPANDS(d, 5);
  expect_formula("TEXPANDS", d.view_, kFive);
  TCMPS(mask, b, 1, CmpMode::NE);
  TSELS(d, mask, a, mask, 9);
  expect_formula("TCMPS and TSELS", d.view_, kChosen);
}

// The names that only choose another operation or operand for the loops above.
void variations(Extent extent) {
  number = kNumber<float>;
  const auto [rows, cols] = extent;
  A = random_grid(rows, cols, -40, 40, 0.25);
  B = random_grid(rows, cols, 1, 7, 0.25);
  V = random_grid(rows, 1, 1, 9);
  static const Grid blocks = random_grid(32, 8, 1, 9);
  const auto a = tile_of(0, A), b = tile_of(1, B), d = tile_of(2, rows, cols), tmp = tile_of(3, rows, cols);
  const auto v = tile_of<Column<float>>(4, V);
  const auto block = tile_of<Vec<float, 32, 8>>(5, blocks);

  CASE(TADDS(d, a, 2), x + 2);
  CASE(TSUBS(d, a, 2), x - 2);
  CASE(TDIVS(d, a, 3), x / 3);
  CASE(TDIVS(d, 3, b), 3 / y);
  CASE(TMAXS(d, a, 2), std::fmax(x, 2.0));
  CASE(TMINS(d, a, 2), std::fmin(x, 2.0));
  CASE(TFMODS(d, a, 2), std::fmod(x, 2));
  CASE(TLRELU(d, a, 0.5), x > 0 ? x : x / 2);
  CASE(TPRELU(d, a, b, tmp), x > 0 ? x : x * y);
  CASE(TROWEXPANDADD(d, a, v), x + V(r, 0));
  CASE(TROWEXPANDMUL(d, a, v, tmp), x * V(r, 0));
  CASE(TROWEXPANDDIV(d, a, v), x / V(r, 0));
  CASE(TROWEXPANDMAX(d, a, v), std::fmax(x, V(r, 0)));
  CASE(TROWEXPANDMIN(d, a, v), std::fmin(x, V(r, 0)));
  CASE(TROWEXPANDSUB(d, v, a), V(r, 0) - x);
  CASE(TROWEXPANDMUL(d, a, block), x * blocks(r, c % 8));
  CASE(TCOLEXPANDADD(d, a, b), x + B(0, c));
  CASE(TCOLEXPANDSUB(d, a, b), x - B(0, c));
  CASE(TCOLEXPANDDIV(d, a, b), x / B(0, c));
  CASE(TCOLEXPANDMAX(d, a, b), std::fmax(x, B(0, c)));
  CASE(TCOLEXPANDMIN(d, a, b), std::fmin(x, B(0, c)));
  CASE(TADDC(d, a, b, a), x + y + x);
  CASE(TSUBC(d, a, b, a), x - y + x);
  CASE(TADDSC(d, a, 2, b), x + 2 + y);
  CASE(TSUBSC(d, a, 2, b), x - 2 + y);
  CASE(TSUBRELU(d, a, b), std::fmax(x - y, 0.0));
  CASE((TMOV(d, b), TAXPY(d, a, 2)), 2 * x + y);
  CASE((TMOV(d, b), TMULADDDST(d, a, a)), x * x + y);
  CASE((TMOV(d, b), TFUSEDMULADD(d, a, a)), x * y + x);
  CASE((TMOV(d, b), TFUSEDMULADDRELU(d, a, a)), std::fmax(x * y + x, 0));
  CASE(TREMS(d, a, -3, tmp), x - std::floor(x / -3) * -3);
  CASE((TTRI<Vec<float>, 0>(d, 1)), c <= r + 1);
  CASE((TTRI<Vec<float>, 1>(d, -2)), c >= r - 2);
  CASE((TMOV(d, a), TCOLEXPANDSUB(d, d, d)), x - A(0, c));
  CASE(TCOLEXPANDSUB(d, tile_of(7, Grid(1, cols, B)), a), B(0, c) - x);
  CASE((TMOV(d, b), TAXPY(d, make<Vec<half>>(7, A), 2)), 2 * x + y);

  const auto mask = make<Vec<uint8_t, 32, 32>>(6, rows, (cols + 7) / 8);
  CASE((TCMPS(mask, a, b, CmpMode::LT), TSELS(d, mask, b, tmp, 0)), x < B(0, 0) ? y : 0);
  CASE((TCMP(mask, a, b, CmpMode::EQ), TSELS(d, mask, b, tmp, 0)), x == y ? y : 0);
  CASE((TCMP(mask, a, b, CmpMode::LT), TSELS(d, mask, b, tmp, 0)), x < y ? y : 0);
  CASE((TCMP(mask, a, b, CmpMode::LE), TSELS(d, mask, b, tmp, 0)), x <= y ? y : 0);
  CASE((TCMP(mask, a, b, CmpMode::GE), TSELS(d, mask, b, tmp, 0)), x >= y ? y : 0);
  expect("a mask's bits", get(mask, rows, 17), [](int r, int byte) {
    int bits = 0;
    for (int c = 8 * byte; c < 8 * byte + 8 && c < A.cols; ++c) bits |= (A(r, c) >= B(r, c) ? 1 : 0) << c % 8;
    return byte < 16 ? bits : 0xff;
  });

  const auto corner = tile_of(1, Grid(2, 1, B));
  CASE(TPARTADD(d, a, corner), r < 2 && c < 1 ? x + y : x);
  CASE(TPARTMUL(d, corner, a), r < 2 && c < 1 ? x * y : x);
  CASE(TPARTMAX(d, a, corner), r < 2 && c < 1 ? std::fmax(x, y) : x);
  CASE(TPARTMIN(d, a, corner), r < 2 && c < 1 ? std::fmin(x, y) : x);

  TROWEXPANDEXPDIF(d, a, v);
  expect_formula("TROWEXPANDEXPDIF", d.view_, FORMULA(std::exp(x - V(r, 0))), 0x1p-22);
  TCOLEXPANDEXPDIF(d, a, a);
  expect_formula("TCOLEXPANDEXPDIF", d.view_, FORMULA(std::exp(x - A(0, c))), 0x1p-22);
  CASE_IN(v, TMULS(v, v, 2), 2 * V(r, 0));
  CASE_IN(v, TNEG(v, v), -2 * V(r, 0));
}

void bits_of_floats() {
  number = kNumber<half>;
  A = random_grid(7, 37, -400, 400, 0.25);
  const auto a = tile_of<Vec<half>>(0, A), d = tile_of<Vec<half>>(1, 7, 37);
  CASE(TORS(d, a, half(-0.0)), -std::fabs(x));
}

void quirks() {
  number = kNumber<int64_t>;
  A = random_grid(2, 70, -40, 40);
  B = random_grid(2, 70, 1, 7);
  using Wide = Vec<float, 8, 128>;
  auto a = tile_of<Wide>(0, A), b = tile_of<Wide>(1, B), d = tile_of<Wide>(2, 2, 70);
  CASE(TREM(d, a, b, d), c < 64 ? std::fmod(x, y) : -1);
  CASE(TADD(d, a, b), x + y);

  // The second source is half as wide, so its row 1 is taken from where its row 2 is.
  number = kNumber<float>;
  B = random_grid(3, 16, -40, 40);
  A = random_grid(2, 16, -40, 40);
  a = tile_of<Wide>(0, A);
  d = tile_of<Wide>(2, 2, 16);
  const auto mask = make<Vec<uint8_t, 32, 32>>(5, 2, 2);
  CASE((TCMP(mask, a, tile_of(1, B), CmpMode::LT), TSELS(d, mask, a, d, 99)), x < B(2 * r, c) ? x : 99);

  // A row-major tile stands for blocks, even if only one of its columns is valid.
  V = random_grid(2, 8, 1, 9);
  auto blocks = tile_of<Vec<float, 32, 8>>(3, V);
  blocks.SetValidCol(1);
  CASE(TROWEXPANDMUL(d, a, blocks), x * V(r, c % 8));
}

const Cases kArithmeticCases([] {
  for (const Extent extent : kExtents) {
    of_type<float>(extent);
    variations(extent);
  }
  for (const Extent extent : {kExtents[1], kExtents[2]}) {
    of_type<half>(extent);
    of_type<bfloat16_t>(extent);
    of_type<int32_t>(extent);
    of_type<int16_t>(extent);
    of_type<uint8_t>(extent);
    of_type<uint32_t>(extent);
    of_type<int64_t>(extent);
  }
  bits_of_floats();
  quirks();
});

}  // namespace
}  // namespace conformance

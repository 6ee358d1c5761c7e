// The accuracy of functions, and where instructions round.
#include "tiles/formulas.h"

namespace conformance {
namespace {

constexpr double kSpecials[] = {0, -0.0, 1, -1, INFINITY, -INFINITY, NAN, 1000, -1000, 0.5, -0.5, 3, -3};
constexpr int kSpecialCount = sizeof kSpecials / sizeof *kSpecials;

// Makes A the inputs as a tile holds them, after the special values.
Vec<float> source_of(const Grid& inputs) {
  A = Grid(32, 61, [&](int r, int c) {
    return number.nearest(r == 0 && c < kSpecialCount ? kSpecials[c] : inputs(r, c));
  });
  return tile_of(0, A);
}

// The bounds are those of docs/reference/tiles.md.
void functions(const Number& type, double precision) {
  number = type;
  const bool wide = type.type == ts::tiles::Type::Float32;
  const auto d = tile_of(1, 32, 61);
  const auto check = [&](const char* name, Formula exact, double bound) {
    expect_formula(name, d.view_, exact, wide ? bound * precision : precision);
  };
  const Grid exponents =
      random_grid(32, 61, wide ? -87'330'000 : -9'000'000, wide ? 88'720'000 : 9'000'000, 1e-6);
  TEXP(d, source_of(exponents));
  check("TEXP", FORMULA(std::exp(x)), 2);

  const auto s = source_of(
      Grid(32, 61, [&](int r, int c) { return std::exp(exponents(r, c) * (r < 8 ? 0.01 : 0.98)); }));
  TLOG(d, s);
  check("TLOG", FORMULA(std::log(x)), 4);
  TSQRT(d, s);
  check("TSQRT", FORMULA(std::sqrt(x)), 1);
  TRECIP(d, s);
  check("TRECIP", FORMULA(1 / x), 1);
  CASE(TRSQRT(d, s, s), 1 / number.nearest(std::sqrt(x)));
  if (wide) check("TRSQRT", FORMULA(1 / std::sqrt(x)), 2);

  // Powers that range over all normal values.
  const Grid logarithms = random_grid(32, 61, wide ? -86'000 : -9'000, wide ? 86'000 : 9'000, 1e-3);
  B = Grid(32, 61, [&](int r, int c) {
    return r == 0 || A(r, c) == 1 ? 1 : number.nearest(logarithms(r, c) / std::log(A(r, c)));
  });
  TPOW(d, s, tile_of(2, B), d);
  check("TPOW", FORMULA(std::pow(x, y)), 86 * 5 + 2);  // The errors of ln and the product, magnified.
  TPOW<PowAlgorithm::HIGH_PRECISION>(d, s, tile_of(2, B), d);
  check("TPOW", FORMULA(std::pow(x, y)), 8);
}

void special_powers() {
  number = kNumber<float>;
  A = Grid(kSpecialCount, kSpecialCount, [](int r, int) { return kSpecials[r]; });
  B = Grid(kSpecialCount, kSpecialCount, [](int, int c) { return kSpecials[c]; });
  const auto d = tile_of(2, A.rows, A.cols);
  TPOW(d, tile_of(0, A), tile_of(1, B), d);
  expect_formula("TPOW of special values", d.view_, FORMULA(static_cast<float>(std::pow(x, y))), 0x1p-17);
  TPOW<PowAlgorithm::HIGH_PRECISION>(d, tile_of(0, A), tile_of(1, B), d);
  expect_formula("TPOW of special values", d.view_, FORMULA(static_cast<float>(std::pow(x, y))), 0x1p-21);

  A = random_grid(A.rows, A.cols, 1, 999, 0x1p-149);
  TPOWS<PowAlgorithm::HIGH_PRECISION>(d, tile_of(0, A), 0.5, d);
  expect_formula("TPOWS of subnormals", d.view_, FORMULA(std::sqrt(x)), 0x1p-21);
  A = random_grid(A.rows, A.cols, -92, -88);
  TEXP<ExpAlgorithm::HIGH_PRECISION>(d, tile_of(0, A));
  expect_formula("TEXP with subnormal results", d.view_, FORMULA(std::exp(x)), 0x1p-16);

  number = kNumber<int32_t>;
  A = random_grid(A.rows, A.cols, -2, 2);
  B = random_grid(A.rows, A.cols, -3, 0);
  const auto e = tile_of(2, A.rows, A.cols);
  CASE_IN(e, TPOW(e, tile_of(0, A), tile_of(1, B), e), x == 0 && y < 0 ? 0 : std::trunc(std::pow(x, y)));
}

double stepwise_remainder(double x, double y, double (*whole)(double)) {
  return as<float>(x - as<float>(whole(as<float>(x / y)) * y));
}

double to_sign_of(double rest, double divisor) {
  return rest * divisor < 0 ? rest + divisor : rest;
}

void roundings() {
  number = kNumber<float>;
  A = random_grid(7, 37, -8'000'000, 8'000'000, 0.5);
  B = random_grid(7, 37, 1, 8'000'000, 0x1p-23);
  auto a = tile_of(0, A), b = tile_of(1, B), d = tile_of(2, 7, 37);
  CASE(TFMOD(d, a, b), stepwise_remainder(x, y, std::trunc));
  CASE(TFMOD<FmodAlgorithm::HIGH_PRECISION>(d, a, b), std::fmod(x, y));
  CASE(TREM(d, a, b, d), to_sign_of(stepwise_remainder(x, y, std::floor), y));
  CASE(TREM<RemAlgorithm::HIGH_PRECISION>(d, a, b, d), to_sign_of(std::fmod(x, y), y));
  CASE(TREMS(d, a, 0.1F, d), stepwise_remainder(x, 0.1F, std::floor));
  CASE((TMUL(d, a, b), TNEG(d, d), TMULADDDST(d, a, b)), x * y - as<float>(x * y));

  number = kNumber<half>;
  A = random_grid(7, 37, 1024, 2047, 0x1p-8);
  B = random_grid(7, 37, 1, 2047, 0x1p-14);
  V = Grid(7, 1, B);
  a = tile_of(0, A), b = tile_of(1, B), d = tile_of(2, 7, 37);
  CASE((TMUL(d, a, b), TNEG(d, d), TMULADDDST(d, a, b)), 0);
  const auto halves = tile_of<Vec<half>>(0, A), sums = tile_of<Vec<half>>(2, 7, 37);
  CASE((TMULS(sums, halves, -47), TAXPY(sums, halves, 47)), 47 * x - as<half>(47 * x));
  TCOLEXPANDEXPDIF(d, a, b);
  expect_formula("TCOLEXPANDEXPDIF", d.view_, FORMULA(std::exp(as<half>(x - B(0, c)))), 0x1.01p-11);
  TROWEXPANDEXPDIF(d, a, tile_of<Column<float>>(3, V));
  expect_formula("TROWEXPANDEXPDIF", d.view_, FORMULA(std::exp(as<half>(x - V(r, 0)))), 0x1.01p-11);

  // The divisor lies between 4 and 8, where halves are 1/256 apart, and the dividend is small and negative.
  CASE((TNEG(b, b), TREM(d, b, a, d)),
       x - y < 4 ? std::floor((x - y) * 512) / 512 : std::floor((x - y) * 256) / 256);
}

const Cases kFunctionsCases([] {
  functions(kNumber<float>, 0x1p-24);
  functions(kNumber<half>, 0x1.01p-11);
  special_powers();
  roundings();
});

}  // namespace
}  // namespace conformance

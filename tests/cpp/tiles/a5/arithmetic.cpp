// Elementwise instructions and reductions.
#include <algorithm>
#include <limits>

#include "tiles/conformance.h"

namespace conformance {
namespace {

// Runs the instruction, then compares d with the formula in x = a(r, c) and y = b(r, c).
#define CASE(instruction, formula)                          \
  instruction;                                              \
  expect(#instruction, get(d), [&](int r, int c) {          \
    [[maybe_unused]] const double x = A(r, c), y = B(r, c); \
    return as<T>(formula);                                  \
  })

template <class T>
void arithmetic(Extent extent) {
  const auto [rows, cols] = extent;
  const double scale = std::is_integral_v<T> ? 1 : 0.25;
  const Grid A = random_grid(rows, cols, std::is_unsigned_v<T> ? 20 : -40, 40, scale);
  const Grid B = random_grid(rows, cols, 1, 7, scale);
  const Grid V = random_grid(rows, 1, 1, 9);
  const auto a = make<Vec<T>>(0, A), b = make<Vec<T>>(1, B);
  const auto d = make<Vec<T>>(2, rows, cols), tmp = make<Vec<T>>(3, rows, cols);
  const auto v = make<Column<T>>(4, V);

  CASE(TADD(d, a, b), x + y);
  CASE(TSUB(d, a, b), x - y);
  CASE(TMUL(d, a, b), x * y);
  CASE(TDIV(d, a, b), x / y);
  CASE(TMAX(d, a, b), std::max(x, y));
  CASE(TMIN(d, a, b), std::min(x, y));
  CASE(TMULS(d, a, 3), x * 3);
  CASE(TROWEXPANDSUB(d, a, v), x - V(r, 0));
  CASE(TCOLEXPANDMUL(d, a, b), x * B(0, c));
  CASE(TEXPANDS(d, 5), 5);
  CASE(TROWEXPAND(d, v), V(r, 0));
  CASE(TCOLEXPAND(d, a), A(0, c));
  CASE(TRELU(d, a), std::max(x, 0.0));
  CASE(TFMOD(d, a, b), std::fmod(x, y));
  expect("what lies outside the valid region", get(d, 32, 64),
         [&, all = get(d, 32, 64), fresh = get(tmp, 1, 1)](int r, int c) {
           return r < extent.rows && c < extent.cols ? all(r, c) : fresh(0, 0);
         });
  if constexpr (!std::is_unsigned_v<T>) {
    CASE(TNEG(d, a), -x);
    CASE(TABS(d, a), std::fabs(x));
  }
  if constexpr (std::is_integral_v<T>) {
    CASE(TAND(d, a, b), int64_t(x) & int64_t(y));
    CASE(TOR(d, a, b), int64_t(x) | int64_t(y));
    CASE(TXOR(d, a, b, tmp), int64_t(x) ^ int64_t(y));
    CASE(TSHL(d, a, b), x * std::exp2(y));
    CASE(TSHR(d, a, b), std::floor(x / std::exp2(y)));
    CASE(TNOT(d, a), ~int64_t(x));
  }

  const auto mask = make<Vec<uint8_t, 32, 32>>(5, rows, (cols + 7) / 8);
  CASE((TCMP(mask, a, b, CmpMode::GT), TSEL(d, mask, b, a, tmp)), x > y ? y : x);
  CASE((TCMPS(mask, b, 1, CmpMode::NE), TSELS(d, mask, a, tmp, 9)), y != 1 ? x : 9);

  const auto fold = [&](int r, int c, bool per_row, const std::function<double(double, double)>& step) {
    double result = per_row ? A(r, 0) : A(0, c);
    for (int i = 1; i < (per_row ? A.cols : A.rows); ++i) result = step(result, per_row ? A(r, i) : A(i, c));
    return as<T>(result);
  };
  const auto greater = [](double x, double y) { return std::max(x, y); };
  const auto lesser = [](double x, double y) { return std::min(x, y); };
  const auto row = make<Vec<T, 1, 64>>(6, 1, cols);
  TROWSUM(v, a, tmp);
  expect("TROWSUM", get(v), [&](int r, int c) { return fold(r, c, true, std::plus()); });
  TROWMAX(d, a, tmp);
  expect("TROWMAX", get(d, rows, 1), [&](int r, int c) { return fold(r, c, true, greater); });
  TROWMIN(v, a, tmp);
  expect("TROWMIN", get(v), [&](int r, int c) { return fold(r, c, true, lesser); });
  for (const bool pairwise : {false, true}) {
    TCOLSUM(row, a, tmp, pairwise);
    expect("TCOLSUM", get(row), [&](int r, int c) { return fold(r, c, false, std::plus()); });
  }
  TCOLMAX(row, a);
  expect("TCOLMAX", get(row), [&](int r, int c) { return fold(r, c, false, greater); });
}

// The names that only choose another operation or operand for the loops above.
void variations(Extent extent) {
  using T = float;
  const auto [rows, cols] = extent;
  const Grid A = random_grid(rows, cols, -40, 40, 0.25), B = random_grid(rows, cols, 1, 7, 0.25);
  const Grid V = random_grid(rows, 1, 1, 9), Block = random_grid(rows, 8, 1, 9);
  const auto a = make<Vec<T>>(0, A), b = make<Vec<T>>(1, B);
  const auto d = make<Vec<T>>(2, rows, cols), tmp = make<Vec<T>>(3, rows, cols);
  const auto v = make<Column<T>>(4, V);
  const auto block = make<Vec<T, 32, 8>>(5, Block);

  CASE(TADDS(d, a, 2), x + 2);
  CASE(TSUBS(d, a, 2), x - 2);
  CASE(TDIVS(d, a, 3), x / 3);
  CASE(TDIVS(d, 3, b), 3 / y);
  CASE(TMAXS(d, a, 2), std::max(x, 2.0));
  CASE(TMINS(d, a, 2), std::min(x, 2.0));
  CASE(TFMODS(d, a, 2), std::fmod(x, 2));
  CASE(TLRELU(d, a, 0.5), x > 0 ? x : x / 2);
  CASE(TPRELU(d, a, b, tmp), x > 0 ? x : x * y);
  CASE(TROWEXPANDADD(d, a, v), x + V(r, 0));
  CASE(TROWEXPANDMUL(d, a, v, tmp), x * V(r, 0));
  CASE(TROWEXPANDDIV(d, a, v), x / V(r, 0));
  CASE(TROWEXPANDMAX(d, a, v), std::max(x, V(r, 0)));
  CASE(TROWEXPANDMIN(d, a, v), std::min(x, V(r, 0)));
  CASE(TROWEXPANDSUB(d, v, a), V(r, 0) - x);
  CASE(TROWEXPANDMUL(d, a, block), x * Block(r, c % 8));
  CASE(TCOLEXPANDADD(d, a, b), x + B(0, c));
  CASE(TCOLEXPANDSUB(d, a, b), x - B(0, c));
  CASE(TCOLEXPANDDIV(d, a, b), x / B(0, c));
  CASE(TCOLEXPANDMAX(d, a, b), std::max(x, B(0, c)));
  CASE(TCOLEXPANDMIN(d, a, b), std::min(x, B(0, c)));
  CASE(TADDC(d, a, b, a), x + y + x);
  CASE(TSUBC(d, a, b, a), x - y + x);
  CASE(TADDSC(d, a, 2, b), x + 2 + y);
  CASE(TSUBSC(d, a, 2, b), x - 2 + y);
  CASE(TSUBRELU(d, a, b), std::max(x - y, 0.0));
  CASE((TMOV(d, b), TAXPY(d, a, 2)), 2 * x + y);
  CASE((TMOV(d, b), TMULADDDST(d, a, a)), x * x + y);
  CASE((TMOV(d, b), TFUSEDMULADD(d, a, a)), x * y + x);
  CASE((TTRI<Vec<T>, 0>(d, 1)), c <= r + 1);
  CASE((TTRI<Vec<T>, 1>(d, -2)), c >= r - 2);
  CASE((TMOV(d, a), TCOLEXPANDSUB(d, d, d)), x - A(0, c));

  const auto mask = make<Vec<uint8_t, 32, 32>>(6, rows, (cols + 7) / 8);
  CASE((TCMP(mask, a, b, CmpMode::EQ), TSELS(d, mask, b, tmp, 0)), x == y ? y : 0);
  CASE((TCMP(mask, a, b, CmpMode::LT), TSELS(d, mask, b, tmp, 0)), x < y ? y : 0);
  CASE((TCMP(mask, a, b, CmpMode::LE), TSELS(d, mask, b, tmp, 0)), x <= y ? y : 0);
  CASE((TCMP(mask, a, b, CmpMode::GE), TSELS(d, mask, b, tmp, 0)), x >= y ? y : 0);
  expect("a mask's bits", get(mask, rows, 1), [&](int r, int) {
    int bits = 0;
    for (int c = 0; c < std::min(8, A.cols); ++c) bits |= (A(r, c) >= B(r, c) ? 1 : 0) << c;
    return bits;
  });

  const auto corner = make<Vec<T>>(1, Grid(2, 1, B));
  CASE(TPARTADD(d, a, corner), r < 2 && c < 1 ? x + y : x);
  CASE(TPARTMUL(d, corner, a), r < 2 && c < 1 ? x * y : x);
  CASE(TPARTMAX(d, a, corner), r < 2 && c < 1 ? std::max(x, y) : x);
  CASE(TPARTMIN(d, a, corner), r < 2 && c < 1 ? std::min(x, y) : x);

  TROWEXPANDEXPDIF(d, a, v);
  expect(
      "TROWEXPANDEXPDIF", get(d), [&](int r, int c) { return std::exp(A(r, c) - V(r, 0)); }, 0x1p-22);
  TCOLEXPANDEXPDIF(d, a, a);
  expect(
      "TCOLEXPANDEXPDIF", get(d), [&](int r, int c) { return std::exp(A(r, c) - A(0, c)); }, 0x1p-22);
  TMULS(v, v, 2);
  expect("TMULS of a column", get(v), [&](int r, int) { return 2 * V(r, 0); });

  const auto indices = make<Vec<int32_t>>(6, rows, cols);
  TROWARGMAX(v, indices, a, tmp);
  const auto first_of = [&](int r) { return A.values.begin() + r * A.cols; };
  expect("TROWARGMAX", get(indices, rows, 1),
         [&](int r, int) { return std::max_element(first_of(r), first_of(r + 1)) - first_of(r); });
  expect("TROWARGMAX's values", get(v),
         [&](int r, int) { return *std::max_element(first_of(r), first_of(r + 1)); });
  TCOLARGMIN(indices, a, tmp);
  expect("TCOLARGMIN", get(indices, 1, cols), [&](int, int c) {
    int best = 0;
    for (int r = 0; r < A.rows; ++r) best = A(r, c) < A(best, c) ? r : best;
    return best;
  });

  const auto twos = make<Vec<T>>(0, Grid(rows, cols, [](int, int) { return 2; }));
  TROWPROD(v, twos, tmp);
  expect("TROWPROD", get(v), [&](int, int) { return std::exp2(A.cols); });
  TCOLPROD(d, twos);
  expect("TCOLPROD", get(d, 1, cols), [&](int, int) { return std::exp2(A.rows); });
}

// The bounds are those of docs/reference/tiles.md.
template <class T>
void functions(double precision) {
  constexpr double kInf = std::numeric_limits<double>::infinity();
  const double specials[] = {0, -0.0, 1, -1, kInf, -kInf, NAN, 1000, -1000};
  const bool wide = sizeof(T) == 4;
  const auto d = make<Vec<T>>(1, 32, 61);
  const auto check = [&](const char* name, const Grid& inputs, auto instruction, double (*exact)(double),
                         double bound) {
    const auto s = make<Vec<T>>(
        0, Grid(32, 61, [&](int r, int c) { return r == 0 && c < 9 ? specials[c] : inputs(r, c); }));
    const Grid rounded = get(s);
    instruction(s);
    expect(
        name, get(d),
        [&](int r, int c) {
          const double value = exact(rounded(r, c));
          return std::isinf(as<T>(value)) ? as<T>(value) : value;
        },
        wide ? bound * precision : precision);
  };
  const Grid exponents =
      random_grid(32, 61, wide ? -87'330'000 : -9'000'000, wide ? 88'720'000 : 9'000'000, 1e-6);
  const Grid positive(32, 61,
                      [&](int r, int c) { return std::exp(exponents(r, c) * (r < 8 ? 0.01 : 0.98)); });
  check(
      "TEXP", exponents, [&](auto s) { TEXP(d, s); }, [](double x) { return std::exp(x); }, 2);
  check(
      "TLOG", positive, [&](auto s) { TLOG(d, s); }, [](double x) { return std::log(x); }, 4);
  check(
      "TSQRT", positive, [&](auto s) { TSQRT(d, s); }, [](double x) { return std::sqrt(x); }, 1);
  check(
      "TRSQRT", positive, [&](auto s) { TRSQRT(d, s, s); }, [](double x) { return 1 / std::sqrt(x); }, 2);
  check(
      "TRECIP", positive, [&](auto s) { TRECIP(d, s); }, [](double x) { return 1 / x; }, 1);
}

const Cases kCases([] {
  for (const Extent extent : kExtents) {
    arithmetic<float>(extent);
    variations(extent);
  }
  for (const Extent extent : {kExtents[1], kExtents[2]}) {
    arithmetic<half>(extent);
    arithmetic<bfloat16_t>(extent);
    arithmetic<int32_t>(extent);
    arithmetic<int16_t>(extent);
    arithmetic<uint8_t>(extent);
    arithmetic<uint32_t>(extent);
    arithmetic<int64_t>(extent);
  }
  functions<float>(0x1p-24);
  functions<half>(0x1.01p-11);
});

}  // namespace
}  // namespace conformance

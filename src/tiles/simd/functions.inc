// Functions of vectors. Part of arithmetic.inc.
//
// The bounds are on the relative error. tests/cpp/tiles/a5/functions.cpp holds each instruction set to them.

constexpr float kInfinity = std::numeric_limits<float>::infinity();

// The logarithms of the smallest normal float and of the largest float.
constexpr float kLeastLogarithm = -87.3365F, kLargestLogarithm = 88.72283F;

// Within 2^-23. Results below the smallest normal float are zero: many CPUs take a hundred cycles over each
// subnormal.
HWY_INLINE hn::Vec<Floats> exponential(hn::Vec<Floats> x) {
  const Floats d;
  // x = n ln 2 + r. Adding 1.5 * 2^23 rounds to an integer and leaves it in the low bits.
  const auto shifted = hn::MulAdd(x, hn::Set(d, 1.44269504F), hn::Set(d, 0x1.8p23F));
  const auto n = hn::Sub(shifted, hn::Set(d, 0x1.8p23F));
  const auto r = hn::MulAdd(n, hn::Set(d, -0x1.7f7d1cp-20F), hn::MulAdd(n, hn::Set(d, -0x1.62e4p-1F), x));

  // A minimax polynomial for e^r, |r| <= ln 2 / 2.
  constexpr float kTerms[] = {0.00138144672F, 0.00836878084F, 0.0416683927F, 0.166665196F, 0.49999994F, 1, 1};
  auto sum = hn::Set(d, kTerms[0]);
#pragma GCC unroll 6
  for (int term = 1; term < 7; ++term) sum = hn::MulAdd(sum, r, hn::Set(d, kTerms[term]));

  const auto bits = hn::Add(hn::BitCast(Words(), sum), hn::ShiftLeft<23>(hn::BitCast(Words(), shifted)));
  const auto result = hn::IfThenZeroElse(hn::Lt(x, hn::Set(d, kLeastLogarithm)), hn::BitCast(d, bits));
  return hn::IfThenElse(hn::Le(x, hn::Set(d, kLargestLogarithm)), result, hn::Add(x, hn::Set(d, kInfinity)));
}

// Within 2^-22.
HWY_INLINE hn::Vec<Floats> logarithm(hn::Vec<Floats> x) {
  const Floats d;
  const auto regular = hn::And(hn::Gt(x, hn::Zero(d)), hn::Lt(x, hn::Set(d, kInfinity)));
  const auto result = hn::Log(d, hn::IfThenElse(regular, x, hn::Set(d, 1.0F)));
  const auto not_a_number = hn::Set(d, std::numeric_limits<float>::quiet_NaN());
  auto special = hn::IfThenElse(hn::Lt(x, hn::Zero(d)), not_a_number, x);
  special = hn::IfThenElse(hn::Eq(x, hn::Zero(d)), hn::Set(d, -kInfinity), special);
  return hn::IfThenElse(regular, result, special);
}

// a * b + c, rounded once.
HWY_INLINE hn::Vec<Floats> fused(hn::Vec<Floats> a, hn::Vec<Floats> b, hn::Vec<Floats> c) {
#if HWY_TARGET == HWY_SCALAR  // Highway's own scalar version rounds twice.
  return hn::Set(Floats(), __builtin_fmaf(hn::GetLane(a), hn::GetLane(b), hn::GetLane(c)));
#else
  return hn::MulAdd(a, b, c);
#endif
}

HWY_INLINE hn::Vec<Floats> subnormal_exponential(hn::Vec<Floats> x) {
  const Floats d;
  const auto tiny = hn::Lt(x, hn::Set(d, kLeastLogarithm));
  const auto result = exponential(hn::IfThenElse(tiny, hn::Mul(x, hn::Set(d, 0.5F)), x));
  return hn::Mul(result, hn::IfThenElse(tiny, result, hn::Set(d, 1)));
}

// The logarithm of a positive, finite x as the result plus `low`, to about 30 bits.
HWY_INLINE hn::Vec<Floats> long_logarithm(hn::Vec<Floats> x, hn::Vec<Floats>& low) {
  const Floats d;
  const Words words;
  const auto one = hn::Set(d, 1);

  // x = 2^n m, with m within a factor of √2 of 1.
  const auto subnormal = hn::Lt(x, hn::Set(d, 0x1p-126F));
  const auto bits = hn::BitCast(words, hn::Mul(x, hn::IfThenElse(subnormal, hn::Set(d, 0x1p23F), one)));
  const auto offset = hn::Sub(bits, hn::BitCast(words, hn::Set(d, 0.70710678F)));
  const auto exponent = hn::ShiftRight<23>(hn::BitCast(Ints(), offset));
  const auto m = hn::BitCast(d, hn::Sub(bits, hn::ShiftLeft<23>(hn::BitCast(words, exponent))));
  const auto n = hn::Sub(hn::ConvertTo(d, exponent), hn::IfThenElseZero(subnormal, hn::Set(d, 23)));

  // ln m = 2 atanh s, where s = (m - 1) / (m + 1). What the division loses is made up for in `tail`.
  const auto above = hn::Sub(m, one), below = hn::Add(m, one);
  const auto s = hn::Div(above, below);
  const auto lost = hn::NegMulAdd(s, hn::Sub(m, hn::Sub(below, one)), fused(hn::Neg(s), below, above));
  const auto square = hn::Mul(s, s);
  auto series = hn::Set(d, 2.0F / 11);
#pragma GCC unroll 4
  for (int odd = 9; odd >= 3; odd -= 2) series = hn::MulAdd(series, square, hn::Set(d, 2.0F / odd));
  const auto tail = hn::MulAdd(hn::Mul(s, square), series, hn::Mul(lost, hn::Sub(one, s)));

  // The first part of ln 2 is short enough for its product with n to be exact.
  const auto whole = hn::Mul(n, hn::Set(d, 0x1.62e4p-1F)), twice = hn::Add(s, s);
  const auto rough = hn::Add(whole, twice);
  const auto rest =
      hn::Add(hn::Sub(twice, hn::Sub(rough, whole)), hn::MulAdd(n, hn::Set(d, 0x1.7f7d1cp-20F), tail));
  const auto high = hn::Add(rough, rest);
  low = hn::Sub(rest, hn::Sub(high, rough));
  return high;
}

// Makes `result` what C's pow gives for a base that is not positive and finite, or a result that is not
// normal.
HWY_NOINLINE hn::Vec<Floats> special_power(hn::Vec<Floats> base, hn::Vec<Floats> exponent,
                                           hn::Vec<Floats> result) {
  const Floats d;
  const auto zero = hn::Zero(d), one = hn::Set(d, 1), infinity = hn::Set(d, kInfinity);
  const auto magnitude = hn::Abs(base);
  const auto regular = hn::And(hn::Gt(magnitude, zero), hn::Lt(magnitude, infinity));
  const auto infinite_logarithm = hn::IfThenElse(hn::Eq(base, zero), hn::Neg(infinity), magnitude);
  result = hn::IfThenElse(regular, result, exponential(hn::Mul(exponent, infinite_logarithm)));
  result = hn::IfThenElse(hn::And(hn::Eq(magnitude, one), hn::Eq(hn::Abs(exponent), infinity)), one, result);

  const auto halved = hn::Mul(exponent, hn::Set(d, 0.5F));
  const auto whole = hn::Eq(hn::Trunc(exponent), exponent);
  const auto odd = hn::AndNot(hn::Eq(hn::Trunc(halved), halved), whole);
  result = hn::IfThenElse(odd, hn::CopySign(result, base), result);
  const auto imaginary = hn::AndNot(whole, hn::And(regular, hn::Lt(base, zero)));
  result = hn::IfThenElse(imaginary, hn::Set(d, std::numeric_limits<float>::quiet_NaN()), result);
  return hn::IfThenElse(hn::Or(hn::Eq(exponent, zero), hn::Eq(base, one)), one, result);
}

HWY_INLINE hn::Vec<Floats> finish_power(hn::Vec<Floats> base, hn::Vec<Floats> exponent,
                                        hn::Vec<Floats> result) {
  const Floats d;
  const auto positive = hn::And(hn::Gt(base, hn::Zero(d)), hn::Lt(base, hn::Set(d, kInfinity)));
  const auto ordinary = hn::And(positive, hn::Eq(result, result));
  return hn::AllTrue(d, ordinary) ? result : special_power(base, exponent, result);
}

// Within about (5 |exponent ln base| + 2) 2^-24, since exp magnifies the errors of the steps before it.
HWY_INLINE hn::Vec<Floats> power(hn::Vec<Floats> base, hn::Vec<Floats> exponent) {
  return finish_power(base, exponent, exponential(hn::Mul(exponent, logarithm(hn::Abs(base)))));
}

// Within 2^-21.
HWY_INLINE hn::Vec<Floats> precise_power(hn::Vec<Floats> base, hn::Vec<Floats> exponent) {
  const Floats d;
  auto low = hn::Zero(d);
  const auto high = long_logarithm(hn::Abs(base), low);

  // exp magnifies the rounding of the product, so that is put back.
  const auto product = hn::Mul(exponent, high);
  const auto error = hn::MulAdd(exponent, low, fused(exponent, high, hn::Neg(product)));
  const auto in_range = hn::Le(hn::Abs(product), hn::Set(d, kLargestLogarithm));
  const auto rough = exponential(product);
  return finish_power(base, exponent, hn::IfThenElse(in_range, hn::MulAdd(rough, error, rough), rough));
}

// It wraps. A negative exponent gives zero, unless the base is 1 or -1.
HWY_INLINE hn::Vec<Ints> power(hn::Vec<Ints> base, hn::Vec<Ints> exponent) {
  const Ints ints;
  const Words d;
  const auto one = hn::Set(d, 1);
  auto result = one, factor = hn::BitCast(d, base), bits = hn::BitCast(d, exponent);
  for (; !hn::AllTrue(d, hn::Eq(bits, hn::Zero(d))); bits = hn::ShiftRight<1>(bits)) {
    result = hn::Mul(result, hn::IfThenElse(hn::TestBit(bits, one), factor, one));
    factor = hn::Mul(factor, factor);
  }
  const auto unit = hn::Or(hn::Eq(base, hn::Set(ints, 1)), hn::Eq(base, hn::Set(ints, -1)));
  return hn::IfThenZeroElse(hn::AndNot(unit, hn::Lt(exponent, hn::Zero(ints))), hn::BitCast(ints, result));
}

HWY_INLINE hn::Vec<Floats> to_sign_of(hn::Vec<Floats> a, hn::Vec<Floats> b) {
  return hn::IfThenElse(hn::Lt(hn::Mul(a, b), hn::Zero(Floats())), hn::Add(a, b), a);
}

HWY_INLINE hn::Vec<Ints> to_sign_of(hn::Vec<Ints> a, hn::Vec<Ints> b) {
  const auto zero = hn::Zero(Ints());
  return hn::Add(a, hn::IfThenElseZero(hn::AndNot(hn::Eq(a, zero), hn::Lt(hn::Xor(a, b), zero)), b));
}

// The nearest value of a floating type, still as a float.
template <Type kType>
HWY_INLINE hn::Vec<Floats> rounded(hn::Vec<Floats> x) {
  const Floats d;
  if constexpr (kType == Type::Float16) {
#if HWY_TARGET == HWY_SCALAR  // Highway's own scalar version knows no infinity and does not round.
    return hn::Set(d, half(hn::GetLane(x)));
#else
    return hn::PromoteTo(d, hn::DemoteTo(hn::Rebind<hwy::float16_t, Floats>(), x));
#endif
  } else if constexpr (kType == Type::BFloat16) {
    const Words words;
    const auto bits = hn::BitCast(words, x);
    const auto bias = hn::Add(hn::And(hn::ShiftRight<16>(bits), hn::Set(words, 1)), hn::Set(words, 0x7fff));
    return hn::IfThenElse(hn::IsNaN(x), x,
                          hn::BitCast(d, hn::And(hn::Add(bits, bias), hn::Set(words, 0xffff0000))));
  } else {
    static_assert(kType == Type::Float32);
    return x;
  }
}

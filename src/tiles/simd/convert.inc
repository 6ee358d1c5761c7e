// Conversions between element types. Part of simd.cpp.

using pto::RoundMode;
using Shorts = hn::Rebind<uint16_t, Floats>;

struct HalfFormat {
  static constexpr float kLargest = 65504;

  static HWY_INLINE hn::Vec<Floats> widen(hn::Vec<Shorts> bits) {
#if HWY_TARGET == HWY_SCALAR  // Highway's own scalar version knows no infinity and does not round.
    return hn::Set(Floats(), half::from_bits(hn::GetLane(bits)));
#else
    return hn::PromoteTo(Floats(), hn::BitCast(hn::Rebind<hwy::float16_t, Floats>(), bits));
#endif
  }

  static HWY_INLINE hn::Vec<Shorts> nearest(hn::Vec<Floats> x) {
#if HWY_TARGET == HWY_SCALAR
    return hn::Set(Shorts(), half(hn::GetLane(x)).bits());
#else
    return hn::BitCast(Shorts(), hn::DemoteTo(hn::Rebind<hwy::float16_t, Floats>(), x));
#endif
  }
};

struct BFloatFormat {
  static constexpr float kLargest = 0x1.fep127F;

  static HWY_INLINE hn::Vec<Floats> widen(hn::Vec<Shorts> bits) {
    return hn::BitCast(Floats(), hn::ShiftLeft<16>(hn::PromoteTo(Words(), bits)));
  }

  static HWY_INLINE hn::Vec<Shorts> nearest(hn::Vec<Floats> x) {
    const Words d;
    const auto bits = hn::BitCast(d, x);
    const auto odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(d, 1));
    const auto rounded = hn::Add(bits, hn::Add(odd, hn::Set(d, 0x7fff)));
    const auto quiet = hn::Or(bits, hn::Set(d, 0x400000));
    return hn::TruncateTo(
        Shorts(), hn::ShiftRight<16>(hn::IfThenElse(hn::RebindMask(d, hn::IsNaN(x)), quiet, rounded)));
  }
};

// Corrects the nearest value for the modes that want another.
template <class Format>
HWY_INLINE hn::Vec<Shorts> narrow(hn::Vec<Floats> x, RoundMode round) {
  const Floats d;
  const Words words;
  if (round == RoundMode::CAST_ROUND) {
    // Setting the last bit moves a tie, and nothing else, past the midpoint.
    const auto nudged = hn::Or(x, hn::BitCast(d, hn::Set(words, 1)));
    return Format::nearest(hn::IfThenElse(hn::Lt(hn::Abs(x), hn::Set(d, kInfinity)), nudged, x));
  }
  const auto nearest = Format::nearest(x);
  if (round == RoundMode::CAST_NONE || round == RoundMode::CAST_RINT) return nearest;

  const auto magnitude = hn::Abs(Format::widen(nearest));
  const auto too_large = hn::Gt(magnitude, hn::Abs(x));
  const auto inexact = hn::Or(too_large, hn::Lt(magnitude, hn::Abs(x)));
  const auto one = hn::Set(words, 1);
  const auto if_inexact = hn::IfThenElseZero(hn::RebindMask(words, inexact), one);
  const auto negative = hn::ShiftRight<31>(hn::BitCast(words, x));
  auto bits =
      hn::Sub(hn::PromoteTo(words, nearest), hn::IfThenElseZero(hn::RebindMask(words, too_large), one));
  if (round == RoundMode::CAST_FLOOR) bits = hn::Add(bits, hn::And(negative, if_inexact));
  if (round == RoundMode::CAST_CEIL) bits = hn::Add(bits, hn::AndNot(negative, if_inexact));
  if (round == RoundMode::CAST_ODD) bits = hn::Or(bits, if_inexact);
  return hn::TruncateTo(Shorts(), bits);
}

HWY_INLINE hn::Vec<Floats> round_to_whole(hn::Vec<Floats> x, RoundMode round) {
  const Floats d;
#if HWY_TARGET == HWY_SCALAR  // Highway's own scalar version rounds twice.
  if (round == RoundMode::CAST_RINT) return hn::Set(d, __builtin_nearbyintf(hn::GetLane(x)));
#else
  if (round == RoundMode::CAST_RINT) return hn::Round(x);
#endif
  if (round == RoundMode::CAST_FLOOR) return hn::Floor(x);
  if (round == RoundMode::CAST_CEIL) return hn::Ceil(x);
  const auto whole = hn::Trunc(x);
  if (round != RoundMode::CAST_ROUND) return whole;
  const auto away = hn::Add(whole, hn::CopySign(hn::Set(d, 1.0F), x));
  return hn::IfThenElse(hn::Ge(hn::Abs(hn::Sub(x, whole)), hn::Set(d, 0.5F)), away, whole);
}

HWY_INLINE hn::Vec<Ints> float_to_int(hn::Vec<Floats> x, RoundMode round) {
  const auto whole = hn::IfThenZeroElse(hn::IsNaN(x), round_to_whole(x, round));
  const auto too_large = hn::RebindMask(Ints(), hn::Ge(whole, hn::Set(Floats(), 0x1p31F)));
  const auto inside = hn::Clamp(whole, hn::Set(Floats(), -0x1p31F), hn::Set(Floats(), 0x1.fffffep30F));
  return hn::IfThenElse(too_large, hn::Set(Ints(), INT32_MAX), hn::ConvertTo(Ints(), inside));
}

HWY_INLINE hn::Vec<Floats> int_to_float(hn::Vec<Ints> x, RoundMode /*round*/) {
  return hn::ConvertTo(Floats(), x);
}

template <class Format>
HWY_INLINE hn::Vec<Floats> widen(hn::Vec<Shorts> bits, RoundMode /*round*/) {
  return Format::widen(bits);
}

template <class T>
HWY_INLINE hn::Vec<Ints> extend(hn::Vec<hn::Rebind<T, Ints>> x, RoundMode /*round*/) {
  return hn::PromoteTo(Ints(), x);
}

template <class T>
HWY_INLINE hn::Vec<hn::Rebind<T, Words>> wrap(hn::Vec<Words> x, RoundMode /*round*/) {
  return hn::TruncateTo(hn::Rebind<T, Words>(), x);
}

template <class Format>
HWY_INLINE hn::Vec<Shorts> saturated(hn::Vec<Floats> x, RoundMode round) {
  const Floats d;
  const auto inside = hn::Clamp(x, hn::Set(d, -Format::kLargest), hn::Set(d, Format::kLargest));
  return narrow<Format>(hn::IfThenZeroElse(hn::IsNaN(x), inside), round);
}

HWY_INLINE hn::Vec<Ints> code_of(hn::Vec<Floats> x, Encoding encoding) {
  const Floats d;
  const Ints ints;
  const SmallFormat& format = *encoding.format;
  const auto spacing = hn::GatherIndex(d, format.spacings, hn::ShiftRight<23>(hn::BitCast(ints, hn::Abs(x))));
  auto magnitude = hn::Abs(hn::Mul(round_to_whole(hn::Div(x, spacing), encoding.round), spacing));
  if (encoding.saturates) magnitude = hn::Min(magnitude, hn::Set(d, format.largest));
  const auto key = hn::ShiftRight<SmallFormat::kKeyShift>(hn::BitCast(ints, magnitude));
  const auto code = hn::GatherIndex(ints, format.codes, key);
  const auto sign = hn::And(hn::BroadcastSignBit(hn::BitCast(ints, x)), hn::Set(ints, format.sign_bit));
  auto result = hn::Or(code, sign);
  if (!format.has_negative_zero) result = hn::IfThenZeroElse(hn::Eq(code, hn::Zero(ints)), result);
  if (!encoding.saturates) return result;
  return hn::IfThenElse(hn::RebindMask(ints, hn::IsNaN(x)), hn::Set(ints, encoding.nan), result);
}

// `kStep` converts one vector with lanes of From to one with lanes of To.
template <class From, class To, auto& kStep, class Setting = RoundMode>
void convert_with(Plane to, Plane from, Setting setting, int rows, int cols) {
  const hn::Rebind<From, Floats> input;
  const hn::Rebind<To, Floats> output;
  for (int row = 0; row < rows; ++row) {
    const uint8_t* source = from.row(row);
    uint8_t* target = to.row(row);
    int left = cols;
    for (; left >= kLanes; left -= kLanes, source += kLanes * sizeof(From), target += kLanes * sizeof(To)) {
      store(output, target, kStep(load(input, source), setting));
    }
    if (left <= 0) continue;
    HWY_ALIGN uint8_t last[4 * kLanes];
    store(output, last, kStep(load(input, source), setting));
    std::memcpy(target, last, left * sizeof(To));
  }
}

auto conversion(Type to, Type from) {
  if (from == Type::Float16) return convert_with<uint16_t, float, widen<HalfFormat>>;
  if (from == Type::BFloat16) return convert_with<uint16_t, float, widen<BFloatFormat>>;
  if (from == Type::Int8) return convert_with<int8_t, int32_t, extend<int8_t>>;
  if (from == Type::UInt8) return convert_with<uint8_t, int32_t, extend<uint8_t>>;
  if (from == Type::Int16) return convert_with<int16_t, int32_t, extend<int16_t>>;
  if (from == Type::UInt16) return convert_with<uint16_t, int32_t, extend<uint16_t>>;
  if (to == Type::Float16) return convert_with<float, uint16_t, narrow<HalfFormat>>;
  if (to == Type::BFloat16) return convert_with<float, uint16_t, narrow<BFloatFormat>>;
  if (to == Type::Int8 || to == Type::UInt8) return convert_with<uint32_t, uint8_t, wrap<uint8_t>>;
  if (to == Type::Int16 || to == Type::UInt16) return convert_with<uint32_t, uint16_t, wrap<uint16_t>>;
  if (to == Type::Int32) return convert_with<float, int32_t, float_to_int>;
  if (from == Type::Int32) return convert_with<int32_t, float, int_to_float>;
  return convert_with<float, float, round_to_whole>;
}

void convert(Plane to, Type to_type, Plane from, Type from_type, RoundMode round, int rows, int cols) {
  conversion(to_type, from_type)(to, from, round, rows, cols);
}

void saturate(Plane to, Type to_type, Plane from, RoundMode round, int rows, int cols) {
  // The usual case has a loop that does not test the mode, which pays for the saturation.
  using Nearest = std::integral_constant<RoundMode, RoundMode::CAST_RINT>;
  if (to_type == Type::Float16 && round == Nearest::value) {
    return convert_with<float, uint16_t, saturated<HalfFormat>, Nearest>(to, from, {}, rows, cols);
  }
  const auto loop = to_type == Type::Float16 ? convert_with<float, uint16_t, saturated<HalfFormat>>
                                             : convert_with<float, uint16_t, saturated<BFloatFormat>>;
  loop(to, from, round, rows, cols);
}

ConvertLoops convert_loops() {
  return {.convert = convert, .encode = convert_with<float, int32_t, code_of, Encoding>, .saturate = saturate};
}

#include "tiles/instructions/element.h"

#include <cmath>

#include "tiles/instructions/convert/small_types.h"

namespace tilestitch::tiles {
namespace {

using pto::RoundMode;

bool is_signed(Type type) {
  return (type >= Type::Int8 && type <= Type::Int64) || type == Type::Int4x2;
}

Encoding encoding_of(Type type, Rounding rounding) {
  // hifloat8_t is defined with ties away from zero.
  const RoundMode nearest = type == Type::HiFloat8 ? RoundMode::CAST_ROUND : RoundMode::CAST_RINT;
  return {&format_of(type), rounding.mode <= RoundMode::CAST_RINT ? nearest : rounding.mode,
          rounding.saturates};
}

int32_t code_of(double value, Type type) {
  float lanes[16] = {static_cast<float>(value)};
  const Plane plane = {reinterpret_cast<uint8_t*>(lanes), 0};
  simd().encode(plane, plane, encoding_of(type, {}), 1, 1);
  return get<int32_t>(lanes);
}

double round_to_whole(double x, RoundMode mode) {
  if (mode == RoundMode::CAST_RINT) return std::nearbyint(x);
  if (mode == RoundMode::CAST_ROUND) return std::round(x);
  if (mode == RoundMode::CAST_FLOOR) return std::floor(x);
  return mode == RoundMode::CAST_CEIL ? std::ceil(x) : std::trunc(x);
}

float round_to_float(Integer value, RoundMode mode) {
  const auto nearest = static_cast<float>(value);
  const auto error = static_cast<Integer>(nearest) - value;
  if (error == 0 || mode == RoundMode::CAST_NONE || mode == RoundMode::CAST_RINT) return nearest;
  const float below = error > 0 ? std::nextafter(nearest, -INFINITY) : nearest;
  const float above = error > 0 ? nearest : std::nextafter(nearest, INFINITY);
  if (mode == RoundMode::CAST_FLOOR) return below;
  if (mode == RoundMode::CAST_CEIL) return above;
  if (mode == RoundMode::CAST_TRUNC) return value > 0 ? below : above;
  if (mode == RoundMode::CAST_ODD) return (get<uint32_t>(&below) & 1) != 0 ? below : above;
  const bool tie = static_cast<Integer>(above) - value == value - static_cast<Integer>(below);
  return !tie ? nearest : value > 0 ? above : below;
}

void convert_one(uint8_t* to, Type to_type, const uint8_t* from, Type from_type, Rounding rounding) {
  Integer value = 0;
  if (!is_floating(from_type)) {
    value = get_integer(from, from_type);
  } else if (const double real = get_real(from, from_type); is_floating(to_type)) {
    return put_real(to, to_type, real);
  } else if (!std::isnan(real)) {
    value = static_cast<Integer>(std::fmin(std::fmax(round_to_whole(real, rounding.mode), -0x1p65), 0x1p65));
  }
  if (is_floating(to_type)) return put_real(to, to_type, round_to_float(value, rounding.mode));
  if (rounding.saturates && value < lowest(to_type)) value = lowest(to_type);
  if (rounding.saturates && value > highest(to_type)) value = highest(to_type);
  put_integer(to, to_type, value);
}

// The type of four bytes that holds every value of this one, if the vector loops know both.
Type widened(Type type) {
  if (type <= Type::BFloat16 || is_small_float(type)) return Type::Float32;
  const bool fits = type == Type::Int32 || (bytes_of(type) < 4 && !is_floating(type) && type != Type::Bool);
  return fits ? Type::Int32 : type;
}

bool is_word(Type type) {
  return type == Type::Float32 || type == Type::Int32;
}

void convert_by_vectors(Plane to, Type to_type, Plane from, Type from_type, int rows, int cols,
                        Rounding rounding) {
  const Simd& loops = simd();
  const Plane between = {scratch(Area::Conversion), 4 * int64_t{cols}};
  const auto step = [&](Type type) {
    if (type == from_type) return;
    const Plane next = type == to_type ? to : between;
    if (is_small(from_type)) {
      decode(next, from, from_type, rows, cols);
    } else if (has_four_bits(type)) {
      pack_nibbles(next, from, rows, cols);
    } else if (rounding.saturates && (type == Type::Float16 || type == Type::BFloat16)) {
      loops.saturate(next, type, from, rounding.mode, rows, cols);
    } else {
      loops.convert(next, type, from, from_type, rounding.mode, rows, cols);
    }
    from = next;
    from_type = type;
  };
  const auto bound = [&](Op op, int32_t limit) {
    loops.apply(op, Type::Int32, between, {from}, {{reinterpret_cast<uint8_t*>(&limit), 0}, 1}, rows, cols);
    from = between;
  };

  step(is_small(from_type) ? Type::Float32 : widened(from_type));
  step(widened(to_type));
  if (is_small_float(to_type)) {
    loops.encode(between, from, encoding_of(to_type, rounding), rows, cols);
    from = between;
    from_type = Type::Int32;
    to_type = has_four_bits(to_type) ? Type::Int4x2 : Type::UInt8;
  } else if (rounding.saturates && !is_floating(to_type) && to_type != Type::Int32) {
    bound(Op::Max, static_cast<int32_t>(lowest(to_type)));
    bound(Op::Min, static_cast<int32_t>(highest(to_type)));
  }
  step(to_type);
}

}  // namespace

Integer get_integer(const void* from, Type type) {
  if (type == Type::Int4x2) return static_cast<int8_t>(get<pto::int4b_t>(from));
  switch (bytes_of(type)) {
    case 1:
      return is_signed(type) ? Integer{get<int8_t>(from)} : get<uint8_t>(from);
    case 2:
      return is_signed(type) ? Integer{get<int16_t>(from)} : get<uint16_t>(from);
    case 4:
      return is_signed(type) ? Integer{get<int32_t>(from)} : get<uint32_t>(from);
    default:
      return is_signed(type) ? Integer{get<int64_t>(from)} : get<uint64_t>(from);
  }
}

Integer lowest(Type type) {
  return is_signed(type) ? -highest(type) - 1 : 0;
}

Integer highest(Type type) {
  return (Integer{1} << (bits_of(type) - (is_signed(type) ? 1 : 0))) - 1;
}

void put_integer(void* to, Type type, Integer value) {
  if (has_four_bits(type)) return put(to, static_cast<uint8_t>((get<uint8_t>(to) & 0xf0) | (value & 15)));
  switch (bytes_of(type)) {
    case 1:
      return put(to, static_cast<uint8_t>(value));
    case 2:
      return put(to, static_cast<uint16_t>(value));
    case 4:
      return put(to, static_cast<uint32_t>(value));
    default:
      return put(to, static_cast<uint64_t>(value));
  }
}

double get_real(const void* from, Type type) {
  if (type == Type::Float32) return get<float>(from);
  if (type == Type::Float16) return get<half>(from);
  if (type == Type::BFloat16) return get<bfloat16_t>(from);
  if (type == Type::Float64) return get<double>(from);
  if (is_small(type)) return format_of(type).values[get<uint8_t>(from)];
  return static_cast<double>(get_integer(from, type));
}

void put_real(void* to, Type type, double value) {
  if (type == Type::Float32) return put(to, static_cast<float>(value));
  if (type == Type::Float16) return put<half>(to, value);
  if (type == Type::BFloat16) return put<bfloat16_t>(to, value);
  if (type == Type::Float64) return put(to, value);
  put_integer(to, type, is_small_float(type) ? code_of(value, type) : static_cast<Integer>(value));
}

bool all_within(Plane from, int rows, int cols, int32_t limit) {
  int32_t* const extremes = reinterpret_cast<int32_t*>(scratch(Area::Conversion));
  simd().reduce_rows(Op::Max, Type::Int32, extremes, from, rows, cols);
  simd().reduce_rows(Op::Min, Type::Int32, extremes + rows, from, rows, cols);
  for (int i = 0; i < 2 * rows; ++i) {
    if (extremes[i] > limit || extremes[i] < -limit) return false;
  }
  return true;
}

void convert(Plane to, Type to_type, Plane from, Type from_type, int rows, int cols, Rounding rounding) {
  const int to_size = bytes_of(to_type);
  const int from_size = bytes_of(from_type);
  if (to_type == from_type) {
    const int count = has_four_bits(to_type) ? (cols + 1) / 2 : cols;
    return copy(row_major(to, to_size), row_major(from, from_size), rows, count);
  }
  if (8 * to.pitch == int64_t{cols} * bits_of(to_type) &&
      8 * from.pitch == int64_t{cols} * bits_of(from_type)) {
    cols *= rows;
    rows = 1;
  }

  // The mode does not matter to an Int32 that is a float exactly.
  const bool directed =
      from_type == Type::Int32 && to_type == Type::Float32 && rounding.mode > RoundMode::CAST_RINT;
  if (is_word(widened(to_type)) && is_word(widened(from_type)) &&
      (!directed || all_within(from, rows, cols, 1 << 24))) {
    return convert_by_vectors(to, to_type, from, from_type, rows, cols, rounding);
  }
  for (int row = 0; row < rows; ++row) {
    for (int64_t col = 0; col < cols; ++col) {
      convert_one(to.row(row) + col * to_size, to_type, from.row(row) + col * from_size, from_type, rounding);
    }
  }
}

}  // namespace tilestitch::tiles

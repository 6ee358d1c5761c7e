// Remainders, in the steps by which the chip computes them.
#include <algorithm>
#include <cmath>

#include <pto/cpu/arithmetic.hpp>

#include "tiles/instructions/arithmetic/domain.h"

namespace tilestitch::tiles {
namespace {

// Whether the chip has no integer division, and so converts the sources of TREM to float where they are.
constexpr PerChip<bool> kDividesAsFloat = {true, false};

// Whether TREMS, like TREM, corrects the sign when a quotient was rounded up to a whole number.
constexpr PerChip<bool> kCorrectsScalarForm = {true, false};

int32_t saturated(float value) {
  return std::isnan(value) ? 0 : static_cast<int32_t>(std::clamp<double>(value, INT32_MIN, INT32_MAX));
}

void divide_as_float(const Instruction& instruction, const Domain& domain, const TileView& a, Term b) {
  const Source x = domain.stage(whole(a), Area::First), y = domain.stage(b, Area::Second);
  const Plane rest = domain.dense(Area::Third);
  int32_t inexact = 0;
  const auto as_float = [&](int32_t value) {
    if (std::abs(int64_t{value}) > 1 << 24 && static_cast<double>(static_cast<float>(value)) != value)
      inexact = value;
    return static_cast<float>(value);
  };
  for_each_element<int32_t>(rest, x, y, domain.rows, domain.cols, [&](int32_t top, int32_t bottom) {
    const float dividend = as_float(top), divisor = as_float(bottom);
    const uint32_t quotient = bottom == 0 ? 0 : saturated(std::floor(dividend / divisor));
    const uint32_t product = quotient * (b.kind == Term::Scalar ? bottom : saturated(divisor));
    const float left = as_float(static_cast<int32_t>(saturated(dividend) - product));
    return saturated(left * divisor < 0 ? left + divisor : left);
  });
  if (inexact != 0) {
    object(instruction, "rounds {} to float on {}, so its result is not exact. Keep the operands within 2^24",
           inexact, instruction.chip().name);
    for_each_element<int32_t>(plane_of(a), x, x, domain.rows, domain.cols,
                              [](int32_t value, int32_t) { return saturated(static_cast<float>(value)); });
  }
  if (b.kind != Term::Scalar) {
    const Plane floats = domain.dense(Area::Result);
    convert(floats, Type::Float32, y, Type::Int32, domain.rows, domain.cols);
    copy(matrix_of(tile_of(b)), row_major(floats, 4), domain.rows, domain.cols);
  }
  domain.store(rest);
}

void divide_integers(const Instruction& instruction, const Domain& domain, Source x, Source y, bool floors) {
  const Plane truncated = domain.dense(Area::Third), floored = domain.dense(Area::Result);
  domain.apply(Op::Fmod, truncated, x, y);
  if (!floors) return domain.store(truncated);
  domain.apply(Op::ToSignOf, floored, {truncated}, y);
  if (domain.type != Type::Int64) return domain.store(floored);
  if (!same_bytes(truncated, floored, domain.rows, truncated.pitch)) {
    object(instruction,
           "gives a remainder of int64_t the sign of the dividend on {}, not of the divisor. Add the divisor "
           "where they differ",
           instruction.chip().name);
  }
  domain.store(truncated);
}

}  // namespace

void take_remainder(const Instruction& instruction, const TileView& to, const TileView& a, Term b,
                    Op rounding, bool exact) {
  if (is_empty(to)) return;
  const Domain domain(instruction, to);
  const int rows = domain.rows, cols = domain.cols;
  const bool floors = rounding == Op::Floor;
  const bool as_float = to.type == Type::Int32 && kDividesAsFloat[instruction.site.chip];
  TileAccess spoiled = as_float ? domain.access_of(b) : TileAccess{};
  spoiled.use = TileAccess::Destroy;
  begin(instruction, {domain.access_of(whole(a)), domain.access_of(b), spoiled, domain.written()});
  if (as_float) return divide_as_float(instruction, domain, a, b);

  const Source x = domain.stage(whole(a), Area::First), y = domain.stage(b, Area::Second);
  if (!is_floating(to.type)) return divide_integers(instruction, domain, x, y, floors);

  const Plane rest = domain.dense(Area::Third);
  exact = exact && to.type == Type::Float32;
  if (exact) {
    for_each_element<float>(rest, x, y, rows, cols,
                            [](float top, float bottom) { return std::fmod(top, bottom); });
  } else {
    domain.apply(Op::Div, rest, x, y);
    domain.apply(rounding, rest, {rest}, {rest});
    domain.apply(Op::Mul, rest, {rest}, y);
    domain.apply(Op::Sub, rest, x, {rest});
  }
  if (to.type == Type::Float16) {
    const Plane halves = {scratch(Area::Result), 2 * int64_t{cols}};
    convert(halves, to.type, rest, domain.work, rows, cols, {pto::RoundMode::CAST_TRUNC});
    convert(rest, domain.work, halves, to.type, rows, cols);
  }
  if (floors && (exact || b.kind != Term::Scalar || kCorrectsScalarForm[instruction.site.chip]))
    domain.apply(Op::ToSignOf, rest, {rest}, y);
  domain.store(rest);
}

}  // namespace tilestitch::tiles

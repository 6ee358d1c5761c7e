// Elementwise instructions. Narrow types are widened first, and rounded where the chip rounds.
#include <algorithm>
#include <cmath>

#include <pto/cpu/arithmetic.hpp>

#include "tiles/instructions/arithmetic/domain.h"

namespace tilestitch::tiles {
namespace {

// Whether some instructions with a scalar do nothing unless source and destination have one valid size.
constexpr PerChip<bool> kSkipsUnequalSizes = {true, false};

// Whether TSUBS negates its scalar as a float, and TDIVS in place multiplies by the reciprocal.
constexpr PerChip<bool> kRewritesScalars = {true, false};

// Whether a multiply-add of floats rounds only once, even where one of halves rounds each step.
constexpr PerChip<bool> kFusesFloats = {false, true};

bool is_skipped(const Instruction& instruction, const TileView& to, const TileView& from) {
  constexpr Opcode kStrict[] = {Opcode::TADDS, Opcode::TSUBS,  Opcode::TDIVS,
                                Opcode::TMINS, Opcode::TRECIP, Opcode::TAXPY};
  if (same_valid_size(to, from) || !kSkipsUnequalSizes[instruction.site.chip] ||
      std::ranges::count(kStrict, instruction.opcode) == 0) {
    return false;
  }
  // Refuses worse faults first.
  begin({instruction.name, instruction.site}, PIPE_V,
        {reads(from, to.valid_rows, to.valid_cols), writes(to)});
  object(instruction,
         "does nothing on {}, since its source's valid size is {} x {} and its destination's {} x {}. Make "
         "them equal",
         instruction.chip().name, from.valid_rows, from.valid_cols, to.valid_rows, to.valid_cols);
  return true;
}

void run(const Instruction& instruction, const TileView& to, Op op, Term a, Term b) {
  const Domain domain(instruction, to);
  begin(instruction,
        {domain.access_of(a), is_unary(op) ? TileAccess{} : domain.access_of(b), domain.written()});
  domain.compute(instruction, op, a, b);
}

void run_on_bits(const Instruction& instruction, const TileView& to, Op op, Term a, Term b) {
  constexpr Type kBySize[] = {Type::UInt8, Type::UInt16, Type::Int32, Type::Int64};
  const int size = bytes_of(to.type);
  const Type type = kBySize[__builtin_ctz(size)];
  const TileView target = retyped(to, type), left = retyped(tile_of(a), type);
  const TileView right = b.kind == Term::Scalar ? left : retyped(tile_of(b), type);
  if (b.kind != Term::Scalar) b = whole(right);

  const Domain valid(instruction, target);
  begin(instruction, {valid.access_of(whole(left)), valid.access_of(b), valid.written()});
  const int unit = size == 1 && to.order == Order::ND && kPairsBytes[instruction.site.chip] ? 2 : 1;
  Domain(target, target, to.valid_rows, round_up(to.valid_cols, unit))
      .compute(instruction, op, whole(left), b);
}

// A float that is a few units off may round to the wrong 16-bit value, so these take C's slower power.
void raise_narrow_floats(const Instruction& instruction, const TileView& to, Term a, Term b) {
  const Domain domain(instruction, to);
  begin(instruction, {domain.access_of(a), domain.access_of(b), domain.written()});
  for_each_element<float>(domain.result(), domain.stage(a, Area::First), domain.stage(b, Area::Second),
                          domain.rows, domain.cols,
                          [](float base, float exponent) { return std::pow(base, exponent); });
  domain.finish();
}

void subtract_through_float(const Instruction& instruction, const TileView& to, Term a, int32_t scalar) {
  const auto negated = static_cast<int32_t>(std::min<double>(-static_cast<float>(scalar), INT32_MAX));
  if (-int64_t{negated} != scalar) {
    object(instruction, "subtracts {} instead of {} on {}, which rounds the scalar to float. Use TADDS",
           -int64_t{negated}, scalar, instruction.chip().name);
  }
  run(instruction, to, Op::Add, a, {Term::Scalar, &negated});
}

void multiply_by_reciprocal(const Instruction& instruction, const TileView& to, Term a, const void* scalar) {
  uint32_t reciprocal = 0;
  put_real(&reciprocal, to.type, 1 / static_cast<float>(get_real(scalar, to.type)));
  run(instruction, to, Op::Mul, a, {Term::Scalar, &reciprocal});
}

// The chip looks at the sign of the base only after it has written the destination.
void object_to_lost_signs(const Instruction& instruction, const TileView& to, Term a, Term b) {
  if (to.type != Type::Float32 || to.data != tile_of(a).data ||
      instruction.row().overlap[instruction.site.chip] != Overlap::Power) {
    return;
  }
  const Domain domain(instruction, to);
  const Source bases = domain.stage(a, Area::First), exponents = domain.stage(b, Area::Second);
  for (int row = 0; row < domain.rows; ++row) {
    for (int col = 0; col < domain.cols; ++col) {
      const auto base = get<float>(element_of(bases, 4, row, col));
      if (!(base < 0) || std::abs(std::fmod(get<float>(element_of(exponents, 4, row, col)), 2.0F)) != 1)
        continue;
      return object(
          Rule::Overlap, instruction,
          "has dst on its base, and so on {} loses the sign of an odd power of {}. Give dst bytes of "
          "its own",
          instruction.chip().name, base);
    }
  }
}

void raise_to_power(const Instruction& instruction, const TileView& to, Op op, Term a, Term b) {
  if ((only(to.type) & (kHalf | kBFloat)) != 0) return raise_narrow_floats(instruction, to, a, b);
  const Domain domain(instruction, to);
  begin(instruction, {domain.access_of(a), domain.access_of(b), domain.written()});
  object_to_lost_signs(instruction, to, a, b);
  domain.compute(instruction, op, a, b);
}

}  // namespace

void elementwise(const Instruction& instruction, const TileView& to, Op op, Term a, Term b) {
  if (is_empty(to) || is_skipped(instruction, to, tile_of(a.kind == Term::Scalar ? b : a))) return;
  if (is_bitwise(op)) return run_on_bits(instruction, to, op, a, b);
  if (op == Op::Pow || op == Op::PrecisePow) return raise_to_power(instruction, to, op, a, b);
  if (b.kind == Term::Scalar && kRewritesScalars[instruction.site.chip]) {
    if (op == Op::Sub && to.type == Type::Int32)
      return subtract_through_float(instruction, to, a, get<int32_t>(b.source));
    if (op == Op::Div && is_floating(to.type) && to.data == tile_of(a).data)
      return multiply_by_reciprocal(instruction, to, a, b.source);
  }
  run(instruction, to, op, a, b);
}

void chain(const Instruction& instruction, const TileView& to, Op first, Term a, Term b, Op second, Term c) {
  if (is_empty(to)) return;
  const Domain domain(instruction, to);
  begin(instruction, {domain.access_of(a), domain.access_of(b), domain.access_of(c), domain.written()});
  const Plane between = domain.dense(Area::Third);
  domain.apply(first, between, domain.stage(a, Area::First), domain.stage(b, Area::Second));
  domain.apply(second, domain.result(), {between},
               is_unary(second) ? Source{between} : domain.stage(c, Area::First));
  domain.finish();
}

void multiply_add(const Instruction& instruction, const TileView& to, Term a, Term b, Term c, bool relu) {
  if (is_empty(to) || is_skipped(instruction, to, tile_of(a))) return;
  const Domain domain(instruction, to);
  begin(instruction, {domain.access_of(a), domain.access_of(b), domain.access_of(c), domain.written()});
  const Source x = domain.stage(a, Area::First), y = domain.stage(b, Area::Second);
  const Plane result = domain.result();
  if (rounds_each_step(instruction) && !(to.type == Type::Float32 && kFusesFloats[instruction.site.chip])) {
    const Plane product = domain.dense(Area::Third);
    domain.apply(Op::Mul, product, x, y);
    round_to(to.type, product, domain.rows, domain.cols);
    domain.apply(Op::Add, result, {product}, domain.stage(c, Area::First));
  } else {
    simd().multiply_add(result, x, y, domain.stage(c, Area::Third), domain.rows, domain.cols);
  }
  if (relu) domain.apply(Op::Relu, result, {result}, {result});
  domain.finish();
}

}  // namespace tilestitch::tiles

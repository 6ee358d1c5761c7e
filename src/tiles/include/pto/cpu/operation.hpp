// What an elementwise instruction or a reduction computes. Private.
#pragma once

#include <pto/cpu/type_sets.hpp>

namespace tilestitch::tiles {

enum class Op : uint8_t {
  Add,
  Sub,
  Mul,
  Div,
  Max,
  Min,
  ExpDif,
  Leaky,  // a > 0 ? a : a * b
  Pow,    // Of floats, exp(b ln a) with each step rounded.
  PrecisePow,
  Fmod,      // Has the sign of a.
  ToSignOf,  // a + b if their signs differ, else a. Of floats, the sign of their product decides.
  And,
  Or,
  Xor,
  Shl,
  Shr,
  // The rest ignore their second operand.
  Exp,
  SubnormalExp,  // Exp gives zero where this gives a subnormal.
  Log,
  Sqrt,
  Rsqrt,
  Recip,
  Neg,
  Abs,
  Relu,
  Not,
  Trunc,
  Floor,
  ToHalf,  // The nearest one, as a float.
  ToBFloat,
};

constexpr bool is_unary(Op op) {
  return op >= Op::Exp;
}

constexpr TypeSet kReals = kFloating | kBFloat;

// The library does not build without a body for each of these, nor the header with a row that has others.
constexpr TypeSet types_of(Op op) {
  switch (op) {
    case Op::Add:
    case Op::Sub:
    case Op::Mul:
    case Op::Div:
    case Op::Max:
    case Op::Min:
    case Op::Pow:
    case Op::ToSignOf:
    case Op::Recip:
    case Op::Neg:
    case Op::Abs:
    case Op::Relu:
      return kNumbers;
    case Op::ExpDif:
    case Op::Leaky:
    case Op::PrecisePow:
    case Op::Exp:
    case Op::SubnormalExp:
    case Op::Log:
    case Op::Sqrt:
    case Op::Rsqrt:
    case Op::Trunc:
    case Op::Floor:
    case Op::ToHalf:
    case Op::ToBFloat:
      return kReals;
    case Op::Fmod:
    case Op::Shl:
    case Op::Shr:
      return kIntegers;
    case Op::And:
    case Op::Or:
    case Op::Xor:
    case Op::Not:
      return kEveryType;
  }
  return 0;
}

// It works on the bits of any type, as on an integer's.
constexpr bool is_bitwise(Op op) {
  return types_of(op) == kEveryType;
}

constexpr int count_ops() {
  int count = 0;
  while (types_of(static_cast<Op>(count)) != 0) ++count;
  return count;
}

}  // namespace tilestitch::tiles

// What an elementwise instruction or a reduction computes. Private.
#pragma once

#include <cstdint>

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
  Fmod,
  And,
  Or,
  Xor,
  Shl,
  Shr,
  // The rest ignore their second operand.
  Exp,
  Log,
  Sqrt,
  Rsqrt,
  Recip,
  Neg,
  Abs,
  Relu,
  Not,
};

}  // namespace tilestitch::tiles

// The columns of the table of instructions. Private.
#pragma once

#include <tilestitch_chips.h>
#include <pto/cpu/type_sets.hpp>

namespace tilestitch::tiles {

template <class T>
struct PerChip {
  T a2a3, a5;

  constexpr T operator[](ChipId chip) const { return chip == ChipId::A2A3 ? a2a3 : a5; }
};

// The pipe of an instruction that has no usual one: the buffers of its operands decide.
constexpr pipe_t kByBuffers = PIPE_ALL;

struct Row {
  const char* name;
  pipe_t pipe = PIPE_S;

  // A line for each overload, without the name. It writes operands named dst..., and tmp is its work tile.
  const char* forms = "";
  const char* result = "";

  PerChip<TypeSet> types = {};  // Of its main operand. A chip with none lacks the instruction.

  // What the chip refuses but an earlier release took. It still runs, and is reported.
  PerChip<TypeSet> tolerated = {};

  PerChip<bool> spoils_tmp = {};
  PerChip<bool> rounds_each_step = {};  // To the element type. Otherwise only the result is rounded.

  const char* notes = "";
  PerChip<const char*> quirks = {"", ""};
};

// Names a row. The first, 0, stands for what a kernel calls that is no instruction.
enum class Opcode : uint8_t;

}  // namespace tilestitch::tiles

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

// The next four columns name a formula of the library's. The reference page says what each comes to.

// What the instruction takes on the chip.
enum class Cost : uint8_t {
  Issue,  // Only the scalar unit's time.
  Move,   // On the vector unit, OneSource.
  Product,
  OneSource,
  TwoSources,
  TwoSteps,
  ManySteps,
  Function,
  Division,
  ReciprocalRoot,
  Conversion,
  Selection,
  RowFold,
  ColumnFold,
  RowBroadcast,
  RowExpansion,
  CostlyRowExpansion,
  Gather,
  Transposition,
  Sort,
  ScalarLoop,
};

// The barriers and flags within the chip's code for an instruction.
enum class Syncs : uint8_t {
  None,
  BeforeSources,
  AfterSources,
  Around,
  EachStep,
  EachStepOfValues,
  WithTmp,
  ScalarUnit,
  ScalarSources,
  ScalarResults,
  ScalarIntegers,
  ScalarTmp,
  SingleElement,
  Division,
  Power,
  Comparison,
  Partial,
  RowFold,
  RowSearch,
  RowExpansion,
  Conversion,
  Quantization,
  Dequantization,
  Padding,
  Transposition,
  Window,
  Gather,
  Join,
  Merge,
  MergeUntilExhausted,
  Sequence,
};

// What the chip writes from the address of tmp.
enum class WorkTile : uint8_t {
  Unused,
  Block,
  LikeResult,
  ValidLikeResult,
  OneRow,
  Remainder,
  Mask,
  RowSum,
  RowExtreme,
  RowSearch,
  HalfTheRows,
  HalfAStrip,
  ColumnSearch,
  WidenedColumn,
  Conversion,
  Quantization,
  Transposition,
  Gather,
  Sequence,
  SortByElements,
  SortByBytes,
  Merge,
  BoxedScales,
};

// Where the destination may lie on a source.
enum class Overlap : uint8_t {
  InStrips,
  InRows,
  HeadsFirst,
  RowExpansion,  // Up to here, it may always be exactly a source.
  FinishedRows,
  Never,
  NotFirstSource,
  Remainder,
  Division,
  Power,
  Comparison,
  Partial,
  RowFold,
  RowSearch,
  ColumnFold,
  FirstRow,
  ColumnSearch,
  RowBroadcast,
  ColumnBroadcast,
  ColumnExpansion,
  Quantization,
  Microscaling,
  Dequantization,
  Padding,
  ThroughTmp,
  Transposition,
  Gather,
  Histogram,
  Join,
  Interleave,
  Deinterleave,
  Sort,
  Merge,
};

struct Row {
  const char* name;
  const char* spelling = nullptr;  // What a kernel writes, if that is another row's name.
  pipe_t pipe = PIPE_S;
  Cost cost = Cost::Issue;

  // A line for each overload, without the name. It writes operands named dst..., and tmp is its work tile.
  const char* forms = "";
  const char* result = "";

  PerChip<TypeSet> types = {};  // Of its main operand. A chip with none lacks the instruction.

  // What the chip refuses but an earlier release took. It still runs, and is reported.
  PerChip<TypeSet> tolerated = {};

  PerChip<Syncs> syncs = {};
  PerChip<WorkTile> work_tile = {};
  PerChip<Overlap> overlap = {Overlap::InStrips, Overlap::InRows};

  PerChip<bool> rounds_each_step = {};  // To the element type. Otherwise only the result is rounded.

  const char* notes = "";
  PerChip<const char*> quirks = {"", ""};
};

// Names a row. The first, 0, stands for what a kernel calls that is no instruction.
enum class Opcode : uint8_t;

}  // namespace tilestitch::tiles

// One call of an instruction, as the rules for its operands see it.
#pragma once

#include <span>
#include <string>

#include <pto/cpu/table.hpp>

#include "tiles/instructions/element.h"
#include "tiles/instructions/monitor.h"

namespace tilestitch::tiles {

struct Call {
  const Instruction& instruction;
  std::span<const TileAccess> accesses;  // The sources come first, in the order of the instruction's form.
  Variant variant;

  template <class Rule>
  Rule rule(PerChip<Rule> Row::*column) const {
    return (row_of(instruction.opcode).*column)[instruction.site.chip];
  }

  // The first tile that it reads, and the last that it writes. Only for an instruction that has one.
  const TileAccess& source() const {
    const TileAccess* access = &accesses.front();
    while (!is_read(*access)) ++access;
    return *access;
  }
  const TileAccess& result() const {
    const TileAccess* access = &accesses.back();
    while (!is_written(*access)) --access;
    return *access;
  }

  int index_of(const TileAccess& access) const { return static_cast<int>(&access - accesses.data()); }

  static bool is_read(const TileAccess& access) {
    return access.tile != nullptr && access.use == TileAccess::Read;
  }
  static bool is_written(const TileAccess& access) {
    return access.tile != nullptr && access.use == TileAccess::Write;
  }
};

inline int size_of(const TileAccess& access) {
  return bytes_of(access.tile->type);
}

inline int elements_per_block(const TileAccess& access) {
  return elements_per_block(access.tile->type);
}

inline int elements_per_repeat(const TileAccess& access) {
  return elements_per_repeat(access.tile->type);
}

inline int repeats_of(const TileAccess& access) {
  return (access.cols * size_of(access) + kRepeatBytes - 1) / kRepeatBytes;
}

// Such as "src1 at 0x400".
std::string name_of(const Call& call, const TileAccess& access);

// Whether a row reduction folds the repeats of each row in tmp before it reduces them.
inline bool folds_in_tmp(const TileAccess& source) {
  return (only(source.tile->type) & kFloating) != 0 && source.cols > elements_per_repeat(source);
}

// Whether one step widens a column to a block for each row. PTO lets the two share bytes then.
inline bool is_widened_at_once(int rows) {
  return rows <= pto::REPEAT_MAX;
}

// The rows that TTRANS takes at a time.
inline int square_of(Type type) {
  return bytes_of(type) == 1 ? 32 : 16;
}

// Whether TTRANS goes through tmp, on a chip where it can. Otherwise it takes a scalar loop.
inline bool transposes_in_tmp(const Call& call) {
  if (call.variant.form != Form::Usual) return call.variant.tmp_bytes != 0;
  const TileView& to = *call.result().tile;
  return to.order == Order::ND && to.cols % square_of(to.type) == 0;
}

}  // namespace tilestitch::tiles

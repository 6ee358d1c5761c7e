// The kinds of fault that are reported. A finding names its rule, and so does a comment that silences it.
#pragma once

#include <cstdint>

namespace tilestitch::tiles {

enum class Rule : uint8_t {
  Race,
  Barrier,
  Unfinished,
  Flag,
  Pipe,
  Placement,
  Undefined,
  Overwritten,
  Overlap,
  WorkTile,
  Operand,
  View,
  Role,
  Unwritten,
  Signal,
  CacheLine,
};

// By Rule.
inline constexpr const char* kRuleNames[] = {
    "race",    "barrier",   "unfinished", "flag", "pipe", "placement", "undefined", "overwritten",
    "overlap", "work-tile", "operand",    "view", "role", "unwritten", "signal",    "cache-line"};

}  // namespace tilestitch::tiles

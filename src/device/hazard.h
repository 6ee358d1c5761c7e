// Something that a kernel does which would be wrong on a chip. Users know it as a finding.
#pragma once

#include <cstdint>
#include <string>

#include "base/origin.h"

namespace tilestitch::device {

// A finding names its rule, and so does a comment that silences it.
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
  Limit,
};

// By Rule.
inline constexpr const char* kRuleNames[] = {
    "race",      "barrier",     "unfinished", "flag",       "pipe",    "placement",
    "undefined", "overwritten", "overlap",    "work-tile",  "operand", "view",
    "role",      "unwritten",   "signal",     "cache-line", "limit"};

inline const char* name_of(Rule rule) {
  return kRuleNames[static_cast<int>(rule)];
}

struct SourceLine {
  std::string file;  // Empty if there is none. A relative path starts in the program's folder.
  int number = 0;    // 0 if it is not known.

  std::string text() const { return number == 0 ? file : file + ":" + std::to_string(number); }
};

struct Hazard {
  Rule rule;
  bool is_error;  // Else a warning.
  SourceLine at;
  SourceLine other;     // Of the other instruction, if two are involved.
  std::string message;  // What is wrong and what to do.

  // The first task in which it was seen. The kernel is empty if the device does not know the task.
  std::string kernel = {};
  uint64_t task = 0;
  SourceLine call = {};
  uint32_t scope = 0;  // From these two the device fills in `origin`.
  uint16_t stack = 0;
  Origin origin = {};

  std::string allowed_because = {};  // Not empty if a comment silences it.
  bool is_new = true;                // No earlier run of the program had it.

  bool fails_run() const { return is_error && allowed_because.empty(); }
  bool warns() const { return !is_error && allowed_because.empty() && is_new; }

  // As a failed task gives it.
  std::string cause() const { return at.text() + ": " + message + " [" + name_of(rule) + "]"; }

  std::string text() const {
    if (kernel.empty()) return cause();
    return "kernel '" + kernel + "' (task " + std::to_string(task) + ", called at " + call.text() +
           origin.text() + "): " + cause();
  }
};

}  // namespace tilestitch::device

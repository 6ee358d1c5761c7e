// How an instruction reports what runs here but is wrong on the chip.
#pragma once

#include "tiles/cores/core.h"
#include "tiles/cores/rule.h"

namespace tilestitch::tiles {

enum class Severity : uint8_t {
  Error,    // If the run is checked. Otherwise a warning.
  Warning,  // For a rule that rests on less than a device header or a report from hardware.
};

// `problem` follows the position and name of the instruction. It may return, so the caller must go on safely.
void vreport(Rule rule, Severity severity, const Instruction& instruction, fmt::string_view problem,
             fmt::format_args values);

template <class... Values>
[[gnu::cold, gnu::noinline]] void object(Rule rule, const Instruction& instruction,
                                         fmt::format_string<Values...> problem, Values... values) {
  vreport(rule, Severity::Error, instruction, problem, fmt::make_format_args(values...));
}

template <class... Values>
[[gnu::cold, gnu::noinline]] void object(const Instruction& instruction,
                                         fmt::format_string<Values...> problem, Values... values) {
  vreport(Rule::Operand, Severity::Error, instruction, problem, fmt::make_format_args(values...));
}

template <class... Values>
[[gnu::cold, gnu::noinline]] void caution(Rule rule, const Instruction& instruction,
                                          fmt::format_string<Values...> problem, Values... values) {
  vreport(rule, Severity::Warning, instruction, problem, fmt::make_format_args(values...));
}

}  // namespace tilestitch::tiles

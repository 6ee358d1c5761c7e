// How a core reports what runs here but is wrong on the chip.
#pragma once

#include "device/hazard.h"
#include "tiles/cores/core.h"

namespace tilestitch::tiles {

using device::Rule;

class Hazards;

enum class Severity : uint8_t {
  Fatal,    // An error after which even a run that lists all its findings stops.
  Error,    // If the run is checked. Otherwise a warning.
  Warning,  // For a rule that rests on less than a device header or a report from hardware.
};

// What is broken, and where.
struct Breach {
  Rule rule;
  const Instruction& instruction;
  CallSite other = {};  // Of the other instruction, if two are involved.
  Severity severity = Severity::Error;
};

// `problem` follows the position and name of the instruction. It throws RunError or returns, so the caller
// must be able to go on.
void vreport(const Breach& breach, fmt::string_view problem, fmt::format_args values);

// These copy the values, and are not inlined, so that their callers keep theirs in registers.

template <class... Values>
[[gnu::cold, gnu::noinline]] void report(const Breach& breach, fmt::format_string<Values...> problem,
                                         Values... values) {
  vreport(breach, problem, fmt::make_format_args(values...));
}

template <class... Values>
[[gnu::cold, gnu::noinline]] void object(Rule rule, const Instruction& instruction,
                                         fmt::format_string<Values...> problem, Values... values) {
  vreport({rule, instruction}, problem, fmt::make_format_args(values...));
}

template <class... Values>
[[gnu::cold, gnu::noinline]] void object(const Instruction& instruction,
                                         fmt::format_string<Values...> problem, Values... values) {
  vreport({Rule::Operand, instruction}, problem, fmt::make_format_args(values...));
}

template <class... Values>
[[gnu::cold, gnu::noinline]] void caution(Rule rule, const Instruction& instruction,
                                          fmt::format_string<Values...> problem, Values... values) {
  vreport({rule, instruction, {}, Severity::Warning}, problem, fmt::make_format_args(values...));
}

// A site that has only an address in the kernel's machine code. Finding its line is slow, so that waits for a
// report.
CallSite site_of_code(const void* code, ChipId chip);
device::SourceLine line_of(const CallSite& site, const Hazards& hazards);

}  // namespace tilestitch::tiles

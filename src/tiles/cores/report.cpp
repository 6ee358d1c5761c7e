#include "tiles/cores/report.h"

#include "tiles/cores/hazards.h"
#include "tiles/cores/kernel_call.h"

namespace tilestitch::tiles {
namespace {

// In place of a line: the site's `file` is an address of code.
constexpr int32_t kCodeAddress = -1;

// A kernel can pass a place millions of times, so each thread remembers some that let it go on.
struct Passed {
  uint64_t run;
  Rule rule;
  Severity severity;
  const char *file, *other_file;
  int32_t line, other_line;

  bool operator==(const Passed&) const = default;
};

constexpr size_t kRemembered = 61;
constinit thread_local Passed passed[kRemembered] = {};

// For kernels that run without the runtime.
Hazards& unclaimed() {
  static Hazards hazards;
  return hazards;
}

Hazards& hazards_of(const KernelCall* call) {
  return call != nullptr && call->hazards != nullptr ? *call->hazards : unclaimed();
}

}  // namespace

device::SourceLine line_of(const CallSite& site, const Hazards& hazards) {
  if (site.file == nullptr) return {};
  if (site.line == kCodeAddress) return hazards.locate(site.file);
  return {site.file, site.line};
}

CallSite site_of_code(const void* code, ChipId chip) {
  return {static_cast<const char*>(code), kCodeAddress, chip};
}

std::string position(const CallSite& site) {
  return line_of(site, hazards_of(this_core().call)).text();
}

void vreport(const Breach& breach, fmt::string_view problem, fmt::format_args values) {
  const DepthScope inside = enter_runtime();
  const KernelCall* const call = this_core().call;
  Hazards& hazards = hazards_of(call);
  const CallSite& site = breach.instruction.site;
  const Passed place = {hazards.run(),     breach.rule, breach.severity,  site.file,
                        breach.other.file, site.line,   breach.other.line};
  const size_t hash = reinterpret_cast<uintptr_t>(site.file) + static_cast<size_t>(site.line) * 7 +
                      static_cast<size_t>(breach.other.line);
  Passed& remembered = passed[hash % kRemembered];
  if (remembered == place && breach.severity != Severity::Fatal) return;

  const bool is_checked = call != nullptr && call->check != nullptr;
  device::Hazard hazard = {
      .rule = breach.rule,
      .is_error = is_checked && breach.severity != Severity::Warning,
      .at = line_of(site, hazards),
      .other = line_of(breach.other, hazards),
      .message = fmt::format("{} {}", breach.instruction.name, fmt::vformat(problem, values))};
  if (call != nullptr && call->task.kernel != nullptr) {
    hazard.kernel = call->task.kernel;
    hazard.task = call->task.number;
    hazard.call = {call->task.file, call->task.line};
    hazard.scope = call->task.scope;
    hazard.stack = call->task.stack;
  }
  hazards.add(std::move(hazard), breach.severity == Severity::Fatal);
  remembered = place;

  for (const device::Hazard& each : unclaimed().take()) {
    if (each.warns()) fmt::print(stderr, "tilestitch: warning: {}\n", each.text());
  }
}

}  // namespace tilestitch::tiles

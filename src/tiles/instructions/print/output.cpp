#include "tiles/instructions/print/output.h"

#include <cstdio>

#include "tiles/cores/core.h"
#include "tiles/cores/kernel_call.h"

namespace tilestitch::tiles {
namespace {

PrintOrigin origin_of_core() {
  const Core& core = this_core();
  if (core.call == nullptr) return {.block = core.block};
  const KernelCall& call = *core.call;
  return {call.task.kernel, call.task.number, core.block, call.cores() > 1 ? core.subcore() : -1};
}

PrintOrigin (*find_origin)() = origin_of_core;

// Whoever has left a line open. Under the lock of stdout, which a forked child gets unlocked.
std::optional<PrintOrigin> unfinished;

std::string label_of(const PrintOrigin& origin) {
  std::string label = "[";
  if (origin.kernel != nullptr) label += fmt::format("task {}, kernel '{}', ", origin.task, origin.kernel);
  label += fmt::format("block {}", origin.block);
  if (origin.subcore >= 0) label += fmt::format(", {}", subcore_name(origin.subcore));
  return label + "] ";
}

// `text` lacks the label of its first line. Going through stdout keeps the order with a plain printf.
void write_out(const PrintOrigin& origin, const std::string& label, std::string_view text, bool may_go_on) {
  flockfile(stdout);
  if (!may_go_on || unfinished != origin) {
    if (unfinished) std::fputc('\n', stdout);
    std::fputs(label.c_str(), stdout);
  }
  std::fwrite(text.data(), 1, text.size(), stdout);
  std::fflush(stdout);
  unfinished = text.ends_with('\n') ? std::nullopt : std::optional(origin);
  funlockfile(stdout);
}

}  // namespace

void find_print_origins_with(PrintOrigin (*find)()) {
  find_origin = find;
}

void print_lines(std::string_view text) {
  if (text.empty()) return;
  const PrintOrigin origin = find_origin();
  const std::string label = label_of(origin);
  std::string labelled;
  for (const char letter : text) {
    if (labelled.ends_with('\n')) labelled += label;
    labelled += letter;
  }
  write_out(origin, label, labelled, /*may_go_on=*/true);
}

void print_paragraph(std::string_view text) {
  const PrintOrigin origin = find_origin();
  write_out(origin, label_of(origin), text, /*may_go_on=*/false);
}

}  // namespace tilestitch::tiles

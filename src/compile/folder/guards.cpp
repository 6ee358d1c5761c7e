#include "compile/folder/guards.h"

#include <algorithm>

#include "base/elf.h"
#include "base/installation.h"
#include "base/text.h"

namespace tilestitch::compile {
namespace {

bool contains_any(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view word) { return contains(text, word); });
}

}  // namespace

std::vector<Retry> retries_for_kernel(const fs::path& folder, const fs::path& file) {
  // A compiler's notes name the header that has the other declaration.
  const auto clashes = [](const CompilerRun& failed) {
    return contains_any(failed.finished.output,
                        {"pto/cpu/built_in", "pto/cpu/constants.hpp", "pto/cpu/fixpipe.hpp",
                         "pto/cpu/helpers.hpp", "tilestitch_printf.h"});
  };
  const auto has_device_branch = [folder, file](const CompilerRun& failed) {
    return std::ranges::any_of(failed.read + Words{file}, [&](const fs::path& source) {
      return !is_within(normal_path(folder / source).native(),
                        normal_path(installation_root() / "share").native()) &&
             contains_any(try_read_file(folder / source).value_or(""),
                          {"__CCE_AICORE__", "__DAV_C220", "__DAV_C310", "__NPU_ARCH__"});
    });
  };
  return {
      {.applies = clashes, .flags = {"-DTILESTITCH_NO_BUILT_INS"}},
      {.applies = has_device_branch,
       .flags = {"-DTILESTITCH_NO_BUILT_INS", "-DTILESTITCH_NO_DEVICE_MACROS"},
       .accepts = [](const fs::path& binary) { return !does_nothing(binary); },
       .warning = "the code for the device compiler does not compile for a CPU, so the kernel was compiled "
                  "without __CCE_AICORE__ and the like, and may differ from what a chip runs. Put code "
                  "that only a chip can run under #ifndef __CPU_SIM"}};
}

bool has_guard(const fs::path& source) {
  return contains_any(try_read_file(source).value_or(""), {"__CCE_AICORE__", "__DAV_", "NPU_ARCH"});
}

bool does_nothing(const fs::path& binary) {
  // A return on x86-64 and on Arm, with and without a landing pad.
  constexpr std::string_view kReturns[] = {"\xc3", "\xf3\x0f\x1e\xfa\xc3", "\xc0\x03\x5f\xd6",
                                           "\x5f\x24\x03\xd5\xc0\x03\x5f\xd6"};
  const std::string bytes = try_read_file(binary).value_or("");
  const std::optional<Elf> elf = Elf::parse(bytes);
  return elf && std::ranges::any_of(elf->defined(), [&](const Elf::Symbol& symbol) {
           return symbol.name == "tilestitch_kernel" &&
                  std::ranges::count(kReturns, elf->bytes_of(symbol)) != 0;
         });
}

}  // namespace tilestitch::compile

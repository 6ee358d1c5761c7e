#include "cpu/watch/flags.h"

#include "base/installation.h"
#include "base/text.h"
#include "compile/toolchain/compiler.h"

namespace tilestitch::cpu {
namespace {

bool has_sanitizer(const Words& flags) {
  return std::ranges::any_of(flags, [](const std::string& flag) { return flag.starts_with("-fsanitize="); });
}

// The name may be a wrapper's, so the compiler is asked.
Words flags_of_compiler() {
  const std::string macros =
      run_command({compile::host_compiler() + Words{"-dM", "-E", "-x", "c++", "/dev/null"}}).output;
  // Each access of a loop keeps one place in the code, so that the checker finds its pattern.
  if (contains(macros, "#define __clang__ ")) {
    return {"-fno-sanitize-link-runtime",
            "-fno-sanitize-thread-func-entry-exit",
            "-fno-unroll-loops",
            "-fno-vectorize",
            "-fno-slp-vectorize",
            "-mllvm",
            "-tsan-distinguish-volatile",
            "-mllvm",
            "-tsan-instrument-read-before-write"};
  }
  // A shared object gets no runtime if that is said to be static.
  Words flags = {"-static-libtsan", "-U__SANITIZE_THREAD__", "-include",
                 installation_root() / "share/tilestitch/watch/gcc_prelude.h"};
  constexpr std::string_view kVersion = "#define __GNUC__ ";
  constexpr int kFirstToTellVolatile = 11;
  const size_t version = macros.find(kVersion);
  if (version == std::string::npos || std::atoi(&macros[version + kVersion.size()]) < kFirstToTellVolatile)
    return flags;
  return flags + Words{"--param=tsan-distinguish-volatile=1", "--param=tsan-instrument-func-entry-exit=0",
                       "-Wno-tsan"};
}

}  // namespace

bool can_watch(const BuildOptions& options) {
  return !options.pins.contains("pto") && !has_sanitizer(compile::host_compiler()) &&
         std::ranges::none_of(options.file_flags,
                              [](const auto& file) { return has_sanitizer(file.second); });
}

void add_watching(compile::Toolchain& toolchain) {
  const Words flags = Words{"-g1",
                            "-fsanitize=thread",
                            "-U_FORTIFY_SOURCE",
                            "-fno-builtin-memcpy",
                            "-fno-builtin-memmove",
                            "-fno-builtin-memset"} +
                      flags_of_compiler();
  const Words hooks = {"-Wl,--wrap=memcpy,--wrap=memmove,--wrap=memset",
                       installation_root() / "lib/libtilestitch_watch.a"};
  for (compile::Toolchain::Commands* const commands : {&toolchain.cube, &toolchain.vector}) {
    commands->compile = commands->compile + flags;
    commands->libraries = hooks + commands->libraries;
  }
}

}  // namespace tilestitch::cpu

#include "cpu/watch/flags.h"

#include <algorithm>

#include "base/installation.h"
#include "compile/compiler_family.h"
#include "compile/toolchain/compiler.h"

namespace tilestitch::cpu {
namespace {

bool has_sanitizer(const Words& flags) {
  return std::ranges::any_of(flags, [](const std::string& flag) { return flag.starts_with("-fsanitize="); });
}

// With either compiler, each access of the source keeps one place in the code: a report needs its line, and
// the checker finds the pattern of a loop by it.
Words clang_flags() {
  Words flags = {"-fno-sanitize-link-runtime", "-fno-sanitize-thread-func-entry-exit", "-fno-unroll-loops",
                 "-fno-vectorize", "-fno-slp-vectorize"};
  for (const char* option :
       {"-tsan-distinguish-volatile", "-tsan-instrument-read-before-write", "-enable-tail-merge=false",
        "-simplifycfg-sink-common=false", "-simplifycfg-hoist-common=false"}) {
    flags = flags + Words{"-mllvm", option};
  }
  return flags;
}

Words gcc_flags(int version) {
  constexpr int kFirstToTellVolatile = 11;
  // A shared object gets no runtime if that is said to be static.
  Words flags = {"-static-libtsan",
                 "-U__SANITIZE_THREAD__",
                 "-fno-crossjumping",
                 "-fno-tree-tail-merge",
                 "-fno-code-hoisting",
                 "-fno-builtin-memcpy",
                 "-fno-builtin-memmove",
                 "-fno-builtin-memset",
                 "-include",
                 installation_root() / "share/tilestitch/watch/gcc_prelude.h"};
  if (version < kFirstToTellVolatile) return flags;
  return flags + Words{"--param=tsan-distinguish-volatile=1", "--param=tsan-instrument-func-entry-exit=0",
                       "-Wno-tsan"};
}

}  // namespace

bool can_watch(const BuildOptions& options) {
  return !options.pins.contains("pto") && !has_sanitizer(compile::host_compiler()) &&
         std::ranges::none_of(options.file_flags,
                              [](const auto& file) { return has_sanitizer(file.second); });
}

void add_watching(compile::Toolchain& toolchain, const BuildOptions& options) {
  const compile::CompilerFamily family = compile::ask_family(compile::host_compiler(), options);
  const Words flags = Words{"-g1", "-fsanitize=thread", "-U_FORTIFY_SOURCE"} +
                      (family.is_clang ? clang_flags() : gcc_flags(family.gcc_version));
  const Words hooks = {"-Wl,--wrap=memcpy,--wrap=memmove,--wrap=memset",
                       installation_root() / "lib/libtilestitch_watch.a"};
  for (compile::Toolchain::Commands* const commands : {&toolchain.cube, &toolchain.vector}) {
    commands->compile = commands->compile + flags;
    commands->libraries = hooks + commands->libraries;
  }
}

}  // namespace tilestitch::cpu

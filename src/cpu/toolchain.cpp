#include "cpu/toolchain.h"

#include "base/installation.h"
#include "base/words.h"
#include "compile/compiler_family.h"
#include "compile/folder/compile_commands.h"
#include "compile/folder/refusals.h"
#include "compile/toolchain/compiler.h"
#include "cpu/watch/flags.h"
#include "tiles/refusals/refusal.h"

namespace tilestitch::cpu {
namespace {

// Line tables tell where a program crashed, and with its frames from where it called a kernel. The compilers
// would merge calls that differ only in their lines. In Clang's DWARF 5, addr2line misses inlined calls.
Words call_tracing(bool is_clang) {
  const Words frames = {"-g1", "-fno-omit-frame-pointer", "-fno-optimize-sibling-calls"};
  if (!is_clang) return frames + Words{"-fno-crossjumping", "-fno-tree-tail-merge", "-fno-ipa-icf"};
  return frames + Words{"-gdwarf-4", "-g1",
                        "-mllvm",    "-enable-tail-merge=false",
                        "-mllvm",    "-sink-common-insts=false"};
}

// A third of GCC's time for a kernel would go into tracing the tile header's macros, and into the many stores
// that set up calls of the tile library. Clang knows none of these flags.
Words time_savers(bool is_clang) {
  if (is_clang) return {};
  return {"-ftrack-macro-expansion=0", "-fno-schedule-insns2",
          "--param=sccvn-max-alias-queries-per-access=20", "--param=dse-max-alias-queries-per-store=20"};
}

compile::Toolchain toolchain_with(const Words& compiler, bool is_clang, ChipId chip) {
  const std::filesystem::path& root = installation_root();
  // With -fstack-clash-protection a large frame meets the guard page instead of jumping over it.
  const Words common = compiler + Words{"-std=c++17",
                                        "-O2",
                                        "-fPIC",
                                        "-shared",
                                        "-pipe",
                                        "-fvisibility=hidden",
                                        "-fstack-clash-protection",
                                        "-I.",
                                        "-I" + (root / "include").native()};
  const Words linking = {"-Wl,-z,defs", "-Xlinker",
                         "--version-script=" + (root / "share/tilestitch/exports.map").native()};
  const Words kernel =
      common + time_savers(is_clang) +
      Words{"-I" + (root / "share/tilestitch/cpu").native(), "-D__CPU_SIM",
            std::string("-D") + chip_of(chip).pto_macro, "-include", "tilestitch_predefined.h"};
  const Words libraries = linking + Words{tiles_library()};
  const auto summarize = compile::summarize_refusals(std::bind_front(tiles::describe_refusal, chip));
  return {
      .program = {common + call_tracing(is_clang), linking},
      .cube = {.compile = kernel + Words{"-D__DAV_CUBE__"}, .libraries = libraries, .summarize = summarize},
      .vector = {.compile = kernel + Words{"-D__DAV_VEC__"}, .libraries = libraries, .summarize = summarize}};
}

// A build for an NPU needs no compiler for the host, and an editor brings its own.
Words compiler_for_editors() try { return compile::host_compiler(); } catch (const CompileError&) {
  return {"c++"};
}

}  // namespace

compile::Toolchain toolchain_for(ChipId chip, const BuildOptions& options) {
  const Words compiler = compile::host_compiler();
  return toolchain_with(compiler, compile::is_clang(compiler, options), chip);
}

void write_compile_commands(const compile::Source& source, ChipId chip, const BuildOptions& options) {
  // Only the preprocessor's flags are written, and both families take the same.
  compile::write_compile_commands(source, toolchain_with(compiler_for_editors(), /*is_clang=*/true, chip),
                                  options);
}

compile::FolderBinaries build(const compile::Source& source, ChipId chip, const BuildOptions& options,
                              bool watched, bool debug) {
  compile::Toolchain toolchain = toolchain_for(chip, options);
  if (watched) add_watching(toolchain, options);
  if (debug) {
    for (auto* const commands : {&toolchain.program, &toolchain.cube, &toolchain.vector})
      commands->compile += {"-O0", "-g", "-DTILESTITCH_DEBUG"};
  }
  compile::FolderBinaries binaries = compile::build_folder(source, toolchain, options);
  binaries.is_watched = watched;
  return binaries;
}

}  // namespace tilestitch::cpu

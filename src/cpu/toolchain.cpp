#include "cpu/toolchain.h"

#include "base/installation.h"
#include "base/words.h"
#include "compile/toolchain/compiler.h"
#include "cpu/watch/flags.h"

namespace tilestitch::cpu {

namespace {

// A third of GCC's time for a kernel would go into tracing the tile header's macros, and into the many stores
// that set up calls of the tile library. Clang knows none of these flags.
Words time_savers(const Words& compiler) {
  std::error_code ignored;
  const std::string name = std::filesystem::canonical(compiler[0], ignored).filename();
  const bool is_gcc = name.find("g++") != std::string::npos && name.find("clang") == std::string::npos;
  if (!is_gcc) return {};
  return {"-ftrack-macro-expansion=0", "-fno-schedule-insns2",
          "--param=sccvn-max-alias-queries-per-access=20", "--param=dse-max-alias-queries-per-store=20"};
}

}  // namespace

compile::Toolchain toolchain_for(ChipId chip) {
  const std::filesystem::path& root = installation_root();
  // With -fstack-clash-protection a large frame meets the guard page instead of jumping over it.
  const Words common = compile::host_compiler() + Words{"-std=c++17",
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
      common + time_savers(common) +
      Words{"-I" + (root / "share/tilestitch/cpu").native(), "-D__CPU_SIM",
            std::string("-D") + chip_of(chip).pto_macro, "-include", "tilestitch_predefined.h"};
  const Words tiles = linking + Words{tiles_library()};
  // Line tables tell where a program crashed, and with its frames from where it called a kernel.
  return {
      .program = {common + Words{"-g1", "-fno-omit-frame-pointer", "-fno-optimize-sibling-calls"}, linking},
      .cube = {kernel + Words{"-D__DAV_CUBE__"}, tiles},
      .vector = {kernel + Words{"-D__DAV_VEC__"}, tiles}};
}

compile::FolderBinaries build(const std::filesystem::path& folder, ChipId chip, const BuildOptions& options,
                              bool watched, bool debug) {
  compile::list_kernels(folder);  // The likelier mistake is reported before an absent compiler.
  compile::Toolchain toolchain = toolchain_for(chip);
  if (watched) add_watching(toolchain);
  if (debug) {
    for (auto* const commands : {&toolchain.program, &toolchain.cube, &toolchain.vector})
      commands->compile = commands->compile + Words{"-O0", "-g"};
  }
  return compile::build_folder(folder, toolchain, options);
}

}  // namespace tilestitch::cpu

#include <algorithm>
#include <cstdio>

#include <fmt/core.h>
#include <tilestitch/build.h>
#include <tilestitch/error.h>

#include "base/files.h"
#include "compile/parallel.h"
#include "compile/pins.h"
#include "compile/toolchain/compiler.h"

namespace tilestitch {

using namespace compile;

int run_pinned(const Words& arguments, const BuildOptions& options) {
  if (arguments.empty()) throw ArgumentError("no compiler to run; give it and its arguments after --");
  const std::vector<Pin> pins = parse_pins(options.pins);
  if (!find_program(arguments[0])) {
    throw CompileError(
        fmt::format("no compiler: '{}' is not an executable file or a program on PATH", arguments[0]));
  }
  if (std::ranges::count(CompilerLine(arguments, {}).sources, "-") > 0) {
    throw ArgumentError("cannot prove pins for a source on standard input; put it in a file");
  }

  const Command command{.arguments = arguments, .timeout = options.command_timeout, .capture = false};
  std::atomic<bool> stop = false;
  int exit_code = 0;
  const auto run = [&](size_t) {
    try {
      exit_code = pins.empty() ? run_command(command, stop).exit_code
                               : run_compiler(command, pins, PrivateFolder().path(), stop).finished.exit_code;
    } catch (const Error& error) {
      throw CompileError(with_pins(error.what(), pins), error.code());
    }
  };
  run_in_parallel({{}}, 1, stop, run, [&] {
    if (options.interrupted && options.interrupted())
      throw CompileError("the compile was interrupted", ErrorCode::Interrupted);
  });
  if (exit_code != 0 && !pins.empty())
    std::fprintf(stderr, "tilestitch: %s\n", with_pins(arguments[0] + " failed", pins).c_str());
  return exit_code;
}

}  // namespace tilestitch

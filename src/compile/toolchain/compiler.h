// One run of a compiler: pins enforced, and a record of what it read.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/process.h"
#include "compile/toolchain/compiler_reports.h"
#include "compile/toolchain/search_order.h"

namespace tilestitch::compile {

struct CompilerRun {
  Finished finished;
  std::vector<std::string> arguments;  // With the flags that were added.
  // Sources and headers, as the compiler spells them. Empty if it did not report them all.
  std::vector<std::string> read;
  SearchPath search;
};

// `scratch` is an empty folder for this run alone. A broken pin is thrown as CompileError, and leaves no
// object.
CompilerRun run_compiler(Command command, const std::vector<Pin>& pins, const std::filesystem::path& scratch,
                         const std::atomic<bool>& stop);

// The words of $CXX, else c++, with paths made absolute. Throws CompileError if there is no such program.
std::vector<std::string> host_compiler();

}  // namespace tilestitch::compile

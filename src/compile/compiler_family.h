// Whether a compiler takes GCC's flags or Clang's.
#pragma once

#include <tilestitch/build.h>

#include "base/words.h"

namespace tilestitch::compile {

struct CompilerFamily {
  bool is_clang = false;
  int gcc_version = 0;  // The major one.
};

// Asks the compiler, and keeps its answer in the cache. One that fails counts as GCC, so that the error comes
// from compiling the user's file.
CompilerFamily ask_family(const Words& compiler, const BuildOptions& options);

// Asks only if the name does not tell, as that of a launcher or a wrapper does not.
bool is_clang(const Words& compiler, const BuildOptions& options);

}  // namespace tilestitch::compile

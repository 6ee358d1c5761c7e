// `tilestitch cc`: someone else's compile, with our pins. Exported for the Python binding alone.
#pragma once

#include <string>
#include <vector>

#include <tilestitch/build.h>

namespace tilestitch::compile {

// Runs a compiler with the pins of `options` enforced, on this process's output streams and without the
// cache. Returns its exit code. Throws CompileError, and leaves no object, if a pin was broken.
TILESTITCH_API int run_pinned(const std::vector<std::string>& arguments, const BuildOptions& options);

}  // namespace tilestitch::compile

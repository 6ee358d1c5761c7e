// What `tilestitch doctor` says about compiling. Exported for the Python binding alone.
#pragma once

#include <vector>

#include <tilestitch/compiler.h>

namespace tilestitch::compile {

// The host compiler, the cache, and each folder that a compiler searches ahead of the user's. Starts
// compilers.
TILESTITCH_API std::vector<Finding> inspect_compilers();

}  // namespace tilestitch::compile

// The compile_commands.json of a program folder, from which an editor learns how its files are compiled.
#pragma once

#include "compile/folder/folder.h"

namespace tilestitch::compile {

// Of the toolchain's flags, it takes those that decide what is read. It leaves alone a file that it did not
// write itself, and failing to write is no error. Throws ArgumentError for a bad folder, constant or pin.
void write_compile_commands(const Source& source, const Toolchain& toolchain, const BuildOptions& options);

}  // namespace tilestitch::compile

// How programs and kernels become shared objects for the CPU device.
#pragma once

#include "compile/folder/folder.h"
#include "device/chips.h"

namespace tilestitch::cpu {

compile::Toolchain toolchain_for(ChipId chip, const BuildOptions& options);

// For an editor. Throws ArgumentError, or CompileError for a pin whose content has changed.
void write_compile_commands(const compile::Source& source, ChipId chip, const BuildOptions& options);

// A `watched` kernel reports its plain loads and stores to the checker. Throws ArgumentError or CompileError.
compile::FolderBinaries build(const compile::Source& source, ChipId chip, const BuildOptions& options,
                              bool watched = false, bool debug = false);

}  // namespace tilestitch::cpu

// Clang, as a stand-in for ccec's front end: it finds what only a chip's compiler or loader would refuse.
// The rules are in docs/reference/device-code.md.
#pragma once

#include <tilestitch/build.h>

#include "compile/folder/folder.h"
#include "device/chips.h"

namespace tilestitch::ascend {

// For the kernels of one sort of core, cube or vector. Empty if there is no clang.
compile::Toolchain::Inspect device_code_check(ChipId chip, CoreKind core);

// With `refuse`, throws CompileError for the faults of kernels that the program asks for, and leaves out any
// other faulty one. Otherwise it warns of each.
void report_faults(compile::FolderBinaries& binaries, bool refuse, const BuildOptions& options);

}  // namespace tilestitch::ascend

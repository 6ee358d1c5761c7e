// Every device sorts a program's kernels in this way.
#pragma once

#include <tilestitch/error.h>

#include "run/program.h"

namespace tilestitch::device {

// `load` makes a kernel of one of `binaries`, or throws CompileError. That matters at once only if the
// program is known to ask for the kernel.
template <class Binaries, class Load>
void load_kernels(const std::vector<Binaries>& binaries, std::vector<run::Kernel>& kernels,
                  std::vector<run::AbsentKernel>& absent, const Load& load) {
  for (const Binaries& files : binaries) {
    if (!files.absence.empty()) {
      absent.push_back({files.name, files.absence});
      continue;
    }
    try {
      kernels.push_back(load(files));
    } catch (const CompileError& error) {
      if (files.is_asked_for) throw;
      absent.push_back({files.name, error.what()});
    }
  }
}

}  // namespace tilestitch::device

// Runs a program's own code so that a crash or an exception in it becomes a RunError with its line.
#pragma once

#include <atomic>
#include <functional>

#include "cpu/library.h"

namespace tilestitch::cpu {

void run_guarded(const std::function<void()>& enter, const Library& program, const CodeRange& code,
                 const std::atomic<bool>* interrupted);

}  // namespace tilestitch::cpu

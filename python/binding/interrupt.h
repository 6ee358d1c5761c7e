// Ctrl-C during a run. Python's own handler only sets a flag, which nothing reads while the main thread is in
// a kernel, so ours goes in front of it.
#pragma once

#include <tilestitch/tilestitch.h>

namespace tilestitch::python {

// What Ctrl-C will trigger from now on, or null on any thread but the main one. Needs the GIL.
Interrupter* watch_for_interrupt();

}  // namespace tilestitch::python

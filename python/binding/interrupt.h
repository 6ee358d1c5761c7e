// Ctrl-C during a run. Python's own handler only sets a flag, which nothing reads while the main thread is in
// a kernel, so ours goes in front of it.
#pragma once

#include <tilestitch/tilestitch.h>

#include "gil.h"

namespace tilestitch::python {

// What Ctrl-C will trigger from now on, or null on any thread but the main one. Needs the GIL.
Interrupter* watch_for_interrupt();

// Calls the action without Python's lock, and with what Ctrl-C triggers.
template <class Action>
auto interruptibly(const Action& action) {
  Interrupter* const interrupter = watch_for_interrupt();
  if (PyErr_CheckSignals() != 0)
    throw nanobind::python_error();  // It came while the arguments were converted.
  try {
    const Unlocked unlocked;
    return action(interrupter);
  } catch (const RunError&) {
    if (PyErr_CheckSignals() != 0) throw nanobind::python_error();
    throw;
  }
}

}  // namespace tilestitch::python

// Lets go of Python's lock, and takes it again, in a way that is safe while the interpreter exits.
//
// From then on CPython ends any other thread that asks for the lock, with pthread_exit. Unwinding C++ frames
// that way would abort the process, so such a thread waits for the process to end instead, as it does from
// Python 3.14.
#pragma once

#include <cxxabi.h>
#include <unistd.h>

#include <memory>

#include <nanobind/nanobind.h>

namespace tilestitch::python {

template <class Action>
void or_wait_for_exit(const Action& action) {
  try {
    action();
  } catch (const abi::__forced_unwind&) {
    while (true) pause();
  }
}

class Unlocked {
 public:
  Unlocked() : state_(PyEval_SaveThread()) {}
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;

  ~Unlocked() {
    or_wait_for_exit([this] { PyEval_RestoreThread(state_); });
  }

 private:
  PyThreadState* const state_;
};

// For a callback, on a thread of Python's.
template <class Action>
void with_lock(const Action& action) {
  PyThreadState* const state = PyGILState_GetThisThreadState();
  while (state == nullptr) pause();  // The interpreter is gone.
  if (PyGILState_Check() != 0) return action();
  or_wait_for_exit([state] { PyEval_RestoreThread(state); });
  const std::unique_ptr<PyThreadState, void (*)(PyThreadState*)> locked(state, PyEval_ReleaseThread);
  or_wait_for_exit(action);
}

using CallUnlocked = nanobind::call_guard<Unlocked>;

}  // namespace tilestitch::python

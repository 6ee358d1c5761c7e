#include "interrupt.h"

#include <pthread.h>
#include <signal.h>

#include <nanobind/nanobind.h>

namespace tilestitch::python {
namespace {

Interrupter interrupter;
void (*python_handler)(int) = nullptr;

void on_interrupt(int signal) {
  python_handler(signal);
  interrupter.interrupt();
}

// 0 until it is known. The main thread of a forked child is the one that forked.
unsigned long main_thread = 0;
[[maybe_unused]] const int kChildrenForget = pthread_atfork(nullptr, nullptr, [] {
  main_thread = 0;
  new (&interrupter) Interrupter;  // Its run, if it had one, is the parent's.
});

bool is_main_thread() {
  if (main_thread == 0) {
    const nanobind::object thread = nanobind::module_::import_("threading").attr("main_thread")();
    main_thread = nanobind::cast<unsigned long>(thread.attr("ident"));
  }
  return PyThread_get_thread_ident() == main_thread;
}

}  // namespace

Interrupter* watch_for_interrupt() {
  if (!is_main_thread()) return nullptr;
  interrupter.reset();
  // Each signal.signal() puts Python's handler back, so every run must look.
  struct sigaction action;
  sigaction(SIGINT, nullptr, &action);
  const bool is_plain =
      action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN && (action.sa_flags & SA_SIGINFO) == 0;
  // Any other handler may be chained to ours.
  if (is_plain && action.sa_handler != on_interrupt &&
      (!python_handler || action.sa_handler == python_handler)) {
    python_handler = action.sa_handler;
    action.sa_handler = on_interrupt;
    sigaction(SIGINT, &action, nullptr);
  }
  return &interrupter;
}

}  // namespace tilestitch::python

#include "interrupt.h"

#include <pthread.h>
#include <signal.h>

#include <algorithm>
#include <array>

#include <nanobind/nanobind.h>

namespace tilestitch::python {
namespace {

Interrupter interrupter;

// The handlers that ours has covered. A host may chain to ours or put it back later, after we have covered
// the host's in turn, so each has an entry point of its own.
struct Layer {
  struct sigaction covered;
  std::atomic<bool> is_entered;
};
Layer layers[8];

template <size_t kLayer>
void on_interrupt(int signal, siginfo_t* info, void* context) {
  Layer& layer = layers[kLayer];
  if (layer.is_entered.exchange(true)) {
    PyErr_SetInterrupt();  // The handlers pass the signal round in a circle that leaves Python's out.
  } else if ((layer.covered.sa_flags & SA_SIGINFO) != 0) {
    layer.covered.sa_sigaction(signal, info, context);
  } else {
    layer.covered.sa_handler(signal);
  }
  layer.is_entered = false;
  interrupter.interrupt();
}

constexpr std::array kEntries = {on_interrupt<0>, on_interrupt<1>, on_interrupt<2>, on_interrupt<3>,
                                 on_interrupt<4>, on_interrupt<5>, on_interrupt<6>, on_interrupt<7>};

void cover(struct sigaction action) {
  for (size_t index = 0; index < kEntries.size(); ++index) {
    struct sigaction& covered = layers[index].covered;
    if (covered.sa_handler == nullptr) covered = action;
    if (covered.sa_handler != action.sa_handler) continue;
    action.sa_sigaction = kEntries[index];
    sigaction(SIGINT, &action, nullptr);
    return;
  }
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
  const bool is_handled = action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN;
  if (is_handled && std::ranges::count(kEntries, action.sa_sigaction) == 0) cover(action);
  return &interrupter;
}

}  // namespace tilestitch::python

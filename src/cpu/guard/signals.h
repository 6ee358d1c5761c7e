// Keeps the guard's signal handlers in place, on top of whatever the host process installs.
#pragma once

#include <signal.h>

#include <array>

namespace tilestitch::cpu {

inline constexpr std::array kFaultSignals = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT};

inline int alarm_signal() {
  return SIGRTMIN + 6;
}

inline sigset_t guard_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, alarm_signal());
  for (const int signal : kFaultSignals) sigaddset(&signals, signal);
  return signals;
}

// Returns false for a signal that is not ours, which then goes to the handler that was there before.
using SignalHandler = bool (*)(int signal, siginfo_t* info, void* context);

// Installs the handler unless it is there. Returns whether it was. Safe in a signal handler.
bool claim_signal(int signal, SignalHandler handler) noexcept;

}  // namespace tilestitch::cpu

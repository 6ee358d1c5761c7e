#include "cpu/guard/signals.h"

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <utility>

namespace tilestitch::cpu {
namespace {

using Action = void (*)(int, siginfo_t*, void*);

// A handler that the host puts over ours may call ours, or put it back later, after we have covered it in
// turn. So each layer has an entry point of its own, which knows what lies beneath that layer.
constexpr size_t kLayers = 8;
// Handlers that pass a signal on this often are passing it round in a circle.
constexpr int kMostPasses = 64;

struct Layer {
  std::atomic<sighandler_t> covered;
  std::atomic<bool> takes_info;
};

struct Claim {
  std::atomic<SignalHandler> handler;
  std::atomic<size_t> layers_used;
  Layer layers[kLayers];
};

Claim claims[NSIG];

void pass_on(const Layer& layer, int signal, siginfo_t* info, void* context) {
  struct sigaction covered {};
  covered.sa_handler = layer.covered;
  const bool would_recur = signal != alarm_signal() && info->si_code > 0;  // A fault cannot be ignored.
  const int passes = ++info->si_errno;                                     // Linux leaves this field 0.
  if (covered.sa_handler == SIG_IGN && !would_recur) return;
  if (covered.sa_handler == SIG_DFL || covered.sa_handler == SIG_IGN || passes > kMostPasses) {
    ::signal(signal, SIG_DFL);
    raise(signal);
    return;
  }
  if (layer.takes_info) {
    covered.sa_sigaction(signal, info, context);
  } else {
    covered.sa_handler(signal);
  }
}

template <size_t kLayer>
void enter(int signal, siginfo_t* info, void* context) {
  const int saved_errno = errno;
  const bool handled = claims[signal].handler.load()(signal, info, context);
  errno = saved_errno;
  if (!handled) pass_on(claims[signal].layers[kLayer], signal, info, context);
}

template <size_t... kLayer>
constexpr std::array<Action, kLayers> entries_of(std::index_sequence<kLayer...> /*layers*/) {
  return {enter<kLayer>...};
}

constexpr std::array<Action, kLayers> kEntries = entries_of(std::make_index_sequence<kLayers>());

size_t layer_over(Claim& claim, const struct sigaction& current) {
  for (size_t index = 0; index < std::min(claim.layers_used.load(), kLayers); ++index) {
    if (claim.layers[index].covered == current.sa_handler) return index;
  }
  const size_t index = std::min(claim.layers_used++, kLayers - 1);
  claim.layers[index].takes_info = (current.sa_flags & SA_SIGINFO) != 0;
  claim.layers[index].covered = current.sa_handler;
  return index;
}

}  // namespace

bool claim_signal(int signal, SignalHandler handler) noexcept {
  struct sigaction action;
  sigaction(signal, nullptr, &action);
  const auto* const ours = std::ranges::find(kEntries, action.sa_sigaction);
  // A host that saves and restores a handler with signal() drops its flags.
  if (ours != kEntries.end() && (action.sa_flags & SA_SIGINFO) != 0) return true;

  claims[signal].handler = handler;
  const Action entry = ours != kEntries.end() ? *ours : kEntries[layer_over(claims[signal], action)];
  action = {};
  action.sa_sigaction = entry;
  // Without SA_RESTART, so that an alarm brings a kernel back from a system call that blocks.
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;
  sigaction(signal, &action, nullptr);
  return false;
}

}  // namespace tilestitch::cpu

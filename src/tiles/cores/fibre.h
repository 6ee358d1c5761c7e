// A stack of its own for a core, so that it can wait without holding up its thread.
#pragma once

#include <boost/context/detail/fcontext.hpp>

#include "tiles/cores/core.h"

namespace tilestitch::tiles {

// Belongs to one thread. A fibre that is started again, or destroyed, is not unwound: kernels own nothing.
class Fibre {
 public:
  Fibre() = default;
  Fibre(const Fibre&) = delete;
  Fibre& operator=(const Fibre&) = delete;
  ~Fibre();

  // `body` begins at the next resume().
  void start(void (*body)(void* argument) noexcept, void* argument);

  // Runs the fibre until it suspends or ends.
  void resume();

  // Called on the fibre.
  void suspend();

  // Tells the sanitizers that the thread is about to jump off its fibre, if it is on one.
  static void before_jump();

  bool ended() const { return ended_; }

 private:
  static void enter(boost::context::detail::transfer_t from) noexcept;

  // The guard is as large as the stack, so that no frame that could have fitted jumps over it.
  static constexpr size_t kStackBytes = 4 << 20;
  Reservation memory_{2 * kStackBytes};
  uint8_t* stack_ = nullptr;

  void (*body_)(void*) noexcept = nullptr;
  void* argument_ = nullptr;
  bool ended_ = true;
  boost::context::detail::fcontext_t context_ = nullptr, caller_ = nullptr;

  // For the sanitizers.
  static constinit inline thread_local Fibre* running_ = nullptr;
  [[maybe_unused]] const void* caller_stack_ = nullptr;
  [[maybe_unused]] size_t caller_stack_bytes_ = 0;
  [[maybe_unused]] void *identity_ = nullptr, *caller_identity_ = nullptr;
};

}  // namespace tilestitch::tiles

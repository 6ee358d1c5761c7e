#include "tiles/cores/fibre.h"

#include <sys/mman.h>

#include <utility>

#include <tilestitch/error.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#define UNDER_ASAN(call) call
#else
#define UNDER_ASAN(call)
#endif

#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#define UNDER_TSAN(call) call
#else
#define UNDER_TSAN(call)
#endif

namespace tilestitch::tiles {

namespace context = boost::context::detail;

Fibre::~Fibre() {  // NOLINT(modernize-use-equals-default)
  UNDER_ASAN(if (stack_ != nullptr) __asan_unpoison_memory_region(stack_, kStackBytes));
  UNDER_TSAN(if (identity_ != nullptr) __tsan_destroy_fiber(identity_));
}

void Fibre::start(void (*body)(void*) noexcept, void* argument) {
  body_ = body;
  argument_ = argument;
  const bool between_bodies = ended_ && context_ != nullptr;
  if (!between_bodies) {
    if (stack_ == nullptr && mprotect(memory_.data(), kStackBytes, PROT_NONE) != 0) {
      throw RunError("cannot guard the stack of a simulated core: the process has too many memory mappings",
                     ErrorCode::OutOfMemory);
    }
    stack_ = memory_.data() + kStackBytes;
    UNDER_ASAN(__asan_unpoison_memory_region(stack_, kStackBytes));
    UNDER_TSAN(if (identity_ != nullptr) __tsan_destroy_fiber(identity_));
    UNDER_TSAN(identity_ = __tsan_create_fiber(0));
    context_ = context::make_fcontext(stack_ + kStackBytes, kStackBytes, enter);
  }
  ended_ = false;
}

void Fibre::enter(context::transfer_t from) noexcept {
  Fibre& fibre = *static_cast<Fibre*>(from.data);
  fibre.caller_ = from.fctx;
  UNDER_ASAN(__sanitizer_finish_switch_fiber(nullptr, &fibre.caller_stack_, &fibre.caller_stack_bytes_));
  for (;;) {
    fibre.body_(fibre.argument_);
    fibre.ended_ = true;
    fibre.suspend();
  }
}

void Fibre::resume() {
  [[maybe_unused]] void* frames = nullptr;
  UNDER_ASAN(__sanitizer_start_switch_fiber(&frames, stack_, kStackBytes));
  UNDER_TSAN(caller_identity_ = __tsan_get_current_fiber());
  UNDER_TSAN(__tsan_switch_to_fiber(identity_, 0));
  Fibre* const outer = std::exchange(running_, this);
  context_ = context::jump_fcontext(context_, this).fctx;
  running_ = outer;
  UNDER_ASAN(__sanitizer_finish_switch_fiber(frames, nullptr, nullptr));
}

void Fibre::before_jump() {
  const Fibre* const fibre = std::exchange(running_, nullptr);
  if (fibre == nullptr) return;
  UNDER_ASAN(__sanitizer_start_switch_fiber(nullptr, fibre->caller_stack_, fibre->caller_stack_bytes_));
  UNDER_ASAN(__sanitizer_finish_switch_fiber(nullptr, nullptr, nullptr));
  UNDER_TSAN(__tsan_switch_to_fiber(fibre->caller_identity_, 0));
}

void Fibre::suspend() {
  [[maybe_unused]] void* frames = nullptr;
  UNDER_ASAN(__sanitizer_start_switch_fiber(&frames, caller_stack_, caller_stack_bytes_));
  UNDER_TSAN(__tsan_switch_to_fiber(caller_identity_, 0));
  caller_ = context::jump_fcontext(caller_, nullptr).fctx;
  UNDER_ASAN(__sanitizer_finish_switch_fiber(frames, &caller_stack_, &caller_stack_bytes_));
}

}  // namespace tilestitch::tiles

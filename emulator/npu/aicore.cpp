// The AICores and their registers. All cores are fibres on the thread of the stream that launched them.
#include <dlfcn.h>
#include <setjmp.h>
#include <sys/mman.h>

#include <atomic>
#include <condition_variable>
#include <csignal>
#include <map>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "device/warning_text.h"
#include "npu/npu.h"
#include "tiles/cores/hazards.h"
#include "tiles/cores/launch.h"
#include "tiles/cores/resident.h"
#include "tiles/instructions/print/output.h"

namespace tilestitch::emulator {
namespace {

constexpr uint32_t kFastPathRegister = 0x18;
constexpr uint32_t kFastPathOpen = 0xE;
constexpr uint64_t kMostArgumentWords = 6;
constexpr int kFatalSignals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT};

using CoreEntry = void (*)(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t);

// Lets a thread sleep between polls. A ring is not lost, but nobody has to ring: the sleep is short anyway.
class Doorbell {
 public:
  void ring() {
    {
      const std::lock_guard lock(mutex_);
      rung_ = true;
    }
    bell_.notify_one();
  }

  void wait() {
    std::unique_lock lock(mutex_);
    bell_.wait_for(lock, std::chrono::milliseconds(1), [this] { return rung_; });
    rung_ = false;
  }

 private:
  std::mutex mutex_;
  std::condition_variable bell_;
  bool rung_ = false;
};

Part part;
char* window = nullptr;
std::atomic<uint64_t> host_copies = 0;
tiles::Hazards hazards;

// Registers are plain memory, so each side rings when it has nothing more to do.
Doorbell for_cores;
Doorbell for_aicpu;

struct CoreRegisters {
  char* registers;
  uint32_t id;
  std::optional<uint32_t> last_read;  // Of the task register.
  uint64_t copies_seen;
  ScalarUnit scalar_unit;
  tiles::PrintOrigin print_origin;

  std::atomic_ref<uint32_t> at(uint32_t offset) const {
    return std::atomic_ref(*reinterpret_cast<uint32_t*>(registers + offset));
  }

  uint32_t task_register() const {
    const bool is_open = !part.has_fast_path || at(kFastPathRegister) == kFastPathOpen;
    return is_open ? at(part.task_register).load() : last_read.value_or(0);
  }
};

// The launch that has the cores. Only its thread touches this.
struct ActiveLaunch {
  std::vector<CoreRegisters> cores;
  uint64_t arguments[kMostArgumentWords] = {};
  CoreEntry entries[2] = {};
  bool progressed = false;
  std::chrono::steady_clock::time_point last_progress;
  RuntimeDepth& depth = tiles::prepare_thread();
  sigjmp_buf crash;
};
thread_local ActiveLaunch* running = nullptr;

CoreRegisters& this_core() {
  return running->cores[tiles::core_number()];
}

void enter_core(const uint64_t* words) {
  running->progressed = true;
  const CoreEntry entry = running->entries[tiles::core_number() % kSubcores == 0 ? 0 : 1];
  entry(words[0], words[1], words[2], words[3], words[4], words[5]);
}

void idle(bool have_run) {
  if (stream_is_aborting()) siglongjmp(running->crash, kAbortSignal);
  if (have_run) return std::this_thread::yield();
  const auto now = std::chrono::steady_clock::now();
  if (std::exchange(running->progressed, false)) {
    running->last_progress = now;
    for_aicpu.ring();
  }
  // Kernels may be waiting for another rank, which can take any time.
  if (has_mapped_peer()) running->last_progress = now;
  const std::chrono::milliseconds longest_standstill(part.standstill_milliseconds);
  if (kernels_under_way() && now - running->last_progress > longest_standstill) {
    throw std::runtime_error("deadlock: kernels wait for cores that do nothing. The CPU device says where.");
  }
  for_cores.wait();
}

void on_fatal_signal(int number) {
  if (running != nullptr) siglongjmp(running->crash, number);
  std::signal(number, SIG_DFL);
  std::raise(number);
}

// Only a kernel's own code is left by a jump. The signal comes again.
void on_abort(int number) {
  if (running == nullptr || !stream_is_aborting() || running->depth != 0 || !this_scalar_unit().in_kernel)
    return;
  tiles::before_jump();
  siglongjmp(running->crash, number);
}

// Blocks do not run on the clusters of their own numbers, here as on a device.
std::vector<CoreRegisters> reset_cores(uint64_t blocks) {
  std::vector<CoreRegisters> cores;
  for (uint32_t slot = part.slots; slot-- > 0 && cores.size() < 3 * blocks;) {
    for (uint32_t lane = 0; lane < 3 && part.enabled(slot); ++lane) {
      cores.push_back(
          {window + slot * kClusterWindowBytes + lane * kCoreWindowBytes, part.core_id(slot, lane)});
      if (part.clears_task_register) cores.back().at(part.task_register) = 0;
    }
  }
  return cores;
}

void find_entries(const Message& launch, ActiveLaunch& state) {
  static std::map<uint64_t, void*> libraries;  // By the host's handle.
  const auto [handle, blocks, argument_bytes, image_bytes] = launch.values;
  void*& library = libraries[handle];
  if (library == nullptr)
    library = load_image(std::string_view(launch.bytes).substr(argument_bytes, image_bytes), RTLD_NOW);
  if (library == nullptr) throw Refusal{cann::kAicoreException, dlerror()};
  const std::string stem = launch.bytes.substr(argument_bytes + image_bytes);
  state.entries[0] = reinterpret_cast<CoreEntry>(dlsym(library, (stem + "_mix_aic").c_str()));
  state.entries[1] = reinterpret_cast<CoreEntry>(dlsym(library, (stem + "_mix_aiv").c_str()));
  require(state.entries[0] != nullptr && state.entries[1] != nullptr, cann::kAicoreException,
          stem + " is no mixed kernel");
}

// Lets the handler run after a kernel has overflowed its stack. For one thread at a time.
class SignalStack {
 public:
  SignalStack() {
    static char bytes[256 << 10];
    const stack_t stack{bytes, 0, sizeof bytes};
    sigaltstack(&stack, &previous_);
  }
  ~SignalStack() { sigaltstack(&previous_, nullptr); }

 private:
  stack_t previous_{};
};

// After a crash the fibres are left as they are: a faulted device runs nothing again.
void run_cores(ActiveLaunch& state) {
  const SignalStack stack;
  tiles::Launch launch({.cube = enter_core,
                        .vector = {enter_core, enter_core},
                        .arguments = state.arguments,
                        .blocks = static_cast<int32_t>(state.cores.size() / 3),
                        .hazards = &hazards,
                        .outside_signals = true});
  const auto restores_depth = DepthScope::runtime(state.depth);
  switch (const int number = sigsetjmp(state.crash, 1)) {
    case 0:
      break;
    case kAbortSignal:
      forget_kernels_under_way();
      return tiles::abandon_cores();
    default:
      throw Refusal{cann::kAicoreException, std::string("a kernel crashed: ") + strsignal(number)};
  }
  try {
    launch.work(/*tally=*/nullptr, idle);
  } catch (const std::exception& error) {
    throw Refusal{cann::kAicoreException, error.what()};
  } catch (...) {
    throw Refusal{cann::kAicoreException, "a kernel threw an exception"};
  }
}

}  // namespace

void power_on_cores(const Part& configured) {
  part = configured;
  window = static_cast<char*>(mmap(nullptr, part.slots * kClusterWindowBytes, PROT_NONE,
                                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  for (uint32_t slot = 0; slot < part.slots; ++slot) {
    if (part.enabled(slot))
      mprotect(window + slot * kClusterWindowBytes, 3 * kCoreWindowBytes, PROT_READ | PROT_WRITE);
  }
  tiles::find_print_origins_with([] { return this_core().print_origin; });
  struct sigaction action {};
  action.sa_handler = on_fatal_signal;
  action.sa_flags = SA_ONSTACK;
  for (const int number : kFatalSignals) sigaction(number, &action, nullptr);
  action.sa_handler = on_abort;
  action.sa_flags |= SA_RESTART;
  sigaction(kAbortSignal, &action, nullptr);
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);  // The host's thread may have blocked some.
}

const Part& emulated_part() {
  return part;
}

ScalarUnit& this_scalar_unit() {
  return this_core().scalar_unit;
}

uint64_t register_window() {
  return reinterpret_cast<uint64_t>(window);
}

void run_on_aicores(const Message& launch, uint64_t stream) {
  static std::mutex in_use;
  const std::lock_guard lock(in_use);
  // Also after a failure, since an abort may still come to this thread.
  const std::unique_ptr<void, void (*)(void*)> ends(&in_use, [](void*) { running = nullptr; });
  const auto [handle, blocks, argument_bytes, image_bytes] = launch.values;
  require(blocks <= part.clusters, cann::kAicoreTimeout,
          "more blocks than clusters, which could not all be resident");
  require(argument_bytes <= sizeof ActiveLaunch::arguments, cann::kNotSupported,
          "the emulator passes at most six words");
  drop_outdated_kernels(stream);
  ActiveLaunch state{reset_cores(blocks)};
  launch.bytes.copy(reinterpret_cast<char*>(state.arguments), argument_bytes);
  find_entries(launch, state);
  running = &state;
  hazards.begin_run(/*keeps_going=*/false);
  run_cores(state);
  for_aicpu.ring();
}

std::string take_warnings() {
  return device::encode_warnings(hazards.take());
}

void notice_host_copy() {
  ++host_copies;
  for_cores.ring();
  for_aicpu.ring();
}

// What toolchain/intrinsics.h declares.

// A core that reads the same value twice is polling, and sleeps until there could be something new for it.
TILESTITCH_API uint32_t read_task_register() {
  CoreRegisters& core = this_core();
  const auto has_changed = [](const void* context) {
    const CoreRegisters& waiting = *static_cast<const CoreRegisters*>(context);
    return waiting.task_register() != waiting.last_read || waiting.copies_seen != host_copies;
  };
  tiles::wait_until(has_changed, &core);
  core.copies_seen = host_copies;
  const uint32_t value = core.task_register();
  core.last_read = value;
  return value;
}

TILESTITCH_API void write_state_register(uint32_t value) {
  this_core().at(part.state_register) = value;
  running->progressed = true;
}

TILESTITCH_API uint32_t core_id() {
  return 0xABC000 | this_core().id;  // Only the low twelve bits are the id.
}

TILESTITCH_API const void* launch_arguments() {
  return running->arguments;
}

TILESTITCH_API void name_task(const char* kernel, uint64_t task, int block, bool is_mixed) {
  this_core().print_origin = {kernel, task, block, is_mixed ? tiles::core_number() % kSubcores : -1};
}

TILESTITCH_API void set_sync_base(uint64_t address) {
  if (address != register_window())
    throw std::runtime_error("the sync base is not the one from rtGetC2cCtrlAddr");
}

// The stand-in AICPU compiler sends sched_yield here.
extern "C" TILESTITCH_API int __wrap_sched_yield() {
  for_cores.ring();
  for_aicpu.wait();
  return 0;
}

}  // namespace tilestitch::emulator

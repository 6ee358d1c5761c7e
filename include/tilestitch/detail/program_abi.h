// What a compiled program and the runtime agree on. Private: programs include program.h.
#pragma once

#include <cstdarg>
#include <cstdio>
#include <exception>
#include <string_view>

#include <tilestitch/number.h>
#include <tilestitch/region.h>

namespace tilestitch::detail {

// A line of the program. As a default argument, Site::here() is the caller's.
struct Site {
  const char* file = "";
  int64_t line = 0;  // A whole word: storing half of one and loading it all would stall every view.

  static constexpr Site here(const char* file = __builtin_FILE(), int32_t line = __builtin_LINE()) {
    return {file, line};
  }
};

// A mistake that the program's own inline code has found. The runtime reports it as a RunError.
struct TILESTITCH_API ProgramError : std::exception {
  Site site;
  char text[256];

  const char* what() const noexcept override { return text; }
};

[[noreturn, gnu::cold, gnu::noinline, gnu::format(printf, 2, 3)]] inline void fail(Site site,
                                                                                   const char* format, ...) {
  ProgramError error;
  error.site = site;
  va_list values;
  va_start(values, format);
  std::vsnprintf(error.text, sizeof error.text, format, values);
  va_end(values);
  throw ProgramError(error);
}

class RuntimeApi;

// The start of the runtime's record of an argument, an output or a piece of scratch.
struct Handle {
  int64_t views = 0;
  RuntimeApi* runtime = nullptr;  // Null once its run has ended.
};

struct TensorView {
  Handle* handle;
  Region region;
};

struct KernelHandle;

// One argument of a kernel call or of g.call: a tensor if `view` is set, else a number.
struct CallArgument {
  const TensorView* view = nullptr;
  Element element = Element::Float32;
  Number number;
};

// A tensor that a task uses.
struct Operand {
  static constexpr int32_t kNoWord = -1;

  const TensorView* view;
  Role role;
  // An unordered operand makes no edge. It only keeps scratch from being reused before the task has ended.
  bool ordered = true;
  // The kernel writes its cache lines back itself, so a plain store counts only on a line that it gives dcci.
  bool needs_dcci = false;
  int32_t word = kNoWord;  // Which argument word holds an address that moves with the view.
};

// Tested when a task becomes ready. If it fails, the task ends without running.
struct Condition {
  enum class Test : uint8_t { Equal, NotEqual, Greater, Less, GreaterOrEqual, LessOrEqual };

  int64_t address;  // Of a signed integer.
  int32_t bytes;
  Test test;
  int64_t value;
};

using TaskId = uint64_t;

// A task in full. Kernel calls come down to this once they have been checked against their signature.
struct Submission {
  const KernelHandle* kernel = nullptr;  // Null for a task that only takes part in the order.
  const uint64_t* words = nullptr;
  const Operand* operands = nullptr;
  const TaskId* after = nullptr;  // Edges to add to those that the operands give.
  uint32_t word_count = 0;
  uint32_t operand_count = 0;
  uint32_t after_count = 0;
  int32_t blocks = 1;
  bool together = false;     // The blocks wait for each other, so all must have a core at once.
  bool meets_peers = false;  // It may wait for the signals of other ranks, and add to their windows.
  uint16_t stack = 0;        // The runtime's number for the functions that the call came through.
  const Condition* condition = nullptr;
  Site site;
};
static_assert(sizeof(Submission) <= 80,
              "GCC clears a larger one with a string instruction, which slows each task");

// A function given to g.call, with its arguments bound.
struct Body {
  const void* type;      // Differs for each lambda and list of argument types.
  const void* function;  // Null for a lambda.
  const CallArgument* arguments;
  uint32_t argument_count;
  void (*run)(void* closure);
  void* closure;
};

// The last two are the runtime's own meetings.
enum class ExchangeKind : uint8_t {
  Send,
  Receive,
  AllReduce,
  Broadcast,
  AllGather,
  ReduceScatter,
  AllToAll,
  Symmetric,
  End
};

// The runtime, as a program sees it. Only the thread that entered the program may call it.
class RuntimeApi {
 public:
  virtual TensorView argument(std::string_view name, Element element, Role role, Site site) = 0;
  virtual uint64_t scalar(std::string_view name, Element element, Site site) = 0;
  virtual TensorView output(std::string_view name, Element element, const Region& shape, Site site) = 0;
  virtual TensorView scratch(const Region& shape, bool zeroed, Site site) = 0;
  // Memory that is neither an argument nor scratch. It must overlap none of them, and outlast the run.
  virtual TensorView adopt(const Region& memory, Site site) = 0;
  // The last view of it has gone.
  virtual void release(Handle* handle) noexcept = 0;

  virtual const KernelHandle* kernel(std::string_view name, Site site) = 0;
  // Where the current run's instance is found. Like a kernel's handle, it lasts as long as the program.
  virtual RuntimeApi* const* current() = 0;
  // A mixed kernel made of a cube kernel and two vector kernels. A core that takes no part gets null.
  virtual const KernelHandle* combine(const KernelHandle* cube, const KernelHandle* vector0,
                                      const KernelHandle* vector1) = 0;
  // How many mixed blocks can run together, or 0 if there is no limit.
  virtual int clusters() = 0;
  virtual void call_kernel(const KernelHandle* kernel, int64_t blocks, const CallArgument* arguments,
                           uint32_t count, Site site) = 0;
  virtual void call_body(const Body& body) = 0;
  virtual TaskId submit(const Submission& submission) = 0;
  // Submits a task with no kernel and returns when it has ended, so the program may touch its operands.
  virtual void wait(const Submission& submission) = 0;

  // For a program that touches memory without wait(): call it before a read and after a write.
  virtual void refresh(const void* address, size_t bytes) = 0;
  // For a program that spins until a task does something. Keeps tasks going, and unwinds if one has failed.
  virtual void poll() = 0;

  // Throws ArgumentError.
  [[noreturn]] virtual void refuse(std::string_view message, Site site) = 0;

  // Labels nest: the one that closes is the last that was opened.
  virtual void open_label(std::string_view text, Site site) = 0;
  virtual void close_label() noexcept = 0;

  virtual int rank() = 0;
  virtual int ranks() = 0;
  // A call that has one view gives it twice. `peer` is also a root, and 0 if there is none.
  virtual void exchange(ExchangeKind kind, const TensorView& to, const TensorView& from, Element element,
                        int64_t peer, Site site) = 0;
  virtual TensorView symmetric(const Region& shape, Element element, Site site) = 0;
  virtual TensorView view_on(const TensorView& view, int64_t rank, Site site) = 0;

 protected:
  ~RuntimeApi() = default;
};

// A program's binary exports one as `tilestitch_program`, and its kAbiVersion as `tilestitch_program_abi`.
using ProgramEntry = void (*)(RuntimeApi* runtime);

}  // namespace tilestitch::detail

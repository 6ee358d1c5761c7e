#include "cpu/guard/program_guard.h"

#include <execinfo.h>

#include <sstream>
#include <typeinfo>

#include <fmt/format.h>

#include <tilestitch/error.h>

#include "base/files.h"
#include "base/process.h"
#include "cpu/guard/guard.h"
#include "run/submitter.h"

namespace tilestitch::cpu {
namespace {

constexpr int kMostFrames = 64;

thread_local void* thrown_from[kMostFrames];
thread_local int thrown_from_depth = 0;

// By the time a handler runs, the stack that threw is gone. But the C++ runtime first asks each handler's
// type_info whether it matches, with the stack still whole. This one takes a backtrace and says no.
class Lookout : public std::type_info {
 public:
  Lookout() : std::type_info("tilestitch_lookout") {}

  bool __do_catch(const std::type_info*, void**, unsigned) const override {
    // It is asked once more while the stack unwinds.
    if (thrown_from_depth == 0) thrown_from_depth = backtrace(thrown_from, kMostFrames);
    return false;
  }
};

}  // namespace

// Its key function is never defined, so the compiler leaves its type_info to the object below.
struct Watched {
  virtual ~Watched();
};
extern const Lookout kLookout asm("_ZTIN10tilestitch3cpu7WatchedE");
const Lookout kLookout;

namespace {

// The innermost line among these addresses that is not in a library's header, or nothing.
std::string own_line(const Library& program, const CodeRange& code, const std::vector<uintptr_t>& addresses) {
  Command command{{"addr2line", "--inlines", "-e", program.file()}};
  for (const uintptr_t address : addresses) {
    if (code.contains(address)) command.arguments.push_back(fmt::format("{:#x}", address - code.base));
  }
  if (command.arguments.size() == 4 || !find_program("addr2line")) return "";
  std::istringstream lines(run_command(command).output);
  for (std::string line; std::getline(lines, line);) {
    const auto has = [&line](const char* part) { return line.find(part) != std::string::npos; };
    if (!has("/") || has(":?") || has("/include/c++/") || has("/include/tilestitch/")) continue;
    const size_t begin = line.rfind('/') + 1;
    return line.substr(begin, line.find(" (discriminator") - begin);
  }
  return "";
}

std::string line_of_throw(const Library& program, const CodeRange& code) {
  std::vector<uintptr_t> calls;
  calls.reserve(static_cast<size_t>(thrown_from_depth));
  for (int i = 0; i < thrown_from_depth; ++i)
    calls.push_back(reinterpret_cast<uintptr_t>(thrown_from[i]) - 1);
  return own_line(program, code, calls);
}

[[gnu::noinline]] void enter_watched(const std::function<void()>& enter) {
  thrown_from_depth = 0;
  try {
    enter();
  } catch (const Watched&) {
    throw;
  }
}

// A function of its own, so that no variable lives across the jump.
[[gnu::noinline]] bool returns_normally(const std::function<void()>& enter, Guard& guard) {
  if (sigsetjmp(guard.landing, 0) != 0) return false;
  enter_watched(enter);
  return true;
}

}  // namespace

void run_guarded(const std::function<void()>& enter, const Library& program, const CodeRange& code,
                 const std::atomic<bool>* interrupted) {
  std::string crash;
  uintptr_t instruction = 0;
  try {
    Guard guard(interrupted, &code);
    if (returns_normally(enter, guard)) return;
    if (guard.cause == Guard::Cause::Alarm) throw run::Cancelled{};
    crash = guard.describe_crash();
    instruction = guard.instruction;
  } catch (const Error&) {
    throw;
  } catch (const detail::ProgramError&) {
    throw;
  } catch (const run::Cancelled&) {
    throw;
  } catch (...) {
    const std::string line = line_of_throw(program, code);
    if (line.empty()) throw;
    throw RunError(line + ": the program " + schedule::describe_current_exception());
  }
  const std::string line = own_line(program, code, {instruction});
  throw RunError(fmt::format("{}: the program {}", line.empty() ? "program.cpp" : line, crash));
}

}  // namespace tilestitch::cpu

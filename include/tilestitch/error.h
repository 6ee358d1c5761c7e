// The errors that tilestitch throws. Each message names what failed, where, and what to do.
#pragma once

#include <stdexcept>
#include <string>

#include <tilestitch/detail/abi.h>

namespace tilestitch {

// What a caller may branch on: messages are for people, and their words change. More codes may be added.
enum class ErrorCode : uint8_t {
  Other,
  MissingArgument,
  UnusedArgument,
  AbiMismatch,  // A binary was compiled against another release's headers.
  Timeout,
  Interrupted,
  Crash,      // A fault, an abort or a stack overflow, in a kernel or the program.
  Exception,  // A kernel or the program threw.
  Deadlock,
  OutOfMemory,
  Forked,      // The device belongs to the parent process.
  NotANumber,  // With `stop_at_nan`.
  RankLost,    // Another rank's process has ended, or has left the group.
};

// As Python's `Error.code` spells it.
constexpr const char* name_of(ErrorCode code) {
  constexpr const char* kNames[] = {
      "other",     "missing_argument", "unused_argument", "abi_mismatch", "timeout", "interrupted", "crash",
      "exception", "deadlock",         "out_of_memory",   "forked",       "nan",     "rank_lost"};
  return kNames[static_cast<int>(code)];
}

class TILESTITCH_API Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message, ErrorCode code = ErrorCode::Other)
      : std::runtime_error(message), code_(code) {}

  ErrorCode code() const noexcept { return code_; }

 private:
  ErrorCode code_;
};

// The caller asked for something that cannot be: a missing or mistyped argument, option or file.
class TILESTITCH_API ArgumentError : public Error {
 public:
  using Error::Error;
};

// Sources did not become binaries.
class TILESTITCH_API CompileError : public Error {
 public:
  using Error::Error;
};

// A program, a kernel or the device failed.
class TILESTITCH_API RunError : public Error {
 public:
  using Error::Error;
};

}  // namespace tilestitch

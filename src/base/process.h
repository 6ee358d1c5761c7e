// Child processes, started from an argument vector and never through a shell.
#pragma once

#include <atomic>
#include <filesystem>
#include <string>
#include <string_view>

#include "base/words.h"

namespace tilestitch {

struct Command {
  Words arguments;                  // The first is the program; one without a slash is sought in PATH.
  std::filesystem::path directory;  // Empty for the current one.
  Words environment;                // NAME=VALUE, on top of this process's.
  double timeout = 0;               // Seconds; 0 for none.
  bool capture = true;              // False lets the child write to this process's streams.
};

struct Finished {
  int exit_code = 0;    // As a shell reports it: 128 and the signal's number for a child that was killed.
  std::string failure;  // Such as "exited with code 1". Empty after success.
  std::string output;   // Both streams, up to a mebibyte.

  bool succeeded() const { return failure.empty(); }
};

// Thrown by work that ends early because it was asked to. Whoever asked knows the reason.
struct Stopped {};

// Runs a command in a process group of its own. Nothing of that group outlives the call, or this process if
// it is killed. Throws Error if the command cannot be started, and Stopped soon after `stop` is set.
Finished run_command(const Command& command, const std::atomic<bool>& stop = false);

// As it could be pasted into a shell.
std::string shell_line(const Words& arguments);

// Splits at blanks, honouring quotes and backslashes, as in $CXX or a compiler's response file.
Words split_words(std::string_view line);

}  // namespace tilestitch

// What goes into compiling a program folder or specializing a kernel.
#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include <tilestitch/detail/abi.h>

namespace tilestitch {

// The callbacks may be empty. They run on the thread that asked for the build. If one throws, the compilers
// are ended and the exception passes to the caller.
struct BuildOptions {
  // Values for TILESTITCH_CONSTANT, as a user would type them: "128", "-0.0", "2e0", "true".
  std::map<std::string, std::string> constants;
  // Header prefix to folder: {"pto", DIR} takes every pto/... header from DIR/pto/. With "DIR@" followed by
  // what pin_digest returned, a folder that has changed since is refused.
  std::map<std::string, std::string> pins;
  // The most commands at a time. 0: one for each CPU that this process may use.
  int jobs = 0;
  // Seconds for one command. 0: five minutes for a compile, one for anything else.
  double command_timeout = 0;

  // Gets a line for each file that is compiled, saying why, and one for each command. With it, a
  // CompileError has the compiler's whole text also where a summary would stand for that.
  std::function<void(const std::string& line)> explain;
  // Gets the compiler's warnings, and trouble with the cache. Without it they go to standard error.
  std::function<void(const std::string& message)> warn;
  // Counts the files that were not in the cache: called with done = 0 at the start, then as each ends.
  std::function<void(size_t done, size_t total, const std::string& file)> progress;
  // Asked every few milliseconds while compilers run. True ends the build with a CompileError.
  std::function<bool()> interrupted;

  // More flags for the compiler, by a file's path within the program folder: "vector/add.cpp".
  std::map<std::string, std::vector<std::string>> file_flags;

  // More folders of headers, and of kernels in vector/, cube/ or mixed/. The program's own come first.
  std::vector<std::filesystem::path> include = {};
};

// "xxh128:" and a digest of the names and contents of all files below folder/prefix.
TILESTITCH_API std::string pin_digest(const std::string& prefix, const std::filesystem::path& folder);

// `tilestitch cc`: runs a compiler with the pins of `options`, on this process's streams and without the
// cache. Returns its exit code. Throws CompileError, and leaves no object, if a header came from elsewhere.
TILESTITCH_API int run_pinned(const std::vector<std::string>& arguments, const BuildOptions& options);

}  // namespace tilestitch

// Dependencies are the things outside a command line that its result depends on. A cached result is used only
// while all of its dependencies are as they were.
#pragma once

#include <chrono>
#include <string>
#include <unordered_map>

#include "base/files.h"
#include "compile/constants.h"

namespace tilestitch::compile {

// A dependency is written as this letter and a name.
enum class DependencyKind : char {
  File = 'f',      // Its content, or that it is absent or a folder.
  NoFolder = 'n',  // That it is absent, and with it any file below it.
  Program = 'p',   // The content of the file that PATH leads to.
  Variable = 'v',  // Of the environment.
  Constant = 'c',
  Processor = 'm',  // The model and features of this machine's. It has no name.
  Given = 'g',      // Something that the caller describes and knows, such as "the command". It is not read.
};

inline std::string make_dependency(DependencyKind kind, const std::string& name) {
  return static_cast<char>(kind) + name;
}

inline DependencyKind kind_of(const std::string& dependency) {
  return static_cast<DependencyKind>(dependency[0]);
}

// For a user: "scale.h changed", "the constant 'rows' changed".
std::string describe_change(const std::string& dependency, const std::string& before,
                            const std::string& after);

// A snapshot: each file is read once, so a later lookup needs a new reader. For one thread.
class DependencyReader {
 public:
  explicit DependencyReader(const Constants& constants) : constants_(constants) {}

  // Relative files start at `directory`.
  std::string value_of(const std::string& dependency, const fs::path& directory);

  // Whether a file seen so far may have been written after `moment`.
  bool saw_change_since(std::chrono::system_clock::time_point moment) const { return last_change_ >= moment; }

 private:
  const std::string& state_of(const std::string& file);

  const Constants& constants_;
  std::unordered_map<std::string, std::string> files_;
  std::chrono::system_clock::time_point last_change_;
};

}  // namespace tilestitch::compile

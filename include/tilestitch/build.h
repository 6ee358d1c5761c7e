// What goes into compiling a program folder.
#pragma once

#include <map>
#include <string>

#include <tilestitch/abi.h>

namespace tilestitch {

struct BuildOptions {
  // Values for TILESTITCH_CONSTANT, as a user would type them: "128", "-0.0", "2e0", "true".
  std::map<std::string, std::string> constants;
  // Header prefix to folder: {"pto", DIR} takes every pto/... header from DIR/pto/.
  std::map<std::string, std::string> pins;
};

}  // namespace tilestitch

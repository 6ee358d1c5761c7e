// Where in its program a task comes from, beyond the line of its call. It is also compiled for the AICPU.
#pragma once

#include <string>
#include <vector>

namespace tilestitch {

struct Origin {
  std::string label;                 // Nested ones are joined with "/".
  std::vector<std::string> callers;  // The lines that led to the call, the innermost first.

  // To follow the line of the call: " from program.cpp:40, in 'layer 3'".
  std::string text() const {
    std::string text;
    for (const std::string& caller : callers) text += " from " + caller;
    return label.empty() ? text : text + ", in '" + label + "'";
  }
};

}  // namespace tilestitch

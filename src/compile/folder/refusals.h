// A static check of the tile header fails deep in its templates. This finds the user's line that caused it.
#pragma once

#include "compile/recipe.h"

namespace tilestitch::compile {

// Takes a static_assert's message and condition, and the template that the user's line names. The first line
// of its result follows the file and line.
using DescribeRefusal = std::function<std::string(std::string_view assertion, std::string_view condition,
                                                  std::string_view instance)>;

Summarize summarize_refusals(DescribeRefusal describe);

}  // namespace tilestitch::compile

// Guesses from its text what a shell script that wraps a compiler depends on.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace tilestitch::compile {

// The longest runs of letters that could make up a path. Any of them may name a program or a variable.
std::set<std::string> path_like_words(std::string_view script);

// The variables that the script expands on a line where it passes its arguments on. One that comes after a
// redirection only says where to write a log, and is left out.
std::vector<std::string> variables_passed_on(std::string_view script);

}  // namespace tilestitch::compile

// What the binaries of a program folder say about the arguments that they can take.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tilestitch::compile {

// Sorted: all that the program can ask for, as argument_names.h records them. Nothing if it computes a name.
std::optional<std::vector<std::string>> argument_names(std::string_view program);

// Whether a tile instruction of the kernel reads or writes a tensor.
bool moves_tiles(std::string_view object);

}  // namespace tilestitch::compile

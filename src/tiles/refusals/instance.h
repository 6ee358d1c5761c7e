// Reads a template of the tile header, and its operands, from the way that GCC or Clang spells an instance.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <pto/cpu/type_sets.hpp>

namespace tilestitch::tiles {

struct NamedOperand {
  std::optional<Type> type;
  std::optional<pto::TileType> location;  // Unless it is in global memory.
  std::string text;                       // Such as "Vec tile of half, row-major, 8 x 32".
};

// Such as "TMUL", "Tile" or "Tile::GetValue".
std::string template_name(std::string_view instance);

// The tiles and tensors, in order. Those that are alike are there once.
std::vector<NamedOperand> operands_in(std::string_view instance);

}  // namespace tilestitch::tiles

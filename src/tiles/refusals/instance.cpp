#include "tiles/refusals/instance.h"

#include <map>

#include "base/text.h"
#include "base/words.h"
#include "tiles/cores/core.h"
#include "tiles/instructions/type_name.h"

namespace tilestitch::tiles {
namespace {

constexpr size_t kNotFound = std::string_view::npos;

// GCC writes "f(const D&) [with D = ...; int kRows = 8]".
using Bindings = std::map<std::string, std::string, std::less<>>;
constexpr std::string_view kBindingsMark = " [with ";

Bindings bindings_of(std::string_view instance) {
  Bindings bindings;
  const size_t mark = instance.find(kBindingsMark);
  if (mark == kNotFound) return bindings;
  instance.remove_suffix(1);
  for (const std::string_view binding : split(instance.substr(mark + kBindingsMark.size()), ';')) {
    const size_t equals = binding.find(" = ");
    if (equals == kNotFound) continue;
    bindings.emplace(split(binding.substr(0, equals), ' ').back(), binding.substr(equals + 3));
  }
  return bindings;
}

std::string unqualified(std::string_view name) {
  const size_t scope = name.rfind("::", name.find('<'));
  return std::string(scope == kNotFound ? name : name.substr(scope + 2));
}

// Those of the list that `text` begins with, after its '<'.
Words arguments_of(std::string_view text, const Bindings& bindings) {
  Words arguments(1);
  int depth = 0;
  for (const char letter : text) {
    if (letter == '<') ++depth;
    if (letter == '>' && depth-- == 0) break;
    if (letter == ',' && depth == 0) {
      arguments.emplace_back();
    } else {
      arguments.back() += letter;
    }
  }
  for (std::string& argument : arguments) {
    const auto bound = bindings.find(trim(argument));
    argument = unqualified(bound == bindings.end() ? trim(argument) : bound->second);
  }
  return arguments;
}

std::optional<Type> type_spelled(std::string_view name) {
  if (name.starts_with("const ")) name.remove_prefix(name.find(' ') + 1);
  if (name == "ShortFloat<10>") return Type::Float16;
  if (name == "ShortFloat<7>") return Type::BFloat16;
  if (name == "int4x2_t") return Type::Int4x2;
  for (int number = 0; number <= static_cast<int>(Type::Int4x2); ++number) {
    if (name == type_name(static_cast<Type>(number))) return static_cast<Type>(number);
  }
  // The compilers put the words of an integer type in different orders.
  const Type first = contains(name, "unsigned") ? Type::UInt8 : Type::Int8;
  constexpr std::pair<const char*, int> kWidths[] = {{"char", 0}, {"short", 1}, {"long", 3}, {"int", 2}};
  for (const auto& [word, step] : kWidths) {
    if (std::ranges::count(split(name, ' '), word) > 0)
      return static_cast<Type>(static_cast<int>(first) + step);
  }
  return std::nullopt;
}

std::optional<TileType> location_spelled(std::string_view name) {
  for (int number = 0; number < kLocations; ++number) {
    if (name == location_name(static_cast<TileType>(number))) return static_cast<TileType>(number);
  }
  return std::nullopt;
}

// GCC leaves out the arguments that have their defaults.
std::string argument_or(const Words& arguments, size_t index, const std::string& otherwise) {
  return index < arguments.size() ? arguments[index] : otherwise;
}

const char* order_of_tile(const Words& arguments) {
  const bool by_rows = argument_or(arguments, 4, "RowMajor") == "RowMajor";
  const std::string in_box = argument_or(arguments, 7, "NoneBox");
  if (in_box == "NoneBox") return by_rows ? "row-major" : "column-major";
  if (in_box == "RowMajor") return by_rows ? "ZZ" : "NZ";
  return by_rows ? "ZN" : "NN";
}

std::optional<NamedOperand> operand_of(std::string_view kind, const Words& arguments) {
  const bool is_global = kind == "GlobalTensor";
  if (arguments.size() < (is_global ? 3 : 4)) return std::nullopt;
  const std::string& element = arguments[is_global ? 0 : 1];
  NamedOperand operand{.type = type_spelled(element)};
  const std::string type = operand.type ? type_name(*operand.type) : element;
  if (is_global) {
    operand.text = fmt::format("GlobalTensor of {}, {}", type, argument_or(arguments, 3, "ND"));
    return operand;
  }
  operand.location = location_spelled(arguments[0]);
  if (kind == "ConvTile") {
    operand.text = fmt::format("{} ConvTile of {}, {}", arguments[0], type, arguments[3]);
  } else {
    operand.text = fmt::format("{} tile of {}, {}, {} x {}", arguments[0], type, order_of_tile(arguments),
                               arguments[2], arguments[3]);
  }
  return operand;
}

}  // namespace

std::string template_name(std::string_view instance) {
  std::string bare;
  int depth = 0;
  for (const char letter : instance) {
    if (letter == '(' && depth == 0) break;
    if (letter == '<') ++depth;
    if (depth == 0) bare += letter;
    if (letter == '>') --depth;
  }
  std::string name(split(bare, ' ').back());
  for (const char* scope : {"pto::", "comm::", "tilestitch::", "tiles::", "built_in::"})
    name = replace_all(name, scope, "");
  return name;
}

std::vector<NamedOperand> operands_in(std::string_view instance) {
  const Bindings bindings = bindings_of(instance);
  std::vector<NamedOperand> operands;
  for (size_t open = 0; (open = instance.find('<', open)) != kNotFound; ++open) {
    size_t start = open;
    while (start > 0 && is_identifier_letter(instance[start - 1])) --start;
    const std::string_view kind = instance.substr(start, open - start);
    if (kind != "Tile" && kind != "ConvTile" && kind != "GlobalTensor") continue;
    const auto operand = operand_of(kind, arguments_of(instance.substr(open + 1), bindings));
    if (operand && std::ranges::count(operands, operand->text, &NamedOperand::text) == 0)
      operands.push_back(*operand);
  }
  return operands;
}

}  // namespace tilestitch::tiles

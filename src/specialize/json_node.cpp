#include "specialize/json_node.h"

#include <fmt/core.h>
#include <tilestitch/error.h>
#include <nlohmann/json.hpp>

#include "base/text.h"

namespace tilestitch::specializer {
namespace {

using Json = nlohmann::json;

constexpr int kDeepest = 64;
constexpr size_t kMostItems = 1 << 20;

// The library's callback could count the depth, but it makes parsing an array of objects quadratic.
void refuse_deep_nesting(std::string_view text) {
  int depth = 0;
  bool in_string = false;
  for (size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '\\') ++at;
    if (letter == '"') in_string = !in_string;
    if (in_string) continue;
    if (letter == ']' || letter == '}') --depth;
    if ((letter == '[' || letter == '{') && ++depth > kDeepest) {
      throw ArgumentError(fmt::format("the nesting at byte {} is over the limit of {} levels", at, kDeepest));
    }
  }
}

}  // namespace

JsonNode JsonNode::parse(std::string_view text) {
  if (trim(without_byte_order_mark(text)).empty()) throw ArgumentError("it is empty");
  if (is_utf16(text)) throw ArgumentError("it is in UTF-16; save it as UTF-8");
  refuse_deep_nesting(text);
  try {
    return {std::make_shared<const Json>(Json::parse(text)), ""};
  } catch (const Json::exception& error) {
    const std::string_view reason = error.what();  // After the library's tag, it gives line and column.
    throw ArgumentError("it is not valid JSON: " + excerpt(reason.substr(reason.find("] ") + 2), 400));
  }
}

JsonNode JsonNode::named(const std::string& name) const {
  return {value_, fmt::format("{}('{}')", place_, excerpt(name))};
}

std::optional<JsonNode> JsonNode::find(const std::string& key) const {
  expect_object();
  const auto member = value_->find(key);
  if (member == value_->end()) return std::nullopt;
  return JsonNode({value_, &*member}, place_ + (place_.empty() ? "" : ".") + excerpt(key));
}

JsonNode JsonNode::operator[](const std::string& key) const {
  std::optional<JsonNode> member = find(key);
  if (!member) refuse(fmt::format("lacks the key \"{}\"", key));
  return std::move(*member);
}

std::vector<std::string> JsonNode::keys() const {
  expect_object();
  std::vector<std::string> keys;
  for (const auto& member : value_->items()) keys.push_back(member.key());
  return keys;
}

std::vector<JsonNode> JsonNode::items() const {
  expect(value_->is_array(), "an array");
  if (value_->size() > kMostItems) refuse(fmt::format("is over the limit of {} elements", kMostItems));
  std::vector<JsonNode> nodes;
  nodes.reserve(value_->size());
  for (const Json& item : *value_)
    nodes.push_back({{value_, &item}, fmt::format("{}[{}]", place_, nodes.size())});
  return nodes;
}

std::vector<JsonNode> JsonNode::nonempty_items() const {
  std::vector<JsonNode> nodes = items();
  if (nodes.empty()) refuse("is empty");
  return nodes;
}

const std::string& JsonNode::string() const {
  expect(value_->is_string(), "a string");
  return value_->get_ref<const std::string&>();
}

const std::string& JsonNode::nonempty_string() const {
  if (string().empty()) refuse("is empty");
  return string();
}

const std::string& JsonNode::one_of(const char* first, const char* second) const {
  expect(string() == first || string() == second, fmt::format(R"("{}" or "{}")", first, second));
  return string();
}

uint64_t JsonNode::integer(uint64_t least, uint64_t most) const {
  const uint64_t number = value_->is_number_unsigned() ? value_->get<uint64_t>() : 0;
  expect(value_->is_number_unsigned() && number >= least && number <= most,
         fmt::format("an integer from {} to {}", least, most));
  return number;
}

void JsonNode::refuse(const std::string& fault) const {
  throw ArgumentError(fmt::format("{} {}", place_.empty() ? "the top level" : place_, fault));
}

void JsonNode::expect(bool holds, std::string_view wanted) const {
  if (holds) return;
  const std::string actual =
      value_->is_structured() ? fmt::format("an {}", value_->type_name()) : excerpt(value_->dump());
  refuse(fmt::format("must be {}, not {}", wanted, actual));
}

void JsonNode::expect_object() const {
  expect(value_->is_object(), "an object");
}

}  // namespace tilestitch::specializer

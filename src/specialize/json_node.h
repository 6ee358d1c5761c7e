// Reads JSON that a user wrote. Every fault is an ArgumentError that names its place.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <nlohmann/json_fwd.hpp>

namespace tilestitch::specializer {

// A value within a document, which it keeps alive.
class JsonNode {
 public:
  // The top level.
  static JsonNode parse(std::string_view text);

  // Such as kernels[0].objects[1].outputs.
  const std::string& place() const { return place_; }
  // The same value, with the name by which the user knows it added to its place.
  JsonNode named(const std::string& name) const;

  std::optional<JsonNode> find(const std::string& key) const;
  JsonNode operator[](const std::string& key) const;
  std::vector<std::string> keys() const;
  std::vector<JsonNode> items() const;
  std::vector<JsonNode> nonempty_items() const;
  const std::string& string() const;
  const std::string& nonempty_string() const;
  const std::string& one_of(const char* first, const char* second) const;
  uint64_t integer(uint64_t least, uint64_t most) const;

  // `fault` completes a sentence about the place, as "is empty" does.
  [[noreturn]] void refuse(const std::string& fault) const;
  // `wanted` completes "... must be".
  void expect(bool holds, std::string_view wanted) const;
  void expect_object() const;

 private:
  JsonNode(std::shared_ptr<const nlohmann::json> value, std::string place)
      : value_(std::move(value)), place_(std::move(place)) {}

  std::shared_ptr<const nlohmann::json> value_;
  std::string place_;
};

}  // namespace tilestitch::specializer

// Files with a record for each task are written one record at a time, so that no tree of them all is built.
#pragma once

#include <string>

#include <nlohmann/json.hpp>

namespace tilestitch::show {

using Json = nlohmann::ordered_json;

// Names come from files and need not be UTF-8.
inline std::string dump(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

// Appends to a text that ends within an array.
inline void append_record(std::string& text, const Json& record) {
  text += text.back() == '[' ? "\n" : ",\n";
  text += dump(record);
}

}  // namespace tilestitch::show

// Files with a record for each task are written one record at a time, so that no tree of them all is built.
#pragma once

#include <string>

#include <nlohmann/json.hpp>

#include "base/origin.h"

namespace tilestitch::show {

using Json = nlohmann::ordered_json;

// Names come from files and need not be UTF-8.
inline std::string dump(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

// A record has these only if they are not empty.
inline Json with_origin(Json record, const Origin& origin) {
  if (!origin.label.empty()) record["label"] = origin.label;
  if (!origin.callers.empty()) record["callers"] = origin.callers;
  return record;
}

// Appends to a text that ends within an array.
inline void append_record(std::string& text, const Json& record) {
  text += text.back() == '[' ? "\n" : ",\n";
  text += dump(record);
}

}  // namespace tilestitch::show

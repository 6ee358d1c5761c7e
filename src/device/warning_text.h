// The emulator's warnings as one text, on their way from its process to the host's.
#pragma once

#include <iomanip>
#include <sstream>
#include <vector>

#include "device/hazard.h"

namespace tilestitch::device {

inline std::string encode_warnings(const std::vector<Hazard>& warnings) {
  std::ostringstream text;
  for (const Hazard& each : warnings) {
    text << static_cast<int>(each.rule) << std::quoted(each.at.file) << each.at.number
         << std::quoted(each.other.file) << each.other.number << std::quoted(each.message);
  }
  return text.str();
}

inline std::vector<Hazard> decode_warnings(const std::string& encoded) {
  std::vector<Hazard> warnings;
  std::istringstream text(encoded);
  Hazard each{};
  for (int rule = 0; text >> rule >> std::quoted(each.at.file) >> each.at.number >>
                     std::quoted(each.other.file) >> each.other.number >> std::quoted(each.message);) {
    each.rule = static_cast<Rule>(rule);
    warnings.push_back(each);
  }
  return warnings;
}

}  // namespace tilestitch::device

// Command lines, put together from their parts.
#pragma once

#include <string>
#include <vector>

namespace tilestitch {

using Words = std::vector<std::string>;

inline void operator+=(Words& words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
}

inline Words operator+(Words words, const Words& more) {
  words += more;
  return words;
}

}  // namespace tilestitch

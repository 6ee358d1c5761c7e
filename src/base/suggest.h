// Help for misspelt names. Header-only and C++17, since the AICPU runtime uses it too.
#pragma once

#include <algorithm>
#include <numeric>
#include <string>
#include <string_view>
#include <vector>

namespace tilestitch {

inline size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

// The known name that `name` is most likely a misspelling of, or null.
inline const std::string* nearest(std::string_view name, const std::vector<std::string>& known) {
  constexpr size_t kLongestCompared = 256;
  const std::string* best = nullptr;
  size_t best_distance = name.size() / 3 + 2;
  for (const std::string& candidate : known) {
    if (std::max(name.size(), candidate.size()) > kLongestCompared) continue;
    const size_t distance = edit_distance(name, candidate);
    if (distance < best_distance) {
      best = &candidate;
      best_distance = distance;
    }
  }
  return best;
}

// Ends a message about an unknown name: "did you mean 'x'?", or the choices.
inline std::string suggest(std::string_view name, const std::vector<std::string>& known) {
  constexpr size_t kMostListed = 12;
  if (known.empty()) return "there are none";
  if (const std::string* best = nearest(name, known)) return "did you mean '" + *best + "'?";
  std::string text = "the choices are ";
  for (size_t i = 0; i < std::min(known.size(), kMostListed); ++i) {
    text += (i == 0 ? "'" : ", '") + known[i] + "'";
  }
  return known.size() > kMostListed ? text + ", ..." : text;
}

}  // namespace tilestitch

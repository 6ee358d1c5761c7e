// A kernel is named by its path below vector/, cube/ or mixed/, as in "norm/rms". The end of a name does too.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tilestitch {

// The positions in `names` of the kernel of exactly this name, or else of all whose path ends with it.
inline std::vector<size_t> kernels_meant_by(std::string_view name, const std::vector<std::string>& names) {
  const std::string ending = "/" + std::string(name);
  std::vector<size_t> meant;
  for (size_t index = 0; index < names.size(); ++index) {
    const std::string_view whole = names[index];
    if (whole == name) return {index};
    if (whole.size() > ending.size() && whole.substr(whole.size() - ending.size()) == ending)
      meant.push_back(index);
  }
  return meant;
}

}  // namespace tilestitch

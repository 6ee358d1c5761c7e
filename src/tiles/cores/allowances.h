// The comments with which users silence a finding:  // tilestitch-allow(RULE): REASON
#pragma once

#include <map>
#include <vector>

#include "device/hazard.h"

namespace tilestitch::tiles {

// It reads a source when a finding first names it.
class Allowances {
 public:
  explicit Allowances(std::string folder) : folder_(std::move(folder)) {}

  // Looks on both lines of the hazard, and in the comments just above them. It gives the hazard the reason,
  // or adds to its message why a comment there does not count.
  void apply(device::Hazard& hazard);

 private:
  const std::vector<std::string>& lines_of(const std::string& file);

  std::string folder_;
  std::map<std::string, std::vector<std::string>> files_;
};

}  // namespace tilestitch::tiles

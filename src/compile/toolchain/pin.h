// A folder that all the headers of one prefix must come from.
#pragma once

#include <filesystem>
#include <string>

namespace tilestitch::compile {

struct Pin {
  std::string prefix;
  std::filesystem::path folder;  // Absolute. It holds `prefix`.

  std::filesystem::path tree() const { return folder / prefix; }
};

}  // namespace tilestitch::compile

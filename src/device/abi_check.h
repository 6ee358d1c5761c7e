// Every device asks this of each binary that it loads.
#pragma once

#include <string>

#include <tilestitch/error.h>

namespace tilestitch::device {

// Its programs do not say which they have.
inline constexpr uint32_t kFirstAbiVersion = 1;

inline void check_abi(uint32_t version, const std::string& label) {
  if (version == detail::kAbiVersion) return;
  throw CompileError(
      label + " was compiled against the headers of another version of tilestitch: its ABI is " +
          std::to_string(version) + ", and this library's is " + std::to_string(detail::kAbiVersion) +
          "; remove the other version's headers from the program's folder and the pins",
      ErrorCode::AbiMismatch);
}

}  // namespace tilestitch::device

// The chips, as data. A part that needs more facts about them keeps its own table, indexed by ChipId.
#pragma once

#include <stdint.h>

namespace tilestitch {

enum class ChipId : uint8_t { A2A3, A5 };

// Which cores run a kernel: the name of its subfolder.
enum class CoreKind : uint8_t { Cube, Vector, Mixed };

constexpr const char* chip_name(ChipId chip) {
  return chip == ChipId::A2A3 ? "a2a3" : "a5";
}

}  // namespace tilestitch

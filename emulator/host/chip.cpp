// The one file that is compiled for each chip.
#include "part.h"

namespace tilestitch::emulator {

extern const Part kPart = kParts[static_cast<int>(ChipId::TILESTITCH_EMULATED_CHIP)];

}  // namespace tilestitch::emulator

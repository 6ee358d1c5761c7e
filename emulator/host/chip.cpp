// The one file that is compiled for each chip.
#include "base/chip.h"

namespace tilestitch::emulator {

extern const ChipId kChip = ChipId::TILESTITCH_EMULATED_CHIP;

}  // namespace tilestitch::emulator

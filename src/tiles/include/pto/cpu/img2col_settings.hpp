// The registers of TIMG2COL. Private.
#pragma once

#include <cstdint>

namespace tilestitch::tiles {

// The size of an image, and the padding around it.
struct Fmatrix {
  uint16_t height = 0, width = 0;
  uint8_t pads[4] = {};  // Left, right, top and bottom.
};

struct Img2colRepeat {
  uint16_t stride = 0;
  uint8_t times = 1, mode = 0;
  uint16_t target_stride = 0, target_row = 0;  // In boxes.
};

// What TIMG2COL takes from the core's registers, and not from its operand.
struct Img2colSettings {
  Fmatrix fmatrix;
  Img2colRepeat repeat;
  uint32_t padding = 0;
};

}  // namespace tilestitch::tiles

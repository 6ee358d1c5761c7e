// The constants that PTO gives kernels.
#pragma once

#include <pto/cpu/types.hpp>

namespace pto {

inline constexpr int DYNAMIC = -1;

// The vector unit works in blocks, of which a repeat has eight. The cube works in boxes.
inline constexpr int BLOCK_BYTE_SIZE = 32, REPEAT_BYTE = 256, C0_SIZE_BYTE = 32, FRACTAL_NZ_ROW = 16;

// A kernel may take these names for its own: see built_in.hpp.
#ifndef TILESTITCH_NO_BUILT_INS
inline constexpr int REPEAT_MAX = 255, REPEAT_STRIDE_MAX = 255;
inline constexpr uint64_t BLOCK_MAX_PER_REPEAT = 8, MASK_LEN = 64;
inline constexpr uint32_t TMP_UB_OFFSET = 184 << 10, TMP_UB_SIZE = 8 << 10;

inline constexpr int ACC_C0_SIZE = 16, BLOCK_LEN = 16, CUBE_BLOCK_SIZE = 512;
inline constexpr int FRACTAL_ZZ_ROW = 16, FIXP_BURST_UNIT_LEN = 64;
inline constexpr int MX_ROW_LEN = 16, MX_COL_LEN = 2, MX_BLOCK_SIZE = 32;
inline constexpr uint32_t B4_C0_SIZE = 64, SHIFT_BLOCK_LEN = 4, SHIFT_BLOCK_BYTE = 5, SHIFT_FRACTAL_BYTE = 9;

inline constexpr int NUM_1 = 1, NUM_4 = 4, NUM_8 = 8, NUM_12 = 12, NUM_16 = 16, NUM_32 = 32, NUM_64 = 64,
                     NUM_77 = 77, NUM_96 = 96, NUM_128 = 128, NUM_256 = 256, NUM_512 = 512;
#endif

struct TileConfig {
  static constexpr int alignedSize = 32;
  static constexpr int fixedRowSize = 16, fixedColSize = 16;
  static constexpr int fixedMxRowSize = 16, fixedMxColSize = 2;
  static constexpr int fractalABSize = 512, fractalCSize = 1024, fractalMxSize = 32;
};

}  // namespace pto

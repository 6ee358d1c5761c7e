// The qualifiers, scalar types and enumerations of the PTO interface.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <tilestitch/element.h>

// Kernels test these two to learn that they run on a CPU.
#ifndef __CPU_SIM
#define __CPU_SIM
#endif
#define PTO_CPUSTUB_HPP

#if !defined(__DAV_VEC__) && !defined(__DAV_CUBE__)
#define __DAV_VEC__
#define __DAV_CUBE__
#endif

// Some kernels define these two for the device first.
#undef __gm__
#undef __aicore__
#define __gm__
#define __aicore__
#define AICORE
#define __global__
#define __ubuf__
#define __cbuf__
#define __ca__
#define __cb__
#define __cc__
#define __fbuf__
#define __biasbuf__
#define __tf__
#define __in__
#define __out__
#define PTO_INLINE inline __attribute__((always_inline))
#define PTO_INTERNAL PTO_INLINE
#define PTO_INST PTO_INLINE

using float16_t = half;
using aclFloat16 = half;
using float32_t = float;

// Storage only: the cube multiplies them, and nothing else computes with them.
struct float8_e4m3_t {
  uint8_t bits;
};
struct float8_e5m2_t {
  uint8_t bits;
};
struct float8_e8m0_t {
  uint8_t bits;
};
struct float4_e2m1x2_t {  // Shapes and strides count the 4-bit values.
  uint8_t bits;
};

enum pipe_t : uint8_t { PIPE_S, PIPE_V, PIPE_M, PIPE_MTE1, PIPE_MTE2, PIPE_MTE3, PIPE_FIX, PIPE_ALL };

using event_t = int;
inline constexpr event_t EVENT_ID0 = 0, EVENT_ID1 = 1, EVENT_ID2 = 2, EVENT_ID3 = 3, EVENT_ID4 = 4,
                         EVENT_ID5 = 5, EVENT_ID6 = 6, EVENT_ID7 = 7;

namespace pto {

inline constexpr int DYNAMIC = -1;
inline constexpr int BLOCK_BYTE_SIZE = 32;
inline constexpr int C0_SIZE_BYTE = 32;
inline constexpr int REPEAT_BYTE = 256;
inline constexpr int FRACTAL_NZ_ROW = 16;

struct TileConfig {
  static constexpr int alignedSize = 32;
  static constexpr int fractalABSize = 512;
  static constexpr int fractalCSize = 1024;
  static constexpr int fractalMxSize = 32;
};

enum class TileType : uint8_t { Vec, Mat, Left, Right, Acc, Bias, Scaling, ScaleLeft, ScaleRight };
enum class BLayout : uint8_t { RowMajor, ColMajor };
enum class SLayout : uint8_t { NoneBox, RowMajor, ColMajor };
enum class Layout : uint8_t { ND, DN, NZ, MX_A_ZZ, MX_B_NN };
enum class PadValue : uint8_t { Null, Zero, Max, Min };
enum class CompactMode : uint8_t { Null, Normal, RowPlusOne, RowAlignedPadding };
enum GlobalTensorDim { DIM_0, DIM_1, DIM_2, DIM_3, DIM_4, TOTAL_DIM };

enum class RoundMode : uint8_t {
  CAST_NONE,
  CAST_RINT,
  CAST_ROUND,
  CAST_FLOOR,
  CAST_CEIL,
  CAST_TRUNC,
  CAST_ODD
};
enum class SaturationMode : uint8_t { ON, OFF };
enum class AtomicType : uint8_t { AtomicNone, AtomicAdd };
enum class ReluPreMode : uint8_t { NoRelu, NormalRelu };
enum class CmpMode : uint8_t { EQ, NE, LT, LE, GT, GE };
enum class MaskPattern : uint8_t { P0101 = 1, P1010, P0001, P0010, P0100, P1000, P1111 };
enum class TFillPadMode : uint8_t { Normal, InPlace, Expand };
enum class AccPhase : uint8_t { Unspecified = 0, Unknown = 0, Partial = 2, Final = 3 };
enum class STPhase : uint8_t { Unspecified = 0, Partial = 2, Final = 3 };

enum class Coalesce : uint8_t { Row, Elem };
enum class ScatterAtomicOp : uint8_t { None, Add, Max, Min };
enum class ScatterOOB : uint8_t { Undefined, Skip, Clamp, Wrap };
enum class ScatterConflict : uint8_t { Last, Default };

// Both choices give the same result here.
enum class DivAlgorithm : uint8_t { DEFAULT, HIGH_PRECISION };
enum class ExpAlgorithm : uint8_t { DEFAULT, HIGH_PRECISION };
enum class LogAlgorithm : uint8_t { DEFAULT, HIGH_PRECISION };
enum class SqrtAlgorithm : uint8_t { DEFAULT, HIGH_PRECISION };
enum class RsqrtAlgorithm : uint8_t { DEFAULT, HIGH_PRECISION };
enum class RecipAlgorithm : uint8_t { DEFAULT, HIGH_PRECISION };

enum Direction : uint8_t {
  DIR_C2V = 1,
  DIR_V2C,
  DIR_BOTH,
  DIR_V2C_CTRL,
  DIR_C2V_GM,
  DIR_V2C_GM,
  DIR_BOTH_GM
};
enum TileSplitAxis : uint8_t {
  TILE_NO_SPLIT,
  TILE_UP_DOWN,
  TILE_LEFT_RIGHT,
  TILE_UP_DOWN_ODD,
  TILE_LEFT_RIGHT_ODD
};
enum class SyncCoreType : uint8_t { AIVOnly, AICOnly, Mix };

struct RecordEvent {};

struct MrgSortExecutedNumList {
  uint16_t mrgSortList0, mrgSortList1, mrgSortList2, mrgSortList3;
};

namespace comm {

enum class NotifyOp : uint8_t { AtomicAdd, Set };
enum class WaitCmp : uint8_t { EQ, NE, GT, GE, LT, LE };

}  // namespace comm
}  // namespace pto

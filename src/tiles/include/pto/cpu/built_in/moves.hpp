// The intrinsics that move bytes between memories, in bursts.
#pragma once

#include <pto/cpu/rules.hpp>

namespace tilestitch::tiles {

// A pointer into any memory. One into a buffer is an offset, or comes from a tile's data().
struct Address {
  template <class T>
  Address(T* pointer) : value((uint64_t)pointer) {}  // NOLINT(*-explicit-*)
  explicit Address(uint64_t address) : value(address) {}

  uint64_t value;
};

struct MoveEnd {
  static constexpr int kOwnLane = -1;

  Address first;
  int64_t pitch;
  bool is_global;
  pto::TileType location = {};
  int lane = kOwnLane;  // Whose Vec buffer.
};

#pragma GCC visibility push(default)
void move_bursts(const Instruction& instruction, pipe_t pipe, const MoveEnd& to, const MoveEnd& from,
                 int64_t count, int64_t bytes);
void fill_bursts(const Instruction& instruction, const MoveEnd& to, const void* element, int size,
                 int64_t count, int64_t bytes);
#pragma GCC visibility pop

}  // namespace tilestitch::tiles

namespace tilestitch::tiles::built_in {

// Lengths and gaps count blocks of 32 bytes.
#define TILESTITCH_BLOCK_MOVE(name, pipe, to_memory, from_memory)                                   \
  template <class = void>                                                                           \
  void name(Address to, Address from, [[maybe_unused]] uint8_t lane, int64_t count, int64_t length, \
            int64_t from_gap, int64_t to_gap, TILESTITCH_HERE) {                                    \
    move_bursts({#name, site}, pipe, {to, 32 * (length + to_gap), to_memory},                       \
                {from, 32 * (length + from_gap), from_memory}, count, 32 * length);                 \
  }
#define TILESTITCH_GM true
#define TILESTITCH_VEC false, pto::TileType::Vec
#define TILESTITCH_MAT false, pto::TileType::Mat
#define TILESTITCH_VEC_OF_LANE TILESTITCH_VEC, lane

TILESTITCH_BLOCK_MOVE(copy_gm_to_ubuf, PIPE_MTE2, TILESTITCH_VEC, TILESTITCH_GM)
TILESTITCH_BLOCK_MOVE(copy_ubuf_to_gm, PIPE_MTE3, TILESTITCH_GM, TILESTITCH_VEC)

#ifdef PTO_NPU_ARCH_A5

TILESTITCH_BLOCK_MOVE(copy_ubuf_to_cbuf, PIPE_MTE3, TILESTITCH_MAT, TILESTITCH_VEC)
TILESTITCH_BLOCK_MOVE(copy_cbuf_to_ubuf, PIPE_MTE1, TILESTITCH_VEC_OF_LANE, TILESTITCH_MAT)

// Lengths and pitches count bytes.
template <class = void>
void copy_ubuf_to_gm_align_v2(Address to, Address from, uint8_t /*stream*/, int64_t count, int64_t bytes,
                              uint8_t /*caching*/, int64_t to_pitch, int64_t from_pitch, TILESTITCH_HERE) {
  move_bursts({"copy_ubuf_to_gm_align_v2", site}, PIPE_MTE3, {to, to_pitch, TILESTITCH_GM},
              {from, from_pitch, TILESTITCH_VEC}, count, bytes);
}

template <class = void>
void copy_gm_to_cbuf_align_v2(Address to, Address from, uint8_t /*stream*/, int64_t count, int64_t bytes,
                              uint8_t left_pad, uint8_t right_pad, bool /*pads_with_constant*/,
                              uint8_t /*caching*/, int64_t from_pitch, int64_t to_pitch, TILESTITCH_HERE) {
  const Instruction instruction = {"copy_gm_to_cbuf_align_v2", site};
  if (left_pad != 0 || right_pad != 0 || bytes % 32 != 0) {
    stop(instruction, "pads its bursts, which is not supported on the CPU device. Use TLOAD");
  }
  move_bursts(instruction, PIPE_MTE2, {to, to_pitch, TILESTITCH_MAT}, {from, from_pitch, TILESTITCH_GM},
              count, bytes);
}

// The source is a grid of blocks of scales, of which `rows` x `cols` are moved.
#define TILESTITCH_SCALE_MOVE(name, location)                                                           \
  template <class = void>                                                                               \
  void name(uint64_t sixteenths, Address from, int64_t row, int64_t col, int64_t rows, int64_t cols,    \
            int64_t from_pitch, int64_t to_pitch, TILESTITCH_HERE) {                                    \
    move_bursts({#name, site}, PIPE_MTE1,                                                               \
                {Address(tile_offset((const void*)(16 * sixteenths)) / 16), 32 * to_pitch, false,       \
                 pto::TileType::location},                                                              \
                {Address(from.value + 32 * (row * from_pitch + col)), 32 * from_pitch, TILESTITCH_MAT}, \
                rows, 32 * cols);                                                                       \
  }

TILESTITCH_SCALE_MOVE(load_cbuf_to_ca_mx, ScaleLeft)
TILESTITCH_SCALE_MOVE(load_cbuf_to_cb_mx, ScaleRight)

#undef TILESTITCH_SCALE_MOVE

#else

TILESTITCH_BLOCK_MOVE(copy_cbuf_to_gm, PIPE_MTE3, TILESTITCH_GM, TILESTITCH_MAT)
TILESTITCH_BLOCK_MOVE(copy_ubuf_to_ubuf, PIPE_V, TILESTITCH_VEC, TILESTITCH_VEC)

// It matters only to copy_matrix_cc_to_gm, which is not supported.
template <class = void>
void set_nd_para(uint64_t /*layout*/) {}

#endif

// `shape` has 16 bits each for the number of bursts, their blocks, and the blocks between them.
template <class T, class Value>
void create_cbuf_matrix(T* to, int64_t shape, Value value, TILESTITCH_HERE) {
  const T element = value;
  const int64_t length = shape >> 16 & 0x7fff;
  fill_bursts({"create_cbuf_matrix", site}, {to, 32 * (length + (shape >> 32 & 0x7fff)), TILESTITCH_MAT},
              &element, sizeof element, shape & 0x7fff, 32 * length);
}

#undef TILESTITCH_BLOCK_MOVE
#undef TILESTITCH_GM
#undef TILESTITCH_VEC
#undef TILESTITCH_MAT
#undef TILESTITCH_VEC_OF_LANE

}  // namespace tilestitch::tiles::built_in

#ifdef PTO_NPU_ARCH_A5

namespace pto {

// The body of a TMOV from a row-major Vec tile to an NZ one, which kernels call directly.
template <class T, class D, class S>
void TMovToVecNd2Nz(ts::tiles::Address to, ts::tiles::Address from, uint32_t rows, uint32_t cols,
                    uint32_t source_rows, unsigned /*version*/ = 0, TILESTITCH_HERE) {
  using ts::tiles::Address;
  const int64_t height = (rows + 15) / 16 * 16 + (D::Compact == CompactMode::RowPlusOne ? 1 : 0);
  for (uint32_t byte = 0; byte < cols * sizeof(T); byte += 32) {
    ts::tiles::move_bursts(
        {"TMovToVecNd2Nz", site}, PIPE_V, {Address(to.value + byte * height), 32, false, TileType::Vec},
        {Address(from.value + byte), S::RowStride * sizeof(T), false, TileType::Vec}, source_rows, 32);
  }
}

}  // namespace pto

#endif

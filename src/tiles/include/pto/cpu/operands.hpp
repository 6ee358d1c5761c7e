// What kernels pass to libtilestitch_tiles. Private.
#pragma once

#include <pto/cpu/operation.hpp>
#include <pto/cpu/row.hpp>

namespace tilestitch::tiles {

// A tile's layout: ND and DN have no boxes. Otherwise the first letter is the order of the boxes and the
// second the order within a box: Z by rows, and N by columns.
enum class Order : uint8_t { ND, DN, NZ, ZN, ZZ, NN };

// The bytes of a buffer.
constexpr int capacity(pto::TileType location, ChipId chip) {
  return chip_of(chip).buffer_kib[static_cast<int>(location)] * 1024;
}

// A tile may begin anywhere below this and be this large. Only the checker holds it to the chip's capacity.
constexpr int address_limit(pto::TileType location) {
  return location == pto::TileType::Left || location == pto::TileType::Right ? 1 << 18 : 1 << 20;
}

struct TileView {
  uint8_t* data;  // Null until the tile is assigned.
  int32_t valid_rows, valid_cols;
  int32_t rows, cols;
  pto::TileType location;
  Type type;
  Order order;
  uint8_t box_rows = 1, box_cols = 1;
  mutable pto::CompactMode compact = pto::CompactMode::Null;  // Some moves lay any Left or Right tile out so.
  bool k_aligned = false;
  pto::PadValue pad = pto::PadValue::Null;
};

struct GlobalView {
  void* data;
  int64_t shape[5];
  int64_t stride[5];
  Type type;
  pto::Layout layout;
};

// Where an instruction stands in a kernel, and which chip the kernel was compiled for.
struct CallSite {
  const char* file;
  int32_t line;
  ChipId chip;
};

// One call of an instruction, or of anything else that an error may have to name.
struct Instruction {
  const char* name;
  CallSite site;
  Opcode opcode = {};
  const TileView* tmp = nullptr;  // Valid only during the call.

  const Row& row() const;  // Only the library has this.
  const Chip& chip() const { return chip_of(site.chip); }
};

// An operand of an elementwise instruction.
struct Term {
  enum Kind : uint8_t { Whole, PerRow, PerColumn, Scalar };
  Kind kind;
  const void* source;  // A TileView, or for Scalar one element.
};

// What happens to an Acc tile's elements on their way out: ReLU, and a scale for all or for each column.
struct Drain {
  enum Scale : uint8_t { Unscaled, Scalar, PerColumn };

  bool relu = false;
  Scale scale = Unscaled;
  uint64_t scalar = 0;                // A scale and an offset, packed as the chip takes them.
  const TileView* columns = nullptr;  // A Scaling tile with one such word for each column.
};

}  // namespace tilestitch::tiles

// The moves towards the cube that a core has noted and not made.
//
// A load into Mat from a tensor that nothing writes is only noted, and a move on to Left or Right borrows the
// tensor's elements. So a product reads them where they lie. A buffer's own bytes are written from the notes,
// in order, when something else looks at them.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "tiles/instructions/axes.h"

namespace tilestitch::tiles {

struct AddressRange {
  const uint8_t* begin = nullptr;
  const uint8_t* end = nullptr;

  bool contains(const AddressRange& other) const { return begin <= other.begin && other.end <= end; }
  bool meets(const AddressRange& other) const { return begin < other.end && other.begin < end; }
};

// The elements of a product's operand.
struct Factor {
  Matrix matrix;
  Type type;                            // A 4-bit value has a byte to itself.
  const uint8_t* tensor_end = nullptr;  // Null unless they are in global memory.
};

struct NotedLoad {
  NotedLoad(const TileView& tile, AddressRange bytes, const Matrix& from, const uint8_t* tensor_end,
            int64_t number)
      : tile(tile), bytes(bytes), source{from, tile.type, tensor_end}, number(number) {}

  TileView tile;       // NZ: a ZN tile is noted as its transpose.
  AddressRange bytes;  // The whole strips that it writes to.
  Factor source;
  int64_t number;  // Notes are numbered in the order written.
  int64_t overwritten_by = INT64_MAX;
};

// How the chip lays out what a move to Left or Right brings.
struct OperandLayout {
  const char* move = nullptr;  // The instruction's name, or null if nothing is known.
  CallSite site = {};
  int pitch = 0;                  // The rows of an NZ tile, or else the columns. 0 for one row without boxes.
  int defined_depth = INT32_MAX;  // From there on, it brings bytes that nothing has written.
};

// A move to Left or Right.
struct NotedMove {
  NotedMove(const TileView& tile, const OperandLayout& layout, int64_t number, int room_begin, int room_end)
      : tile(tile), layout(layout), number(number), room_begin(room_begin), room_end(room_end) {}

  TileView tile;
  OperandLayout layout;
  int64_t number;
  int room_begin, room_end;  // Its part of Core::snapshots.
  Factor source;             // There, unless it is borrowed.
  Size known;                // How much of the tile that has.

  // Where all of it lies in the Mat buffer, once the earlier loads are made. Only if some is not known.
  struct Origin {
    Matrix window;
    AddressRange bytes;
  };
  std::optional<Origin> origin;
};

// The bytes that a tensor argument spans.
struct ArgumentSpan {
  AddressRange bytes;
  bool is_written;
};

struct NotedMoves {
  std::vector<NotedLoad> loads;     // The oldest first.
  std::vector<NotedMove> moves[2];  // To Left and to Right, the oldest first.
  int64_t count = 0;
  bool borrows = false;  // Some note may point into global memory.
  bool may_borrow = true;
  std::vector<ArgumentSpan> arguments;  // Empty until arguments_of() is called.

  // What Core::packed_left holds.
  struct PackedLeft {
    int64_t move = -1;
    int rows = 0, cols = 0;
  } packed_left;

  void clear() {
    if (count == 0 && may_borrow && arguments.empty()) return;
    loads.clear();
    for (auto& side : moves) side.clear();
    count = 0;
    borrows = false;
    may_borrow = true;
    arguments.clear();
    packed_left = {};
  }
};

}  // namespace tilestitch::tiles

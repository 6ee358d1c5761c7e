// Finds a tile that is read after another has overwritten it by accident.
//
// Tiles may share bytes on purpose: a window within a tile, or a new tile once the old one is dead. So only
// two things are suspect, and only if the old tile is then read: a write that covers part of it and goes on
// beyond it, and a write from elsewhere that covers all of it before anything has read it.
#pragma once

#include <optional>

#include "tiles/check/pipe_history.h"

namespace tilestitch::tiles {

// Of one buffer.
class LiveTiles {
 public:
  void clear() { tiles_.clear(); }

  // `address` is that of the tile through which the access is made.
  void write(int64_t address, const PipeHistory::Access& access);
  void read(TileType location, int64_t address, const PipeHistory::Access& access);

 private:
  struct Damage {
    int64_t address;
    Span span;
    const char* name;
    CallSite site;
    bool came_after_read;
  };

  struct Tile {
    int64_t address;
    Span span;  // What its last write covered.
    int index;  // With `number`, that instruction.
    uint32_t number;
    bool was_read = false;
    std::optional<Damage> damage = {};
  };

  // False if the tile is no longer of interest.
  static bool survives(Tile& tile, int64_t address, const PipeHistory::Access& access);

  std::vector<Tile> tiles_;  // Oldest first.
};

}  // namespace tilestitch::tiles

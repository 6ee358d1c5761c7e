// The checks on the on-chip buffers.
#pragma once

#include "tiles/check/byte_set.h"
#include "tiles/check/live_tiles.h"

namespace tilestitch::tiles {

// What is known of one buffer.
struct BufferState {
  explicit BufferState(TileType location) : history(location) {}
  void clear();

  ByteSet written;
  PipeHistory history;
  LiveTiles tiles;
};

// The buffers that other cores of a cluster may write, even before their own core has begun: by subcore, the
// cube's Mat and each Vec. It belongs to the thread that runs the block.
struct ClusterCheck {
  void clear();

  BufferState buffers[kSubcores] = {BufferState(TileType::Mat), BufferState(TileType::Vec),
                                    BufferState(TileType::Vec)};
};

// One core's use of the buffers.
class BufferCheck {
 public:
  explicit BufferCheck(const PipeClocks& clocks);

  // `cluster` is null if the core runs alone.
  void reset(Core& core, ClusterCheck* cluster);

  void access(const Issue& issue, const TileAccess& access);

  // Call it before the core signals another, or lets it run.
  void check_rewrites();

  bool is_written(const TileAccess& access);
  void assign(const Instruction& instruction, const TileView& tile, int64_t offset);
  void expose(const TileView& tile);
  void discard(TileType location, int64_t offset, int64_t bytes);

 private:
  BufferState& state_of(const Core& owner, TileType location);
  void find_spans(const TileAccess& access, Core& owner);
  void check_placement(const Issue& issue, Core& owner, const TileView& tile, const Span& span) const;
  void check_order(BufferState& buffer, const PipeHistory::Access& access, const TileView& tile,
                   TileAccess::Use use, const uint8_t* memory);

  const PipeClocks& clocks_;
  Core* core_ = nullptr;
  ClusterCheck* cluster_ = nullptr;
  std::vector<BufferState> buffers_;  // By location.

  struct Assignment {
    TileType location;
    int32_t rows, cols;
    int64_t offset;
    CallSite site;
  };
  std::vector<Assignment> assignments_;  // The last few, as a ring.
  size_t assigned_ = 0;

  // Two cores that end up writing the same values do no harm, so such a race waits until this one has.
  struct Rewrite {
    const PipeHistory* history;
    PipeHistory::Access access, earlier;
    std::string_view bytes;
    std::string before;
  };
  std::vector<Rewrite> rewrites_;

  std::vector<Span> spans_;
};

}  // namespace tilestitch::tiles

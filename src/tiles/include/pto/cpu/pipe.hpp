// Queues of tiles between a cube core and its two vector cores.
#pragma once

#include <pto/cpu/event.hpp>
#include <pto/cpu/tile.hpp>

namespace tilestitch::tiles {

// One core's end of a queue between the cube and the vector cores.
struct PipeEnd {
  int32_t transfers = 0;
  int32_t entry_offset = 0;
  bool waits = true;
  bool signals = true;
};

struct PipeView {
  uint8_t* ring;
  uint32_t vector_base, cube_base;
  uint32_t slot_bytes, slots, local_slots;
  uint8_t flag;
  uint8_t direction;
  pto::TileSplitAxis split = pto::TILE_NO_SPLIT;  // Of the last push.
  int32_t credits_taken = 0;
};

#pragma GCC visibility push(default)

void open_pipe(const PipeView& pipe, PipeEnd& producer, PipeEnd& consumer, ChipId chip) noexcept;
void free_slot(const Instruction& instruction, const PipeView& pipe, const PipeEnd& consumer,
               pto::TileSplitAxis split);

namespace blocking {

void push(const Instruction& instruction, PipeView& pipe, PipeEnd& producer, const TileView& tile,
          pto::TileSplitAxis split, int lane);
void pop(const Instruction& instruction, const PipeView& pipe, PipeEnd& consumer, TileView& tile,
         pto::TileSplitAxis split, int lane);
void close_pipe(const Instruction& instruction, PipeView& pipe, const PipeEnd& producer);

}  // namespace blocking

#pragma GCC visibility pop

}  // namespace tilestitch::tiles

namespace pto {

// Each core builds its own. They meet through the cluster and kFlag.
template <uint8_t kFlag, uint8_t kDirection, uint32_t kSlotBytes, uint32_t kSlots, uint32_t kLocalSlots = 2,
          bool kIsNoSplit = false, bool kUnitFlag = false>
struct TPipe {
  static_assert(kDirection >= DIR_C2V && kDirection != DIR_V2C_CTRL &&
                    kDirection <= (ts::tiles::kKernelIsa.cube_vector_paths ? DIR_BOTH_GM : DIR_BOTH),
                "TPipe takes DIR_C2V, DIR_V2C or DIR_BOTH, and on a5 their _GM forms");
  static_assert(kFlag + (kDirection == DIR_BOTH || kDirection == DIR_BOTH_GM ? 4 : 2) <= 16,
                "a TPipe takes two flag ids for each direction, all below 16");
  static_assert(kSlots > 0 && kLocalSlots > 0, "a TPipe has at least one slot");

  struct End : ts::tiles::PipeEnd {
    void setEntryOffset(int bytes) { entry_offset = bytes; }
    int getTileId() const { return transfers; }
  };

  struct Producer : End {
    void setAllocateStatus(bool allocates) { this->waits = allocates; }
    void setRecordStatus(bool records) { this->signals = records; }
  };

  struct Consumer : End {
    void setWaitStatus(bool wait) { this->waits = wait; }
    void setFreeStatus(bool frees) { this->signals = frees; }
  };

  TPipe(__gm__ void* ring, uint32_t vector_base, uint32_t cube_base, TILESTITCH_HERE)
      : view_{static_cast<uint8_t*>(ts::tiles::without_gm(ring)),
              vector_base,
              cube_base,
              kSlotBytes,
              kSlots,
              kLocalSlots,
              kFlag,
              kDirection},
        site_(site) {
    ts::tiles::open_pipe(view_, prod, cons, site.chip);
  }

  ~TPipe() noexcept(false) { ts::tiles::blocking::close_pipe({"the end of the TPipe", site_}, view_, prod); }

  Producer prod;
  Consumer cons;

  // For the instructions only.
  ts::tiles::PipeView view_;
  ts::tiles::CallSite site_;
};

template <class Pipe, class S, TileSplitAxis kSplit>
RecordEvent TPUSH(Pipe& pipe, const S& s, int lane = ts::tiles::vector_lane(), TILESTITCH_HERE) {
  static_assert(S::Loc == TileType::Acc || S::Loc == TileType::Vec, "TPUSH takes an Acc or a Vec tile");
  ts::tiles::blocking::push({"TPUSH", site}, pipe.view_, pipe.prod, s.view_, kSplit, lane);
  return {};
}

// Gives the tile its address too.
template <class Pipe, class D, TileSplitAxis kSplit>
RecordEvent TPOP(Pipe& pipe, D& d, int lane = ts::tiles::vector_lane(), TILESTITCH_HERE) {
  static_assert(D::Loc == TileType::Vec || D::Loc == TileType::Mat, "TPOP fills a Vec or a Mat tile");
  ts::tiles::blocking::pop({"TPOP", site}, pipe.view_, pipe.cons, d.view_, kSplit, lane);
  return {};
}

template <class Pipe, TileSplitAxis kSplit = TILE_NO_SPLIT>
RecordEvent TFREE(Pipe& pipe, TILESTITCH_HERE) {
  ts::tiles::free_slot({"TFREE", site}, pipe.view_, pipe.cons, kSplit);
  return {};
}

}  // namespace pto

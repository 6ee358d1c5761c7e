// Queues of tiles between a cube core and its two vector cores.
#pragma once

#include <pto/cpu/fixpipe.hpp>
#include <pto/cpu/unit_flags.hpp>

namespace tilestitch::tiles {

struct PipeView {
  uint8_t* ring;
  uint32_t vector_base, cube_base;
  uint32_t slot_bytes, slots, local_slots;
  uint8_t flag;
  uint8_t direction;
  bool unit_flag;
};

// One core's end of a queue. Kernels use its members by the names that they have on the chip.
struct PipeEnd {
  void setEntryOffset(int bytes) { entryOffset = bytes; }
  void setTileId(int tile, int sub_tile) {
    tileIndex = tile;
    subTileIndex = sub_tile;
  }
  int getTileId() const { return static_cast<int>(tileIndex); }
  int getSubTileId() const { return static_cast<int>(subTileIndex); }

  uint32_t tileIndex = 0, subTileIndex = 0;
  int32_t entryOffset = 0;

  // For the instructions only.
  PipeView pipe_ = {};
  bool waits_ = true, signals_ = true;
  pto::TileSplitAxis split_ = pto::TILE_NO_SPLIT;  // Of the last push.
};

// Credits travel in batches of this many slots.
constexpr uint32_t credit_period(uint32_t slots) {
  return slots <= 2 ? slots : slots / 2;
}

constexpr bool needs_credit(uint32_t slots, uint32_t transfer) {
  return transfer >= slots && transfer % credit_period(slots) == 0;
}

// How many credits are on their way, or unclaimed, after this many transfers.
constexpr uint32_t unclaimed_credits(uint32_t slots, uint32_t transfers) {
  const uint32_t period = credit_period(slots);
  const uint32_t claimed = transfers <= slots ? 0 : (transfers - 1) / period - (slots - 1) / period;
  return transfers / period - claimed;
}

// What a push makes of an Acc tile.
struct PushedResult {
  Type type;
  bool has_dynamic_rows;  // Then a move to a vector core takes the tile for compact.
  Drain::Scale scale = Drain::Unscaled;
  bool relu = false, atomic = false, handshake = false;
  uint8_t lane = 0;
  Order order = Order::ND;
};

#pragma GCC visibility push(default)

void open_pipe(const PipeView& pipe, PipeEnd& producer, PipeEnd& consumer, ChipId chip) noexcept;

// A producer's says that a slot is full, and a consumer's is a credit.
void signal_other_end(const Instruction& instruction, const PipeEnd& end, bool produces,
                      pto::TileSplitAxis split);
void free_slot(const Instruction& instruction, const PipeEnd& consumer, pto::TileSplitAxis split,
               bool of_tile);

namespace blocking {

void await_other_end(const Instruction& instruction, const PipeEnd& end, bool produces,
                     pto::TileSplitAxis split);
void push(const Instruction& instruction, PipeEnd& producer, const TileView& tile, pto::TileSplitAxis split,
          int lane, const PushedResult& result);
void pop(const Instruction& instruction, PipeEnd& consumer, TileView& tile, pto::TileSplitAxis split,
         int lane);

// Points the tensor at this core's part of the next slot of the ring.
void take_slot(const Instruction& instruction, PipeEnd& end, bool produces, GlobalView& tensor,
               pto::TileSplitAxis split);
void close_pipe(const Instruction& instruction, const PipeEnd& producer);

}  // namespace blocking

#pragma GCC visibility pop

template <class T>
using IfGlobal = std::enable_if_t<pto::is_global_data_v<T>, int>;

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

  // A push straight into a vector core's buffer ignores kUnitFlag.
  static constexpr bool kUsesUnitFlag =
      kUnitFlag && (!ts::tiles::kKernelIsa.cube_vector_paths || kDirection > DIR_BOTH);

  struct RingFiFo {
    static constexpr uint32_t SLOT_SIZE = kSlotBytes, SLOT_NUM = kSlots, LOCAL_SLOT_NUM = kLocalSlots;
  };

  static constexpr uint32_t SyncPeriod = ts::tiles::credit_period(kSlots);
  static constexpr bool shouldWaitFree(uint32_t transfer) {
    return ts::tiles::needs_credit(kSlots, transfer);
  }
  static constexpr bool shouldNotifyFree(uint32_t transfer) { return (transfer + 1) % SyncPeriod == 0; }
  static constexpr uint32_t countPendingFreeCredits(uint32_t transfers) {
    return ts::tiles::unclaimed_credits(kSlots, transfers);
  }

  struct Producer : ts::tiles::PipeEnd {
    void setAllocateStatus(bool allocates) { waits_ = allocates; }
    void setRecordStatus(bool records) { signals_ = records; }
    bool getAllocateStatus() const { return waits_; }
    bool getRecordStatus() const { return signals_; }

    template <TileSplitAxis kSplit = TILE_UP_DOWN>
    void allocate(TILESTITCH_HERE) const {
      ts::tiles::blocking::await_other_end({"allocate", site}, *this, true, kSplit);
    }
    template <TileSplitAxis kSplit = TILE_UP_DOWN>
    void record(TILESTITCH_HERE) const {
      ts::tiles::signal_other_end({"record", site}, *this, true, kSplit);
    }
  };

  struct Consumer : ts::tiles::PipeEnd {
    void setWaitStatus(bool wait) { waits_ = wait; }
    void setFreeStatus(bool frees) { signals_ = frees; }
    bool getWaitStatus() const { return waits_; }
    bool getFreeStatus() const { return signals_; }

    template <TileSplitAxis kSplit = TILE_UP_DOWN>
    void wait(TILESTITCH_HERE) const {
      ts::tiles::blocking::await_other_end({"wait", site}, *this, false, kSplit);
    }
    template <TileSplitAxis kSplit = TILE_UP_DOWN>
    void free(TILESTITCH_HERE) const {
      ts::tiles::signal_other_end({"free", site}, *this, false, kSplit);
    }
  };

  TPipe(__gm__ void* ring, uint32_t vector_base, uint32_t cube_base, TILESTITCH_HERE) : site_(site) {
    auto* const bytes = static_cast<uint8_t*>(ts::tiles::without_gm(ring));
    ts::tiles::open_pipe(
        {bytes, vector_base, cube_base, kSlotBytes, kSlots, kLocalSlots, kFlag, kDirection, kUsesUnitFlag},
        prod, cons, site.chip);
  }

  ~TPipe() noexcept(false) { ts::tiles::blocking::close_pipe({"the end of the TPipe", site_}, prod); }

  Producer prod;
  Consumer cons;

 private:
  ts::tiles::CallSite site_;
};

template <class Pipe, class S, TileSplitAxis kSplit, class = decltype(S::Loc)>
RecordEvent TPUSH(Pipe& pipe, const S& s, int lane, TILESTITCH_EVENTS) {
  static_assert(S::Loc == TileType::Acc || S::Loc == TileType::Vec, "TPUSH takes an Acc or a Vec tile");
  ts::tiles::blocking::push(TILESTITCH_CALL(TPUSH), pipe.prod, s.view_, kSplit, lane,
                            {S::kType, S::ValidRow == DYNAMIC});
  if constexpr (S::Loc == TileType::Acc && Pipe::kUsesUnitFlag)
    ts::tiles::use_unit_flags<STPhase::Final>(TILESTITCH_CALL(TPUSH), s.view_);
  return {};
}

template <class Pipe, class S, TileSplitAxis kSplit, class = decltype(S::Loc)>
RecordEvent TPUSH(Pipe& pipe, const S& s, TILESTITCH_EVENTS) {
  return TPUSH<Pipe, S, kSplit>(pipe, s, ts::tiles::vector_lane(), site);
}

template <class Pipe, class S, class Params>
RecordEvent TPUSH(Pipe& pipe, S& s, TILESTITCH_EVENTS) {
  using namespace ts::tiles;
  static_assert(S::Loc == TileType::Acc, "TPUSH with FixpipeParams takes an Acc tile");
  constexpr Order kOrders[] = {Order::NZ, Order::ND, Order::DN};
  blocking::push(TILESTITCH_CALL(TPUSH), pipe.prod, s.view_, TILE_NO_SPLIT, 0,
                 {result_of(Params::QuantPre, S::kType), S::ValidRow == DYNAMIC, scale_of(Params::QuantPre),
                  Params::ReluMode != ReluPreMode::NoRelu, Params::AtomicT == AtomicType::AtomicAdd,
                  Params::Phase != STPhase::Unspecified, Params::SubBlockId,
                  kOrders[static_cast<int>(Params::LayoutMode)]});
  use_unit_flags<Params::Phase>(TILESTITCH_CALL(TPUSH), s.view_);
  return {};
}

// Gives the tile its address too.
template <class Pipe, class D, TileSplitAxis kSplit, class = decltype(D::Loc)>
RecordEvent TPOP(Pipe& pipe, D& d, int lane, TILESTITCH_EVENTS) {
  static_assert(D::Loc == TileType::Vec || D::Loc == TileType::Mat, "TPOP fills a Vec or a Mat tile");
  ts::tiles::blocking::pop(TILESTITCH_CALL(TPOP), pipe.cons, d.view_, kSplit, lane);
  return {};
}

template <class Pipe, class D, TileSplitAxis kSplit, class = decltype(D::Loc)>
RecordEvent TPOP(Pipe& pipe, D& d, TILESTITCH_EVENTS) {
  return TPOP<Pipe, D, kSplit>(pipe, d, ts::tiles::vector_lane(), site);
}

template <class Pipe, TileSplitAxis kSplit = TILE_NO_SPLIT>
RecordEvent TFREE(Pipe& pipe, TILESTITCH_EVENTS) {
  ts::tiles::free_slot(TILESTITCH_CALL(TFREE), pipe.cons, kSplit, true);
  return {};
}

// With these four, the kernel loads and stores the slots itself.

template <class Pipe, class Global, TileSplitAxis kSplit, ts::tiles::IfGlobal<Global> = 0>
RecordEvent TALLOC(Pipe& pipe, Global& slot, TILESTITCH_EVENTS) {
  ts::tiles::blocking::take_slot(TILESTITCH_CALL(TALLOC), pipe.prod, true, slot.view_, kSplit);
  return {};
}

template <class Pipe, class Global, TileSplitAxis kSplit, ts::tiles::IfGlobal<Global> = 0>
RecordEvent TPUSH(Pipe& pipe, Global& /*slot*/, TILESTITCH_EVENTS) {
  ts::tiles::signal_other_end(TILESTITCH_CALL(TPUSH), pipe.prod, true, kSplit);
  return {};
}

template <class Pipe, class Global, TileSplitAxis kSplit, ts::tiles::IfGlobal<Global> = 0>
RecordEvent TPOP(Pipe& pipe, Global& slot, TILESTITCH_EVENTS) {
  ts::tiles::blocking::take_slot(TILESTITCH_CALL(TPOP), pipe.cons, false, slot.view_, kSplit);
  return {};
}

template <class Pipe, class Global, TileSplitAxis kSplit, ts::tiles::IfGlobal<Global> = 0>
RecordEvent TFREE(Pipe& pipe, Global& /*slot*/, TILESTITCH_EVENTS) {
  ts::tiles::free_slot(TILESTITCH_CALL(TFREE), pipe.cons, kSplit, false);
  return {};
}

}  // namespace pto

// Instructions that move data between global memory and the buffers.
#pragma once

#include <pto/cpu/event.hpp>
#include <pto/cpu/tile.hpp>

namespace tilestitch::tiles {

constexpr bool same_layout(Order tile, pto::Layout global) {
  using pto::Layout;
  return (tile == Order::ND && global == Layout::ND) || (tile == Order::DN && global == Layout::DN) ||
         (tile == Order::NZ && global == Layout::NZ) || (tile == Order::ZZ && global == Layout::MX_A_ZZ) ||
         (tile == Order::NN && global == Layout::MX_B_NN);
}

struct StoreMode {
  bool atomic;
  Drain drain;
  bool handshake;  // The cube and the store synchronise through the unit flag.
};

#pragma GCC visibility push(default)

void load(const Instruction& instruction, const TileView& to, const GlobalView& from);
void store(const Instruction& instruction, const GlobalView& to, const TileView& from, bool atomic);
void store_acc(const Instruction& instruction, const GlobalView& to, const TileView& from,
               const StoreMode& mode);

#pragma GCC visibility pop

}  // namespace tilestitch::tiles

namespace pto {

template <class D, class Global>
RecordEvent TLOAD(const D& d, const Global& g, TILESTITCH_EVENTS) {
  using ts::tiles::kKernelIsa;
  using ts::tiles::Order;
  static_assert(D::Loc == TileType::Vec || D::Loc == TileType::Mat, "TLOAD fills a Vec or a Mat tile");
  static_assert(sizeof(typename D::DType) == sizeof(typename Global::DType),
                "TLOAD takes a tile and a tensor with elements of one size");
  static_assert(ts::tiles::same_layout(D::kOrder, Global::layout) ||
                    (D::Loc == TileType::Mat && Global::layout == Layout::ND && D::kOrder == Order::NZ) ||
                    (D::Loc == TileType::Mat && Global::layout == Layout::DN &&
                     (D::kOrder == Order::ZN || (kKernelIsa.loads_dn_as_nz && D::kOrder == Order::NZ))),
                "TLOAD keeps the layout, except that a Mat tile takes ND as NZ and DN as ZN");
  static_assert(kKernelIsa.most_load_rows == 0 || !D::kPlain || D::Rows <= kKernelIsa.most_load_rows,
                "TLOAD fills a row-major Vec tile of at most 4095 rows on a2a3");
  constexpr bool kMakesBoxes = D::isBoxedLayout && !ts::tiles::same_layout(D::kOrder, Global::layout);
  static_assert(!kMakesBoxes || (D::kOrder == Order::NZ ? D::Rows : D::Cols) <= 16384,
                "TLOAD makes boxes of at most 16384 rows, or from DN columns");
  ts::tiles::load(TILESTITCH_CALL(TLOAD), d.view_, g.view_);
  return {};
}

template <STPhase kPhase, class S, class Global, AtomicType kAtomic = AtomicType::AtomicNone,
          ReluPreMode kRelu = ReluPreMode::NoRelu>
RecordEvent TSTORE(const Global& g, const S& s, TILESTITCH_EVENTS) {
  using namespace ts::tiles;
  if constexpr (S::Loc == TileType::Acc) {
    static_assert(Global::layout == Layout::ND || Global::layout == Layout::NZ,
                  "TSTORE writes an Acc tile as ND or NZ");
    static_assert(S::Cols <= 4095 && (Global::layout != Layout::ND || S::Rows <= 8192),
                  "TSTORE takes an Acc tile of at most 4095 columns, and as ND of at most 8192 rows");
    static_assert(
        Global::kTypeBit & (S::kTypeBit == kFloat ? kFloating | kBFloat : kInt32),
        "TSTORE writes a float Acc tile as float, half or bfloat16_t, and an int32_t one as int32_t");
  } else {
    static_assert(S::Loc == TileType::Vec || (S::Loc == TileType::Mat && kKernelIsa.stores_mat),
                  "TSTORE takes a Vec or an Acc tile, and on a2a3 a Mat tile");
    static_assert(sizeof(typename S::DType) == sizeof(typename Global::DType),
                  "TSTORE takes a tile and a tensor with elements of one size");
    static_assert(same_layout(S::kOrder, Global::layout) || S::Rows == 1 || S::Cols == 1,
                  "TSTORE keeps the layout, unless the tile is a single row or column");
    static_assert(kRelu == ReluPreMode::NoRelu, "TSTORE applies ReLU only to an Acc tile");
  }
  constexpr bool kAdds = kAtomic == AtomicType::AtomicAdd;
  static_assert(!kAdds || (Global::kTypeBit & (kFloating | kBFloat | kInt8 | kInt16 | kInt32)),
                "an atomic TSTORE does not take this element type");
  if constexpr (S::Loc == TileType::Acc) {
    store_acc(TILESTITCH_CALL(TSTORE), g.view_, s.view_,
              {kAdds, {kRelu != ReluPreMode::NoRelu}, kPhase != STPhase::Unspecified});
  } else {
    store(TILESTITCH_CALL(TSTORE), g.view_, s.view_, kAdds);
  }
  return {};
}

template <class S, class Global, AtomicType kAtomic = AtomicType::AtomicNone,
          ReluPreMode kRelu = ReluPreMode::NoRelu>
RecordEvent TSTORE(const Global& g, const S& s, TILESTITCH_EVENTS) {
  return TSTORE<STPhase::Unspecified, S, Global, kAtomic, kRelu>(g, s, site);
}

}  // namespace pto

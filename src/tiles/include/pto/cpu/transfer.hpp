// Instructions that move data between global memory and the buffers, or from one buffer to another.
#pragma once

#include <pto/cpu/event.hpp>
#include <pto/cpu/tile.hpp>

namespace tilestitch::tiles {

constexpr bool same_layout(Order tile, pto::Layout global) {
  constexpr Order kOrders[] = {Order::ND, Order::DN, Order::NZ, Order::ZZ, Order::NN};
  return tile == kOrders[static_cast<int>(global)];
}

// Whether the chip has a path from the one buffer to the other.
constexpr bool connected(pto::TileType from, pto::TileType to) {
  using pto::TileType;
  if (from == TileType::Vec)
    return to == TileType::Vec || (kKernelIsa.cube_vector_paths && to == TileType::Mat);
  if (from == TileType::Acc)
    return to == TileType::Mat || (kKernelIsa.cube_vector_paths && to == TileType::Vec);
  if (from != TileType::Mat || to == TileType::Vec || to == TileType::Mat || to == TileType::Acc)
    return false;
  return capacity(to, kKernelChip) > 0;
}

// Elements keep their type, except that float may be narrowed on its way out of Acc and half is widened on
// its way into Bias.
template <class D, class S>
constexpr void check_move() {
  static_assert(connected(S::Loc, D::Loc), "this chip cannot move a tile between these two buffers");
  static_assert(
      D::kType == S::kType ||
          (S::Loc == pto::TileType::Acc && S::kTypeBit == kFloat && (D::kTypeBit & (kHalf | kBFloat))) ||
          (D::Loc == pto::TileType::Bias && D::kTypeBit == kFloat && (S::kTypeBit & (kHalf | kBFloat))),
      "a move between tiles cannot convert these element types: use TCVT");
}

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
  ts::tiles::load({"TLOAD", site}, d.view_, g.view_);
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
  store({"TSTORE", site}, g.view_, s.view_,
        {kAdds, kRelu != ReluPreMode::NoRelu, kPhase != STPhase::Unspecified});
  return {};
}

template <class S, class Global, AtomicType kAtomic = AtomicType::AtomicNone,
          ReluPreMode kRelu = ReluPreMode::NoRelu>
RecordEvent TSTORE(const Global& g, const S& s, TILESTITCH_EVENTS) {
  return TSTORE<STPhase::Unspecified, S, Global, kAtomic, kRelu>(g, s, site);
}

template <Coalesce kCoalesce = Coalesce::Row, ScatterAtomicOp kAtomic = ScatterAtomicOp::None,
          ScatterOOB kOutOfBounds = ScatterOOB::Undefined, ScatterConflict = ScatterConflict::Last,
          class Global, class S, class Indices>
RecordEvent MSCATTER(const Global& g, const S& s, const Indices& indices, TILESTITCH_EVENTS) {
  static_assert(S::kFlat && Indices::kFlat, "MSCATTER takes Vec tiles, not boxed");
  static_assert(S::kType == Global::kType, "MSCATTER takes a tile and a tensor of one element type");
  static_assert(Indices::kTypeBit & ts::tiles::kAny32, "MSCATTER takes 32-bit indices");
  TILESTITCH_TAKES(MSCATTER, kAtomic == ScatterAtomicOp::None ? ts::tiles::kMovable : ts::tiles::kArithmetic,
                   S);
  ts::tiles::scatter({"MSCATTER", site}, g.view_, s.view_, indices.view_, {kCoalesce, kAtomic, kOutOfBounds});
  return {};
}

template <class D, class S, ReluPreMode kRelu = ReluPreMode::NoRelu>
RecordEvent TMOV(const D& d, const S& s, TILESTITCH_EVENTS) {
  ts::tiles::check_move<D, S>();
  static_assert(S::Loc != TileType::Mat || (D::Rows == S::Rows && D::Cols == S::Cols),
                "TMOV takes tiles of one shape: use TEXTRACT for a part");
  static_assert(kRelu == ReluPreMode::NoRelu || S::Loc == TileType::Acc,
                "TMOV applies ReLU only to an Acc tile");
  ts::tiles::move({"TMOV", site}, d.view_, s.view_, kRelu != ReluPreMode::NoRelu);
  return {};
}

template <class D, class S>
RecordEvent TEXTRACT(const D& d, const S& s, uint16_t row = 0, uint16_t col = 0, TILESTITCH_EVENTS) {
  ts::tiles::check_move<D, S>();
  ts::tiles::extract({"TEXTRACT", site}, d.view_, s.view_, row, col);
  return {};
}

template <class D, class S>
RecordEvent TINSERT(const D& d, const S& s, uint16_t row, uint16_t col, TILESTITCH_EVENTS) {
  ts::tiles::check_move<D, S>();
  static_assert(S::Loc != TileType::Mat, "TINSERT takes an Acc or a Vec tile");
  ts::tiles::insert({"TINSERT", site}, d.view_, s.view_, row, col);
  return {};
}

}  // namespace pto

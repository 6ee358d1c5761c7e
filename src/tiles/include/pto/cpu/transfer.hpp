// Instructions that move data between global memory and the buffers.
#pragma once

#include <pto/cpu/event.hpp>
#include <pto/cpu/transfer_rules.hpp>
#include <pto/cpu/unit_flags.hpp>

namespace tilestitch::tiles {

struct StoreMode {
  bool atomic;
  Drain drain;
  bool handshake;  // The cube and the store synchronise through the unit flag.
};

#pragma GCC visibility push(default)

void load(const Instruction& instruction, const TileView& to, const GlobalView& from);
void load_scales(const Instruction& instruction, const TileView& to, const GlobalView& from);
void load_conv_tile(const Instruction& instruction, const ConvView& to, const GlobalView& from);
void prefetch(const Instruction& instruction, const TileView& to, const GlobalView& from);
void store(const Instruction& instruction, const GlobalView& to, const TileView& from, bool atomic);
void store_acc(const Instruction& instruction, const GlobalView& to, const TileView& from,
               const StoreMode& mode);

#pragma GCC visibility pop

inline constexpr const char* kTemporaryTensor = "is given a temporary GlobalTensor, not a named one";

// Every form of TSTORE.
template <pto::STPhase kPhase, pto::AtomicType kAtomic, pto::ReluPreMode kRelu, Drain::Scale kScale,
          class Global, class S>
pto::RecordEvent store_tile(const Instruction& instruction, const Global& g, const S& s, uint64_t scalar = 0,
                            const TileView* scales = nullptr) {
  using pto::TileType;
  static_assert(pto::is_tile_data_v<S>, "TSTORE takes a Tile");
  constexpr bool kAdds = kAtomic == pto::AtomicType::AtomicAdd;
  constexpr bool kRectifies = kRelu != pto::ReluPreMode::NoRelu;
  static_assert(!kAdds || (Global::kTypeBit & (kFloating | kBFloat | kInt8 | kInt16 | kInt32)),
                "an atomic TSTORE does not take this element type: use float, half, bfloat16_t, int8_t, "
                "int16_t or int32_t");
  [[maybe_unused]] const CallSite site = instruction.site;
  if constexpr (S::Loc == TileType::Acc) {
    check_acc_store<S, Global, kScale != Drain::Unscaled>();
    TILESTITCH_CHIP_NEEDS(TSTORE, "is given a tensor whose static boxes do not fit an Acc tile's",
                          fits_acc_boxes<Global>());
    store_acc(instruction, g.view_, s.view_,
              {kAdds, {kRectifies, kScale, scalar, scales}, kPhase != pto::STPhase::Unspecified});
    use_unit_flags<kPhase>(instruction, s.view_);
  } else {
    static_assert(S::Loc == TileType::Vec || (S::Loc == TileType::Mat && kKernelIsa.stores_mat),
                  "TSTORE takes a Vec or an Acc tile, and on a2a3 a Mat tile");
    static_assert(sizeof(typename S::DType) == sizeof(typename Global::DType),
                  "TSTORE takes a tile and a tensor with elements of one size");
    static_assert(same_layout(S::kOrder, Global::layout) || S::Rows == 1 || S::Cols == 1,
                  "TSTORE keeps the layout, unless the tile is a single row or column");
    static_assert(!kRectifies && kScale == Drain::Unscaled,
                  "TSTORE applies ReLU or a scale only to an Acc tile");
    TILESTITCH_TAKES(TSTORE, S);
    constexpr const char* kFault = transfer_fault<S, Global>();
    TILESTITCH_CHIP_NEEDS(TSTORE, kFault, kFault == nullptr);
    store(instruction, g.view_, s.view_, kAdds);
  }
  return {};
}

}  // namespace tilestitch::tiles

namespace pto {

template <class D, class Global>
RecordEvent TLOAD(const D& d, const Global& g, TILESTITCH_EVENTS) {
  using namespace ts::tiles;
  static_assert(sizeof(typename D::DType) == sizeof(typename Global::DType),
                "TLOAD takes a tile and a tensor with elements of one size");
  if constexpr (is_conv_tile_v<D>) {
    static_assert(D::Loc == TileType::Mat, "TLOAD fills a ConvTile only in Mat");
    static_assert(D::kTypeBit & kConvTileTypes[ts::kKernelChip],
                  "TLOAD takes no ConvTile of this element type: use float, half, bfloat16_t or an integer "
                  "of up to 32 bits");
    static_assert(conv_sources(D::layout) & layouts(Global::layout),
                  "TLOAD does not fill this ConvTile from this layout on this chip: give the tensor the "
                  "ConvTile's layout, or on a5 NCDHW for three dimensions");
    load_conv_tile(TILESTITCH_CALL(TLOAD), d.conv_view(), g.view_);
  } else {
    check_load<D, Global>();
    TILESTITCH_TAKES(TLOAD, D);
    constexpr const char* kFault = load_fault<D, Global>();
    TILESTITCH_CHIP_NEEDS(TLOAD, kFault, kFault == nullptr);
    constexpr bool kBoxesScales = D::kOrder >= Order::ZZ && !same_layout(D::kOrder, Global::layout);
    (kBoxesScales ? ts::tiles::load_scales : ts::tiles::load)(TILESTITCH_CALL(TLOAD), d.view_, g.view_);
  }
  return {};
}

template <class D, class Global>
RecordEvent TLOAD(const D& d, const Global&& g, TILESTITCH_EVENTS) {
  ts::tiles::refused_by_chip(TILESTITCH_CALL(TLOAD), ts::tiles::kTemporaryTensor);
  return TLOAD(d, g, site);
}

template <class D, class Global>
RecordEvent TPREFETCH(const D& d, Global& g, TILESTITCH_HERE) {
  static_assert(D::Loc == TileType::Vec, "TPREFETCH takes a Vec tile");
  static_assert(sizeof(typename D::DType) == sizeof(typename Global::DType),
                "TPREFETCH takes a tile and a tensor with elements of one size");
  TILESTITCH_TAKES(TPREFETCH, D);
  ts::tiles::prefetch(TILESTITCH_CALL(TPREFETCH), d.view_, g.view_);
  return {};
}

// The template parameters that the forms of TSTORE share.
#define TILESTITCH_STORE \
  class S, class Global, AtomicType kAtomic = AtomicType::AtomicNone, ReluPreMode kRelu = ReluPreMode::NoRelu

template <STPhase kPhase, TILESTITCH_STORE>
RecordEvent TSTORE(const Global& g, const S& s, TILESTITCH_EVENTS) {
  return ts::tiles::store_tile<kPhase, kAtomic, kRelu, ts::tiles::Drain::Unscaled>(TILESTITCH_CALL(TSTORE), g,
                                                                                   s);
}

template <STPhase kPhase, TILESTITCH_STORE>
RecordEvent TSTORE(const Global&& g, const S& s, TILESTITCH_EVENTS) {
  ts::tiles::refused_by_chip(TILESTITCH_CALL(TSTORE), ts::tiles::kTemporaryTensor);
  return TSTORE<kPhase, S, Global, kAtomic, kRelu>(g, s, site);
}

template <STPhase kPhase, TILESTITCH_STORE>
RecordEvent TSTORE(Global& g, const S& s, uint64_t scale, TILESTITCH_EVENTS) {
  return ts::tiles::store_tile<kPhase, kAtomic, kRelu, ts::tiles::Drain::Scalar>(TILESTITCH_CALL(TSTORE), g,
                                                                                 s, scale);
}

template <TILESTITCH_STORE>
RecordEvent TSTORE(const Global& g, const S& s, TILESTITCH_EVENTS) {
  return TSTORE<STPhase::Unspecified, S, Global, kAtomic, kRelu>(g, s, site);
}

template <TILESTITCH_STORE>
RecordEvent TSTORE(const Global&& g, const S& s, TILESTITCH_EVENTS) {
  return TSTORE<STPhase::Unspecified, S, Global, kAtomic, kRelu>(static_cast<const Global&&>(g), s, site);
}

template <TILESTITCH_STORE>
RecordEvent TSTORE(Global& g, const S& s, uint64_t scale, TILESTITCH_EVENTS) {
  return TSTORE<STPhase::Unspecified, S, Global, kAtomic, kRelu>(g, s, scale, site);
}

#undef TILESTITCH_STORE

template <class S, class Global, class Scales, AtomicType kAtomic = AtomicType::AtomicNone,
          ReluPreMode kRelu = ReluPreMode::NoRelu>
RecordEvent TSTORE_FP(Global& g, const S& s, const Scales& scales, TILESTITCH_EVENTS) {
  static_assert(Scales::Loc == TileType::Scaling, "TSTORE_FP takes its scales from a Scaling tile");
  return ts::tiles::store_tile<STPhase::Unspecified, kAtomic, kRelu, ts::tiles::Drain::PerColumn>(
      TILESTITCH_CALL(TSTORE_FP), g, s, 0, &scales.view_);
}

}  // namespace pto

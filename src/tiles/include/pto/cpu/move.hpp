// Instructions that move data from one buffer to another.
#pragma once

#include <pto/cpu/drain.hpp>
#include <pto/cpu/fixpipe.hpp>
#include <pto/cpu/unit_flags.hpp>

namespace tilestitch::tiles {

// Which operand a move takes a part of. TEXTRACT reads from (row, col) on, and TINSERT writes from there on.
struct Placement {
  enum Kind : uint8_t { Whole, Extract, Insert, InsertBoxes };

  Kind kind;
  int row = 0, col = 0;
};

// How a result leaves the Acc buffer.
struct Outlet {
  Drain drain;
  pto::AccToVecMode lanes = pto::AccToVecMode::SingleModeVec0;
  bool handshake = false;  // The cube and the move synchronise through the unit flag.
  bool packed = false;     // The source's boxes are taken to be only as tall as its valid rows need.
};

#pragma GCC visibility push(default)

void move_from_vec(const Instruction& instruction, const TileView& to, const TileView& from, Placement place);
void move_from_mat(const Instruction& instruction, const TileView& to, const TileView& from, Placement place);
void move_from_acc(const Instruction& instruction, const TileView& to, const TileView& from, Placement place,
                   const Outlet& outlet);

// Reports a call that the chip carries out otherwise than it reads.
void differs_on_chip(const Instruction& instruction, const char* difference);

// Gives scales the boxes that the cube wants. A group is part of a row, or with `axis` 0 of a column.
void box_scales(const Instruction& instruction, const TileView& to, const TileView& from, int axis);

#pragma GCC visibility pop

// The element types of each way, where they are fewer than those of the instruction's row.
constexpr PerChip<TypeSet> kCubeInputs = {kFloating | kBFloat | kInt8,
                                          kFloating | kBFloat | kInt8 | kSmallFloats};
constexpr PerChip<TypeSet> kVecWindows = {kNumbersTo32, kCubeInputs.a5 | kInt32};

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

// Why the chip's header refuses a move that an earlier release took, or null.
template <class D, class S>
constexpr const char* refusal(Placement::Kind kind, bool scaled) {
  using pto::TileType;
  constexpr bool kFromAcc = S::Loc == TileType::Acc;
  constexpr bool kWithinVec = S::Loc == TileType::Vec && D::Loc == TileType::Vec;
  const bool whole = kind == Placement::Whole;
  if (whole && !kKernelIsa.reshapes_in_moves && (D::Rows != S::Rows || D::Cols != S::Cols))
    return "takes tiles of one shape";
  if (kFromAcc && !kKernelIsa.cube_vector_paths && (D::kOrder != Order::NZ || D::SFractalSize != 512))
    return "fills only an NZ tile with boxes of 512 bytes";
  if (kFromAcc && !kKernelIsa.cube_vector_paths && !scaled && D::kType == S::kType)
    return "must narrow or scale what it takes from an Acc tile";
  if (kFromAcc && D::isBoxedLayout && D::kOrder != Order::NZ) return "fills an ND, a DN or an NZ tile";
  if (D::Loc == TileType::Left && D::Rows > 1 && (D::kOrder == Order::NZ) != kKernelIsa.left_is_nz &&
      (!whole || kKernelIsa.left_is_nz)) {
    return "fills only a Left tile with the layout of TileLeft";
  }
  if (kWithinVec && !whole && D::isRowMajor != S::isRowMajor) return "takes Vec tiles of one layout";
  if (kWithinVec && kind == Placement::Extract && D::Cols > S::Cols)
    return "takes a destination no wider than src";
  if (kWithinVec && kind == Placement::Insert && S::Cols > D::Cols) return "takes a source no wider than dst";

  TypeSet types = kEveryType;
  if (S::Loc == TileType::Vec && !whole) types = kVecWindows[kKernelChip];
  if (D::Loc == TileType::Left || D::Loc == TileType::Right ||
      (whole && S::Loc == TileType::Vec && !kWithinVec))
    types = kCubeInputs[kKernelChip];
  if (D::Loc == TileType::Scaling) types = kAny64;
  if (D::Loc == TileType::Bias) types = kFloat | kInt32;
  return (D::kTypeBit & types) == 0 ? "is given an element type that it cannot move between these buffers"
                                    : nullptr;
}

// The optional template arguments of a move from Acc, each known by its type.
constexpr void apply_option(Outlet& outlet, pto::ReluPreMode relu) {
  outlet.drain.relu = relu != pto::ReluPreMode::NoRelu;
}
constexpr void apply_option(Outlet& outlet, pto::AccToVecMode lanes) {
  outlet.lanes = lanes;
}
constexpr void apply_option(Outlet& outlet, pto::STPhase phase) {
  outlet.handshake = phase != pto::STPhase::Unspecified;
}

inline void set_scale(Drain& drain, uint64_t word) {
  drain.scale = Drain::Scalar;
  drain.scalar = word;
}
inline void set_scale(Drain& drain, const TileView& columns) {
  drain.scale = Drain::PerColumn;
  drain.columns = &columns;
}

template <auto... kOptions>
constexpr Outlet outlet_with() {
  Outlet outlet;
  (apply_option(outlet, kOptions), ...);
  return outlet;
}

template <auto kOption>
void use_unit_flags_if_phase(const Instruction& call, const TileView& result) {
  if constexpr (std::is_same_v<decltype(kOption), pto::STPhase>) use_unit_flags<kOption>(call, result);
}

// What TMOV, TEXTRACT and TINSERT share. `scale` is absent, a word, or a Scaling tile's view.
template <Placement::Kind kKind, auto... kOptions, class D, class S, class... Scale>
pto::RecordEvent move_tile(const Instruction& call, const D& d, const S& s, int row, int col,
                           const Scale&... scale) {
  using pto::TileType;
  constexpr bool kScaled = sizeof...(Scale) > 0;
  constexpr Outlet kOutlet = outlet_with<kOptions...>();
  static_assert(connected(S::Loc, D::Loc),
                "this chip cannot move a tile between these two buffers: move from Vec to Vec, from Acc to "
                "Mat, or from Mat to an input of the cube; a5 also moves from Vec to Mat and from Acc to "
                "Vec. Otherwise go through global memory");
  if constexpr (constexpr const char* kRefusal = refusal<D, S>(kKind, kScaled); kRefusal != nullptr)
    refused_by_chip(call, kRefusal);

  if constexpr (S::Loc == TileType::Acc) {
    static_assert(
        (D::kTypeBit & drained_types(S::kType, kScaled)) != 0,
        "a move from an Acc tile cannot make this element type on this chip: without a scale, float becomes "
        "half or bfloat16_t or stays, and int32_t stays; with one, both chips make int8_t");
    static_assert(kOutlet.lanes == pto::AccToVecMode::SingleModeVec0 || D::Loc == TileType::Vec,
                  "an AccToVecMode is for a move into a Vec tile");
    static_assert(kOutlet.lanes < pto::AccToVecMode::DualModeSplitM ||
                      (!kScaled && D::kType == S::kType && D::kOrder != Order::DN),
                  "a move to both vector cores converts nothing, and fills an ND or an NZ tile");
    Outlet outlet = kOutlet;
    if constexpr (kScaled && D::kTypeBit == kFloat) {
      differs_on_chip(call, "ignores the scale when it makes float. Only TSTORE applies it");
    } else {
      (set_scale(outlet.drain, scale), ...);
    }
    // Where a chip does not ask whether the source is compact, it goes by these.
    const bool is_boxed = D::isBoxedLayout;
    if (kKernelIsa.cube_vector_paths && kKind == Placement::Whole)
      outlet.packed = !is_boxed && S::ValidRow < 0;
    if (kKind == Placement::Insert) outlet.packed = D::Loc == TileType::Vec && !is_boxed;
    if (kKind == Placement::Extract)
      outlet.packed = D::Loc == TileType::Vec && S::Compact == pto::CompactMode::Normal;
    move_from_acc(call, d.view_, s.view_, {kKind, row, col}, outlet);
    if constexpr (D::Loc == TileType::Vec) {
      (use_unit_flags_if_phase<kOptions>(call, s.view_), ...);
    } else if constexpr (kOutlet.handshake) {
      differs_on_chip(call, "ignores the STPhase of a move to Mat. Order it after the product with a flag");
    }
  } else {
    static_assert(!kScaled && !kOutlet.drain.relu, "a move applies a scale or ReLU only to an Acc tile");
    static_assert(
        D::kType == S::kType ||
            (D::Loc == TileType::Bias && D::kTypeBit == kFloat && (S::kTypeBit & (kHalf | kBFloat))) ||
            (S::Loc == TileType::Vec && D::Loc == TileType::Vec && kKind == Placement::Whole &&
             !kKernelIsa.reshapes_in_moves && sizeof(typename D::DType) == sizeof(typename S::DType)),
        "a move between tiles cannot convert these element types: use TCVT");
    static_assert(
        S::Loc != TileType::Mat || kKind != Placement::Whole || (D::Rows == S::Rows && D::Cols == S::Cols),
        "TMOV takes tiles of one shape: use TEXTRACT for a part");
    static_assert(S::Loc != TileType::Mat || kKind < Placement::Insert, "TINSERT takes an Acc or a Vec tile");
    (S::Loc == TileType::Mat ? move_from_mat : move_from_vec)(call, d.view_, s.view_, {kKind, row, col});
  }
  return {};
}

// Enables an overload for tiles, and not for a ConvTile.
template <class T>
using IfTile = decltype(T::kOrder);

template <class T, bool kScaling = true>
using IfScaling = std::enable_if_t<(T::Loc == pto::TileType::Scaling) == kScaling>;

}  // namespace tilestitch::tiles

namespace pto {

// A move from Acc takes options after the types of its operands, and TMOV also a phase before them.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define TILESTITCH_MOVE(kind, ...) ts::tiles::move_tile<ts::tiles::Placement::kind, __VA_ARGS__>

#define TILESTITCH_WINDOWS(name, kind)                                                                   \
  template <class D, class S, auto... kOptions>                                                          \
  RecordEvent name(D& d, S& s, uint64_t scale, uint16_t row, uint16_t col, TILESTITCH_EVENTS) {          \
    return TILESTITCH_MOVE(kind, kOptions...)(TILESTITCH_CALL(name), d, s, row, col, scale);             \
  }                                                                                                      \
  template <class D, class S, class Scales, auto... kOptions, class = ts::tiles::IfScaling<Scales>>      \
  RecordEvent name(D& d, S& s, Scales& scales, uint16_t row, uint16_t col, TILESTITCH_EVENTS) {          \
    return TILESTITCH_MOVE(kind, kOptions...)(TILESTITCH_CALL(name), d, s, row, col, scales.view_);      \
  }                                                                                                      \
  template <class D, class S, class Scales, auto... kOptions, class = ts::tiles::IfScaling<Scales>>      \
  RecordEvent name##_FP(D& d, S& s, Scales& scales, uint16_t row, uint16_t col, TILESTITCH_EVENTS) {     \
    return TILESTITCH_MOVE(kind, kOptions...)(TILESTITCH_CALL(name##_FP), d, s, row, col, scales.view_); \
  }

#define TILESTITCH_WHOLES(phase, ...)                                                                      \
  template <__VA_ARGS__ D, class S, auto... kOptions, class = ts::tiles::IfTile<S>>                        \
  RecordEvent TMOV(const D& d, const S& s, TILESTITCH_EVENTS) {                                            \
    TILESTITCH_TAKES(TMOV, D);                                                                             \
    return TILESTITCH_MOVE(Whole, phase, kOptions...)(TILESTITCH_CALL(TMOV), d, s, 0, 0);                  \
  }                                                                                                        \
  template <__VA_ARGS__ D, class S, auto... kOptions>                                                      \
  RecordEvent TMOV(D& d, S& s, uint64_t scale, TILESTITCH_EVENTS) {                                        \
    return TILESTITCH_MOVE(Whole, phase, kOptions...)(TILESTITCH_CALL(TMOV), d, s, 0, 0, scale);           \
  }                                                                                                        \
  template <__VA_ARGS__ D, class S, class Scales, auto... kOptions, class = ts::tiles::IfScaling<Scales>>  \
  RecordEvent TMOV(D& d, S& s, Scales& scales, TILESTITCH_EVENTS) {                                        \
    return TILESTITCH_MOVE(Whole, phase, kOptions...)(TILESTITCH_CALL(TMOV), d, s, 0, 0, scales.view_);    \
  }                                                                                                        \
  template <__VA_ARGS__ D, class S, class Scales, auto... kOptions, class = ts::tiles::IfScaling<Scales>>  \
  RecordEvent TMOV_FP(D& d, S& s, Scales& scales, TILESTITCH_EVENTS) {                                     \
    return TILESTITCH_MOVE(Whole, phase, kOptions...)(TILESTITCH_CALL(TMOV_FP), d, s, 0, 0, scales.view_); \
  }
// NOLINTEND(bugprone-macro-parentheses)

TILESTITCH_WHOLES(STPhase::Unspecified, class)
TILESTITCH_WHOLES(kPhase, STPhase kPhase, class)
TILESTITCH_WINDOWS(TEXTRACT, Extract)
TILESTITCH_WINDOWS(TINSERT, Insert)

template <int kAxis, class D, class S, class Tmp>
RecordEvent TMOV(D& d, S& s, Tmp& tmp, TILESTITCH_EVENTS) {
  using namespace ts::tiles;
  static_assert(kKernelIsa.reshapes_in_moves && S::kPlain && D::kOrder == Order::ZZ,
                "TMOV with a work tile turns a row-major Vec tile into a ZZ one, on a5 only");
  static_assert(
      (D::kTypeBit & (kUInt8 | kScale8 | kHiFloat8)) != 0 && D::kType == S::kType && D::kType == Tmp::kType,
      "TMOV with a work tile takes three tiles of uint8_t, float8_e8m0_t or hifloat8_t");
  box_scales(TILESTITCH_CALL_WITH(TMOV, tmp), d.view_, s.view_, kAxis);
  return {};
}

template <class D, class S, class Tmp, class = ts::tiles::IfScaling<Tmp, false>>
RecordEvent TMOV(D& d, S& s, Tmp& tmp, TILESTITCH_EVENTS) {
  return TMOV<1>(d, s, tmp, site);
}

template <class D, class S, auto... kOptions, class = ts::tiles::IfTile<S>>
RecordEvent TEXTRACT(const D& d, const S& s, uint16_t row = 0, uint16_t col = 0, TILESTITCH_EVENTS) {
  TILESTITCH_TAKES(TEXTRACT, D);
  // The chip's overload that takes a ReluPreMode alone does not pass it on to a Vec tile.
  constexpr bool kDropsRelu =
      D::Loc == TileType::Vec && sizeof...(kOptions) == 1 && ts::tiles::outlet_with<kOptions...>().drain.relu;
  if constexpr (kDropsRelu) {
    ts::tiles::differs_on_chip(TILESTITCH_CALL(TEXTRACT),
                               "ignores ReLU into a Vec tile. Give an AccToVecMode before it");
    return TEXTRACT(d, s, row, col, site);
  }
  return TILESTITCH_MOVE(Extract, kOptions...)(TILESTITCH_CALL(TEXTRACT), d, s, row, col);
}

template <class D0, class D1, class S, class = ts::tiles::IfScaling<S, false>>
RecordEvent TEXTRACT(D0& d0, D1& d1, S& s, uint16_t row0 = 0, uint16_t col0 = 0, uint16_t row1 = 0,
                     uint16_t col1 = 0, TILESTITCH_EVENTS) {
  using namespace ts::tiles;
  static_assert(S::kPlain && D0::Loc == S::Loc && D1::Loc == S::Loc && D0::kOrder == Order::NZ &&
                    D1::kOrder == Order::NZ,
                "TEXTRACT with two destinations fills NZ Vec tiles from a row-major one");
  static_assert(D0::kType == S::kType && D1::kType == S::kType &&
                    (S::kTypeBit & (kCubeInputs[ts::kKernelChip] | kInt32)) != 0,
                "TEXTRACT with two destinations does not take these element types on this chip: give all "
                "three tiles one type, which is int32_t or one that a matrix product takes");
  move_from_vec(TILESTITCH_CALL(TEXTRACT), d0.view_, s.view_, {Placement::Extract, row0, col0});
  move_from_vec(TILESTITCH_CALL(TEXTRACT), d1.view_, s.view_, {Placement::Extract, row1, col1});
  return {};
}

template <class D, class S, auto... kOptions, class = ts::tiles::IfTile<S>>
RecordEvent TINSERT(const D& d, const S& s, uint16_t row, uint16_t col, TILESTITCH_EVENTS) {
  TILESTITCH_TAKES(TINSERT, D);
  return TILESTITCH_MOVE(Insert, kOptions...)(TILESTITCH_CALL(TINSERT), d, s, row, col);
}

template <TInsertMode, class D, class S>
RecordEvent TINSERT(D& d, S& s, uint16_t row = 0, uint16_t col = 0, TILESTITCH_EVENTS) {
  static_assert(D::Loc == TileType::Mat && S::Loc == TileType::Vec && S::kOrder == ts::tiles::Order::NZ,
                "TINSERT with a TInsertMode fills a Mat tile from an NZ Vec tile");
  return ts::tiles::move_tile<ts::tiles::Placement::InsertBoxes>(TILESTITCH_CALL(TINSERT), d, s, row, col);
}

#undef TILESTITCH_MOVE
#undef TILESTITCH_WINDOWS
#undef TILESTITCH_WHOLES

}  // namespace pto

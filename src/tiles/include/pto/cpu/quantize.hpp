// Quantisation, its inverse, and the sums that end in a narrower type.
#pragma once

#include <pto/cpu/event.hpp>
#include <pto/cpu/tile.hpp>

namespace tilestitch::tiles {

// Whether TQUANT and TADDDEQRELU take several steps through memory: tmp, and their sources.
constexpr PerChip<bool> kWorksInSources = {true, false};
constexpr PerChip<bool> kHasMicroscaling = {false, true};

// A TQUANT to 8-bit or 4-bit floats, of which each 32 share a power of two.
struct Microscaling {
  Type element;
  pto::QuantScaleAlg algorithm;
  bool down_columns;  // The 32 are in one column.
  bool interleaves;
  const TileView *exponents, *maxima, *scales;
};

#pragma GCC visibility push(default)

void quantize(const Instruction& instruction, const TileView& to, const TileView& from, const TileView& scale,
              const TileView* offset);
void quantize_groups(const Instruction& instruction, const TileView& to, const TileView& from,
                     const Microscaling& how);
void dequantize(const Instruction& instruction, const TileView& to, const TileView& from,
                const TileView& scale, const TileView& offset);
void dequantize_sum(const Instruction& instruction, const TileView& to, const TileView& a, const TileView& b,
                    float scale);
void narrow_relu(const Instruction& instruction, Op op, const TileView& to, const TileView& a,
                 const TileView& b);

#pragma GCC visibility pop

template <class T>
const TileView* view_or_null(const T* tile) {
  return tile != nullptr ? &tile->view_ : nullptr;
}

template <pto::QuantType kType, class D, class S, class P>
pto::RecordEvent to_bytes(const D& d, const S& s, const P& scale, const TileView* tmp, const P* offset,
                          CallSite site) {
  static_assert(D::kPlain && S::kPlain && P::kFlat, "TQUANT takes row-major Vec tiles, not boxed");
  static_assert(S::kTypeBit == kFloat && P::kTypeBit == kFloat,
                "TQUANT to integers takes a source, scale and offset of float");
  static_assert((kType == pto::QuantType::INT8_SYM && D::kTypeBit == kInt8) ||
                    (kType == pto::QuantType::INT8_ASYM && D::kTypeBit == kUInt8),
                "TQUANT with a scale makes int8_t with INT8_SYM, and uint8_t with INT8_ASYM");
  static_assert(!P::isRowMajor || !kWorksInSources[kKernelChip],
                "TQUANT takes a column-major scale and offset on this chip");
  quantize({"TQUANT", site, Opcode::TQUANT, tmp}, d.view_, s.view_, scale.view_, view_or_null(offset));
  return {};
}

template <pto::QuantType kType, pto::QuantScaleAlg kAlgorithm, int kAxis, bool kInterleaves, class D, class S,
          class E, class M, class C>
pto::RecordEvent to_groups(const D& d, const S& s, const E* exp, const M* max, const C* scaling,
                           CallSite site) {
  constexpr bool kFourBits = kType == pto::QuantType::MXFP4_E2M1;
  static_assert(S::kTypeBit != 0 && kHasMicroscaling[kKernelChip], "TQUANT has no MX formats on this chip");
  static_assert(kFourBits || kType == pto::QuantType::MXFP8,
                "TQUANT with exp, max and scaling tiles makes MXFP8 or MXFP4_E2M1");
  static_assert(D::kFlat && S::kPlain && E::Loc == S::Loc && M::Loc == S::Loc && C::Loc == S::Loc,
                "TQUANT takes row-major Vec tiles, not boxed");
  TILESTITCH_TAKES(TQUANT, S);
  static_assert(!kFourBits || (S::kTypeBit != kFloat && D::kType == kE2M1),
                "TQUANT to MXFP4_E2M1 makes float4_e2m1x2_t from half or bfloat16_t");
  static_assert(kAxis == 0 || (kAxis == 1 && !kInterleaves),
                "TQUANT's group axis is 0 or 1, and it interleaves only with 0");
  static_assert(!kInterleaves || (S::Rows == 64 * E::Rows && E::Cols == (2 * S::Cols + 31) / 32 * 32),
                "to interleave, TQUANT takes an exp tile of rows / 64 x 2 cols, rounded up to 32 columns");
  quantize_groups(TILESTITCH_CALL(TQUANT), d.view_, s.view_,
                  {kFourBits ? kE2M1 : kE4M3, kAlgorithm, kAxis == 0, kInterleaves, view_or_null(exp),
                   view_or_null(max), view_or_null(scaling)});
  return {};
}

}  // namespace tilestitch::tiles

namespace pto {

template <auto kType, class D, class S, class P>
RecordEvent TQUANT(const D& d, const S& s, const P& scale, const P* offset = nullptr, TILESTITCH_EVENTS) {
  static_assert(D::kTypeBit != 0 && !ts::tiles::kWorksInSources[ts::kKernelChip],
                "TQUANT needs a tmp tile on this chip");
  return ts::tiles::to_bytes<kType>(d, s, scale, nullptr, offset, site);
}

template <auto kType, class D, class S, class P, class Tmp, TileType = Tmp::Loc>
RecordEvent TQUANT(const D& d, const S& s, const P& scale, const Tmp& tmp, const P* offset = nullptr,
                   TILESTITCH_EVENTS) {
  return ts::tiles::to_bytes<kType>(d, s, scale, &tmp.view_, offset, site);
}

template <auto kType, class D, class S, class E, class M, class C, auto kAlgorithm = QuantScaleAlg::OCP>
RecordEvent TQUANT(const D& d, const S& s, E* exp, M* max, C* scaling, TILESTITCH_EVENTS) {
  return ts::tiles::to_groups<kType, kAlgorithm, 1, false>(d, s, exp, max, scaling, site);
}

template <int kAxis, auto kFormat, bool kInterleaves, class D, class S, class E, class M, class C>
RecordEvent TQUANT(const D& d, const S& s, E* exp, M* max, C* scaling, TILESTITCH_EVENTS) {
  static_assert(kFormat != MxQuantAlg::Hif4, "TQUANT does not make Hif4 on this chip");
  constexpr bool kEightBits = kFormat == MxQuantAlg::OcpMxFp8E4M3 || kFormat == MxQuantAlg::NvMxFp8E4M3;
  constexpr bool kRoundsUp = kFormat == MxQuantAlg::NvMxFp8E4M3 || kFormat == MxQuantAlg::NvMxFp4E2M1;
  constexpr QuantType kType = kEightBits ? QuantType::MXFP8 : QuantType::MXFP4_E2M1;
  constexpr QuantScaleAlg kAlgorithm = kRoundsUp ? QuantScaleAlg::NV : QuantScaleAlg::OCP;
  return ts::tiles::to_groups<kType, kAlgorithm, kAxis, kInterleaves>(d, s, exp, max, scaling, site);
}

template <int kAxis, auto kFormat, class D, class S, class E, class M, class C>
RecordEvent TQUANT(const D& d, const S& s, E* exp, M* max, C* scaling, TILESTITCH_EVENTS) {
  return TQUANT<kAxis, kFormat, false>(d, s, exp, max, scaling, site);
}

// PTO declares this form for a5, but only its CPU mode has a body for it.
template <auto kType, auto kStoreMode, class D, class S, class E, class M, class C, class... Events>
RecordEvent TQUANT(const D& /*d*/, const S& /*s*/, E* /*exp*/, M* /*max*/, C* /*scaling*/, E* /*exp_zz*/,
                   Events&... /*events*/) {
  static_assert(D::kTypeBit == 0,
                "TQUANT has no store mode on this chip: TMOV its results to NZ and ZZ tiles");
  return {};
}

template <class D, class S, class P>
RecordEvent TDEQUANT(const D& d, const S& s, const P& scale, const P& offset, TILESTITCH_EVENTS) {
  static_assert(D::kPlain && S::kPlain && P::kFlat, "TDEQUANT takes row-major Vec tiles, not boxed");
  static_assert(D::kTypeBit == ts::tiles::kFloat && P::kTypeBit == ts::tiles::kFloat,
                "TDEQUANT takes a destination, scale and offset of float");
  TILESTITCH_TAKES(TDEQUANT, S);
  ts::tiles::dequantize(TILESTITCH_CALL(TDEQUANT), d.view_, s.view_, scale.view_, offset.view_);
  return {};
}

template <class D, class A, class B, class Tmp>
RecordEvent TADDDEQRELU(const D& d, const A& a, const B& b, float scale, const Tmp& tmp, TILESTITCH_EVENTS) {
  TILESTITCH_VECTORS(TADDDEQRELU, A, A, B);
  static_assert(D::kPlain && D::kTypeBit == ts::tiles::kHalf,
                "TADDDEQRELU makes a row-major Vec tile of half");
  static_assert((Tmp::kPlain && Tmp::kTypeBit == A::kTypeBit) || !ts::tiles::kWorksInSources[ts::kKernelChip],
                "TADDDEQRELU takes a row-major Vec tile of int32_t as tmp on this chip");
  ts::tiles::dequantize_sum(TILESTITCH_CALL_WITH(TADDDEQRELU, tmp), d.view_, a.view_, b.view_, scale);
  return {};
}

#define TILESTITCH_NARROW_RELU(name, op)                                                                     \
  template <class D, class A, class B>                                                                       \
  RecordEvent name(const D& d, const A& a, const B& b, TILESTITCH_EVENTS) {                                  \
    TILESTITCH_VECTORS(name, A, A, B);                                                                       \
    static_assert(D::kPlain && D::kTypeBit ==                                                                \
                                   (A::kTypeBit == ts::tiles::kFloat ? ts::tiles::kHalf : ts::tiles::kInt8), \
                  #name " makes a row-major Vec tile of half from float, and otherwise of int8_t");          \
    ts::tiles::narrow_relu(TILESTITCH_CALL(name), ts::tiles::Op::op, d.view_, a.view_, b.view_);             \
    return {};                                                                                               \
  }

TILESTITCH_NARROW_RELU(TADDRELUCONV, Add)
TILESTITCH_NARROW_RELU(TSUBRELUCONV, Sub)

#undef TILESTITCH_NARROW_RELU

}  // namespace pto

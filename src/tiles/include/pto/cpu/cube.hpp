// Matrix products.
#pragma once

#include <pto/cpu/event.hpp>
#include <pto/cpu/tile.hpp>

namespace tilestitch::tiles {

#pragma GCC visibility push(default)

// `start` is what the product is added to: an Acc tile, a Bias tile or nothing.
void matmul(const Instruction& instruction, const TileView& c, const TileView* start, const TileView& a,
            const TileView& b);
void matmul_scaled(const Instruction& instruction, const TileView& c, const TileView* start,
                   const TileView& a, const TileView& a_scale, const TileView& b, const TileView& b_scale);

#pragma GCC visibility pop

template <class C, class A, class B, bool kScaled = false>
constexpr void check_product() {
  using pto::TileType;
  static_assert(C::Loc == TileType::Acc && A::Loc == TileType::Left && B::Loc == TileType::Right,
                "a matrix product takes an Acc, a Left and a Right tile");
  static_assert(C::kOrder == Order::NZ && C::InnerCols == 16 && B::kOrder == Order::ZN &&
                    (A::kOrder == Order::ZZ || A::kOrder == Order::NZ || A::Rows == 1),
                "a matrix product takes the layouts of TileAcc, TileLeft and TileRight");
  static_assert(A::Rows <= C::Rows && A::Cols == B::Rows && B::Cols == C::Cols,
                "a matrix product takes shapes M x N, M x K and K x N");
  constexpr TypeSet kInputs = A::kTypeBit | B::kTypeBit;
  constexpr bool kEightBit = kKernelIsa.small_float_products && (kInputs & ~kFloat8) == 0;
  if constexpr (kScaled) {
    static_assert(
        C::kTypeBit == kFloat && (kEightBit || (kKernelIsa.small_float_products && kInputs == only(kE2M1))),
        "TMATMUL_MX gives float from 8-bit or 4-bit floats, on a5 only");
  } else {
    static_assert(
        C::kTypeBit == kFloat ? kInputs == kFloat || kInputs == kHalf || kInputs == kBFloat || kEightBit
                              : C::kTypeBit == kInt32 && kInputs == kInt8,
        "a matrix product gives float from two tiles of float, half or bfloat16_t (on a5 also 8-bit "
        "floats), or int32_t from two of int8_t");
  }
}

// What each product takes of its Left tile. TGEMV takes one row, as long as b is deep.
inline const TileView& as_matrix(const TileView& a, const TileView& /*b*/) {
  return a;
}

inline TileView as_vector(TileView a, const TileView& b) {
  a.valid_rows = a.valid_rows == 0 ? 0 : 1;
  a.valid_cols = b.valid_rows;
  return a;
}

}  // namespace tilestitch::tiles

namespace pto {

#define TILESTITCH_PRODUCTS(name, left)                                                                      \
  template <AccPhase = AccPhase::Unspecified, class C, class A, class B>                                     \
  RecordEvent name(const C& c, const A& a, const B& b, TILESTITCH_EVENTS) {                                  \
    ts::tiles::check_product<C, A, B>();                                                                     \
    ts::tiles::matmul(TILESTITCH_CALL(name), c.view_, nullptr, ts::tiles::left(a.view_, b.view_), b.view_);  \
    return {};                                                                                               \
  }                                                                                                          \
  template <AccPhase = AccPhase::Unspecified, class C, class A, class B>                                     \
  RecordEvent name##_ACC(const C& c, const C& start, const A& a, const B& b, TILESTITCH_EVENTS) {            \
    ts::tiles::check_product<C, A, B>();                                                                     \
    ts::tiles::matmul(TILESTITCH_CALL(name##_ACC), c.view_, &start.view_, ts::tiles::left(a.view_, b.view_), \
                      b.view_);                                                                              \
    return {};                                                                                               \
  }                                                                                                          \
  template <AccPhase = AccPhase::Unspecified, class C, class A, class B>                                     \
  RecordEvent name##_ACC(const C& c, const A& a, const B& b, TILESTITCH_EVENTS) {                            \
    return name##_ACC(c, c, a, b, site);                                                                     \
  }                                                                                                          \
  template <AccPhase = AccPhase::Unspecified, class C, class A, class B, class Bias>                         \
  RecordEvent name##_BIAS(const C& c, const A& a, const B& b, const Bias& bias, TILESTITCH_EVENTS) {         \
    ts::tiles::check_product<C, A, B>();                                                                     \
    static_assert(Bias::Loc == TileType::Bias && Bias::Rows == 1 && Bias::kType == C::kType,                 \
                  #name "_BIAS takes a Bias tile of one row, of the result's element type");                 \
    ts::tiles::matmul(TILESTITCH_CALL(name##_BIAS), c.view_, &bias.view_, ts::tiles::left(a.view_, b.view_), \
                      b.view_);                                                                              \
    return {};                                                                                               \
  }

TILESTITCH_PRODUCTS(TMATMUL, as_matrix)
TILESTITCH_PRODUCTS(TGEMV, as_vector)

#undef TILESTITCH_PRODUCTS

template <AccPhase = AccPhase::Unspecified, class C, class A, class AScale, class B, class BScale>
RecordEvent TMATMUL_MX(const C& c, const A& a, const AScale& a_scale, const B& b, const BScale& b_scale,
                       TILESTITCH_EVENTS) {
  ts::tiles::check_product<C, A, B, true>();
  ts::tiles::matmul_scaled(TILESTITCH_CALL(TMATMUL_MX), c.view_, nullptr, a.view_, a_scale.view_, b.view_,
                           b_scale.view_);
  return {};
}

template <AccPhase = AccPhase::Unspecified, class C, class A, class AScale, class B, class BScale>
RecordEvent TMATMUL_MX(const C& c, const C& start, const A& a, const AScale& a_scale, const B& b,
                       const BScale& b_scale, TILESTITCH_EVENTS) {
  ts::tiles::check_product<C, A, B, true>();
  ts::tiles::matmul_scaled(TILESTITCH_CALL(TMATMUL_MX), c.view_, &start.view_, a.view_, a_scale.view_,
                           b.view_, b_scale.view_);
  return {};
}

}  // namespace pto

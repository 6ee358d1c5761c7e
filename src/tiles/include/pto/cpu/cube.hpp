// Matrix products.
#pragma once

#include <pto/cpu/event.hpp>
#include <pto/cpu/tile.hpp>
#include <pto/cpu/unit_flags.hpp>

namespace tilestitch::tiles {

#pragma GCC visibility push(default)

// `start` is what the product is added to: an Acc tile, a Bias tile or nothing.
void matmul(const Instruction& instruction, const TileView& c, const TileView* start, const TileView& a,
            const TileView& b);
void matmul_scaled(const Instruction& instruction, const TileView& c, const TileView* start,
                   const TileView& a, const TileView& a_scale, const TileView& b, const TileView& b_scale);

#pragma GCC visibility pop

template <class C, class A, class B>
void check_product(const Instruction& call) {
  using pto::TileType;
  static_assert(C::Loc == TileType::Acc && A::Loc == TileType::Left && B::Loc == TileType::Right,
                "a matrix product takes an Acc, a Left and a Right tile");
  static_assert(C::kOrder == Order::NZ && C::InnerCols == 16 && B::kOrder == Order::ZN &&
                    (A::kOrder == Order::ZZ || A::kOrder == Order::NZ || A::Rows == 1),
                "a matrix product takes the layouts of TileAcc, TileLeft and TileRight");
  constexpr TypeSet kInputs = A::kTypeBit | B::kTypeBit;
  static_assert(
      (A::kType == B::kType || (kInputs & ~kFloat8) == 0 || (kInputs & ~kFloat4) == 0) &&
          C::kTypeBit == (kInputs == kInt8 ? kInt32 : kFloat),
      "a matrix product gives float from two tiles of one floating type (or two of 8 or 4 bits), or "
      "int32_t from two of int8_t");
  if constexpr (kKernelIsa.left_is_nz && A::kOrder != Order::NZ)
    refused_by_chip(call, "takes only a Left tile with the layout of TileLeft");
}

template <pto::AccPhase kPhase>
void run_product(const Instruction& call, const TileView& c, const TileView* start, const TileView& a,
                 const TileView& b) {
  matmul(call, c, start, a, b);
  use_unit_flags<kPhase>(call, c, a, b);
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

// TGEMV_MX takes one row, as long as it is valid.
inline TileView as_row(TileView a, const TileView& /*b*/) {
  a.valid_rows = a.valid_rows == 0 ? 0 : 1;
  return a;
}

}  // namespace tilestitch::tiles

namespace pto {

// NOLINTBEGIN(bugprone-macro-parentheses)
#define TILESTITCH_CHECK_PRODUCT(name) \
  TILESTITCH_TAKES(name, A);           \
  ts::tiles::check_product<C, A, B>(TILESTITCH_CALL(name))

#define TILESTITCH_CHECK_BIAS(name)                                                        \
  static_assert(Bias::Loc == TileType::Bias && Bias::Rows == 1 && Bias::kType == C::kType, \
                #name " takes a Bias tile of one row, of the result's element type")

#define TILESTITCH_PRODUCTS(name, left)                                                              \
  template <AccPhase kPhase = AccPhase::Unspecified, class C, class A, class B>                      \
  RecordEvent name(const C& c, const A& a, const B& b, TILESTITCH_EVENTS) {                          \
    TILESTITCH_CHECK_PRODUCT(name);                                                                  \
    ts::tiles::run_product<kPhase>(TILESTITCH_CALL(name), c.view_, nullptr,                          \
                                   ts::tiles::left(a.view_, b.view_), b.view_);                      \
    return {};                                                                                       \
  }                                                                                                  \
  template <AccPhase kPhase = AccPhase::Unspecified, class C, class A, class B>                      \
  RecordEvent name##_ACC(const C& c, const C& start, const A& a, const B& b, TILESTITCH_EVENTS) {    \
    TILESTITCH_CHECK_PRODUCT(name##_ACC);                                                            \
    ts::tiles::run_product<kPhase>(TILESTITCH_CALL(name##_ACC), c.view_, &start.view_,               \
                                   ts::tiles::left(a.view_, b.view_), b.view_);                      \
    return {};                                                                                       \
  }                                                                                                  \
  template <AccPhase kPhase = AccPhase::Unspecified, class C, class A, class B, class Bias>          \
  RecordEvent name##_BIAS(const C& c, const A& a, const B& b, const Bias& bias, TILESTITCH_EVENTS) { \
    TILESTITCH_CHECK_PRODUCT(name##_BIAS);                                                           \
    TILESTITCH_CHECK_BIAS(name##_BIAS);                                                              \
    ts::tiles::run_product<kPhase>(TILESTITCH_CALL(name##_BIAS), c.view_, &bias.view_,               \
                                   ts::tiles::left(a.view_, b.view_), b.view_);                      \
    return {};                                                                                       \
  }

#define TILESTITCH_SCALED_PRODUCT(name, left, start)                                                      \
  TILESTITCH_CHECK_PRODUCT(name);                                                                         \
  TILESTITCH_CHIP_NEEDS(name, "takes a Left tile whose columns are a multiple of 64", A::Cols % 64 == 0); \
  ts::tiles::matmul_scaled(TILESTITCH_CALL(name), c.view_, start, ts::tiles::left(a.view_, b.view_),      \
                           a_scale.view_, b.view_, b_scale.view_);                                        \
  ts::tiles::use_unit_flags<kPhase>(TILESTITCH_CALL(name), c.view_, ts::tiles::left(a.view_, b.view_),    \
                                    b.view_);                                                             \
  return {}

#define TILESTITCH_SCALED_PRODUCTS(name, left)                                                              \
  template <AccPhase kPhase = AccPhase::Unspecified, class C, class A, class AScale, class B, class BScale> \
  RecordEvent name(const C& c, const A& a, const AScale& a_scale, const B& b, const BScale& b_scale,        \
                   TILESTITCH_EVENTS) {                                                                     \
    TILESTITCH_SCALED_PRODUCT(name, left, nullptr);                                                         \
  }                                                                                                         \
  template <AccPhase kPhase = AccPhase::Unspecified, class C, class A, class AScale, class B, class BScale> \
  RecordEvent name(const C& c, const C& start, const A& a, const AScale& a_scale, const B& b,               \
                   const BScale& b_scale, TILESTITCH_EVENTS) {                                              \
    TILESTITCH_SCALED_PRODUCT(name, left, &start.view_);                                                    \
  }                                                                                                         \
  template <AccPhase kPhase = AccPhase::Unspecified, class C, class A, class AScale, class B, class BScale, \
            class Bias, class = std::enable_if_t<Bias::Loc == TileType::Bias>>                              \
  RecordEvent name(C& c, A& a, AScale& a_scale, B& b, BScale& b_scale, Bias& bias, TILESTITCH_EVENTS) {     \
    TILESTITCH_CHECK_BIAS(name);                                                                            \
    TILESTITCH_SCALED_PRODUCT(name, left, &bias.view_);                                                     \
  }
// NOLINTEND(bugprone-macro-parentheses)

TILESTITCH_PRODUCTS(TMATMUL, as_matrix)
TILESTITCH_PRODUCTS(TGEMV, as_vector)
TILESTITCH_SCALED_PRODUCTS(TMATMUL_MX, as_matrix)
TILESTITCH_SCALED_PRODUCTS(TGEMV_MX, as_row)

#undef TILESTITCH_CHECK_PRODUCT
#undef TILESTITCH_CHECK_BIAS
#undef TILESTITCH_PRODUCTS
#undef TILESTITCH_SCALED_PRODUCT
#undef TILESTITCH_SCALED_PRODUCTS

template <AccPhase kPhase = AccPhase::Unspecified, class C, class A, class B>
RecordEvent TMATMUL_ACC(const C& c, const A& a, const B& b, TILESTITCH_EVENTS) {
  return TMATMUL_ACC<kPhase>(c, c, a, b, site);
}

template <AccPhase kPhase = AccPhase::Unspecified, class C, class A, class B>
RecordEvent TGEMV_ACC(const C& c, const A& a, const B& b, TILESTITCH_EVENTS) {
  TILESTITCH_CHIP_NEEDS(TGEMV_ACC, "takes the Acc tile twice", C::Rows < 0);
  return TGEMV_ACC<kPhase>(c, c, a, b, site);
}

// For a call that names the operands' types and no phase.
template <class C, class A, class B>
RecordEvent TMATMUL(std::common_type_t<C>& c, const A& a, const B& b, TILESTITCH_EVENTS) {
  return TMATMUL(c, a, b, site);
}

template <class C, class A, class B>
RecordEvent TMATMUL_ACC(std::common_type_t<C>& c, std::common_type_t<C>& start, const A& a, const B& b,
                        TILESTITCH_EVENTS) {
  return TMATMUL_ACC(c, start, a, b, site);
}

template <class Scales, class Operand>
RecordEvent TGET_SCALE_ADDR(Scales& scales, Operand& operand, TILESTITCH_EVENTS) {
  TILESTITCH_TAKES(TGET_SCALE_ADDR, Operand);
  TASSIGN(scales, GetScaleAddr(operand.data()), site);
  return {};
}

}  // namespace pto

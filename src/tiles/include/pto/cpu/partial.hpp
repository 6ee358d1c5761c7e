// Instructions whose sources may differ in valid size. Where only one is valid, it is copied.
#pragma once

#include <pto/cpu/vector_rules.hpp>

namespace tilestitch::tiles {

// Values, and where each of them came from.
struct Candidates {
  const TileView& values;
  const TileView& indices;
};

#pragma GCC visibility push(default)

void partial(const Instruction& instruction, const TileView& to, Op op, const TileView& a, const TileView& b);
void partial_extreme(const Instruction& instruction, Candidates to, Op op, Candidates a, Candidates b);

#pragma GCC visibility pop

constexpr PerChip<bool> kPartsNeedRows = {true, false};

}  // namespace tilestitch::tiles

namespace pto {

#define TILESTITCH_PARTIAL(name, op)                                                         \
  TILESTITCH_HAS_BODY(name, op);                                                             \
  template <class D, class A, class B>                                                       \
  RecordEvent name(const D& d, const A& a, const B& b, TILESTITCH_EVENTS) {                  \
    TILESTITCH_FLAT(name, D, A, B);                                                          \
    static_assert(D::kPlain || !ts::tiles::kPartsNeedRows[ts::kKernelChip],                  \
                  #name " takes row-major tiles on this chip");                              \
    ts::tiles::partial(TILESTITCH_CALL(name), d.view_, ts::tiles::Op::op, a.view_, b.view_); \
    return {};                                                                               \
  }

#define TILESTITCH_PARTIAL_EXTREME(name, op)                                                                 \
  template <class D, class A, class B, class DIndices, class AIndices, class BIndices>                       \
  RecordEvent name(const D& d, const A& a, const B& b, const DIndices& d_indices, const AIndices& a_indices, \
                   const BIndices& b_indices, TILESTITCH_EVENTS) {                                           \
    TILESTITCH_VECTORS(name, D, A, B);                                                                       \
    static_assert(DIndices::kPlain && AIndices::kPlain && BIndices::kPlain &&                                \
                      DIndices::kType == AIndices::kType && DIndices::kType == BIndices::kType,              \
                  #name " takes its indices in row-major Vec tiles of one element type");                    \
    static_assert((DIndices::kTypeBit &                                                                      \
                   (ts::tiles::kAny32 | (D::kTypeBit == ts::tiles::kHalf ? ts::tiles::kAny16 : 0))) != 0,    \
                  #name " takes 32-bit indices, and for half also 16-bit ones");                             \
    ts::tiles::partial_extreme(TILESTITCH_CALL(name), {d.view_, d_indices.view_}, ts::tiles::Op::op,         \
                               {a.view_, a_indices.view_}, {b.view_, b_indices.view_});                      \
    return {};                                                                                               \
  }

TILESTITCH_PARTIAL(TPARTADD, Add)
TILESTITCH_PARTIAL(TPARTMUL, Mul)
TILESTITCH_PARTIAL(TPARTMAX, Max)
TILESTITCH_PARTIAL(TPARTMIN, Min)
TILESTITCH_PARTIAL_EXTREME(TPARTARGMAX, Max)
TILESTITCH_PARTIAL_EXTREME(TPARTARGMIN, Min)

#undef TILESTITCH_PARTIAL
#undef TILESTITCH_PARTIAL_EXTREME

}  // namespace pto

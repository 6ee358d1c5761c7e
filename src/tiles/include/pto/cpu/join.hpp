// Instructions that make rows from the rows of two tiles.
#pragma once

#include <pto/cpu/event.hpp>
#include <pto/cpu/tile.hpp>

namespace tilestitch::tiles {

// Tiles whose first column holds a length for each row, times the size of their own elements.
struct RowLengths {
  const TileView* joined;  // May be null.
  const TileView& left;
  const TileView& right;
};

struct TilePair {
  const TileView& first;
  const TileView& second;
};

template <class D, class Lengths, class... Others>
constexpr void check_row_lengths() {
  static_assert(D::kTypeBit & kNumbersTo32,
                "TCONCAT with lengths does not take this element type: use float, half, bfloat16_t or an "
                "integer of up to 32 bits");
  static_assert(Lengths::kFlat && (Others::kFlat && ...), "TCONCAT takes lengths in Vec tiles, not boxed");
  static_assert((Lengths::kTypeBit & kIntegersTo32) && ((Others::kType == Lengths::kType) && ...),
                "TCONCAT takes lengths of one integer type, of up to 32 bits");
}

#pragma GCC visibility push(default)

void concatenate(const Instruction& instruction, const TileView& to, TilePair from);
void concatenate_ragged(const Instruction& instruction, const TileView& to, TilePair from,
                        RowLengths lengths);
void interleave_rows(const Instruction& instruction, TilePair to, TilePair from);
void deinterleave_rows(const Instruction& instruction, TilePair to, TilePair from);
void split_rows(const Instruction& instruction, TilePair to, const TileView& from);

#pragma GCC visibility pop

}  // namespace tilestitch::tiles

namespace pto {

template <class D, class A, class B>
RecordEvent TCONCAT(const D& d, const A& a, const B& b, TILESTITCH_EVENTS) {
  TILESTITCH_VECTORS(TCONCAT, D, A, B);
  ts::tiles::concatenate(TILESTITCH_CALL(TCONCAT), d.view_, {a.view_, b.view_});
  return {};
}

template <class D, class A, class B, class LengthsA, class LengthsB, TileType = LengthsB::Loc>
RecordEvent TCONCAT(const D& d, const A& a, const B& b, const LengthsA& lengths_a, const LengthsB& lengths_b,
                    TILESTITCH_EVENTS) {
  TILESTITCH_VECTORS(TCONCAT, D, A, B);
  ts::tiles::check_row_lengths<D, LengthsA, LengthsB>();
  ts::tiles::concatenate_ragged(TILESTITCH_CALL(TCONCAT), d.view_, {a.view_, b.view_},
                                {nullptr, lengths_a.view_, lengths_b.view_});
  return {};
}

template <class D, class A, class B, class LengthsD, class LengthsA, class LengthsB, TileType = LengthsB::Loc>
RecordEvent TCONCAT(const D& d, const A& a, const B& b, const LengthsD& lengths_d, const LengthsA& lengths_a,
                    const LengthsB& lengths_b, TILESTITCH_EVENTS) {
  TILESTITCH_VECTORS(TCONCAT, D, A, B);
  ts::tiles::check_row_lengths<D, LengthsD, LengthsA, LengthsB>();
  ts::tiles::concatenate_ragged(TILESTITCH_CALL(TCONCAT), d.view_, {a.view_, b.view_},
                                {&lengths_d.view_, lengths_a.view_, lengths_b.view_});
  return {};
}

// Some kernels call it by the name of its body in PTO.
#define TCONCAT_IMPL TCONCAT

template <class D, class S>
RecordEvent TINTERLEAVE(const D& d1, const D& d0, const S& s1, const S& s0, TILESTITCH_EVENTS) {
  TILESTITCH_VECTORS(TINTERLEAVE, D, S, S);
  ts::tiles::interleave_rows(TILESTITCH_CALL(TINTERLEAVE), {d0.view_, d1.view_}, {s0.view_, s1.view_});
  return {};
}

template <class D, class S>
RecordEvent TDEINTERLEAVE(const D& d1, const D& d0, const S& s1, const S& s0, TILESTITCH_EVENTS) {
  TILESTITCH_VECTORS(TDEINTERLEAVE, D, S, S);
  ts::tiles::deinterleave_rows(TILESTITCH_CALL(TDEINTERLEAVE), {d0.view_, d1.view_}, {s0.view_, s1.view_});
  return {};
}

template <class D, class S>
RecordEvent TDEINTERLEAVE(const D& d1, const D& d0, const S& s, TILESTITCH_EVENTS) {
  TILESTITCH_VECTORS(TDEINTERLEAVE, D, S, S);
  ts::tiles::split_rows(TILESTITCH_CALL(TDEINTERLEAVE), {d0.view_, d1.view_}, s.view_);
  return {};
}

}  // namespace pto

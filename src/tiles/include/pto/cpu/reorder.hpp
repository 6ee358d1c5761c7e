// Instructions that generate, rearrange or sort elements.
#pragma once

#include <pto/cpu/event.hpp>
#include <pto/cpu/tile.hpp>

namespace tilestitch::tiles {

struct ScatterMode {
  pto::Coalesce coalesce;
  pto::ScatterAtomicOp atomic;
  pto::ScatterOOB out_of_bounds;
};

#pragma GCC visibility push(default)

void fill_sequence(const Instruction& instruction, const TileView& to, int64_t start, int step, pipe_t pipe);
void fill_triangle(const Instruction& instruction, const TileView& to, int diagonal, bool upper);
void concatenate(const Instruction& instruction, const TileView& to, const TileView& left,
                 const TileView& right);
void scatter(const Instruction& instruction, const GlobalView& to, const TileView& from,
             const TileView& indices, ScatterMode mode);
void gather(const Instruction& instruction, const TileView& to, const TileView& from,
            const TileView& indices);
void gather_columns(const Instruction& instruction, const TileView& to, const TileView& from,
                    pto::MaskPattern pattern);
void sort_runs(const Instruction& instruction, const TileView& to, const TileView& from,
               const TileView& indices);
void merge_runs(const Instruction& instruction, const TileView& to, const TileView& from, int run_length);
pto::MrgSortExecutedNumList merge_lists(const Instruction& instruction, const TileView& to,
                                        const TileView* const* lists, int count, bool stop_when_exhausted);

#pragma GCC visibility pop

}  // namespace tilestitch::tiles

namespace pto {

template <Coalesce kCoalesce = Coalesce::Row, ScatterAtomicOp kAtomic = ScatterAtomicOp::None,
          ScatterOOB kOutOfBounds = ScatterOOB::Undefined, ScatterConflict = ScatterConflict::Last,
          class Global, class S, class Indices>
RecordEvent MSCATTER(const Global& g, const S& s, const Indices& indices, TILESTITCH_EVENTS) {
  static_assert(S::kFlat && Indices::kFlat, "MSCATTER takes Vec tiles, not boxed");
  static_assert(S::kType == Global::kType, "MSCATTER takes a tile and a tensor of one element type");
  static_assert(Indices::kTypeBit & ts::tiles::kAny32, "MSCATTER takes 32-bit indices");
  TILESTITCH_TAKES(MSCATTER, S);
  ts::tiles::scatter(TILESTITCH_CALL(MSCATTER), g.view_, s.view_, indices.view_,
                     {kCoalesce, kAtomic, kOutOfBounds});
  return {};
}

// Without tmp, the scalar unit writes the elements.
template <class D, class T, int kDescending>
RecordEvent TCI(const D& d, T start, TILESTITCH_EVENTS) {
  TILESTITCH_VECTORS(TCI, D, D, D);
  ts::tiles::fill_sequence(TILESTITCH_CALL(TCI), d.view_, start, kDescending != 0 ? -1 : 1, PIPE_S);
  return {};
}

template <class D, class Tmp, class T, int kDescending>
RecordEvent TCI(const D& d, T start, const Tmp& /*tmp*/, TILESTITCH_EVENTS) {
  TILESTITCH_VECTORS(TCI, D, D, D);
  ts::tiles::fill_sequence(TILESTITCH_CALL(TCI), d.view_, start, kDescending != 0 ? -1 : 1, PIPE_V);
  return {};
}

template <class D, int kUpper>
RecordEvent TTRI(const D& d, int diagonal, TILESTITCH_EVENTS) {
  TILESTITCH_VECTORS(TTRI, D, D, D);
  ts::tiles::fill_triangle(TILESTITCH_CALL(TTRI), d.view_, diagonal, kUpper != 0);
  return {};
}

template <class D, class A, class B>
RecordEvent TCONCAT(const D& d, const A& a, const B& b, TILESTITCH_EVENTS) {
  TILESTITCH_VECTORS(TCONCAT, D, A, B);
  ts::tiles::concatenate(TILESTITCH_CALL(TCONCAT), d.view_, a.view_, b.view_);
  return {};
}

template <class D, class S, class Indices, class Tmp, TileType = Tmp::Loc>
RecordEvent TGATHER(const D& d, const S& s, const Indices& indices, const Tmp& /*tmp*/, TILESTITCH_EVENTS) {
  using namespace ts::tiles;
  static_assert(D::kFlat && S::kFlat && Indices::kFlat, "TGATHER takes Vec tiles, not boxed");
  static_assert(D::kType == S::kType, "TGATHER takes a source and a destination of one element type");
  TILESTITCH_TAKES(TGATHER, D);
  static_assert(Indices::kTypeBit & (kKernelIsa.gathers_all_types ? kAny16 | kAny32 : kAny32),
                "TGATHER takes 32-bit indices, on a5 also 16");
  gather(TILESTITCH_CALL(TGATHER), d.view_, s.view_, indices.view_);
  return {};
}

template <class D, class S, MaskPattern kPattern = MaskPattern::P1111>
RecordEvent TGATHER(const D& d, const S& s, TILESTITCH_EVENTS) {
  static_assert(D::kPlain && S::kPlain, "TGATHER takes row-major Vec tiles, not boxed");
  static_assert(sizeof(typename D::DType) == sizeof(typename S::DType), "TGATHER takes elements of one size");
  ts::tiles::gather_columns(TILESTITCH_CALL(TGATHER), d.view_, s.view_, kPattern);
  return {};
}

template <class D, class S, class Indices>
RecordEvent TSORT32(const D& d, const S& s, const Indices& indices, TILESTITCH_EVENTS) {
  TILESTITCH_VECTORS(TSORT32, D, S, S);
  static_assert(Indices::kPlain && (Indices::kTypeBit & ts::tiles::kAny32), "TSORT32 takes 32-bit indices");
  ts::tiles::sort_runs(TILESTITCH_CALL(TSORT32), d.view_, s.view_, indices.view_);
  return {};
}

template <class D, class S, class Indices, class Tmp, TileType = Tmp::Loc>
RecordEvent TSORT32(const D& d, const S& s, const Indices& indices, const Tmp& /*tmp*/, TILESTITCH_EVENTS) {
  return TSORT32(d, s, indices, site);
}

template <class D, class S>
RecordEvent TMRGSORT(const D& d, const S& s, uint32_t run_length, TILESTITCH_EVENTS) {
  TILESTITCH_VECTORS(TMRGSORT, D, S, S);
  ts::tiles::merge_runs(TILESTITCH_CALL(TMRGSORT), d.view_, s.view_, static_cast<int>(run_length));
  return {};
}

template <class D, class Tmp, class S0, class S1, bool kExhausted>
RecordEvent TMRGSORT(const D& d, MrgSortExecutedNumList& counts, const Tmp& /*tmp*/, const S0& s0,
                     const S1& s1, TILESTITCH_EVENTS) {
  TILESTITCH_VECTORS(TMRGSORT, D, S0, S1);
  const ts::tiles::TileView* lists[] = {&s0.view_, &s1.view_};
  counts = ts::tiles::merge_lists(TILESTITCH_CALL(TMRGSORT), d.view_, lists, 2, kExhausted);
  return {};
}

template <class D, class Tmp, class S0, class S1, class S2, bool kExhausted>
RecordEvent TMRGSORT(const D& d, MrgSortExecutedNumList& counts, const Tmp& /*tmp*/, const S0& s0,
                     const S1& s1, const S2& s2, TILESTITCH_EVENTS) {
  TILESTITCH_VECTORS(TMRGSORT, D, S0, S2);
  const ts::tiles::TileView* lists[] = {&s0.view_, &s1.view_, &s2.view_};
  counts = ts::tiles::merge_lists(TILESTITCH_CALL(TMRGSORT), d.view_, lists, 3, kExhausted);
  return {};
}

template <class D, class Tmp, class S0, class S1, class S2, class S3, bool kExhausted>
RecordEvent TMRGSORT(const D& d, MrgSortExecutedNumList& counts, const Tmp& /*tmp*/, const S0& s0,
                     const S1& s1, const S2& s2, const S3& s3, TILESTITCH_EVENTS) {
  TILESTITCH_VECTORS(TMRGSORT, D, S0, S3);
  const ts::tiles::TileView* lists[] = {&s0.view_, &s1.view_, &s2.view_, &s3.view_};
  counts = ts::tiles::merge_lists(TILESTITCH_CALL(TMRGSORT), d.view_, lists, 4, kExhausted);
  return {};
}

}  // namespace pto

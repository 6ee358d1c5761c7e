// Loads from and stores to global memory by index.
#pragma once

#include <pto/cpu/event.hpp>
#include <pto/cpu/tile.hpp>

namespace pto {

enum class GatherExec : uint8_t { Scalar, Simt };

}  // namespace pto

namespace tilestitch::tiles {

// Threads of the vector core move the elements. Otherwise the scalar unit does, or starts a copy for each
// row.
constexpr PerChip<bool> kIndexesByThreads = {false, true};

constexpr PerChip<TypeSet> kScatterAdds = {kBasic | kBFloat | kInt8, kFloating | kBFloat | kAny32};
constexpr PerChip<TypeSet> kScatterOrders = {0, kFloat | kAny32};
constexpr PerChip<TypeSet> kToleratedAtomics = {kBasic, kNumbers};

struct IndexMode {
  pto::Coalesce coalesce;
  pto::ScatterOOB out_of_bounds;  // A gather gives zero for what it skips.
  pto::ScatterAtomicOp atomic = pto::ScatterAtomicOp::None;
};

constexpr IndexMode gather_mode(pto::Coalesce coalesce, pto::GatherOOB out_of_bounds) {
  using pto::ScatterOOB;
  constexpr ScatterOOB kSame[] = {ScatterOOB::Undefined, ScatterOOB::Clamp, ScatterOOB::Wrap,
                                  ScatterOOB::Skip};
  return {coalesce, kSame[static_cast<int>(out_of_bounds)]};
}

template <class T>
constexpr bool kIsNZ = T::kOrder == Order::NZ&& T::SFractalSize == 512;

template <class T, class Global, class Indices>
constexpr bool layouts_suit_indexing() {
  if (kIndexesByThreads[kKernelChip]) return T::kFlat && Indices::kFlat;
  if (Global::layout != pto::Layout::NZ)
    return Global::layout == pto::Layout::ND && T::kPlain && Indices::kPlain;
  return T::Loc == pto::TileType::Vec && kIsNZ<T> && T::Rows % 16 == 0 && Indices::kPlain &&
         Global::staticShape[3] == 16 && Global::staticShape[4] == T::InnerCols;
}

template <pto::Coalesce kCoalesce, class T, class Global, class Indices>
constexpr bool sizes_suit_indexing() {
  constexpr bool kThreads = kIndexesByThreads[kKernelChip];
  // With threads, DYNAMIC agrees only with DYNAMIC.
  constexpr auto agree = [](int64_t a, int64_t b) { return a == b || (!kThreads && (a < 0 || b < 0)); };
  if (kCoalesce == pto::Coalesce::Elem) {
    return agree(Indices::ValidRow, T::ValidRow) && agree(Indices::ValidCol, T::ValidCol);
  }
  const bool in_row = Indices::ValidRow == 1 && Indices::ValidCol == T::ValidRow;
  if (!kThreads) return in_row || T::ValidRow < 0 || Indices::ValidRow < 0 || Indices::ValidCol < 0;
  const bool in_column = Indices::ValidRow == T::ValidRow && Indices::ValidCol == 1;
  return (in_row || in_column) && Global::staticShape[4] == T::ValidCol;
}

template <class D, class Global, class Indices>
constexpr void check_gather_to_mat() {
  static_assert(D::Loc == pto::TileType::Mat && kIsNZ<D> && Global::layout == pto::Layout::ND,
                "MGATHER with indices in global memory takes an NZ Mat tile and an ND table");
  static_assert(pto::is_global_data_v<Indices>,
                "MGATHER into a Mat tile takes its indices in a GlobalTensor");
}

#pragma GCC visibility push(default)

void gather_global(const Instruction& instruction, const TileView& to, const GlobalView& table,
                   const TileView& indices, IndexMode mode);
void gather_rows_to_mat(const Instruction& instruction, const TileView& to, const GlobalView& table,
                        const GlobalView& indices, IndexMode mode);

// Elements reach a Mat tile through global memory, where they first lie as they will in the tile.
void stage_elements(const Instruction& instruction, pipe_t pipe, const TileView& tile,
                    const GlobalView& stage, const GlobalView& table, const GlobalView& indices,
                    IndexMode mode);
void load_staged(const Instruction& instruction, const TileView& to, const GlobalView& stage);

void scatter_global(const Instruction& instruction, const GlobalView& table, const TileView& from,
                    const TileView& indices, IndexMode mode);

#pragma GCC visibility pop

// Both kinds of core of a mixed kernel may make the same call, and each then does its own part.
#ifdef __DAV_CUBE__
constexpr bool kHasCubePart = true;
#else
constexpr bool kHasCubePart = false;
#endif
#ifdef __DAV_VEC__
constexpr bool kHasVectorPart = true;
#else
constexpr bool kHasVectorPart = false;
#endif

}  // namespace tilestitch::tiles

namespace pto {

template <Coalesce kCoalesce = Coalesce::Row, GatherOOB kOutOfBounds = GatherOOB::Undefined, class D,
          class Global, class Indices>
RecordEvent MGATHER(const D& d, Global& table, Indices& indices, TILESTITCH_EVENTS) {
  using namespace ts::tiles;
  constexpr IndexMode kMode = gather_mode(kCoalesce, kOutOfBounds);
  static_assert(D::kType == Global::kType, "MGATHER takes a tile and a table of one element type");
  static_assert(Indices::kTypeBit & kAny32, "MGATHER takes 32-bit indices");
  TILESTITCH_TAKES(MGATHER, D);
  if constexpr (D::Loc == TileType::Mat) {
    check_gather_to_mat<D, Global, Indices>();
    if (kHasCubePart)
      gather_rows_to_mat(TILESTITCH_CALL(MGATHER), d.view_, table.view_, indices.view_, kMode);
  } else {
    static_assert(layouts_suit_indexing<D, Global, Indices>(),
                  "MGATHER does not take these layouts on this chip: use row-major Vec tiles and an ND "
                  "table, or on a2a3 an NZ tile for an NZ table");
    static_assert(
        sizes_suit_indexing<kCoalesce, D, Global, Indices>(),
        "MGATHER takes an index for each valid row or element, and on a5 rows as wide as the table's");
    gather_global(TILESTITCH_CALL(MGATHER), d.view_, table.view_, indices.view_, kMode);
  }
  return {};
}

template <Coalesce kCoalesce, GatherOOB kOutOfBounds = GatherOOB::Undefined,
          GatherExec kExecutor = GatherExec::Scalar, class D, class Global, class Indices, class Stage,
          class = typename Stage::RawDType>
RecordEvent MGATHER(const D& d, Global& table, Indices& indices, Stage& stage, TILESTITCH_HERE) {
  using namespace ts::tiles;
  constexpr IndexMode kMode = gather_mode(kCoalesce, kOutOfBounds);
  constexpr bool kThreads = kExecutor == GatherExec::Simt;
  static_assert(D::kType == Global::kType && D::kType == Stage::kType,
                "MGATHER takes a tile, a table and a scratch tensor of one element type");
  static_assert(Indices::kTypeBit & kAny32, "MGATHER takes 32-bit indices");
  static_assert(!kThreads || (kIndexesByThreads[ts::kKernelChip] && kCoalesce == Coalesce::Elem),
                "MGATHER takes GatherExec::Simt only on a5, and with Coalesce::Elem");
  TILESTITCH_TAKES(MGATHER, D);
  check_gather_to_mat<D, Global, Indices>();

  constexpr int kFlag = 2;
  const Instruction call = TILESTITCH_CALL(MGATHER);
  if constexpr (kThreads && !kHasCubePart) {
    if (vector_lane() != 0) return {};
    stage_elements(call, PIPE_V, d.view_, stage.view_, table.view_, indices.view_, kMode);
    signal_in_cluster(call, PIPE_V, kFlag);
  } else if constexpr (kThreads && !kHasVectorPart) {
    blocking::await_in_cluster(call, PIPE_MTE2, kFlag);
    load_staged(call, d.view_, stage.view_);
  } else if constexpr (kHasCubePart) {
    stage_elements(call, PIPE_S, d.view_, stage.view_, table.view_, indices.view_, kMode);
    load_staged(call, d.view_, stage.view_);
  }
  return {};
}

template <Coalesce kCoalesce = Coalesce::Row, ScatterAtomicOp kAtomic = ScatterAtomicOp::None,
          ScatterOOB kOutOfBounds = ScatterOOB::Undefined, ScatterConflict = ScatterConflict::Last,
          class Global, class S, class Indices>
RecordEvent MSCATTER(Global&& table, const S& s, const Indices& indices, TILESTITCH_EVENTS) {
  using namespace ts::tiles;
  using Table = std::remove_reference_t<Global>;
  constexpr bool kStores = kAtomic == ScatterAtomicOp::None;
  constexpr bool kLayoutsSuit = layouts_suit_indexing<S, Table, Indices>();
  constexpr TypeSet kAtomicTypes =
      (kAtomic == ScatterAtomicOp::Add ? kScatterAdds : kScatterOrders)[ts::kKernelChip];
  static_assert(kLayoutsSuit || (S::kFlat && Indices::kFlat),
                "MSCATTER takes Vec tiles that are not boxed, and on a2a3 an NZ tile for an NZ table");
  static_assert(S::kType == Table::kType, "MSCATTER takes a tile and a table of one element type");
  static_assert(Indices::kTypeBit & kAny32, "MSCATTER takes 32-bit indices");
  static_assert(kStores || (S::kTypeBit & (kAtomicTypes | kToleratedAtomics[ts::kKernelChip])),
                "MSCATTER lacks this atomic operation for this element type on this chip: both chips add "
                "float, half, bfloat16_t and int32_t; only a5 has Max and Min, of float and 32-bit integers");
  TILESTITCH_TAKES(MSCATTER, S);
  TILESTITCH_CHIP_NEEDS(MSCATTER, "is given a temporary GlobalTensor", std::is_reference_v<Global>);
  TILESTITCH_CHIP_NEEDS(MSCATTER, "is given an atomic operation that it lacks for this element type",
                        kStores || (S::kTypeBit & kAtomicTypes) != 0);
  TILESTITCH_CHIP_NEEDS(MSCATTER, "is given layouts that it does not take together", kLayoutsSuit);
  TILESTITCH_CHIP_NEEDS(MSCATTER, "is given indices or a table whose static sizes do not match the tile's",
                        sizes_suit_indexing<kCoalesce, S, Table, Indices>());
  scatter_global(TILESTITCH_CALL(MSCATTER), table.view_, s.view_, indices.view_,
                 {kCoalesce, kOutOfBounds, kAtomic});
  return {};
}

}  // namespace pto

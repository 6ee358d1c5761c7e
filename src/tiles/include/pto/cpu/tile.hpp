// Tiles: handles to bytes in a core's on-chip buffers.
#pragma once

#include <pto/cpu/global.hpp>
#include <pto/cpu/storage.hpp>

namespace tilestitch::tiles {

// CAST_NONE leaves the inputs of float products whole.
TILESTITCH_API void shorten_products(pto::RoundMode mode);

}  // namespace tilestitch::tiles

namespace pto {

// Both arms of a condition are equal for some shapes, and macros take names here.
// NOLINTBEGIN(bugprone-branch-clone, bugprone-macro-parentheses)

template <TileType kLocation, class Element, int kRows, int kCols, BLayout kBoxOrder = BLayout::RowMajor,
          int kValidRows = kRows, int kValidCols = kCols, SLayout kInBoxOrder = SLayout::NoneBox,
          int kBoxBytes = TileConfig::fractalABSize, auto kPad = PadValue::Null,
          CompactMode kCompact = CompactMode::Null>
struct Tile {
  using DType = Element;
  using TileDType = Element*;
  static constexpr TileType Loc = kLocation;
  static constexpr int Rows = kRows, Cols = kCols, Numel = kRows * kCols;
  static constexpr int ValidRow = kValidRows, ValidCol = kValidCols;
  static constexpr BLayout BFractal = kBoxOrder;
  static constexpr SLayout SFractal = kInBoxOrder;
  static constexpr int SFractalSize = kBoxBytes;
  static constexpr PadValue PadVal = kPad;
  static constexpr CompactMode Compact = kCompact;
  static constexpr bool isRowMajor = kBoxOrder == BLayout::RowMajor;
  static constexpr bool isBoxedLayout = kInBoxOrder != SLayout::NoneBox;
  static constexpr bool isInnerRowMajor = kInBoxOrder == SLayout::RowMajor;
  static constexpr bool isInnerColMajor = kInBoxOrder == SLayout::ColMajor;
  static constexpr int RowStride = isRowMajor ? kCols : 1, ColStride = isRowMajor ? 1 : kRows;

 private:
  using Order = ts::tiles::Order;
  static constexpr int kC0 = 32 / sizeof(Element);
  static constexpr bool kBoxHasRows = kInBoxOrder == SLayout::RowMajor;
  static constexpr int kBoxDepth = kBoxBytes == 1024 ? 16 : kBoxBytes == 32 ? 2 : kC0;

  // PTO's constants give a box of 4-bit values half of its depth.
  static constexpr int kPerByte = ts::tiles::has_four_bits(ts::tiles::kTypeOf<Element>) ? 2 : 1;

  // Kernels declare more rows than any buffer holds, and then make only some of them valid.
  static constexpr int64_t kRowBytes = (int64_t{kCols} * sizeof(Element) + kPerByte - 1) / kPerByte;
  static constexpr int kHeldRows = kValidRows == DYNAMIC && isRowMajor && !isBoxedLayout &&
                                           kRows * kRowBytes > ts::tiles::address_limit(kLocation)
                                       ? static_cast<int>(ts::tiles::address_limit(kLocation) / kRowBytes)
                                       : kRows;

 public:
  static constexpr int InnerRows = !isBoxedLayout ? 1 : kBoxHasRows ? 16 : kBoxDepth;
  static constexpr int InnerCols = !isBoxedLayout ? 1 : kBoxHasRows ? kBoxDepth : 16;
  static constexpr int InnerNumel = InnerRows * InnerCols;

  static_assert(kRows > 0 && kCols > 0, "a tile has at least one row and one column");
  static_assert(kValidRows <= kRows && kValidCols <= kCols, "a tile's valid size cannot exceed its shape");
  static_assert(kHeldRows * kRowBytes <= ts::tiles::address_limit(kLocation) && kHeldRows > 0,
                "this tile is larger than any on-chip buffer");
  static_assert(isBoxedLayout || (isRowMajor ? kCols : kRows) % kC0 == 0,
                "a row of a row-major tile, or a column of a column-major tile, is a multiple of 32 bytes");
  static_assert(kBoxBytes == 512 || kBoxBytes == 1024 || kBoxBytes == 32, "a box has 512, 1024 or 32 bytes");
  static_assert(kCols % InnerCols == 0 &&
                    (kRows % InnerRows == 0 || kLocation == TileType::Vec || kRows == 1 || kBoxBytes == 32),
                "a boxed tile's shape is a multiple of its box");

  Tile() {}  // NOLINT(*-use-equals-default): with a union in it, a const tile needs this.

  Tile(int64_t valid_rows, int64_t valid_cols) { SetValidShape(valid_rows, valid_cols); }

  Tile(int64_t valid) {
    static_assert((kValidRows == DYNAMIC) != (kValidCols == DYNAMIC),
                  "give one size for each DYNAMIC valid size");
    (kValidRows == DYNAMIC ? view_.valid_rows : view_.valid_cols) = static_cast<int32_t>(valid);
  }

#ifndef __PTO_AUTO__
  // PTO's kernels give an assigned tile new valid sizes with `tile = Tile(rows, cols)`. On the chip a new
  // tile's address is uninitialized, and the old one stays.
  Tile(const Tile&) = default;
  Tile& operator=(const Tile& other) {  // NOLINT(bugprone-unhandled-self-assignment)
    uint8_t* const data = other.view_.data != nullptr ? other.view_.data : view_.data;
    view_ = other.view_;
    view_.data = data;
    return *this;
  }
#endif

  template <int kSize = kValidRows, std::enable_if_t<kSize != DYNAMIC, int> = 0>
  static constexpr int GetValidRow() {
    return kSize;
  }
  template <int kSize = kValidRows, std::enable_if_t<kSize == DYNAMIC, int> = 0>
  int GetValidRow() const {
    return view_.valid_rows;
  }
  template <int kSize = kValidCols, std::enable_if_t<kSize != DYNAMIC, int> = 0>
  static constexpr int GetValidCol() {
    return kSize;
  }
  template <int kSize = kValidCols, std::enable_if_t<kSize == DYNAMIC, int> = 0>
  int GetValidCol() const {
    return view_.valid_cols;
  }

  void SetValidRow(int64_t rows) {
    static_assert(kValidRows == DYNAMIC, "this tile's valid rows are not DYNAMIC");
    view_.valid_rows = static_cast<int32_t>(rows);
  }
  void SetValidCol(int64_t cols) {
    static_assert(kValidCols == DYNAMIC, "this tile's valid columns are not DYNAMIC");
    view_.valid_cols = static_cast<int32_t>(cols);
  }
  void SetValidShape(int64_t rows, int64_t cols) {
    SetValidRow(rows);
    SetValidCol(cols);
  }

  // Kernels bind it to a reference.
  DType* const& data() const {
    ts::tiles::tile_data(view_);
    return pointer_;
  }

  // The library tells the checker of these two, so a checked build must not.
  [[gnu::no_sanitize_thread]] DType GetValue(int64_t offset, TILESTITCH_HERE) const {
    static_assert(kLocation == TileType::Vec, "GetValue reads only Vec tiles");
    return *static_cast<DType*>(ts::tiles::tile_element({"GetValue", site}, view_, offset, false));
  }

  [[gnu::no_sanitize_thread]] void SetValue(int64_t offset, DType value, TILESTITCH_HERE) const {
    static_assert(kLocation == TileType::Vec, "SetValue writes only Vec tiles");
    *static_cast<DType*>(ts::tiles::tile_element({"SetValue", site}, view_, offset, true)) = value;
  }

  // A hint to the cube, which changes no result here.
  void SetKAligned(bool aligned) {
    view_.k_aligned = aligned;
  }
  bool GetKAligned() const {
    return view_.k_aligned;
  }

  // These two hold for the whole core.
  void SetMadTF32Mode(RoundMode mode = RoundMode::CAST_ROUND) const {
    ts::tiles::shorten_products(mode);
  }
  void ResetMadMode() const {
    ts::tiles::shorten_products(RoundMode::CAST_NONE);
  }

  // For the instructions only.
  static constexpr ts::tiles::Type kType = ts::tiles::kTypeOf<Element>;
  static constexpr ts::tiles::TypeSet kTypeBit = ts::tiles::only(kType);
  static constexpr Order kOrder = !isBoxedLayout ? (isRowMajor ? Order::ND : Order::DN)
                                  : kBoxHasRows  ? (isRowMajor ? Order::ZZ : Order::NZ)
                                                 : (isRowMajor ? Order::ZN : Order::NN);
  static constexpr bool kFlat = kLocation == TileType::Vec && !isBoxedLayout;
  static constexpr bool kPlain = kFlat && isRowMajor;
  __extension__ union {
    ts::tiles::TileView view_ = {nullptr,
                                 kValidRows == DYNAMIC ? kRows : kValidRows,
                                 kValidCols == DYNAMIC ? kCols : kValidCols,
                                 kHeldRows,
                                 kCols,
                                 kLocation,
                                 kType,
                                 kOrder,
                                 isInnerColMajor ? kPerByte* InnerRows : InnerRows,
                                 isInnerRowMajor ? kPerByte* InnerCols : InnerCols,
                                 kCompact,
                                 false,
                                 kPad};

    // The view's first members, by the types and names that kernels use.
    struct {
      DType* pointer_;
      int32_t RowMaskInternal, ColMaskInternal;
    };
  };
#ifdef __PTO_AUTO__
  static_assert(int64_t{kRows} * kCols * sizeof(Element) / kPerByte <=
                    ts::tiles::capacity(kLocation, ts::kKernelChip),
                "this tile is larger than its buffer on this chip");
  ts::tiles::Storage storage_{view_};
#endif
};

#define TILESTITCH_TILE(Name, location, box_order, in_box_order, box_bytes)                          \
  template <class T, int kRows, int kCols, int kValidRows = kRows, int kValidCols = kCols>           \
  using Name = Tile<TileType::location, T, kRows, kCols, box_order, kValidRows, kValidCols,          \
                    SLayout::in_box_order, box_bytes>;                                               \
  template <class T, int kRows, int kCols, int kValidRows = kRows, int kValidCols = kCols>           \
  using Name##Compact = Tile<TileType::location, T, kRows, kCols, box_order, kValidRows, kValidCols, \
                             SLayout::in_box_order, box_bytes, PadValue::Null, CompactMode::Normal>

TILESTITCH_TILE(TileLeft, Left, ts::tiles::kKernelIsa.left_is_nz ? BLayout::ColMajor : BLayout::RowMajor,
                RowMajor, 512);
TILESTITCH_TILE(TileRight, Right, BLayout::RowMajor, ColMajor, 512);
TILESTITCH_TILE(TileAcc, Acc, BLayout::ColMajor, RowMajor, 1024);
TILESTITCH_TILE(TileLeftScale, ScaleLeft, BLayout::RowMajor, RowMajor, 32);
TILESTITCH_TILE(TileRightScale, ScaleRight, BLayout::ColMajor, ColMajor, 32);

#undef TILESTITCH_TILE
// NOLINTEND(bugprone-branch-clone, bugprone-macro-parentheses)

template <class T, class = void>
inline constexpr bool is_tile_data_v = false;
template <class T>
inline constexpr bool is_tile_data_v<T, std::void_t<decltype(T::kOrder)>> = true;

template <class T, class = void>
inline constexpr bool is_global_data_v = false;
template <class T>
inline constexpr bool is_global_data_v<T, std::void_t<typename T::RawDType>> = true;

// `address` is a byte offset into the tile's buffer, or is computed from some tile's data().
template <class D, class Address, TileType kLocation = D::Loc>
void TASSIGN(D& tile, Address address, TILESTITCH_HERE) {
  static_assert(!std::is_pointer_v<Address>, "TASSIGN takes a tile's address as an integer");
  if constexpr (ts::tiles::places_itself<D>) return;
  tile.view_.data = ts::tiles::tile_address({"TASSIGN", site}, tile.view_, static_cast<uint64_t>(address));
}

template <size_t kAddress, class D>
void TASSIGN(D& tile, TILESTITCH_HERE) {
  static_assert(kAddress % 32 == 0, "a tile's address is a multiple of 32");
  static_assert(
      kAddress + D::Numel * sizeof(typename D::DType) <= ts::tiles::capacity(D::Loc, ts::kKernelChip),
      "this tile ends beyond the chip's buffer");
  TASSIGN(tile, kAddress, site);
}

template <class D, class S>
RecordEvent TRESHAPE(D& d, const S& s) {
  static_assert(D::Loc == S::Loc, "TRESHAPE takes tiles in one buffer");
  static_assert(D::Numel * sizeof(typename D::DType) == S::Numel * sizeof(typename S::DType),
                "TRESHAPE takes tiles of the same size in bytes");
  static_assert(D::isBoxedLayout == S::isBoxedLayout, "TRESHAPE takes tiles that are both boxed or both not");
  d.view_.data = s.view_.data;
  if constexpr (ts::tiles::places_itself<D>) d.storage_ = s.storage_;
  return {};
}

template <class D, class S>
RecordEvent TSUBVIEW(D& d, const S& s, uint16_t row, uint16_t col, TILESTITCH_HERE) {
  static_assert(D::Loc == S::Loc && D::kOrder == S::kOrder, "TSUBVIEW takes tiles of one buffer and layout");
  d.view_.data = ts::tiles::tile_window({"TSUBVIEW", site}, d.view_, s.view_, row, col);
  if constexpr (ts::tiles::places_itself<D>) d.storage_ = s.storage_;
  return {};
}

// Where the scales of the Left or Right tile with this data() belong.
inline uint64_t GetScaleAddr(const void* data) {
  return ts::tiles::tile_offset(data) / 16;
}

}  // namespace pto

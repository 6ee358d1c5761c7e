// Which tiles and tensors the loads and stores of each chip take. Private.
#pragma once

#include <pto/cpu/conv_tile.hpp>
#include <pto/cpu/drain.hpp>

namespace tilestitch::tiles {

using LayoutSet = uint32_t;

template <class... Layouts>
constexpr LayoutSet layouts(Layouts... each) {
  return ((1U << static_cast<int>(each)) | ...);
}

using pto::Layout;

constexpr LayoutSet kLeftScales = layouts(Layout::MX_A_ND, Layout::MX_A_DN, Layout::MX_A_ZZ);
constexpr LayoutSet kRightScales = layouts(Layout::MX_B_ND, Layout::MX_B_DN, Layout::MX_B_NN);

constexpr bool kHasScales = capacity(pto::TileType::ScaleLeft, kKernelChip) > 0;

constexpr PerChip<LayoutSet> kAccLayouts = {
    layouts(Layout::ND, Layout::NZ, Layout::NC1HWC0, Layout::NDC1HWC0),
    layouts(Layout::ND, Layout::NZ, Layout::NHWC, Layout::NCHW, Layout::NCDHW)};

constexpr PerChip<TypeSet> kConvTileTypes = {kNumbersTo32, kNumbersTo32 | kFloat8};

// Whether a load puts the channels of an image or a filter into blocks. If so, it cannot load three
// dimensions that are in blocks already.
constexpr PerChip<bool> kLoadsChannels = {false, true};

// Whether a load into a row-major Vec tile holds a static valid size to the tensor's static shape.
constexpr PerChip<bool> kComparesStaticSizes = {false, true};

// Whether 64-bit elements move between NZ tensors and tiles. If so, they are padded only with zeros.
constexpr PerChip<bool> kMovesWideBoxes = {false, true};

constexpr bool same_layout(Order tile, Layout global) {
  return (tile == Order::ND && global == Layout::ND) || (tile == Order::DN && global == Layout::DN) ||
         (tile == Order::NZ && global == Layout::NZ) || (tile == Order::ZZ && global == Layout::MX_A_ZZ) ||
         (tile == Order::NN && global == Layout::MX_B_NN);
}

// The layouts of the tensors that fill a Mat tile.
constexpr LayoutSet mat_sources(Order tile, int rows) {
  if (tile == Order::ND) return layouts(Layout::ND);
  if (tile == Order::DN || tile == Order::ZN) return layouts(Layout::DN);
  if (tile == Order::NZ)
    return layouts(Layout::ND, Layout::NZ) | (kKernelIsa.loads_dn_as_nz ? layouts(Layout::DN) : 0);
  if (!kHasScales) return layouts(tile == Order::ZZ ? Layout::MX_A_ZZ : Layout::MX_B_NN);
  return tile == Order::NN ? kRightScales : kLeftScales | (rows == 1 ? layouts(Layout::ND) : 0);
}

constexpr LayoutSet conv_sources(Layout tile) {
  constexpr bool kChannels = kLoadsChannels[kKernelChip];
  if (tile == Layout::NC1HWC0) return layouts(tile) | (kChannels ? layouts(Layout::NHWC, Layout::NCHW) : 0);
  if (tile == Layout::FRACTAL_Z) return layouts(tile) | (kChannels ? layouts(Layout::NCHW) : 0);
  if (tile == Layout::NDC1HWC0 || tile == Layout::FRACTAL_Z_3D)
    return layouts(kChannels ? Layout::NCDHW : tile);
  return 0;
}

// Why the chip's header refuses a load or a store that compiles here, or null.
template <class T, class Global>
constexpr const char* transfer_fault() {
  constexpr const int64_t(&kShape)[5] = Global::staticShape;
  if (T::kOrder == Order::ZZ || T::kOrder == Order::NN) {
    const bool scales = T::Loc == pto::TileType::Mat && T::kType == kE8M0 && T::SFractalSize == 32;
    if (!scales || !kHasScales) return "is given a ZZ or NN tile that is no Mat tile of MX scales";
  }
  if (sizeof(typename T::DType) == 8 && T::isBoxedLayout &&
      !(kMovesWideBoxes[kKernelChip] && Global::layout == Layout::NZ)) {
    return "is given 64-bit elements in a boxed tile";
  }
  if (T::kOrder == Order::NZ &&
      (kShape[3] != 16 || kShape[4] != kC0<typename T::DType>)&&Global::layout == Layout::NZ &&
      !(kMovesWideBoxes[kKernelChip] && kShape[4] == 16)) {
    return "is given an NZ tensor whose last two extents are not a static 16 and 32 bytes";
  }
  return nullptr;
}

template <class D, class Global>
constexpr const char* load_fault() {
  constexpr const int64_t(&kShape)[5] = Global::staticShape;
  constexpr bool kOneMatrix = kShape[0] == 1 && kShape[1] == 1 && kShape[2] == 1;
  constexpr bool kMakesBoxes = D::isBoxedLayout && Global::layout <= Layout::DN;
  if (kMakesBoxes && !kOneMatrix && (D::kOrder == Order::NZ || !kKernelIsa.loads_dn_as_nz))
    return "makes boxes from a tensor whose first three extents are not a static 1";
  if (has_four_bits(D::kType) && D::kOrder == Order::NZ && Global::layout == Layout::DN)
    return "makes NZ boxes from 4-bit elements in DN";
  if (kMovesWideBoxes[kKernelChip] && (D::kTypeBit & kAny64) && D::PadVal > pto::PadValue::Zero)
    return "pads 64-bit elements with something other than zero";
  if (kComparesStaticSizes[kKernelChip] && D::kPlain) {
    const bool fixed_rows =
        kShape[0] > 0 && kShape[1] > 0 && kShape[2] > 0 && kShape[3] > 0 && D::ValidRow > 0;
    if ((fixed_rows && D::ValidRow != kShape[0] * kShape[1] * kShape[2] * kShape[3]) ||
        (kShape[4] > 0 && D::ValidCol > 0 && D::ValidCol != kShape[4])) {
      return "is given a static valid size that differs from the tensor's static shape";
    }
  }
  return transfer_fault<D, Global>();
}

template <class D, class Global>
constexpr void check_load() {
  constexpr bool kMat = D::Loc == pto::TileType::Mat;
  static_assert(D::Loc == pto::TileType::Vec || kMat, "TLOAD fills a Vec or a Mat tile");
  static_assert(same_layout(D::kOrder, Global::layout) ||
                    (kMat && (mat_sources(D::kOrder, D::Rows) & layouts(Global::layout))),
                "TLOAD keeps the layout, except that a Mat tile takes ND as NZ and DN as ZN");
  static_assert(kKernelIsa.most_load_rows == 0 || !D::kPlain || D::Rows <= kKernelIsa.most_load_rows,
                "TLOAD fills a row-major Vec tile of at most 4095 rows on a2a3");
  if constexpr (D::isBoxedLayout && !same_layout(D::kOrder, Global::layout)) {
    static_assert((D::kOrder == Order::NZ ? D::Rows : D::Cols) <= 16384,
                  "TLOAD makes boxes of at most 16384 rows, or from DN columns");
    static_assert(D::kOrder < Order::ZZ || (D::kType == kE8M0 && D::SFractalSize == 32),
                  "TLOAD makes ZZ and NN boxes only of float8_e8m0_t, and of 32 bytes");
  }
}

template <class S, class Global, bool kScaled>
constexpr void check_acc_store() {
  static_assert(kAccLayouts[kKernelChip] & layouts(Global::layout),
                "TSTORE does not write an Acc tile in this layout on this chip: both chips write ND and NZ");
  static_assert(S::Cols <= 4095 && (Global::layout != Layout::ND || S::Rows <= 8192),
                "TSTORE takes an Acc tile of at most 4095 columns, and as ND of at most 8192 rows");
  static_assert(kScaled || (Global::kTypeBit & drained_types(S::kType, false)),
                "TSTORE writes a float Acc tile as float, half or bfloat16_t, and an int32_t one as int32_t");
  static_assert(!kScaled || (Global::kTypeBit & drained_types(S::kType, true) & ~kInt16),
                "a scaled TSTORE does not make this element type from this Acc tile on this chip: both chips "
                "make int8_t and uint8_t, and from int32_t also half");
}

// An Acc tile's boxes are 16 wide. They are joined for 8-bit elements, and may be split for float.
template <class Global>
constexpr bool fits_acc_boxes() {
  constexpr int64_t kWidth = Global::staticShape[4];
  if (Global::layout != Layout::NZ && Global::layout != Layout::NC1HWC0) return true;
  if (Global::layout == Layout::NZ && Global::staticShape[3] != 16) return false;
  return kWidth == kC0<typename Global::RawDType> || (kWidth == 16 && (Global::kTypeBit & (kFloat | kInt32)));
}

}  // namespace tilestitch::tiles

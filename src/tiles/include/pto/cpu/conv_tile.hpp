// Tiles of up to six axes, for the images and filters of a convolution.
#pragma once

#include <pto/cpu/img2col_settings.hpp>
#include <pto/cpu/tile.hpp>

namespace tilestitch::tiles {

inline constexpr int kConvAxes = 6;

struct ConvView {
  const TileView& tile;  // Only its address, buffer and type count.
  pto::Layout layout;
  int axes;
  const int64_t* shape;
};

struct Filter {
  uint16_t height = 1, width = 1;
  uint8_t stride_down = 1, stride_across = 1;
  uint8_t dilation_down = 1, dilation_across = 1;
  uint16_t channels = 0;
  bool transposes = false;
};

}  // namespace tilestitch::tiles

namespace pto {

template <int... kExtents>
struct ConvTileShape {
  static constexpr int totalDimCount = sizeof...(kExtents);
  static constexpr int dynamicDimCount = ((kExtents == DYNAMIC) + ... + 0);
  static_assert(totalDimCount >= 1 && totalDimCount <= ts::tiles::kConvAxes, "a ConvTile has 1 to 6 axes");
  static constexpr int64_t staticShape[ts::tiles::kConvAxes] = {kExtents...};

  int64_t shape[ts::tiles::kConvAxes] = {(kExtents == DYNAMIC ? int64_t{1} : kExtents)...};
};

template <TileType kLocation, class Element, int kBufferSize, Layout kLayout, class Extents>
struct ConvTile : Extents {
  using DType = Element;
  using TileDType = Element*;
  using ShapeType = Extents;
  static constexpr TileType Loc = kLocation;
  static constexpr int bufferSize = kBufferSize;
  static constexpr Layout layout = kLayout;

  ConvTile() = default;

  template <class... Values>
  explicit ConvTile(int64_t first, Values... others) {
    SetDynamicShape(first, others...);
  }

  template <class... Values>
  void SetDynamicShape(Values... values) {
    static_assert(sizeof...(values) == Extents::dynamicDimCount, "give one value for each DYNAMIC extent");
    const int64_t given[] = {static_cast<int64_t>(values)...};
    for (int axis = 0, next = 0; axis < Extents::totalDimCount; ++axis) {
      if (Extents::staticShape[axis] == DYNAMIC) this->shape[axis] = given[next++];
    }
  }

  int64_t GetShape(int axis) const {
    return axis >= 0 && axis < Extents::totalDimCount ? this->shape[axis] : -1;
  }
  DType* data() const { return static_cast<DType*>(ts::tiles::tile_data(view_)); }

// NOLINTBEGIN(bugprone-macro-parentheses)
#define TILESTITCH_SETTING(Name, member)           \
  auto Get##Name() const {                         \
    return member;                                 \
  }                                                \
  void Set##Name(int64_t value) {                  \
    member = static_cast<decltype(member)>(value); \
  }
  // NOLINTEND(bugprone-macro-parentheses)

  TILESTITCH_SETTING(FmapH, settings_.fmatrix.height)
  TILESTITCH_SETTING(FmapW, settings_.fmatrix.width)
  TILESTITCH_SETTING(RepeatStride, settings_.repeat.stride)
  TILESTITCH_SETTING(RepeatTime, settings_.repeat.times)
  TILESTITCH_SETTING(RepeatMode, settings_.repeat.mode)
  TILESTITCH_SETTING(DstStride, settings_.repeat.target_stride)
  TILESTITCH_SETTING(DstMposition, settings_.repeat.target_row)
  TILESTITCH_SETTING(FilterH, filter_.height)
  TILESTITCH_SETTING(FilterW, filter_.width)
  TILESTITCH_SETTING(StrideH, filter_.stride_down)
  TILESTITCH_SETTING(StrideW, filter_.stride_across)
  TILESTITCH_SETTING(DilationH, filter_.dilation_down)
  TILESTITCH_SETTING(DilationW, filter_.dilation_across)
  TILESTITCH_SETTING(ChannelSize, filter_.channels)
  TILESTITCH_SETTING(Transpose, filter_.transposes)
#undef TILESTITCH_SETTING

  uint8_t GetPadList(uint8_t side) const {
    return settings_.fmatrix.pads[side];
  }
  void SetPadList(uint8_t side, uint8_t pad) {
    settings_.fmatrix.pads[side] = pad;
  }
  const uint8_t* GetPadListArray() const {
    return settings_.fmatrix.pads;
  }
  void SetPadListArray(const uint8_t pads[4]) {
    __builtin_memcpy(settings_.fmatrix.pads, pads, 4);
  }

  DType GetPadValue() const {
    DType value;
    __builtin_memcpy(static_cast<void*>(&value), &settings_.padding, sizeof value);
    return value;
  }
  void SetPadValue(DType value) {
    __builtin_memcpy(&settings_.padding, &value, sizeof value);
  }

  // For the instructions only.
  static_assert(sizeof(Element) <= 4, "a ConvTile has elements of at most 32 bits");
  static constexpr int Numel = kBufferSize;
  static constexpr bool isBoxedLayout = false;
  static constexpr ts::tiles::Type kType = ts::tiles::kTypeOf<Element>;
  static constexpr ts::tiles::TypeSet kTypeBit = ts::tiles::only(kType);
  ts::tiles::ConvView conv_view() const {
    return {view_, kLayout, Extents::totalDimCount, this->shape};
  }
  ts::tiles::TileView view_ = {nullptr, 1, Numel, 1, Numel, kLocation, kType, ts::tiles::Order::ND};
  ts::tiles::Img2colSettings settings_;
  ts::tiles::Filter filter_;
#ifdef __PTO_AUTO__
  ts::tiles::Storage storage_{view_};
#endif
};

template <class T, class = void>
inline constexpr bool is_conv_tile_v = false;
template <class T>
inline constexpr bool is_conv_tile_v<T, std::void_t<decltype(T::bufferSize)>> = true;

}  // namespace pto

// Views of global memory.
#pragma once

#include <pto/cpu/rules.hpp>

namespace tilestitch::tiles {

// Five numbers, each fixed at compile time or, where it is DYNAMIC, given to a constructor.
template <int64_t N0, int64_t N1, int64_t N2, int64_t N3, int64_t N4>
struct Extents {
  static constexpr int kDynamic = (N0 == -1) + (N1 == -1) + (N2 == -1) + (N3 == -1) + (N4 == -1);

  // `given` has either all five numbers or only the dynamic ones.
  template <int kCount>
  static void assign(int64_t (&to)[5], const int64_t (&given)[kCount]) {
    static_assert(kCount == 5 || kCount == kDynamic, "give five values, or one for each DYNAMIC entry");
    constexpr bool kAll = kCount == 5;
    if constexpr (N0 == -1) to[0] = given[0];
    if constexpr (N1 == -1) to[1] = given[kAll ? 1 : (N0 == -1)];
    if constexpr (N2 == -1) to[2] = given[kAll ? 2 : (N0 == -1) + (N1 == -1)];
    if constexpr (N3 == -1) to[3] = given[kAll ? 3 : kDynamic - 1 - (N4 == -1)];
    if constexpr (N4 == -1) to[4] = given[kCount - 1];
  }
};

constexpr int64_t divided(int64_t extent, int64_t by) {
  return extent == -1 ? -1 : extent / by;
}

constexpr int64_t multiplied(int64_t a, int64_t b) {
  return a == -1 || b == -1 ? -1 : a * b;
}

// Entry `axis` of the shape, and of the strides, of a dense matrix. Scales come in pairs along k.
constexpr int64_t matrix_shape(int axis, int64_t rows, int64_t cols, pto::Layout layout, int c0) {
  const int64_t row_pairs = divided(rows, 2), col_pairs = divided(cols, 2);
  const int64_t shapes[][5] = {{1, 1, 1, rows, cols},                              // ND
                               {1, 1, 1, rows, cols},                              // DN
                               {1, divided(cols, c0), divided(rows, 16), 16, c0},  // NZ
                               {},                                                 // SCALE
                               {1, 1, rows, col_pairs, 2},                         // MX_A_ND
                               {1, 1, col_pairs, rows, 2},                         // MX_A_DN
                               {1, divided(rows, 16), col_pairs, 16, 2},           // MX_A_ZZ
                               {1, 1, row_pairs, cols, 2},                         // MX_B_ND
                               {1, 1, cols, row_pairs, 2},                         // MX_B_DN
                               {1, divided(cols, 16), row_pairs, 16, 2}};          // MX_B_NN
  return shapes[static_cast<int>(layout)][axis];
}

constexpr int64_t matrix_stride(int axis, int64_t rows, int64_t cols, pto::Layout layout, int c0) {
  const int64_t all = multiplied(rows, cols);
  const int64_t strides[][5] = {{all, all, all, cols, 1},
                                {all, all, all, 1, rows},
                                {all, multiplied(rows, c0), 16 * c0, c0, 1},
                                {},
                                {all, all, cols, 2, 1},
                                {all, all, multiplied(rows, 2), 2, 1},
                                {all, multiplied(cols, 16), 32, 2, 1},
                                {all, all, multiplied(cols, 2), 2, 1},
                                {all, all, rows, 2, 1},
                                {all, multiplied(rows, 16), 32, 2, 1}};
  return strides[static_cast<int>(layout)][axis];
}

// The elements in 32 bytes.
template <class T>
inline constexpr int kC0 = has_four_bits(kTypeOf<T>) ? 64 : 32 / sizeof(T);

// `__gm__` is a real address space when clang checks device code, and only this form of cast leaves one.
template <class T>
T* without_gm(__gm__ T* data) {
  return (T*)data;
}

}  // namespace tilestitch::tiles

namespace pto {

// NOLINTBEGIN(bugprone-macro-parentheses)
#define TILESTITCH_EXTENTS(Name, values, static_values)                                              \
  template <int64_t N0 = DYNAMIC, int64_t N1 = DYNAMIC, int64_t N2 = DYNAMIC, int64_t N3 = DYNAMIC,  \
            int64_t N4 = DYNAMIC>                                                                    \
  struct Name {                                                                                      \
    using Extents = ts::tiles::Extents<N0, N1, N2, N3, N4>;                                          \
    static constexpr int64_t static_values[5] = {N0, N1, N2, N3, N4};                                \
    int64_t values[5] = {N0 == -1 ? 1 : N0, N1 == -1 ? 1 : N1, N2 == -1 ? 1 : N2, N3 == -1 ? 1 : N3, \
                         N4 == -1 ? 1 : N4};                                                         \
                                                                                                     \
    Name() = default;                                                                                \
    Name(int64_t a) { Extents::assign(values, {a}); }                                                \
    Name(int64_t a, int64_t b) { Extents::assign(values, {a, b}); }                                  \
    Name(int64_t a, int64_t b, int64_t c) { Extents::assign(values, {a, b, c}); }                    \
    Name(int64_t a, int64_t b, int64_t c, int64_t d) { Extents::assign(values, {a, b, c, d}); }      \
    Name(int64_t a, int64_t b, int64_t c, int64_t d, int64_t e) {                                    \
      Extents::assign(values, {a, b, c, d, e});                                                      \
    }                                                                                                \
  }

#define TILESTITCH_MATRIX(Name, Base, entry)                                                                 \
  template <class T, int64_t kRows = DYNAMIC, int64_t kCols = DYNAMIC, Layout kLayout = Layout::ND>          \
  struct Name : Base<TILESTITCH_FIVE(entry, kRows, kCols)> {                                                 \
    static_assert(kLayout <= Layout::MX_B_NN && kLayout != Layout::SCALE, #Name " takes a matrix's layout"); \
    using Parent = Base<TILESTITCH_FIVE(entry, kRows, kCols)>;                                               \
    using Parent::Parent;                                                                                    \
    Name() = default;                                                                                        \
    Name(int64_t rows, int64_t cols)                                                                         \
        : Parent(TILESTITCH_FIVE(entry, (kRows == -1 ? rows : kRows), (kCols == -1 ? cols : kCols))) {}      \
  }

#define TILESTITCH_FIVE(entry, rows, cols)                                                                \
  entry(0, rows, cols, kLayout, ts::tiles::kC0<T>), entry(1, rows, cols, kLayout, ts::tiles::kC0<T>),     \
      entry(2, rows, cols, kLayout, ts::tiles::kC0<T>), entry(3, rows, cols, kLayout, ts::tiles::kC0<T>), \
      entry(4, rows, cols, kLayout, ts::tiles::kC0<T>)
// NOLINTEND(bugprone-macro-parentheses)

TILESTITCH_EXTENTS(Shape, shape, staticShape);
TILESTITCH_EXTENTS(Stride, stride, staticStride);
TILESTITCH_MATRIX(TileShape2D, Shape, ts::tiles::matrix_shape);
TILESTITCH_MATRIX(BaseShape2D, Stride, ts::tiles::matrix_stride);

#undef TILESTITCH_EXTENTS
#undef TILESTITCH_MATRIX
#undef TILESTITCH_FIVE

template <class T>
using remove_gm_t = std::remove_pointer_t<decltype(ts::tiles::without_gm(static_cast<__gm__ T*>(nullptr)))>;

template <class Element, class ShapeType, class StrideType, Layout kLayout = Layout::ND>
struct GlobalTensor {
  using DType = __gm__ Element;
  using RawDType = remove_gm_t<Element>;
  using Shape = ShapeType;
  using Stride = StrideType;
  static constexpr Layout layout = kLayout;
  static constexpr const int64_t (&staticShape)[5] = Shape::staticShape;
  static constexpr const int64_t (&staticStride)[5] = Stride::staticStride;
  static inline const Shape defaultShape = {};
  static inline const Stride defaultStride = {};

  GlobalTensor(DType* data = nullptr, const Shape& shape = {}, const Stride& stride = {})
      : view_{const_cast<std::remove_cv_t<RawDType>*>(ts::tiles::without_gm(data)),
              {shape.shape[0], shape.shape[1], shape.shape[2], shape.shape[3], shape.shape[4]},
              {stride.stride[0], stride.stride[1], stride.stride[2], stride.stride[3], stride.stride[4]},
              kType,
              kLayout} {}

  DType* data() const { return (DType*)view_.data; }
  int64_t GetShape(int axis) const { return view_.shape[axis]; }
  int64_t GetStride(int axis) const { return view_.stride[axis]; }

  template <int kAxis>
  static constexpr int64_t GetShape() {
    static_assert(staticShape[kAxis] != DYNAMIC, "this extent is DYNAMIC: call GetShape(axis)");
    return staticShape[kAxis];
  }

  template <int kAxis>
  static constexpr int64_t GetStride() {
    static_assert(staticStride[kAxis] != DYNAMIC, "this stride is DYNAMIC: call GetStride(axis)");
    return staticStride[kAxis];
  }

  template <int... kAxes, class... Values>
  void SetShape(Values... values) {
    static_assert(((staticShape[kAxes] == DYNAMIC) && ...), "SetShape sets only DYNAMIC extents");
    ((view_.shape[kAxes] = values), ...);
  }

  template <int... kAxes, class... Values>
  void SetStride(Values... values) {
    static_assert(((staticStride[kAxes] == DYNAMIC) && ...), "SetStride sets only DYNAMIC strides");
    ((view_.stride[kAxes] = values), ...);
  }

  // For the instructions only.
  static constexpr ts::tiles::Type kType = ts::tiles::kTypeOf<std::remove_cv_t<RawDType>>;
  static constexpr ts::tiles::TypeSet kTypeBit = ts::tiles::only(kType);
  ts::tiles::GlobalView view_;
};

template <class T, class ShapeType, class StrideType, Layout kLayout, class Pointee>
void TASSIGN(GlobalTensor<T, ShapeType, StrideType, kLayout>& global, __gm__ Pointee* data) {
  static_assert(std::is_same_v<__gm__ const T, __gm__ const Pointee>,
                "TASSIGN takes a pointer to the tensor's element type");
  global.view_.data = const_cast<std::remove_cv_t<Pointee>*>(ts::tiles::without_gm(data));
}

}  // namespace pto

// Views of tensors, for programs. Included by program.h.
#pragma once

#include <cinttypes>
#include <cstring>
#include <utility>

#include <tilestitch/detail/program_abi.h>

namespace tilestitch {

// Written {rows, columns}, or given as a container of extents.
class Shape {
 public:
  template <class... Extents, class = std::enable_if_t<(std::is_integral_v<Extents> && ...)>>
  Shape(Extents... extents) : rank_(sizeof...(Extents)), extents_{static_cast<int64_t>(extents)...} {
    static_assert(sizeof...(Extents) <= kMaxRank, "a tensor has at most 5 axes");
  }

  template <class Container, class = decltype(std::declval<Container>().begin())>
  Shape(const Container& extents, detail::Site site = detail::Site::here()) {
    for (const auto extent : extents) {
      if (rank_ == kMaxRank) detail::fail(site, "a tensor has at most %d axes", kMaxRank);
      extents_[rank_++] = static_cast<int64_t>(extent);
    }
  }

  Region _region(int element_bytes) const {
    Region region{0, element_bytes, rank_, {}, {}};
    for (int axis = 0; axis < rank_; ++axis) region.shape[axis] = extents_[axis];
    return region;
  }

 private:
  int rank_ = 0;
  int64_t extents_[kMaxRank] = {};
};

namespace detail {

// An index that knows its line, since operator[] can have no default argument.
struct Index {
  Index(int64_t value, Site site = Site::here()) : value(value), site(site) {}

  int64_t value;
  Site site;
};

// Sets the strides of `to`, whose shape has as many elements as `from`. False if no strides will do.
inline bool restride(const Region& from, Region& to) {
  // From the inside out, `run` is how much is left of a stretch of elements that lie `stride` apart.
  int source = from.rank;
  int64_t run = 1;
  int64_t stride = 1;
  for (int axis = to.rank - 1; axis >= 0; --axis) {
    while (run % to.shape[axis] != 0) {
      --source;
      if (from.shape[source] == 1) continue;
      if (run == 1) stride = from.stride[source];
      if (from.stride[source] != run * stride) return false;
      run *= from.shape[source];
    }
    to.stride[axis] = stride;
    stride *= to.shape[axis];
    run /= to.shape[axis];
  }
  return true;
}

inline Region reshaped(const Region& from, const Shape& shape, Site site) {
  Region to = shape._region(from.element_bytes);
  to.address = from.address;
  const int64_t size = element_count(from);
  int64_t count = 1;
  for (int axis = 0; axis < to.rank; ++axis) {
    if (to.shape[axis] < 0 || __builtin_mul_overflow(count, to.shape[axis], &count)) {
      fail(site, "reshape: %" PRId64 " is not a possible extent for axis %d", to.shape[axis], axis);
    }
  }
  if (count != size) {
    fail(site, "reshape: the view has %" PRId64 " elements, but the new shape has %" PRId64, size, count);
  }
  if (size == 0) {
    pack(to);
  } else if (!restride(from, to)) {
    fail(site,
         "reshape: this would merge axes that are not adjacent in memory; reshape before you slice or "
         "transpose");
  }
  return to;
}

}  // namespace detail

// A view of an argument, an output or scratch. Copies are cheap and share the memory.
template <class T>
class Tensor {
 public:
  Tensor() : view_{} {}
  explicit Tensor(const detail::TensorView& view) : view_(view) { hold(); }
  Tensor(const Tensor& other) : view_(other.view_) { hold(); }
  Tensor(Tensor&& other) noexcept : view_(other.view_) { other.view_.handle = nullptr; }

  Tensor& operator=(Tensor other) noexcept {
    std::swap(view_, other.view_);
    return *this;
  }

  ~Tensor() {
    if (view_.handle != nullptr && --view_.handle->views == 0) view_.handle->runtime->release(view_.handle);
  }

  int rank() const { return view_.region.rank; }
  int64_t size() const { return detail::element_count(view_.region); }

  int64_t shape(int axis, detail::Site site = detail::Site::here()) const {
    check_axis("shape", axis, site);
    return view_.region.shape[axis];
  }

  // Indices begin, begin + step, ... below end, on one axis.
  Tensor slice(int axis, int64_t begin, int64_t end, int64_t step = 1,
               detail::Site site = detail::Site::here()) const {
    check_axis("slice", axis, site);
    const int64_t extent = view_.region.shape[axis];
    if (begin < 0 || begin > end || end > extent) {
      detail::fail(site, "slice [%" PRId64 ", %" PRId64 ") is out of range for axis %d, of extent %" PRId64,
                   begin, end, axis, extent);
    }
    if (step < 1) detail::fail(site, "slice: the step is %" PRId64 "; it must be at least 1", step);
    Tensor result = *this;
    Region& region = result.view_.region;
    region.address += begin * region.stride[axis] * kBytes;
    region.shape[axis] = begin == end ? 0 : (end - begin - 1) / step + 1;
    if (region.shape[axis] > 1) region.stride[axis] *= step;
    return result;
  }

  // Drops the first axis.
  Tensor operator[](detail::Index index) const {
    check_axis("[]", 0, index.site);
    const Region& from = view_.region;
    if (index.value < 0 || index.value >= from.shape[0]) {
      detail::fail(index.site, "index %" PRId64 " is out of range for axis 0, of extent %" PRId64,
                   index.value, from.shape[0]);
    }
    return Tensor(*this, index.value);
  }

  // The same elements in the same order. It never copies.
  Tensor reshape(const Shape& shape, detail::Site site = detail::Site::here()) const {
    return Tensor(detail::TensorView{view_.handle, detail::reshaped(view_.region, shape, site)});
  }

  Tensor transpose(int a, int b, detail::Site site = detail::Site::here()) const {
    check_axis("transpose", a, site);
    check_axis("transpose", b, site);
    Tensor result = *this;
    std::swap(result.view_.region.shape[a], result.view_.region.shape[b]);
    std::swap(result.view_.region.stride[a], result.view_.region.stride[b]);
    return result;
  }

  // The same view of another rank's copy of what g.symmetric has made.
  Tensor on(int64_t rank, detail::Site site = detail::Site::here()) const {
    if (view_.handle == nullptr || view_.handle->runtime == nullptr)
      detail::fail(site, "on: this tensor was never assigned, or is from an earlier run");
    return Tensor(view_.handle->runtime->view_on(view_, rank, site));
  }

  const detail::TensorView& _view() const { return view_; }

 private:
  static constexpr int64_t kBytes = sizeof(T);
  static_assert(detail::element_of<T>() != Element::Float64, "a tensor cannot hold double: use float");

  // Each field is written once: programs make a view or three for every task.
  Tensor(const Tensor& whole, int64_t index) {
    const Region& from = whole.view_.region;
    view_.handle = whole.view_.handle;
    view_.region.address = from.address + index * from.stride[0] * kBytes;
    view_.region.element_bytes = kBytes;
    view_.region.rank = from.rank - 1;
    std::memcpy(view_.region.shape, from.shape + 1, sizeof from.shape - sizeof from.shape[0]);
    std::memcpy(view_.region.stride, from.stride + 1, sizeof from.stride - sizeof from.stride[0]);
    view_.region.shape[kMaxRank - 1] = view_.region.stride[kMaxRank - 1] = 0;
    hold();
  }

  void hold() {
    if (view_.handle != nullptr) ++view_.handle->views;
  }

  void check_axis(const char* operation, int axis, detail::Site site) const {
    if (axis < 0 || axis >= rank()) {
      detail::fail(site, "%s: axis %d is out of range for a tensor of rank %d", operation, axis, rank());
    }
  }

  detail::TensorView view_;
};

}  // namespace tilestitch

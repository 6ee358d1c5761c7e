#include "ascend/host/transfer.h"

#include <algorithm>

namespace tilestitch::ascend {
namespace {

using run::Layout;

// Turns and reorders the axes of both, until the device's strides are positive and descend.
void follow_device(Layout& on_device, Layout& on_host) {
  std::vector<int> axes;
  for (int axis = 0; axis < on_device.rank; ++axis) {
    if (on_device.shape[axis] > 1) axes.push_back(axis);
  }
  const Layout given = on_device;
  std::ranges::stable_sort(axes, std::greater(), [&](int axis) { return std::abs(given.byte_stride[axis]); });
  for (Layout* const layout : {&on_device, &on_host}) {
    const Layout before = *layout;
    layout->rank = 0;
    for (const int axis : axes) {
      const bool turns = given.byte_stride[axis] < 0;
      if (turns) layout->address += (before.shape[axis] - 1) * before.byte_stride[axis];
      layout->shape[layout->rank] = before.shape[axis];
      layout->byte_stride[layout->rank++] = turns ? -before.byte_stride[axis] : before.byte_stride[axis];
    }
  }
}

Layout packed_like(Layout layout) {
  layout.swapped = false;
  int64_t stride = layout.element_bytes;
  for (int axis = layout.rank - 1; axis >= 0; stride *= layout.shape[axis--])
    layout.byte_stride[axis] = stride;
  return layout;
}

// The host's side of CANN's copies: the tensor itself if that is packed, or else a buffer.
struct PackedImage {
  explicit PackedImage(const Layout& on_host) : layout(packed_like(on_host)) {
    if (layout == on_host) return;
    buffer.resize(layout.range().end - layout.range().begin);
    layout.address = reinterpret_cast<int64_t>(buffer.data());
  }

  Layout layout;
  std::string buffer;
};

// One call for each plane of rows.
class RowCopier {
 public:
  RowCopier(const Npu& npu, cann::CopyKind kind, const Layout& on_device)
      : cann_(npu.cann()), kind_(kind), layout_(on_device), width_(on_device.element_bytes) {
    int& rank = layout_.rank;
    while (rank > 0 && layout_.byte_stride[rank - 1] == width_) width_ *= layout_.shape[--rank];
    if (rank > 0 && layout_.byte_stride[rank - 1] > width_) {
      height_ = layout_.shape[--rank];
      pitch_ = layout_.byte_stride[rank];
    }
  }

  void copy(int64_t packed) {
    host_ = reinterpret_cast<char*>(packed);
    copy_axis(0, reinterpret_cast<char*>(layout_.address));
  }

 private:
  void copy_axis(int axis, char* device) {
    if (axis < layout_.rank) {
      for (int64_t i = 0; i < layout_.shape[axis]; ++i)
        copy_axis(axis + 1, device + i * layout_.byte_stride[axis]);
      return;
    }
    constexpr auto kMostRows = static_cast<int64_t>(cann::kMostCopiedRows);
    for (int64_t row = 0; row < height_; row += kMostRows)
      copy_rows(device + row * pitch_, std::min(height_ - row, kMostRows));
  }

  void copy_rows(char* device, int64_t rows) {
    const bool uploads = kind_ == cann::CopyKind::HostToDevice;
    char* const to = uploads ? device : host_;
    const char* const from = uploads ? host_ : device;
    if (rows == 1) {
      cann_.rtMemcpy(to, width_, from, width_, kind_);
    } else {
      cann_.rtMemcpy2d(to, uploads ? pitch_ : width_, from, uploads ? width_ : pitch_, width_, rows, kind_);
    }
    host_ += rows * width_;
  }

  const cann::Toolkit& cann_;
  const cann::CopyKind kind_;
  Layout layout_;  // Of the planes.
  int64_t width_;
  int64_t height_ = 1;
  int64_t pitch_ = 0;
  char* host_ = nullptr;
};

}  // namespace

void upload_elements(const Npu& npu, Layout on_host, Layout on_device) {
  if (on_device.empty()) return;
  follow_device(on_device, on_host);
  const PackedImage image(on_host);
  if (!image.buffer.empty()) run::copy_elements(on_host, image.layout);
  RowCopier(npu, cann::CopyKind::HostToDevice, on_device).copy(image.layout.address);
}

void download_elements(const Npu& npu, Layout on_device, Layout on_host) {
  if (on_device.empty()) return;
  follow_device(on_device, on_host);
  const PackedImage image(on_host);
  RowCopier(npu, cann::CopyKind::DeviceToHost, on_device).copy(image.layout.address);
  if (!image.buffer.empty()) run::copy_elements(image.layout, on_host);
}

}  // namespace tilestitch::ascend

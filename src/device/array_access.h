// The inside of Array, for the library.
#pragma once

#include <tilestitch/array.h>

#include "run/layout.h"

namespace tilestitch {

struct detail::ArrayAccess {
  static Array make(const Region& region, Element element, bool writable, std::shared_ptr<void> owner = {},
                    std::shared_ptr<Backend> device = {}) {
    Array array;
    array.region_ = region;
    array.element_ = element;
    array.writable_ = writable;
    array.owner_ = std::move(owner);
    array.device_ = std::move(device);
    return array;
  }

  static const Region& region(const Array& array) { return array.region_; }
  static Backend* device(const Array& array) { return array.device_.get(); }

  static run::Layout layout(const Array& array) {
    return run::Layout(array.region_, array.strides_count_bytes_, array.swapped_);
  }
  static bool strides_count_bytes(const Array& array) { return array.strides_count_bytes_; }
  // Whether region() alone says where its values are.
  static bool is_region(const Array& array) { return !array.strides_count_bytes_ && !array.swapped_; }

  static bool share_memory(const Array& a, const Array& b) {
    return a.npu() == b.npu() && overlap(layout(a), layout(b));
  }
  static Array on(std::shared_ptr<Backend> device, Array array) {
    array.device_ = std::move(device);
    return array;
  }

  // These wait for nothing. The first gives a row-major copy in the host's memory, where `from` is too.
  static Array read(const Array& array);
  static void write(const run::Layout& from, const Array& to);

  // Takes over memory from HostMemory.
  static Array adopt(const Region& region, Element element);
  // Row-major and undefined. Throws RunError.
  static Array allocate(Region shape, Element element);
};

namespace device {
using detail::ArrayAccess;
}

}  // namespace tilestitch

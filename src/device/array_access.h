// The inside of Array, for the library and the Python binding.
#pragma once

#include <tilestitch/array.h>

namespace tilestitch::device {

struct ArrayAccess {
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
  static bool writable(const Array& array) { return array.writable_; }
  static Backend* device(const Array& array) { return array.device_.get(); }

  static bool owns_host_memory(const Array& array) { return array.owner_ != nullptr && !array.on_device(); }

  // Takes over memory from HostMemory.
  static Array adopt(const Region& region, Element element);
  // Row-major and undefined. Throws RunError.
  static Array allocate(Region shape, Element element);
};

// The regions have the same shape, and may have any strides.
void copy_elements(const Region& from, const Region& to);

}  // namespace tilestitch::device

// Tensors as a host program holds them. Included by tilestitch.h.
#pragma once

#include <memory>
#include <optional>
#include <type_traits>
#include <vector>

#include <tilestitch/element.h>
#include <tilestitch/error.h>
#include <tilestitch/region.h>

namespace tilestitch {

class Device;
class Interrupter;

namespace detail {
class Backend;
struct ArrayAccess;
}  // namespace detail

// A view of the caller's memory, a result, or a tensor on a device. Copies share the memory.
class TILESTITCH_API Array {
 public:
  // Views the caller's memory, which `owner` may keep alive. Strides count elements; none means row-major.
  // Throws ArgumentError.
  Array(const void* data, Element element, const std::vector<int64_t>& shape,
        const std::vector<int64_t>& strides = {}, bool writable = false, std::shared_ptr<void> owner = {});

  // Writable unless T is const.
  template <class T>
  Array(T* data, const std::vector<int64_t>& shape, const std::vector<int64_t>& strides = {})
      : Array(data, detail::element_of<T>(), shape, strides, !std::is_const_v<T>) {}

  // Views memory as NumPy describes it: strides count bytes, and `swapped` elements have the other byte
  // order. If they are swapped, or a stride is no whole number of them, only copy() and a run can read the
  // result.
  static Array from_bytes(const void* data, Element element, int rank, const int64_t* shape,
                          const int64_t* byte_strides, bool writable, bool swapped = false);

  Element element() const { return element_; }
  int rank() const { return region_.rank; }
  int64_t shape(int axis) const { return region_.shape[axis]; }
  int64_t stride(int axis) const { return region_.stride[axis]; }
  int64_t size() const { return detail::element_count(region_); }
  bool writable() const { return writable_; }
  bool on_device() const { return device_ != nullptr; }
  // Throws ArgumentError unless it is on one.
  Device device() const;
  // The id of the NPU that has its memory. Nothing for the host's, which is the CPU device's too.
  std::optional<int> npu() const;

  // Views of the same memory, as in a program: no index is clamped. They throw ArgumentError.
  Array slice(int axis, int64_t begin, int64_t end, int64_t step = 1) const;
  Array select(int axis, int64_t index) const;
  Array operator[](int64_t index) const { return select(0, index); }

  // The first element. Throws ArgumentError for another type, or for a tensor on a device.
  template <class T>
  T* data() const {
    return static_cast<T*>(host_address(detail::element_of<T>()));
  }

  // Of any type, and for a tensor on a device its address there.
  void* address() const { return reinterpret_cast<void*>(region_.address); }

  // With a tensor on a device, these first wait for the runs there that use the same memory.

  // A row-major copy in the host's memory.
  Array copy(const Interrupter* interrupter = nullptr) const;
  // Overwrites its elements with others of their type, whose shape is broadcast as NumPy does it.
  void assign(const Array& source, const Interrupter* interrupter = nullptr) const;
  // Only waits, so that another library may use the memory.
  void wait(const Interrupter* interrupter = nullptr) const;

 private:
  friend struct detail::ArrayAccess;

  Array() = default;
  void* host_address(Element expected) const;

  Region region_{};
  Element element_ = Element::Float32;
  bool writable_ = false;
  bool strides_count_bytes_ = false;
  bool swapped_ = false;
  std::shared_ptr<void> owner_;
  std::shared_ptr<detail::Backend> device_;
};

}  // namespace tilestitch

// The tensor descriptor, with simpler's layout: kernels read its fields directly.
#pragma once

#include <tilestitch_simpler/basics.h>

struct PTOBufferHandle {
  uint64_t addr;
  uint64_t size;
};

struct alignas(64) ChipTensor {
  using Line = tilestitch::simpler::Line;

  PTOBufferHandle buffer;
  PTO2TaskId owner_task_id;  // The task that allocated the buffer, if one did.
  uint64_t start_offset;     // In elements, as are the strides.
  int32_t version;
  uint32_t ndims;
  DataType dtype;
  bool manual_dep;
  bool is_contiguous;
  AddressSpace address_space;
  uint32_t shapes[MAX_TENSOR_DIMS];
  uint64_t extent_elem_cache;
  uint32_t strides[MAX_TENSOR_DIMS];

  uint64_t numel() const {
    uint64_t count = 1;
    for (uint32_t axis = 0; axis < ndims; ++axis) count *= shapes[axis];
    return count;
  }

  uint64_t nbytes() const { return numel() * get_element_size(dtype); }
  uint64_t extent_elem() const { return extent_elem_cache; }
  bool is_device_memory() const { return address_space == AddressSpace::DEVICE; }
  void copy(const ChipTensor& other) { *this = other; }

  // The buffer's start, not the view's.
  template <class T>
  T* data_as() const {
    return reinterpret_cast<T*>(buffer.addr);
  }

  uint64_t compute_flat_offset(const uint32_t indices[], uint32_t count) const {
    uint64_t offset = start_offset;
    for (uint32_t axis = 0; axis < count; ++axis) offset += uint64_t{indices[axis]} * strides[axis];
    return offset;
  }

  // The offsets of an empty view are ignored.
  ChipTensor view(const uint32_t extents[], const uint32_t offsets[], bool manual = false,
                  Line line = Line()) const {
    ChipTensor part = *this;
    std::copy_n(extents, ndims, part.shapes);
    if (part.numel() == 0) return part._finish(manual);
    for (uint32_t axis = 0; axis < ndims; ++axis) {
      const bool fits = uint64_t{offsets[axis]} + extents[axis] <= shapes[axis];
      tilestitch::simpler::expect(fits, "view: an offset plus its extent is past the end of the tensor",
                                  line);
    }
    part.start_offset = compute_flat_offset(offsets, ndims);
    return part._finish(manual);
  }

  ChipTensor slice(uint32_t axis, uint32_t begin, uint32_t end, uint32_t step = 1, bool manual = false,
                   Line line = Line()) const {
    const bool fits = axis < ndims && begin < end && end <= shapes[axis] && step > 0;
    tilestitch::simpler::expect(fits, "slice: needs an axis, begin < end <= its extent, and step > 0", line);
    ChipTensor part = *this;
    part.start_offset += uint64_t{begin} * strides[axis];
    part.shapes[axis] = (end - begin - 1) / step + 1;
    part.strides[axis] *= step;
    return part._finish(manual);
  }

  ChipTensor permute(const uint32_t order[], bool manual = false, Line line = Line()) const {
    ChipTensor turned = *this;
    for (uint32_t axis = 0; axis < ndims; ++axis) {
      const bool once = order[axis] < ndims && std::count(order, order + axis, order[axis]) == 0;
      tilestitch::simpler::expect(once, "permute: the order must name each axis once", line);
      turned.shapes[axis] = shapes[order[axis]];
      turned.strides[axis] = strides[order[axis]];
    }
    return turned._finish(manual);
  }

  bool valid_transpose(uint32_t a, uint32_t b) const { return std::max(a, b) < ndims; }

  ChipTensor transpose(uint32_t a, uint32_t b, bool manual = false, Line line = Line()) const {
    tilestitch::simpler::expect(valid_transpose(a, b), "transpose: the tensor has no such axis", line);
    uint32_t order[MAX_TENSOR_DIMS] = {0, 1, 2, 3, 4};
    std::swap(order[a], order[b]);
    return permute(order, manual, line);
  }

  bool valid_reshape(const uint32_t extents[], uint32_t rank) const {
    return ChipTensor(*this)._lay_out(extents, nullptr, rank, Line()).numel() == numel();
  }

  ChipTensor reshape(const uint32_t extents[], uint32_t rank, bool manual = false, Line line = Line()) const {
    tilestitch::simpler::expect(is_contiguous, "reshape: the tensor is not contiguous", line);
    ChipTensor other = *this;
    other._lay_out(extents, nullptr, rank, line);
    tilestitch::simpler::expect(other.numel() == numel(), "reshape: the number of elements differs", line);
    return other._finish(manual);
  }

  // Without steps it is row-major.
  ChipTensor& _lay_out(const uint32_t extents[], const uint32_t steps[], uint32_t rank, Line line) {
    tilestitch::simpler::expect(rank >= 1 && rank <= MAX_TENSOR_DIMS, "a tensor has 1 to 5 axes", line);
    ndims = rank;
    uint32_t inner = 1;
    for (uint32_t axis = rank; axis-- > 0; inner *= extents[axis]) {
      shapes[axis] = extents[axis];
      strides[axis] = steps == nullptr ? inner : steps[axis];
    }
    return *this;
  }

  // Works out the fields that follow from the layout.
  ChipTensor& _finish(bool manual) {
    manual_dep = manual;
    is_contiguous = true;
    extent_elem_cache = 0;
    if (numel() == 0) return *this;
    uint64_t inner = 1;
    for (uint32_t axis = ndims; axis-- > 0; inner *= shapes[axis]) {
      is_contiguous &= strides[axis] == inner;
      extent_elem_cache += uint64_t{shapes[axis] - 1} * strides[axis];
    }
    ++extent_elem_cache;
    return *this;
  }
};

static_assert(sizeof(ChipTensor) == 128 && offsetof(ChipTensor, shapes) == 44 &&
              offsetof(ChipTensor, strides) == 72);

inline ChipTensor make_tensor_strided(void* address, const uint32_t shapes[], const uint32_t strides[],
                                      uint32_t ndims, DataType dtype = DataType::FLOAT32,
                                      bool manual_dep = false, int32_t version = 0,
                                      AddressSpace space = AddressSpace::HOST,
                                      ChipTensor::Line line = ChipTensor::Line()) {
  ChipTensor tensor{};
  tensor._lay_out(shapes, strides, ndims, line)._finish(manual_dep);
  tensor.buffer = {reinterpret_cast<uint64_t>(address), tensor.extent_elem() * get_element_size(dtype)};
  tensor.owner_task_id = PTO2TaskId::invalid();
  tensor.version = version;
  tensor.dtype = dtype;
  tensor.address_space = space;
  return tensor;
}

inline ChipTensor make_tensor_external(void* address, const uint32_t shapes[], uint32_t ndims,
                                       DataType dtype = DataType::FLOAT32, bool manual_dep = false,
                                       int32_t version = 0, AddressSpace space = AddressSpace::HOST,
                                       ChipTensor::Line line = ChipTensor::Line()) {
  return make_tensor_strided(address, shapes, nullptr, ndims, dtype, manual_dep, version, space, line);
}

// The later spellings.
namespace simpler {
namespace tmr {
using Tensor = ChipTensor;
using ::make_tensor_external;
using ::make_tensor_strided;
}  // namespace tmr
namespace hbg = tmr;
}  // namespace simpler

using TaskTensor = ChipTensor;
using namespace simpler::tmr;  // A directive, so that a source may still declare its own Tensor.

// How a task's arguments reach its kernel: the number of tensors, the number of scalars, the used words of
// each ChipTensor, and the scalars. No word points to another, so they can be copied and replayed.
namespace tilestitch::simpler {
inline constexpr uint32_t kCountWords = 2;
inline constexpr uint32_t kTensorWords = 12;
inline constexpr uint32_t kMostWords = kCountWords + MAX_TENSOR_ARGS * kTensorWords + MAX_SCALAR_ARGS;
static_assert(offsetof(ChipTensor, strides) + sizeof(ChipTensor::strides) <= kTensorWords * sizeof(uint64_t));
}  // namespace tilestitch::simpler

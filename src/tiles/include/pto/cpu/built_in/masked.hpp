// The vector intrinsics of a2a3, which work on the Vec buffer in repeats of eight blocks, under the mask.
#pragma once

#include <pto/cpu/built_in/moves.hpp>

namespace tilestitch::tiles {

// Both strides count blocks.
struct Repeats {
  Address first;
  Type type;
  int block_stride, repeat_stride;
};

#pragma GCC visibility push(default)
void fill_masked(const Instruction& instruction, const Repeats& to, const void* element, int repeats);
void convert_masked(const Instruction& instruction, const Repeats& to, const Repeats& from,
                    pto::RoundMode mode, int repeats);
#pragma GCC visibility pop

}  // namespace tilestitch::tiles

#ifndef PTO_NPU_ARCH_A5

namespace tilestitch::tiles::built_in {

// From now on the mask is the number of elements, and stands in for the number of repeats.
template <class = void>
void set_mask_count() {
  set_mask_mode(true);
}

template <class T, class Value>
void vector_dup(T* to, Value value, uint8_t repeats, uint16_t block_stride, uint16_t /*unused*/,
                uint16_t repeat_stride, uint16_t /*unused*/, TILESTITCH_HERE) {
  static_assert(sizeof(T) == 2 || sizeof(T) == 4, "vector_dup takes elements of 16 or 32 bits");
  const T element = value;
  fill_masked({"vector_dup", site}, {to, kTypeOf<T>, block_stride, repeat_stride}, &element, repeats);
}

#define TILESTITCH_TO_INT4(name, mode)                                                             \
  template <class = void>                                                                          \
  void name(Address to, const half* from, uint8_t repeats, uint16_t to_block, uint16_t from_block, \
            uint16_t to_repeat, uint16_t from_repeat, TILESTITCH_HERE) {                           \
    convert_masked({#name, site}, {to, Type::Int4x2, to_block, to_repeat},                         \
                   {from, Type::Float16, from_block, from_repeat}, pto::RoundMode::mode, repeats); \
  }

TILESTITCH_TO_INT4(vconv_f162s4, CAST_RINT)
TILESTITCH_TO_INT4(vconv_f162s4r, CAST_RINT)
TILESTITCH_TO_INT4(vconv_f162s4a, CAST_ROUND)
TILESTITCH_TO_INT4(vconv_f162s4f, CAST_FLOOR)
TILESTITCH_TO_INT4(vconv_f162s4c, CAST_CEIL)
TILESTITCH_TO_INT4(vconv_f162s4z, CAST_TRUNC)

#undef TILESTITCH_TO_INT4

}  // namespace tilestitch::tiles::built_in

#endif

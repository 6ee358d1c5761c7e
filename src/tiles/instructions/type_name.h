// How messages name the element type and the layout of a tile.
#pragma once

#include <pto/cpu/operands.hpp>

namespace tilestitch::tiles {

// As a kernel spells it.
constexpr const char* type_name(Type type) {
  constexpr const char* kNames[] = {
      "float",           "half",          "bfloat16_t",    "bool",          "int8_t",     "int16_t",
      "int32_t",         "int64_t",       "uint8_t",       "uint16_t",      "uint32_t",   "uint64_t",
      "double",          "float8_e4m3_t", "float8_e5m2_t", "float8_e8m0_t", "hifloat8_t", "float4_e2m1x2_t",
      "float4_e1m2x2_t", "int4b_t"};
  return kNames[static_cast<int>(type)];
}

constexpr const char* order_name(Order order) {
  constexpr const char* kNames[] = {"ND", "DN", "NZ", "ZN", "ZZ", "NN"};
  return kNames[static_cast<int>(order)];
}

}  // namespace tilestitch::tiles

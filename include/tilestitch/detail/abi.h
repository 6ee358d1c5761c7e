// What a compiled kernel and the runtime agree on. Private: users include kernel.h or program.h.
#pragma once

#include <stdint.h>

#define TILESTITCH_API __attribute__((visibility("default")))

namespace tilestitch {

// Float64 is for scalars only, and what follows it for tensors only.
enum class Element : uint8_t {
  Float32,
  Float16,
  BFloat16,
  Bool,
  Int8,
  Int16,
  Int32,
  Int64,
  UInt8,
  UInt16,
  UInt32,
  UInt64,
  Float64,
  Float8E4M3,
  Float8E5M2,
  Float8E8M0,
  HiFloat8,
  // An element of the rest is a byte with two values, the first in its low four bits.
  Float4E2M1x2,
  Float4E1M2x2,
  Int4x2,
};

inline constexpr int kMaxRank = 5;

namespace detail {

// Of this file and of program_abi.h. Raise it with any change that a binary compiled earlier would notice.
inline constexpr uint32_t kAbiVersion = 4;
inline constexpr int kMaxParameters = 64;

enum class Role : uint8_t { Scalar, In, Out, InOut, Accum };

struct Parameter {
  Role role;
  Element element;
};

// A kernel's binary holds one under the name `tilestitch_signature`. It has no pointers, so that it can be
// read from a device image without loading it.
struct Signature {
  uint32_t abi_version;
  uint32_t count;
  Parameter parameters[kMaxParameters];
};

// A kernel's binary exports one as `tilestitch_kernel`. Arguments lie one after another in 64-bit words:
//   a scalar: its bytes, in the low end of one word;
//   a tensor: the address of its first element, its rank, then an extent and a stride for each axis.
using KernelEntry = void (*)(const uint64_t* arguments);

constexpr bool is_storage_only(Element element) {
  return element > Element::Float64;
}

constexpr bool is_packed(Element element) {
  return element >= Element::Float4E2M1x2;
}

constexpr int element_bytes(Element element) {
  if (is_storage_only(element)) return 1;
  switch (element) {
    case Element::Bool:
    case Element::Int8:
    case Element::UInt8:
      return 1;
    case Element::Float16:
    case Element::BFloat16:
    case Element::Int16:
    case Element::UInt16:
      return 2;
    case Element::Float32:
    case Element::Int32:
    case Element::UInt32:
      return 4;
    default:
      return 8;
  }
}

// As NumPy or ml_dtypes spells it, if either has it.
constexpr const char* element_name(Element element) {
  constexpr const char* kNames[] = {
      "float32",     "float16",        "bfloat16", "bool",          "int8",        "int16",   "int32",
      "int64",       "uint8",          "uint16",   "uint32",        "uint64",      "float64", "float8_e4m3fn",
      "float8_e5m2", "float8_e8m0fnu", "hifloat8", "float4_e2m1fn", "float4_e1m2", "int4"};
  return kNames[static_cast<int>(element)];
}

}  // namespace detail
}  // namespace tilestitch

namespace ts = tilestitch;

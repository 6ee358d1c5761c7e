// The entry point of an orchestration: what the host hands to one run, in device memory, and reads back.
#pragma once

#include <pto_orchestration_api.h>

namespace tilestitch::simpler {

// The program's scalar arguments: the Invocation's address, and a number that differs in each run.
inline constexpr char kInvocationArgument[] = "simpler invocation";
inline constexpr char kRunNumberArgument[] = "simpler run";
// Before a tensor's name, it names the output that holds the content from before the first write.
inline constexpr char kSavedPrefix[] = "saved ";

template <class T>
struct DeviceList {
  const T* begin() const { return first; }
  const T* end() const { return first + count; }

  const T* first;
  size_t count;
};

struct IncoreEntry {
  char name[64];
  int32_t func_id;
  bool is_vector;
};

struct TensorEntry {
  ChipTensor tensor;
  char name[64];  // Of the program's argument that holds it, unless it is in device memory.
  bool must_be_restored;
};

struct Invocation {
  DeviceList<IncoreEntry> incores;
  DeviceList<PTOBufferHandle> blocks;  // From Worker.malloc, and the windows of domains.
  DeviceList<TensorEntry> tensors;
  DeviceList<uint64_t> scalars;
  int32_t log_level;  // As Python's logging numbers them.
  bool check;
  bool meets_peers;  // The chip is in a domain.

  // Written by the run, for the host to read after a failure.
  bool is_waiting_for_element;
  int32_t fatal_code;
};

// Host tensors are passed as unsigned integers, since not every DataType is an Element.
inline Element unsigned_element(DataType dtype) {
  return static_cast<Element>(static_cast<int>(Element::UInt8) + __builtin_ctzll(get_element_size(dtype)));
}

inline const char* fatal_name(int32_t code) {
#define TILESTITCH_SIMPLER_NAME(name, value) \
  if (code == (value)) return #name;
  TILESTITCH_SIMPLER_FATAL_CODES(TILESTITCH_SIMPLER_NAME)
#undef TILESTITCH_SIMPLER_NAME
  return "UNKNOWN";
}

}  // namespace tilestitch::simpler

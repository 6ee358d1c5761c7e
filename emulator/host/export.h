// Turns a function that throws Refusal into a CANN call, which is logged, can be made to fail and can be
// hidden.
#pragma once

#include <functional>
#include <string>
#include <type_traits>

#include "channel.h"

namespace tilestitch::emulator {

bool is_hidden(std::string_view call);
// Gives the body's status. `arguments` is called only for the log.
cann::Status make_call(const char* name, const std::function<void()>& body,
                       const std::function<std::string()>& arguments);

template <class T>
T& result(T* pointer) {
  require_valid(pointer != nullptr, "the result's pointer is null");
  return *pointer;
}

inline void require_copy(const void* to, uint64_t capacity, const void* from, uint64_t size,
                         cann::CopyKind kind) {
  require_valid(to != nullptr && from != nullptr && size <= capacity,
                "a pointer is null, or the destination is too short");
  require_valid(static_cast<uint32_t>(kind) <= 8, "no such kind of copy");
  require(kind >= cann::CopyKind::HostToDevice && kind <= cann::CopyKind::DeviceToDevice, cann::kNotSupported,
          "the emulator only copies to, from and on a device");
}

template <class T>
std::string describe(T value) {
  if constexpr (std::is_pointer_v<T>) {
    return value == nullptr ? " null" : " *";
  } else {
    return " " + std::to_string(static_cast<int64_t>(value));
  }
}

template <const char* kName, auto kBody>
struct Export;

template <const char* kName, class... Parameters, void (*kBody)(Parameters...)>
struct Export<kName, kBody> {
  static cann::Status call(Parameters... arguments) {
    const auto body = [&] { kBody(arguments...); };
    const auto described = [&] { return (describe(arguments) + ...); };
    // By reference, so that nothing is allocated before a failure can be given as a status.
    return make_call(kName, std::ref(body), std::ref(described));
  }
};

// The symbol is an indirect function, so that dlsym can give null for it, as it would in an older toolkit.
#define TILESTITCH_EXPORT(name, body)                                                                  \
  static constexpr char name##_name[] = #name;                                                         \
  extern "C" __attribute__((visibility("hidden"))) void (*name##_resolve())() {                        \
    return is_hidden(#name) ? nullptr : reinterpret_cast<void (*)()>(Export<name##_name, body>::call); \
  }                                                                                                    \
  extern "C" __attribute__((visibility("default"), ifunc(#name "_resolve"))) void name();

}  // namespace tilestitch::emulator

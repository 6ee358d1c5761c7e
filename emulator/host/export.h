// Turns a function that throws Refusal into a CANN call, which is logged, can be made to fail and can be
// hidden.
#pragma once

#include <chrono>
#include <string>
#include <type_traits>

#include "channel.h"

namespace tilestitch::emulator {

bool is_hidden(std::string_view call);
void inject_failure(std::string_view call);
bool is_logging();
void log_call(const std::string& line);
void remember_error(std::string_view reason);
void count_time_since(std::chrono::steady_clock::time_point start);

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
    const auto start = std::chrono::steady_clock::now();
    cann::Status status = 0;
    try {
      inject_failure(kName);
      kBody(arguments...);
    } catch (const Refusal& refusal) {
      status = refusal.status;
      remember_error(refusal.reason);
    } catch (const std::bad_alloc&) {
      status = cann::kOutOfMemory;
      remember_error("the emulator's host is out of memory");
    }
    if (is_logging())
      log_call((std::string(kName) + ... + describe(arguments)) + " = " + std::to_string(status));
    count_time_since(start);
    return status;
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

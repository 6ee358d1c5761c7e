// A value as its bytes, for a device or another process of the same release.
#pragma once

#include <string_view>

namespace tilestitch {

template <class T>
std::string_view bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

}  // namespace tilestitch

#include "base/hash.h"

#include <cstring>

#include <fmt/core.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

namespace tilestitch {

std::string digest(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

std::string pack(const std::vector<std::string>& items) {
  std::string packed;
  for (const std::string& item : items) {
    const uint64_t size = item.size();
    packed.append(reinterpret_cast<const char*>(&size), sizeof size).append(item);
  }
  return packed;
}

std::vector<std::string> unpack(std::string_view packed) {
  std::vector<std::string> items;
  for (uint64_t size = 0; packed.size() >= sizeof size; packed.remove_prefix(size)) {
    std::memcpy(&size, packed.data(), sizeof size);
    packed.remove_prefix(sizeof size);
    if (size > packed.size()) break;
    items.emplace_back(packed.substr(0, size));
  }
  return items;
}

}  // namespace tilestitch

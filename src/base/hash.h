// Digests that tell contents apart (XXH3, 128 bits). They guard against accidents, not against forgery.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tilestitch {

inline constexpr size_t kDigestLength = 32;

// In lowercase hexadecimal.
std::string digest(std::string_view bytes);

// A list of strings as one, from which it can be recovered: no two lists give the same bytes.
std::string pack(const std::vector<std::string>& items);
// Stops at the first item that is cut short.
std::vector<std::string> unpack(std::string_view packed);

}  // namespace tilestitch

// Sizes as people write them. Exported for the Python binding alone.
#pragma once

#include <cstdint>
#include <string>

#include <tilestitch/detail/abi.h>

namespace tilestitch::compile {

// The bytes in "500M" or "1.5 GiB"; a K is 1024. Throws ArgumentError, which names `source`.
TILESTITCH_API uint64_t parse_size(const std::string& text, const std::string& source);

}  // namespace tilestitch::compile

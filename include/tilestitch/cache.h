// The cache of compiled binaries. It may be inspected and trimmed while other processes use it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include <tilestitch/detail/abi.h>

namespace tilestitch {

struct CacheUsage {
  // $TILESTITCH_CACHE, else tilestitch under $XDG_CACHE_HOME or ~/.cache. Empty if none of these is set.
  std::filesystem::path folder;
  uint64_t files = 0;
  uint64_t bytes = 0;
  uint64_t limit = 0;  // $TILESTITCH_CACHE_SIZE, else one gibibyte.
};

TILESTITCH_API CacheUsage cache_usage();

// Removes the least recently used files until at most `bytes` remain. Returns what is left.
TILESTITCH_API CacheUsage trim_cache(uint64_t bytes);

// The bytes in "500M" or "1.5 GiB"; a K is 1024. Throws ArgumentError, which names the text's `source`.
TILESTITCH_API uint64_t parse_size(const std::string& text, const std::string& source);

}  // namespace tilestitch

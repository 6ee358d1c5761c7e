// Bytes on disk under digests, shared between processes. It knows nothing of compilers.
//
// Each file is written whole, under another name, and ends in a checksum. Readers copy what they need, so any
// file may be removed at any time.
#pragma once

#include <atomic>
#include <optional>
#include <string>

#include <tilestitch/cache.h>

#include "base/files.h"

namespace tilestitch::compile {

class Cache {
 public:
  // Takes its folder and limit from the environment, and touches nothing.
  Cache();

  // Nothing if the file is absent or damaged.
  std::optional<std::string> get(const std::string& key) const;
  // Trims the cache when it outgrows its limit. Throws Error if it cannot be written.
  void put(const std::string& key, std::string bytes) const;

  // Held by one thread of one process at a time, and released when its holder dies.
  class Lock {
   public:
    // Goes on without the lock if the cache cannot be written, or after `patience` seconds.
    Lock(const Cache& cache, const std::string& key, double patience, const std::atomic<bool>& stop = false);

   private:
    UninheritedDescriptor file_;
  };

  // Where binaries in use may be kept, in private folders: $TMPDIR often forbids running code. Throws Error.
  fs::path make_folder_for_binaries() const;

  // Removes the least recently used files beyond `bytes`, and returns what is left.
  CacheUsage trim(uint64_t bytes) const;
  CacheUsage usage() const;
  const fs::path& store() const { return store_; }

 private:
  void make_folder(const fs::path& folder) const;

  fs::path root_;
  fs::path store_;  // Below the root, named for the version of the format.
  uint64_t limit_;
};

}  // namespace tilestitch::compile

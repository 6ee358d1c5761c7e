// What the cache remembers about one recipe.
//
// Which files a compile reads is known only afterwards, so a lookup has two levels. The request (commands,
// environment, main sources) leads to a few lists of dependencies that it has depended on before. The present
// values of a list's dependencies lead to the products. A changed file thus leads to a key under which
// nothing is stored.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "compile/cache/cache.h"
#include "compile/cache/dependencies.h"
#include "compile/recipe.h"
#include "compile/toolchain/pin.h"

namespace tilestitch::compile {

class CacheEntry {
 public:
  // Lookups see the files as `reader` does.
  CacheEntry(const Cache& cache, const Recipe& recipe, const std::vector<Pin>& pins,
             DependencyReader& reader);

  std::optional<Products> find() const;

  // Equal for all requests that would compile the same thing, as far as can be told before compiling.
  std::string lock_key() const;

  // What has changed since the recipe's subject was last compiled.
  std::string explain_miss() const;

  // Does nothing, and returns false, if a file has changed since `start`: the steps may have read either
  // version. `reader` must be a new one. Throws Error if the cache cannot be written.
  bool store(const std::set<std::string>& dependencies, const std::vector<std::string>& products,
             DependencyReader& reader, std::chrono::system_clock::time_point start) const;

 private:
  // Each is a packed list of dependencies. The latest comes first.
  std::vector<std::string> dependency_lists() const;
  std::vector<std::string> values_of(const std::vector<std::string>& dependencies,
                                     DependencyReader& reader) const;
  std::string product_key(const std::string& dependency_list, const std::vector<std::string>& values) const;
  std::string history_key() const;

  const Cache& cache_;
  const Recipe& recipe_;
  DependencyReader& reader_;
  std::map<std::string, std::string> request_;  // Dependencies and their values.
  std::string request_key_;
  // Left out of the request's key, so that all baked values share the lists of dependencies.
  std::string baked_digest_;
};

}  // namespace tilestitch::compile

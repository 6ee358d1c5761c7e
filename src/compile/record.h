// What the cache remembers about one piece of work.
//
// Which files a compile reads is known only afterwards, so a lookup has two levels. The request (commands,
// environment, main sources) leads to a few lists of facts that it has depended on before. The present values
// of a list's facts lead to the products. A changed file thus leads to a key under which nothing is stored.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "compile/cache.h"
#include "compile/engine.h"
#include "compile/facts.h"
#include "compile/pins.h"

namespace tilestitch::compile {

class Record {
 public:
  Record(const Cache& cache, const Work& work, const std::vector<Pin>& pins, Observer& observer);

  std::optional<Outcome> find(Observer& observer) const;

  // The same for all who would compile the same thing, as far as can be told beforehand.
  std::string lock_key(Observer& observer) const;

  // What has changed since the work's subject was last compiled.
  std::string explain_miss(Observer& observer) const;

  // Does nothing, and returns false, if a file has changed since `start`: the steps may have read either
  // version. Throws Error if the cache cannot be written.
  bool store(const std::set<std::string>& facts, const std::vector<std::string>& products, Observer& observer,
             std::chrono::system_clock::time_point start) const;

 private:
  // Each is a packed list of facts. The latest comes first.
  std::vector<std::string> fact_lists() const;
  std::vector<std::string> values_of(const std::vector<std::string>& facts, Observer& observer) const;
  std::string product_key(const std::string& fact_list, const std::vector<std::string>& values) const;
  std::string history_key() const;

  const Cache& cache_;
  const Work& work_;
  std::map<std::string, std::string> request_;  // Facts and their values.
  std::string request_key_;
  std::string baked_digest_;  // Left out of the request's key, so that all values share the lists of facts.
};

}  // namespace tilestitch::compile

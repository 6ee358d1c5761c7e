#include "run/program.h"

#include <string_view>

namespace tilestitch::run {

size_t GraphCache::Hash::operator()(const Key& key) const {
  return std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(key.data()), key.size() * sizeof key[0]});
}

GraphCache::Entry* GraphCache::find(const Key& key) {
  const auto found = entries_.find(key);
  misses_ = found == entries_.end() ? misses_ + 1 : 0;
  return found == entries_.end() ? nullptr : &found->second;
}

bool GraphCache::is_worth_adding(const Key& key) {
  if (misses_ <= patience_) return true;
  const size_t hash = Hash()(key);
  if (seen_once_.erase(hash) > 0) return true;
  if (seen_once_.size() == kMaxCapturedGraphs) seen_once_.clear();
  seen_once_.insert(hash);
  return false;
}

void GraphCache::add(const Key& key, Entry entry) {
  const size_t bytes = key.size() * sizeof key[0] + (entry.graph ? entry.graph->bytes() : 0);
  if (entries_.size() == kMaxCapturedGraphs || bytes_ + bytes > kMaxCapturedBytes) clear();
  bytes_ += bytes;
  entries_[key] = std::move(entry);
}

void GraphCache::clear() {
  if (!entries_.empty()) entries_.clear();
  if (!seen_once_.empty()) seen_once_.clear();
  bytes_ = 0;
}

}  // namespace tilestitch::run

#include "run/program.h"

#include <string_view>

namespace tilestitch::run {

size_t GraphCache::Hash::operator()(const Key& key) const {
  return std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(key.data()), key.size() * sizeof key[0]});
}

GraphCache::Entry* GraphCache::find(const Key& key) {
  const auto found = entries_.find(key);
  return found == entries_.end() ? nullptr : &found->second;
}

void GraphCache::add(const Key& key, Entry entry) {
  const size_t bytes = entry.graph ? entry.graph->bytes() : 0;
  if (entries_.size() == kMaxCapturedGraphs || bytes_ + bytes > kMaxCapturedBytes) clear();
  bytes_ += bytes;
  entries_[key] = std::move(entry);
}

void GraphCache::clear() {
  if (!entries_.empty()) entries_.clear();
  bytes_ = 0;
}

}  // namespace tilestitch::run

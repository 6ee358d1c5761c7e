#include "schedule/program.h"

#include <string_view>

namespace tilestitch::schedule {

size_t Recordings::Hash::operator()(const Key& key) const {
  return std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(key.data()), key.size() * sizeof key[0]});
}

Recordings::Entry* Recordings::find(const Key& key) {
  const auto found = entries_.find(key);
  return found == entries_.end() ? nullptr : &found->second;
}

void Recordings::add(const Key& key, Entry entry) {
  const size_t bytes = entry.recording ? entry.recording->bytes() : 0;
  if (entries_.size() == kMaxRecordings || bytes_ + bytes > kMaxRecordedBytes) clear();
  bytes_ += bytes;
  entries_[key] = std::move(entry);
}

void Recordings::clear() {
  if (!entries_.empty()) entries_.clear();
  bytes_ = 0;
}

}  // namespace tilestitch::schedule

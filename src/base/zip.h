// ZIP archives, in memory.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tilestitch {

struct ZipMember {
  std::string name;
  std::string bytes;
};

// The members are stored as they are, with no time, so equal ones give equal bytes. Together they must have
// less than 4 GiB.
std::string zip_bytes(const std::vector<ZipMember>& members, const std::string& comment = "");

// Up to `count` members from the first on. Nothing if the archive is damaged, or if they say that they have
// more than `most_bytes` together.
std::optional<std::vector<ZipMember>> unzip(std::string_view archive, size_t count, uint64_t most_bytes);

}  // namespace tilestitch

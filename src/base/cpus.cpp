#include "base/cpus.h"

#include <sched.h>

#include <algorithm>
#include <fstream>
#include <thread>

#include "base/text.h"

namespace tilestitch {
namespace {

namespace fs = std::filesystem;

// No quota is written as "max" in version 2 of cgroups, and as -1 in version 1.
std::optional<int> quota_of(const fs::path& group, bool is_version_2) {
  int64_t quota = 0;
  int64_t period = 0;
  if (is_version_2) {
    std::ifstream(group / "cpu.max") >> quota >> period;
  } else {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(std::min<int64_t>((quota - 1) / period + 1, INT32_MAX));
}

}  // namespace

std::optional<int> cpu_quota(const fs::path& root) {
  std::optional<int> tightest;
  std::ifstream groups(root / "proc/self/cgroup");
  std::string id, controllers, path;
  while (std::getline(groups, id, ':') && std::getline(groups, controllers, ':') &&
         std::getline(groups, path)) {
    const bool is_version_2 = controllers.empty();
    if (!is_version_2 && !contains("," + controllers + ",", ",cpu,")) continue;
    const fs::path mount = root / (is_version_2 ? "sys/fs/cgroup" : "sys/fs/cgroup/cpu");
    // A container may see its own group at the mount point, under a path that is the host's.
    for (fs::path group = fs::path(path).relative_path();; group = group.parent_path()) {
      if (const auto quota = quota_of(mount / group, is_version_2))
        tightest = std::min(*quota, tightest.value_or(*quota));
      if (group.empty()) break;
    }
  }
  return tightest;
}

int usable_cpus() {
  cpu_set_t cpus;
  // It fails where there are more than a cpu_set_t holds.
  const int allowed = sched_getaffinity(0, sizeof cpus, &cpus) == 0
                          ? CPU_COUNT(&cpus)
                          : std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
  return std::min(allowed, cpu_quota().value_or(allowed));
}

}  // namespace tilestitch

// How many threads are worth starting.
#pragma once

#include <filesystem>
#include <optional>

namespace tilestitch {

// The CPUs that this process may run on, or as many as its cgroup's quota pays for if those are fewer.
int usable_cpus();

// The tightest quota of the process's cgroup and those above it, rounded up to whole CPUs. /proc and /sys are
// sought below `root`.
std::optional<int> cpu_quota(const std::filesystem::path& root = "/");

}  // namespace tilestitch

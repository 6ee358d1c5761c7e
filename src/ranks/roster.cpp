#include "ranks/roster.h"

#include <sched.h>
#include <sys/stat.h>

#include <thread>

#include <fmt/ranges.h>

#include "base/bytes.h"
#include "base/files.h"
#include "base/hash.h"
#include "base/text.h"
#include "ranks/exchange/tuning.h"
#include "schedule/clock.h"

namespace tilestitch::ranks {
namespace {

constexpr std::chrono::microseconds kLookInterval{500};

uint64_t namespace_number(const char* path) {
  struct stat status {};
  return stat(path, &status) == 0 ? status.st_ino : 0;
}

bool is_sharing_on() {
  const std::string value = environment("TILESTITCH_SHARE_WINDOWS").value_or("");
  if (value.empty() || value == "1") return true;
  if (value == "0") return false;
  throw ArgumentError(fmt::format("TILESTITCH_SHARE_WINDOWS must be 0 or 1, not '{}'", excerpt(value)));
}

// A socket with no file is found within one network namespace, and a window within one namespace of
// processes.
std::string greeting(int rank, const std::string& device, const std::string& socket) {
  const std::string machine(trim(read_file("/proc/sys/kernel/random/boot_id")));
  const std::string sharing = is_sharing_on()
                                  ? fmt::format("{} {} {} {}", machine, namespace_number("/proc/self/ns/net"),
                                                namespace_number("/proc/self/ns/pid"), geteuid())
                                  : std::to_string(rank);
  cpu_set_t cpus;
  CPU_ZERO(&cpus);
  sched_getaffinity(0, sizeof cpus, &cpus);
  const std::string cpus_digest = digest(bytes_of(cpus));
  return fmt::format("{}\n{}\n{}\n{}\n{}\n{}", device, machine, sharing, cpus_digest, socket, getpid());
}

Roster::Member read_greeting(std::string_view bytes) {
  const std::vector<std::string_view> lines = split(bytes, '\n');
  // Another release may send fewer, and is refused for its first.
  const auto line = [&](size_t index) { return std::string(index < lines.size() ? lines[index] : ""); };
  return {line(0), line(1), line(2), line(3), line(4), line(5)};
}

}  // namespace

std::string list_ranks(const std::vector<int>& ranks) {
  if (ranks.size() == 1) return fmt::format("rank {}", ranks[0]);
  return fmt::format("ranks {} and {}", fmt::join(ranks.begin(), ranks.end() - 1, ", "), ranks.back());
}

Roster::Roster(detail::Transport& transport, const std::string& device, const std::string& socket,
               const Patience& patience)
    : rank_(transport.rank()) {
  if (transport.ranks() > kMostRanks) {
    throw ArgumentError(fmt::format("the group has {} ranks, and at most {} are supported; split it",
                                    transport.ranks(), kMostRanks));
  }
  members_.resize(transport.ranks());
  const std::string own = greeting(rank_, device, socket);
  members_[rank_] = read_greeting(own);
  std::vector<int> missing;
  for (int peer = 0; peer < ranks(); ++peer) {
    if (peer == rank_) continue;
    transport.send(peer, own);
    missing.push_back(peer);
  }

  for (const int64_t start = schedule::now_nanos(); !missing.empty();) {
    if (const std::optional<detail::Transport::Delivery> delivery = transport.receive()) {
      if (!delivery->failure.empty()) {
        throw RunError(
            fmt::format("rank {} ended before it opened its device: {}", delivery->from, delivery->failure),
            ErrorCode::RankLost);
      }
      members_[delivery->from] = read_greeting(delivery->bytes);
      std::erase(missing, delivery->from);
      continue;
    }
    if (patience.is_interrupted && patience.is_interrupted())
      throw RunError("the wait for " + list_ranks(missing) + " was interrupted", ErrorCode::Interrupted);
    if (static_cast<double>(schedule::now_nanos() - start) * 1e-9 > patience.seconds) {
      throw RunError(fmt::format("{} did not open a device with this group within {:g} s. Every rank must; "
                                 "if one comes that late, raise TILESTITCH_ARRIVAL_TIMEOUT",
                                 list_ranks(missing), patience.seconds),
                     ErrorCode::Timeout);
    }
    std::this_thread::sleep_for(kLookInterval);
  }
  for (int peer = 1; peer < ranks(); ++peer) {
    if (members_[peer].device == members_[0].device) continue;
    throw ArgumentError(fmt::format("rank 0 opens {}, but rank {} opens {}; all ranks must open the same",
                                    members_[0].device, peer, excerpt(members_[peer].device)));
  }
}

bool Roster::has_remote_peers() const {
  const auto is_remote = [this](const Member& member) { return member.sharing != members_[rank_].sharing; };
  return std::ranges::any_of(members_, is_remote);
}

int Roster::index_on_machine() const {
  return static_cast<int>(std::ranges::count(members_.begin(), members_.begin() + rank_,
                                             members_[rank_].machine, &Member::machine));
}

int Roster::ranks_on_same_cpus() const {
  const Member& own = members_[rank_];
  const auto competes = [&](const Member& member) {
    return member.machine == own.machine && member.cpus == own.cpus;
  };
  return static_cast<int>(std::ranges::count_if(members_, competes));
}

}  // namespace tilestitch::ranks

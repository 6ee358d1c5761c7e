// Who is in the group, and where: what the ranks tell each other first.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include <tilestitch/group.h>

namespace tilestitch::ranks {

// How long to wait for ranks that have not come.
struct Patience {
  double seconds;
  std::function<bool()> is_interrupted;
};

class Roster {
 public:
  struct Member {
    std::string device;   // All that the ranks' devices must have in common.
    std::string machine;  // Equal for those that share CPUs, chips and a clock.
    std::string sharing;  // Equal for those that can share windows.
    std::string cpus;
    std::string socket;
    std::string process;
  };

  // Waits for all ranks. Throws RunError, or ArgumentError if their devices differ.
  Roster(detail::Transport& transport, const std::string& device, const std::string& socket,
         const Patience& patience);

  int rank() const { return rank_; }
  int ranks() const { return static_cast<int>(members_.size()); }
  const Member& operator[](int rank) const { return members_[rank]; }

  bool shares_windows(int peer) const { return members_[peer].sharing == members_[rank_].sharing; }
  bool shares_machine(int peer) const { return members_[peer].machine == members_[rank_].machine; }
  bool has_remote_peers() const;
  int index_on_machine() const;
  // This one too.
  int ranks_on_same_cpus() const;

 private:
  const int rank_;
  std::vector<Member> members_;
};

// "rank 1", "ranks 1, 2 and 5"
std::string list_ranks(const std::vector<int>& ranks);

}  // namespace tilestitch::ranks

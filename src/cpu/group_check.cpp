#include "cpu/group_check.h"

#include <fmt/core.h>

#include "tiles/peers/peer_findings.h"

namespace tilestitch::cpu {

void check_group(ranks::Membership& membership, const tiles::PeerLog& log, tiles::Hazards& hazards) {
  uint64_t topic = ranks::Membership::kFirstOfCheck;
  const auto gather = [&](const std::string& own) {
    std::vector<std::string> parts;
    for (std::optional<std::string>& part : membership.gather_after_run(topic++, own)) {
      // The membership knows the cause.
      if (!part)
        throw RunError("the run was stopped while the ranks compared their checks", ErrorCode::Interrupted);
      parts.push_back(std::move(*part));
    }
    return parts;
  };

  hazards.keep_going();
  for (device::Hazard& hazard : tiles::find_races_between_ranks(log, hazards, gather))
    hazards.add(std::move(hazard));

  const std::optional<device::Hazard> own = hazards.first_error();
  const std::vector<std::string> errors = gather(own ? own->text() : "");
  if (own) return;
  for (size_t rank = 0; rank < errors.size(); ++rank) {
    if (!errors[rank].empty())
      throw RunError(fmt::format("the check failed on rank {}, first in {}", rank, errors[rank]));
  }
}

}  // namespace tilestitch::cpu

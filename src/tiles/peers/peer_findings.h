// The end of a checked run of several ranks: they compare their logs, and each gets the same findings.
#pragma once

#include <functional>

#include "tiles/cores/hazards.h"
#include "tiles/peers/peer_log.h"

namespace tilestitch::tiles {

// Gives what each rank has given, by rank. All ranks call it as often.
using Gather = std::function<std::vector<std::string>(const std::string& part)>;

// `hazards` only finds the lines of plain C++.
TILESTITCH_API std::vector<device::Hazard> find_races_between_ranks(const PeerLog& log,
                                                                    const Hazards& hazards,
                                                                    const Gather& gather);

}  // namespace tilestitch::tiles

// Ends a checked run of a group, so that it fails on all ranks or on none.
#pragma once

#include "ranks/membership.h"
#include "tiles/cores/hazards.h"

namespace tilestitch::tiles {
class PeerLog;
}

namespace tilestitch::cpu {

// All ranks call it, when their tasks have ended. It adds the races between ranks to `hazards`. Throws
// RunError if only other ranks have found errors. This rank's own are left in `hazards`, for the caller.
void check_group(ranks::Membership& membership, const tiles::PeerLog& log, tiles::Hazards& hazards);

}  // namespace tilestitch::cpu

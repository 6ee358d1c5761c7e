// Errors for what a program asks of its group. `name` is the function that it called.
#pragma once

#include <tilestitch/error.h>

#include "ranks/exchange/call.h"
#include "run/buffer.h"

namespace tilestitch::run {

[[noreturn, gnu::cold]] inline void refuse_exchange(const char* name, Site site, const std::string& reason) {
  throw RunError(describe(site) + ": " + name + ": " + reason);
}

inline void check_rank(const char* name, int64_t rank, int ranks, Site site) {
  if (rank >= 0 && rank < ranks) return;
  refuse_exchange(name, site,
                  "there is no " + ranks::rank_name(rank) +
                      (ranks == 1 ? ", since this is the only one; open the device with a group (--group)"
                                  : "; give one from 0 to " + std::to_string(ranks - 1)));
}

}  // namespace tilestitch::run

// A send, a receive or a collective, as a task's words hold it.
#pragma once

#include <cstring>
#include <string>

#include "schedule/task.h"

namespace tilestitch::ranks {

using Kind = detail::ExchangeKind;

inline bool is_collective(Kind kind) {
  return kind != Kind::Send && kind != Kind::Receive;
}

struct Call {
  Region to;    // What it writes,
  Region from;  // and what it reads. In place, they are the same.
  // Among this run's collectives, or its sends to the peer, or its receives from it. Set as it is submitted.
  uint64_t number;
  int64_t count;  // The elements that all ranks must agree on.
  int32_t peer;   // Or the root, or else 0.
  Kind kind;
  Element element;

  bool is_collective() const { return ranks::is_collective(kind); }
};

inline constexpr uint32_t kCallWords = sizeof(Call) / sizeof(uint64_t);

inline bool has_two_views(Kind kind) {
  return kind == Kind::AllGather || kind == Kind::ReduceScatter || kind == Kind::AllToAll;
}

inline Call call_in(const uint64_t* words) {
  Call call;
  std::memcpy(&call, words, sizeof call);
  if (!has_two_views(call.kind)) call.from = call.to;  // A replay moves only its operands.
  return call;
}

// As Graph spells it.
inline const char* name_of(Kind kind) {
  constexpr const char* kNames[] = {"send",           "receive",    "all_reduce", "broadcast", "all_gather",
                                    "reduce_scatter", "all_to_all", "symmetric",  "end"};
  return kNames[static_cast<int>(kind)];
}

inline std::string rank_name(int64_t rank) {
  return "rank " + std::to_string(rank);
}

}  // namespace tilestitch::ranks

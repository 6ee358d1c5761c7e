// What a rank's exchanges did in one run, for its trace. Tasks are given by their numbers.
#pragma once

#include <cstdint>
#include <vector>

namespace tilestitch::ranks {

struct ExchangeLog {
  // From when the task was ready until it had ended.
  struct Span {
    uint64_t task;
    int64_t begin;
    int64_t end;
  };

  // All that a task has had from one task of a peer, which in a collective may be no bytes.
  struct Message {
    uint64_t task;
    uint64_t peer_task;
    int64_t peer;
    int64_t bytes;
    bool is_of_collective;
  };

  std::vector<Span> spans;
  std::vector<Message> messages;
};

}  // namespace tilestitch::ranks

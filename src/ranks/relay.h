// A device's mailboxes, in one window, and the relay for those of peers on other hosts.
//
// For such a peer, the device writes to a mailbox of its own. The relay copies that to the peer's, at the
// same positions, so the device cannot tell the difference and no more is ever on its way than a mailbox
// holds.
#pragma once

#include <memory>

#include "ranks/courier.h"
#include "ranks/exchange/mailbox.h"
#include "ranks/window.h"

namespace tilestitch::ranks {

class Relay {
 public:
  static uint64_t window_bytes(const Roster& roster);

  // `number` tells its mail from that of the device's other back end.
  Relay(const Roster& roster, std::unique_ptr<Window> window, uint64_t number);

  Window& window() { return *window_; }
  // Given the address of each rank's window that this one has mapped.
  std::vector<Route> routes(const std::vector<uint64_t>& addresses) const;

  // For the courier's thread.
  void collect(Courier::Letters& letters);
  void deliver(int from, const Note& mail);

 private:
  struct Counts {
    uint64_t written = 0;
    uint64_t freed = 0;
  };

  uint64_t outgoing_offset(int peer) const { return (roster_.ranks() + peer) * sizeof(Mailbox); }

  const Roster& roster_;
  const std::unique_ptr<Window> window_;
  const uint64_t number_;
  std::vector<Counts> relayed_;
};

}  // namespace tilestitch::ranks

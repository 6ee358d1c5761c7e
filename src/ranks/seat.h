// What one back end has of its device's group: routes for its runs, and the windows of g.symmetric.
#pragma once

#include <algorithm>

#include "ranks/exchange/place.h"
#include "ranks/membership.h"

namespace tilestitch::ranks {

class Seat final : public WindowSource {
 public:
  using MakeWindow = std::function<std::unique_ptr<Window>(uint64_t bytes)>;

  // All ranks take their seats in the same order. Throws RunError.
  Seat(Membership& membership, MakeWindow make_window)
      : membership_(membership), make_window_(std::move(make_window)) {
    const Roster& roster = membership.roster();
    Relay& relay = membership.add_relay(make_window_(Relay::window_bytes(roster)));
    place_ = {roster.rank(), 0, relay.routes(membership.share(relay.window()))};
  }

  // In the run that is being made.
  const Place& place() {
    place_.run = membership_.run();
    return place_;
  }

  std::vector<uint64_t> open(uint64_t slot, uint64_t bytes) override {
    close(slot);
    std::unique_ptr<Window> window = make_window_(bytes);
    std::vector<uint64_t> addresses = membership_.share(*window);
    windows_[slot] = std::move(window);
    return addresses;
  }

  void close(uint64_t slot) override { windows_.erase(slot); }

  Membership& membership() const { return membership_; }

  // Gives the ranks of each host one counter. All ranks call it, if their windows are in host memory.
  void share_counter() {
    counter_window_ = make_window_(sizeof *counter_);
    const std::vector<uint64_t> addresses = membership_.share(*counter_window_);
    const auto first = std::ranges::find_if(addresses, [](uint64_t address) { return address != 0; });
    counter_ = reinterpret_cast<std::atomic<uint64_t>*>(*first);
  }
  std::atomic<uint64_t>& counter() const { return *counter_; }

 private:
  Membership& membership_;
  const MakeWindow make_window_;
  Place place_;
  std::unique_ptr<Window> counter_window_;
  std::atomic<uint64_t>* counter_ = nullptr;
  std::map<uint64_t, std::unique_ptr<Window>> windows_;
};

}  // namespace tilestitch::ranks

#include "ranks/courier.h"

#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>

#include <fmt/core.h>
#include <tilestitch/error.h>

#include "base/worker.h"
#include "ranks/tuning.h"
#include "schedule/clock.h"

namespace tilestitch::ranks {
namespace {

using schedule::now_nanos;

[[noreturn]] void refuse_lost(const std::vector<int>& ranks) {
  throw RunError(list_ranks(ranks) + " ended or stalled while opening a device; look there for the cause",
                 ErrorCode::RankLost);
}

}  // namespace

Courier::Courier(const Group& group, const std::string& device, const Patience& patience)
    : transport_(group._connect()), bell_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  try {
    Socket listener;
    listener.listen();
    roster_.emplace(*transport_, device, listener.name(), patience);
    has_remote_ = roster_->has_remote_peers();
    links_.resize(roster_->ranks());
    links_[roster_->rank()].is_heard = links_[roster_->rank()].is_served = false;
    transport_->separate(/*is_threaded=*/has_remote_);
    connect_sockets(listener, patience);
  } catch (...) {
    transport_->close();
    throw;
  }
  if (!has_remote_) end_transport();
}

// Each rank calls those before it, and says who it is. A call from any other process is dropped unread.
void Courier::connect_sockets(const Socket& listener, const Patience& patience) {
  const Roster& roster = *roster_;
  std::vector<int> missing;
  for (int peer = 0; peer < roster.ranks(); ++peer) {
    if (peer == roster.rank() || !roster.shares_windows(peer)) continue;
    if (peer > roster.rank()) {
      missing.push_back(peer);
      continue;
    }
    Socket& socket = *(links_[peer].socket = std::make_unique<Socket>());
    socket.connect(roster[peer].socket);
    if (socket.peer_process() != roster[peer].process) refuse_lost({peer});
    socket.send(std::to_string(roster.rank()));
  }

  for (const int64_t start = now_nanos(); !missing.empty();) {
    if (static_cast<double>(now_nanos() - start) * 1e-9 > patience.seconds) refuse_lost(missing);
    auto caller = std::make_unique<Socket>();
    const auto is_caller = [&](int peer) { return roster[peer].process == caller->peer_process(); };
    if (!caller->accept(listener) || std::ranges::none_of(missing, is_caller)) continue;
    const std::optional<std::string> name = caller->await_message();
    if (!name) continue;
    const int peer = std::stoi(*name);
    std::erase(missing, peer);
    links_.at(peer).socket = std::move(caller);
  }
}

void Courier::start(Recipient& recipient) {
  recipient_ = &recipient;
  try {
    thread_ = std::thread([this] { serve(); });
  } catch (const std::system_error& error) {
    throw RunError(fmt::format("cannot start the thread that hears the other ranks: {}", error.what()));
  }
}

void Courier::stop() {
  transport_->allow_calls_during([this] {
    std::call_once(stopped_, [this] {
      is_stopping_ = true;
      wake();
      if (thread_.joinable()) {
        thread_.join();
      } else if (has_remote_) {
        end_transport();
      }
    });
  });
}

void Courier::wake() const {
  eventfd_write(bell_.number(), 1);
}

void Courier::post(int to, const Note& note) {
  Link& link = links_[to];
  if (link.socket) {
    const std::lock_guard lock(link.sending);
    return link.socket->send(note.to_bytes());
  }
  const std::lock_guard lock(mutex_);
  unsent_.emplace_back(to, note);
  wake();
}

void Courier::post_to_all(const Note& note) {
  for (int peer = 0; peer < roster_->ranks(); ++peer) {
    if (peer != roster_->rank()) post(peer, note);
  }
}

void Courier::post_to_remote(const Note& note) {
  for (int peer = 0; has_remote_ && peer < roster_->ranks(); ++peer) {
    if (!roster_->shares_windows(peer)) post(peer, note);
  }
}

void Courier::flush() {
  if (!has_remote_ || is_stopping_) return;
  transport_->allow_calls_during([this] {
    std::unique_lock lock(mutex_);
    const uint64_t flush = ++flushes_asked_;
    wake();
    flushed_.wait_until(lock, std::chrono::system_clock::now() + kLongestFarewell,
                        [&] { return flushes_done_ >= flush; });
  });
}

void Courier::set_urgent(bool is_urgent) {
  if (!has_remote_) return;
  is_urgent_ = is_urgent;
  if (is_urgent) wake();
}

void Courier::serve() {
  leave_signals_to_host();
  try {
    for (int64_t last_moved = 0; !is_stopping_;) {
      if (!has_remote_) {
        await_sockets(INT64_MAX);
      } else if (carry_remote()) {
        last_moved = now_nanos();
        await_sockets(0);
      } else {
        await_sockets(is_urgent_ ? nap_nanos_after(now_nanos() - last_moved) : kIdleNapNanos);
      }
    }
    if (has_remote_) send_remote();
  } catch (const std::exception& error) {
    for (int peer = 0; peer < roster_->ranks(); ++peer) {
      if (links_[peer].is_heard)
        recipient_->on_lost(peer, fmt::format("it cannot be reached: {}", error.what()));
    }
  }
  if (has_remote_) end_transport();
}

bool Courier::carry_remote() {
  bool has_moved = send_remote();
  for (; std::optional<detail::Transport::Delivery> delivery = transport_->receive(); has_moved = true)
    take_delivery(*delivery);
  return has_moved;
}

bool Courier::send_remote() {
  std::unique_lock lock(mutex_);
  Letters notes = std::exchange(unsent_, {});
  const uint64_t flush = flushes_asked_;
  const bool is_flushing = flush > flushes_done_;
  lock.unlock();
  Letters letters = is_urgent_ || is_flushing ? recipient_->collect_mail() : Letters();
  std::ranges::move(notes, std::back_inserter(letters));
  for (const auto& [to, note] : letters) {
    if (links_[to].is_served) transport_->send(to, note.to_bytes());
  }
  if (is_flushing && transport_->has_sent_all()) {
    lock.lock();
    flushes_done_ = flush;
    flushed_.notify_all();
  }
  return !letters.empty();
}

void Courier::take_delivery(const detail::Transport::Delivery& delivery) {
  const int peer = delivery.from;
  Link& link = links_[peer];
  if (!delivery.bytes.empty()) return recipient_->on_note(peer, Note::from_bytes(delivery.bytes));
  if (delivery.failure.empty()) end_stream(peer);
  link.is_served = false;
  link.has_ended_stream = true;
  if (link.socket || !std::exchange(link.is_heard, false)) return;
  recipient_->on_lost(peer, delivery.failure.empty() ? "it has left the group"
                                                     : "its connection is lost: " + delivery.failure);
}

void Courier::await_sockets(int64_t nanos) {
  std::vector<pollfd> watched;
  for (const Link& link : links_)
    watched.push_back({link.socket && link.is_heard ? link.socket->number() : -1, POLLIN, 0});
  watched.push_back({bell_.number(), POLLIN, 0});
  const timespec time = schedule::to_timespec(nanos);
  if (ppoll(watched.data(), watched.size(), nanos == INT64_MAX ? nullptr : &time, nullptr) <= 0) return;
  eventfd_t rings = 0;
  eventfd_read(bell_.number(), &rings);
  for (int peer = 0; peer < roster_->ranks(); ++peer) {
    if (watched[peer].revents == 0) continue;
    Link& link = links_[peer];
    link.is_heard = link.socket->fill();
    while (const std::optional<std::string> bytes = link.socket->next_message())
      recipient_->on_note(peer, Note::from_bytes(*bytes));
    if (!link.is_heard)
      recipient_->on_lost(peer, "its process has ended: it crashed, was killed or exited at once");
  }
}

void Courier::end_stream(int peer) {
  if (std::exchange(links_[peer].is_served, false)) transport_->send(peer, "");
}

// Each peer answers an end with its own, so that the engine is left with no message and no open receive.
void Courier::exchange_farewells() {
  for (int peer = 0; peer < roster_->ranks(); ++peer) end_stream(peer);
  links_[roster_->rank()].has_ended_stream = true;
  const auto deadline = std::chrono::steady_clock::now() + kLongestFarewell;
  while (std::chrono::steady_clock::now() < deadline) {
    if (const auto delivery = transport_->receive()) {
      links_[delivery->from].has_ended_stream |= delivery->bytes.empty();
    } else if (transport_->has_sent_all() && std::ranges::all_of(links_, &Link::has_ended_stream)) {
      return;
    } else {
      std::this_thread::sleep_for(std::chrono::nanoseconds(kShortestNapNanos));
    }
  }
}

void Courier::end_transport() {
  try {
    exchange_farewells();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a failed engine needs no farewell.
  }
  transport_->close();
}

}  // namespace tilestitch::ranks

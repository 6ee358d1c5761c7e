#include "ranks/relay.h"

#include "base/bytes.h"

namespace tilestitch::ranks {
namespace {

// Calls copy(offset in the mailbox, bytes done, bytes) for the one or two parts of a range of the ring.
template <class Copy>
void for_each_part(uint64_t position, uint64_t bytes, const Copy& copy) {
  for (uint64_t done = 0; done < bytes;) {
    const uint64_t start = (position + done) % kMailboxBytes;
    const uint64_t length = std::min(bytes - done, kMailboxBytes - start);
    copy(offsetof(Mailbox, frames) + start, done, length);
    done += length;
  }
}

}  // namespace

uint64_t Relay::window_bytes(const Roster& roster) {
  return sizeof(Mailbox) * roster.ranks() * (roster.has_remote_peers() ? 2 : 1);
}

Relay::Relay(const Roster& roster, std::unique_ptr<Window> window, uint64_t number)
    : roster_(roster), window_(std::move(window)), number_(number), relayed_(roster.ranks()) {}

std::vector<Route> Relay::routes(const std::vector<uint64_t>& addresses) const {
  std::vector<Route> routes;
  const uint64_t own = window_->address();
  for (int peer = 0; peer < roster_.ranks(); ++peer) {
    const uint64_t outgoing = roster_.shares_windows(peer)
                                  ? addresses[peer] + roster_.rank() * sizeof(Mailbox)
                                  : own + outgoing_offset(peer);
    routes.push_back({own + peer * sizeof(Mailbox), outgoing});
  }
  return routes;
}

void Relay::collect(Courier::Letters& letters) {
  for (int peer = 0; peer < roster_.ranks(); ++peer) {
    if (roster_.shares_windows(peer)) continue;
    const uint64_t mailbox = outgoing_offset(peer);
    Counts now;
    window_->read(mailbox + offsetof(Mailbox, written), &now.written, sizeof now.written);
    window_->read(mailbox + offsetof(Mailbox, freed), &now.freed, sizeof now.freed);
    const Counts before = std::exchange(relayed_[peer], now);
    if (now.written == before.written && now.freed == before.freed) continue;
    Note mail{{.kind = Note::Kind::Mail, .relay = number_, .position = before.written, .freed = now.freed},
              std::string(now.written - before.written, '\0')};
    for_each_part(before.written, mail.bytes.size(), [&](uint64_t offset, uint64_t done, uint64_t length) {
      window_->read(mailbox + offset, mail.bytes.data() + done, length);
    });
    letters.emplace_back(peer, std::move(mail));
  }
}

void Relay::deliver(int from, const Note& mail) {
  const uint64_t mailbox = from * sizeof(Mailbox);
  for_each_part(mail.header.position, mail.bytes.size(),
                [&](uint64_t offset, uint64_t done, uint64_t length) {
                  window_->write(mailbox + offset, std::string_view(mail.bytes).substr(done, length));
                });
  const uint64_t written = mail.header.position + mail.bytes.size();
  window_->write(mailbox + offsetof(Mailbox, freed), bytes_of(mail.header.freed));
  window_->write(mailbox + offsetof(Mailbox, written), bytes_of(written));
}

}  // namespace tilestitch::ranks

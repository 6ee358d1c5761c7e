#include "ranks/exchange/transfer.h"

#include <algorithm>

#include <tilestitch/error.h>

#include "ranks/exchange/sum.h"
#include "schedule/clock.h"

namespace tilestitch::ranks {
namespace {

bool is_meeting(Kind kind) {
  return kind == Kind::Symmetric || kind == Kind::End;
}

bool sums_in_place(Kind kind) {
  return kind == Kind::AllReduce || is_meeting(kind);
}

void copy_end_of(const char* name, Envelope& envelope) {
  const size_t length = std::strlen(name);
  const size_t kept = std::min(length, sizeof envelope.file - 1);
  std::memcpy(envelope.file, name + length - kept, kept);
}

}  // namespace

void Transfer::Message::advance(int64_t count) {
  next += count;
  is_done = next == end;
}

void Transfer::Leg::drop_piece(int64_t count) {
  peer_task = piece().envelope.task;
  bytes_received += piece().envelope.bytes;
  in.advance(count);
  pieces[used_pieces++].reset();
  if (used_pieces < pieces.size()) return;
  pieces.clear();
  used_pieces = 0;
}

Transfer::Transfer(int rank, int ranks, std::optional<int> peer) : rank_(rank), ranks_(ranks) {
  legs_.resize(peer ? 1 : static_cast<size_t>(ranks - 1));
  int next = 0;
  for (Leg& leg : legs_) {
    if (next == rank) ++next;
    leg.peer = peer.value_or(next++);
  }
}

size_t Transfer::index_of(int peer) const {
  return legs_.size() == 1 ? 0 : static_cast<size_t>(peer < rank_ ? peer : peer - 1);
}

void Transfer::add(int peer, std::shared_ptr<const Frame> piece) {
  if (has_started_) check_agreement(peer, piece->envelope);
  legs_[index_of(peer)].pieces.push_back(std::move(piece));
}

void Transfer::check_agreement(int peer, const Envelope& theirs) const {
  const bool same_call = !call_.is_collective() || (theirs.kind == call_.kind && theirs.peer == call_.peer);
  if (same_call && theirs.count == call_.count && theirs.element == call_.element) return;
  std::string first = rank_name(rank_) + " is at " + envelope_.describe();
  std::string second = rank_name(peer) + " is at " + theirs.describe();
  if (peer < rank_) first.swap(second);
  const char* const rule =
      call_.is_collective()
          ? "All ranks must make the same collectives in the same order, if only on empty views"
          : "Sends and receives match in written order, and must have one size and type";
  throw RunError("the ranks disagree: " + first + ", but " + second + ". " + rule);
}

void Transfer::start(const schedule::Work& work, const Call& call, schedule::Site site, uint64_t run) {
  has_started_ = true;
  work_ = work;
  call_ = call;
  envelope_.run = run;
  envelope_.number = call.number;
  envelope_.count = call.count;
  envelope_.task = work.task != nullptr ? work.task->number : Envelope::kNoTask;
  envelope_.peer = call.peer;
  envelope_.line = static_cast<int32_t>(site.line);
  envelope_.content = Envelope::Content::Piece;
  envelope_.kind = call.kind;
  envelope_.element = call.element;
  copy_end_of(site.file, envelope_);
  for (const Leg& leg : legs_) {
    if (!leg.pieces.empty()) check_agreement(leg.peer, leg.pieces[0]->envelope);
  }
  to_ = Elements(call.to);
  from_ = Elements(call.from);
  plan_first_round();
}

// The shares of a sum need not be equal.
Transfer::Message Transfer::share_of(int rank, int64_t count) const {
  const auto start = [&](int64_t index) { return count / ranks_ * index + std::min(index, count % ranks_); };
  return {start(rank), start(rank + 1)};
}

int64_t Transfer::piece_length(const Message& message) const {
  return std::min(message.end - message.next, kPieceBytes / call_.to.element_bytes);
}

// What arrives could overwrite what has yet to be sent. But to gather around the own part is safe.
void Transfer::separate_source() {
  const detail::ByteRange to = detail::byte_range(call_.to);
  const detail::ByteRange from = detail::byte_range(call_.from);
  if (std::max(to.begin, from.begin) >= std::min(to.end, from.end)) return;
  const char* const own_part = to_.address_of(rank_ * from_.count());
  if (call_.kind == Kind::AllGather && own_part != nullptr && own_part == from_.address_of(0)) return;
  const int64_t count = from_.count();
  const int bytes = call_.from.element_bytes;
  source_.resize(static_cast<size_t>(count * bytes));
  from_.read(0, count, source_.data());
  from_ = Elements({reinterpret_cast<int64_t>(source_.data()), bytes, 1, {count}, {1}});
}

void Transfer::plan_first_round() {
  const Kind kind = call_.kind;
  if (has_two_views(kind)) separate_source();
  const int64_t count = from_.count();
  sums_ = ranks_ > 1 && (sums_in_place(kind) || kind == Kind::ReduceScatter);
  has_second_round_ =
      kind == Kind::AllReduce && ranks_ > 2 && count * call_.to.element_bytes > kMostBytesSummedByAll;
  for (Leg& leg : legs_) plan(leg);

  const Message own = share_of(rank_, count);
  if (kind == Kind::AllGather) copy_own(0, rank_ * count, count);
  if (kind == Kind::AllToAll) copy_own(own.next, own.next, own.end - own.next);
  if (kind == Kind::ReduceScatter && ranks_ == 1) copy_own(0, 0, count);
  if (kind == Kind::ReduceScatter) own_term_offset_ = own.next;
}

void Transfer::plan(Leg& leg) const {
  const Message all_from{0, from_.count()};
  const Message all_to{0, to_.count()};
  const Message empty{0, 0};
  switch (call_.kind) {
    case Kind::Send:
      leg.out = all_from;
      return;
    case Kind::Receive:
      leg.in = all_to;
      return;
    case Kind::Broadcast:
      leg.out = call_.peer == rank_ ? all_from : empty;
      leg.in = call_.peer == leg.peer ? all_to : empty;
      return;
    case Kind::AllGather:
      leg.out = all_from;
      leg.in = share_of(leg.peer, all_to.end);
      return;
    case Kind::ReduceScatter:
      leg.out = share_of(leg.peer, all_from.end);
      leg.in = all_to;
      return;
    case Kind::AllToAll:
      leg.out = leg.in = share_of(leg.peer, all_to.end);
      return;
    case Kind::AllReduce:
    case Kind::Symmetric:
    case Kind::End:
      leg.out = has_second_round_ ? share_of(leg.peer, all_to.end) : all_from;
      leg.in = has_second_round_ ? share_of(rank_, all_to.end) : all_to;
  }
}

bool Transfer::begin_next_round() {
  if (!has_second_round_) return false;
  has_second_round_ = sums_ = false;
  for (Leg& leg : legs_) {
    leg.out = share_of(rank_, to_.count());
    leg.in = share_of(leg.peer, to_.count());
  }
  return true;
}

void Transfer::copy_own(int64_t from_first, int64_t to_first, int64_t count) {
  if (char* const to = to_.address_of(to_first)) {
    if (to != from_.address_of(from_first)) from_.read(from_first, count, to);
    return;
  }
  staged_.resize(kPieceBytes);
  for (Message left{0, count}; !left.is_done; left.advance(piece_length(left))) {
    from_.read(from_first + left.next, piece_length(left), staged_.data());
    to_.write(to_first + left.next, piece_length(left), staged_.data());
  }
}

bool Transfer::send_to(int peer, Outbox& outbox) {
  Message& message = legs_[index_of(peer)].out;
  const int64_t count = piece_length(message);
  envelope_.bytes = static_cast<uint32_t>(count * call_.to.element_bytes);
  char* const room = outbox.reserve(envelope_.bytes);
  if (room == nullptr) return false;
  from_.read(message.next, count, room);
  outbox.post(envelope_);
  message.advance(count);
  return true;
}

bool Transfer::use_pieces() {
  bool used = false;
  if (sums_) {
    while (sum_next_piece()) used = true;
    return used;
  }
  for (Leg& leg : legs_) {
    for (; leg.has_piece(); used = true) {
      const int64_t count = piece_length(leg.in);
      to_.write(leg.in.next, count, leg.piece().bytes());
      leg.drop_piece(count);
    }
  }
  return used;
}

bool Transfer::sum_next_piece() {
  const int64_t first = legs_[0].in.next;
  const int64_t count = piece_length(legs_[0].in);
  const bool overwrites_sent = sums_in_place(call_.kind) && !has_second_round_;
  const char* terms[kMostRanks];
  for (const Leg& leg : legs_) {
    if (!leg.has_piece() || (overwrites_sent && leg.out.next < first + count)) return false;
    terms[leg.peer] = leg.piece().bytes();
  }
  char* const result = to_.address_of(first);
  terms[rank_] = from_.address_of(first + own_term_offset_);
  if (result == nullptr || terms[rank_] == nullptr) staged_.resize(kPieceBytes);
  if (terms[rank_] == nullptr) {
    from_.read(first + own_term_offset_, count, staged_.data());
    terms[rank_] = staged_.data();
  }
  const Element element = is_meeting(call_.kind) ? Element::UInt64 : call_.element;
  sum(element, result != nullptr ? result : staged_.data(), terms, ranks_, count);
  if (result == nullptr) to_.write(first, count, staged_.data());
  for (Leg& leg : legs_) leg.drop_piece(count);
  return true;
}

bool Transfer::is_round_over() const {
  return std::all_of(legs_.begin(), legs_.end(),
                     [](const Leg& leg) { return leg.out.is_done && leg.in.is_done; });
}

void Transfer::record(ExchangeLog& log, int64_t begin) const {
  log.spans.push_back({envelope_.task, begin, schedule::now_nanos()});
  if (call_.kind == Kind::Send) return;
  for (const Leg& leg : legs_) {
    if (!leg.in.is_done) continue;
    log.messages.push_back(
        {envelope_.task, leg.peer_task, leg.peer, leg.bytes_received, call_.is_collective()});
  }
}

std::string Transfer::describe_wait() const {
  if (call_.kind == Kind::End) return "has reached the end of its run";
  const auto is_missing = [](const Leg& leg) { return !leg.in.is_done && !leg.has_piece(); };
  const auto missing = std::find_if(legs_.begin(), legs_.end(), is_missing);
  const bool names_peer = call_.is_collective() && missing != legs_.end();
  return "waits " + (names_peer ? "for " + rank_name(missing->peer) + " " : "") + "in " +
         envelope_.describe();
}

std::string Transfer::describe_unreceived() const {
  return rank_name(legs_[0].peer) + "'s " + legs_[0].piece().envelope.describe();
}

}  // namespace tilestitch::ranks

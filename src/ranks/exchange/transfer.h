// One call on its way: which elements go to each peer, and what becomes of those that arrive.
//
// In a round of a collective every rank sends each other one a message, if only an empty one. So each sees
// whether they all agree, and none goes on with wrong data.
#pragma once

#include "ranks/exchange/elements.h"
#include "ranks/exchange/log.h"
#include "ranks/exchange/mailbox.h"
#include "schedule/work.h"

namespace tilestitch::ranks {

// Its pieces may arrive before it starts. What finds that the ranks disagree throws RunError.
class Transfer {
 public:
  // `peer` is nothing for a collective.
  Transfer(int rank, int ranks, std::optional<int> peer);

  void add(int peer, std::shared_ptr<const Frame> piece);
  // The work has no task for the runtime's own meetings.
  void start(const schedule::Work& work, const Call& call, schedule::Site site, uint64_t run);

  // Calls visit(peer) for each peer that this round has something for.
  template <class Visit>
  void for_each_receiver(const Visit& visit) const {
    for (const Leg& leg : legs_) {
      if (!leg.out.is_done) visit(leg.peer);
    }
  }
  // Sends one piece. False if there was no room.
  bool send_to(int peer, Outbox& outbox);
  bool has_sent_to(int peer) const { return legs_[index_of(peer)].out.is_done; }

  // Uses the pieces that can be used. Returns whether there were any.
  bool use_pieces();
  bool is_round_over() const;
  // False if that was the last.
  bool begin_next_round();

  bool has_started() const { return has_started_; }
  const schedule::Work& work() const { return work_; }
  const Call& call() const { return call_; }
  void record(ExchangeLog& log, int64_t begin) const;

  // "waits in receive of 8 float32 elements from rank 1 at program.cpp:7"
  std::string describe_wait() const;
  // Of one that never started: "rank 1's send of 8 float32 elements to rank 0 at program.cpp:9"
  std::string describe_unreceived() const;

 private:
  // The elements that a message has yet to carry. An empty one is still a frame.
  struct Message {
    int64_t next = 0;
    int64_t end = 0;
    bool is_done = true;

    Message() = default;
    Message(int64_t first, int64_t last) : next(first), end(last), is_done(false) {}
    void advance(int64_t count);
  };

  struct Leg {
    int peer;
    Message out, in;
    std::vector<std::shared_ptr<const Frame>> pieces;
    size_t used_pieces = 0;
    uint64_t peer_task = 0;
    int64_t bytes_received = 0;

    bool has_piece() const { return !in.is_done && used_pieces < pieces.size(); }
    const Frame& piece() const { return *pieces[used_pieces]; }
    void drop_piece(int64_t count);
  };

  size_t index_of(int peer) const;
  Message share_of(int rank, int64_t count) const;
  int64_t piece_length(const Message& message) const;
  void check_agreement(int peer, const Envelope& theirs) const;
  void separate_source();
  void plan_first_round();
  void plan(Leg& leg) const;
  void copy_own(int64_t from_first, int64_t to_first, int64_t count);
  bool sum_next_piece();

  const int rank_, ranks_;
  std::vector<Leg> legs_;  // By rank, without its own in a collective.

  bool has_started_ = false;
  schedule::Work work_{};
  Call call_{};
  Envelope envelope_{};
  Elements to_, from_;
  std::vector<char> source_;  // A copy of `from`, if that may overlap `to`.

  bool sums_ = false;  // In this round.
  bool has_second_round_ = false;
  int64_t own_term_offset_ = 0;  // From an element of the sum to this rank's term in `from`.
  std::vector<char> staged_;     // One piece of a view that is not contiguous.
};

}  // namespace tilestitch::ranks

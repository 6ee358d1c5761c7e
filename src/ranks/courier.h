// Carries notes between the ranks' hosts, on a thread of its own: over a socket within a host, and through
// the user's group beyond it. If all ranks share a host, the group is used only until the constructor
// returns.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "ranks/note.h"
#include "ranks/roster.h"
#include "ranks/socket.h"

namespace tilestitch::ranks {

class Courier {
 public:
  using Letters = std::vector<std::pair<int, Note>>;

  // The courier's thread calls these.
  class Recipient {
   public:
    virtual void on_note(int from, Note note) = 0;
    // Nothing more will come from it. `how` is as in "its process has ended".
    virtual void on_lost(int peer, const std::string& how) = 0;
    // What the mailboxes have for other hosts. It goes ahead of the notes that have been posted.
    virtual Letters collect_mail() = 0;

   protected:
    ~Recipient() = default;
  };

  // Waits for all ranks. Throws RunError or ArgumentError.
  Courier(const Group& group, const std::string& device, const Patience& patience);
  ~Courier() { stop(); }

  const Roster& roster() const { return *roster_; }

  void start(Recipient& recipient);
  // Sends what has been posted, and ends the thread.
  void stop();
  bool is_own_thread() const { return std::this_thread::get_id() == thread_.get_id(); }

  // For any thread.
  void post(int to, const Note& note);
  void post_to_all(const Note& note);
  void post_to_remote(const Note& note);
  // Returns when the engine has sent all mail and notes, or after a while.
  void flush();
  // Another host can wake nobody here, so the thread polls: often while this is set, and otherwise seldom.
  void set_urgent(bool is_urgent);

 private:
  struct Link {
    std::unique_ptr<Socket> socket;  // Null for a rank that shares no windows.
    std::mutex sending;
    // The rest is the thread's.
    bool is_heard = true;
    bool is_served = true;          // By the transport.
    bool has_ended_stream = false;  // In the transport.
  };

  void connect_sockets(const Socket& listener, const Patience& patience);
  void serve();
  bool carry_remote();
  bool send_remote();
  void take_delivery(const detail::Transport::Delivery& delivery);
  void await_sockets(int64_t nanos);
  void end_stream(int peer);
  void exchange_farewells();
  void end_transport();
  void wake() const;

  std::unique_ptr<detail::Transport> transport_;
  std::optional<Roster> roster_;
  bool has_remote_ = false;
  std::deque<Link> links_;
  Recipient* recipient_ = nullptr;
  Descriptor bell_;
  std::atomic<bool> is_urgent_ = false, is_stopping_ = false;
  std::once_flag stopped_;
  std::thread thread_;

  std::mutex mutex_;
  std::condition_variable flushed_;
  Letters unsent_;
  uint64_t flushes_asked_ = 0, flushes_done_ = 0;
};

}  // namespace tilestitch::ranks

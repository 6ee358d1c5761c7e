// A second rank for the tests of windows: a forked process, with a socket to the test.
#pragma once

#include <sys/socket.h>
#include <sys/wait.h>

#include <csignal>

#include "ascend/emulated.h"
#include "ascend/host/window.h"

namespace tilestitch::ascend {

inline constexpr uint64_t kGranule = 2 << 20;

// A child cannot use an id that its parent has opened, so this one is left for those that see a single chip.
inline const int kOnlyVisibleId = unused_id();

class Line {
 public:
  explicit Line(int socket = -1) : socket_(socket) {}

  void say(std::string_view text = "go on") const {
    send(socket_.number(), text.data(), text.size(), MSG_NOSIGNAL);
  }

  // Empty once the other side has hung up.
  std::string hear() const {
    std::string text(4096, '\0');
    text.resize(std::max<ssize_t>(recv(socket_.number(), text.data(), text.size(), 0), 0));
    return text;
  }

  // Also a barrier.
  std::string exchange(std::string_view text = "here") const {
    say(text);
    return hear();
  }

 protected:
  Descriptor socket_;
};

// An expectation that fails in the child fails the test, when this is destroyed.
class Peer : public Line {
 public:
  explicit Peer(const std::function<void(const Line&)>& body) {
    int ends[2] = {};
    socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends);
    socket_ = Descriptor(ends[0]);
    const Line theirs(ends[1]);
    std::fflush(nullptr);
    process_ = fork();
    if (process_ != 0) return;
    socket_ = Descriptor();
    EXPECT_NO_THROW(body(theirs));
    std::fflush(nullptr);
    _exit(testing::Test::HasFailure() ? 1 : 0);
  }

  ~Peer() {
    shutdown(socket_.number(), SHUT_RDWR);  // Later children hold the socket too.
    int status = 0;
    waitpid(process_, &status, 0);
    EXPECT_EQ(status, expected_status_);
  }

  void kill() {
    expected_status_ = SIGKILL;
    ::kill(process_, SIGKILL);
  }

 private:
  pid_t process_ = 0;
  int expected_status_ = 0;
};

// Says the handle of a window, and keeps that until it hears anything.
inline Peer idle_peer(uint64_t bytes = 1, int id = unused_id()) {
  return Peer([=](const Line& line) {
    const auto window = make_window(open_npu(id), bytes);
    line.exchange(window->handle());
  });
}

inline uint64_t word_at(const Npu& npu, uint64_t address) {
  uint64_t word = 0;
  copy_to_host(npu, &word, address, sizeof word);
  return word;
}

inline void set_word(const Npu& npu, uint64_t address, uint64_t word) {
  copy_to_device(npu, address, bytes_of(word));
}

}  // namespace tilestitch::ascend

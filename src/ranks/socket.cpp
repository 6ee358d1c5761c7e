#include "ranks/socket.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstring>

#include <fmt/core.h>
#include <tilestitch/error.h>

#include "base/bytes.h"
#include "base/fork.h"
#include "ranks/exchange/tuning.h"

namespace tilestitch::ranks {
namespace {

constexpr timeval kLongestSend{.tv_sec = 10};
constexpr int kAcceptMilliseconds = 20;
constexpr int kSilenceMilliseconds = 10'000;
// Such a name begins with a zero byte.
constexpr size_t kNameOffset = offsetof(sockaddr_un, sun_path) + 1;

void check_call(bool has_worked, const char* action) {
  if (has_worked) return;
  throw RunError(
      fmt::format("cannot {} for the ranks of this host: {}; raise the process's limits, or set "
                  "TILESTITCH_SHARE_WINDOWS=0 for all ranks",
                  action, std::strerror(errno)));
}

}  // namespace

void Socket::open(int listener) {
  const std::scoped_lock lock(fork_mutex());
  file_.adopt(Descriptor(listener < 0 ? socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)
                                      : accept4(listener, nullptr, nullptr, SOCK_CLOEXEC)));
  check_call(static_cast<bool>(file_), "open a socket");
  setsockopt(number(), SOL_SOCKET, SO_SNDTIMEO, &kLongestSend, sizeof kLongestSend);
}

// Linux chooses a name for an address that has none.
void Socket::listen() {
  open(/*listener=*/-1);
  const sockaddr address{.sa_family = AF_UNIX};
  check_call(bind(number(), &address, sizeof address.sa_family) == 0 && ::listen(number(), kMostRanks) == 0,
             "listen");
}

void Socket::connect(const std::string& name) {
  open(/*listener=*/-1);
  sockaddr_un address{.sun_family = AF_UNIX};
  const size_t length = name.copy(address.sun_path + 1, sizeof address.sun_path - 1);
  // If that rank has ended, the socket stays unconnected, and has no peer_process().
  static_cast<void>(::connect(number(), reinterpret_cast<sockaddr*>(&address), kNameOffset + length));
}

bool Socket::accept(const Socket& listener) {
  pollfd watched{listener.number(), POLLIN, 0};
  if (poll(&watched, 1, kAcceptMilliseconds) <= 0) return false;
  open(listener.number());
  return true;
}

std::string Socket::name() const {
  sockaddr_un address{};
  socklen_t size = sizeof address;
  getsockname(number(), reinterpret_cast<sockaddr*>(&address), &size);
  return {address.sun_path + 1, size - kNameOffset};
}

std::string Socket::peer_process() const {
  ucred peer{};
  socklen_t size = sizeof peer;
  const bool is_known = getsockopt(number(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0;
  return is_known && peer.uid == geteuid() ? std::to_string(peer.pid) : "";
}

void Socket::send(std::string_view message) const {
  const uint64_t size = message.size();
  const std::string bytes = std::string(bytes_of(size)).append(message);
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t count = ::send(number(), bytes.data() + done, bytes.size() - done, MSG_NOSIGNAL);
    if (count > 0) {
      done += count;
    } else if (errno != EINTR) {
      if (errno == EAGAIN) shutdown(number(), SHUT_RDWR);
      return;
    }
  }
}

bool Socket::fill() {
  char bytes[16 << 10];
  while (true) {
    const ssize_t count = recv(number(), bytes, sizeof bytes, MSG_DONTWAIT);
    if (count <= 0) return count < 0 && (errno == EAGAIN || errno == EINTR);
    received_.append(bytes, count);
  }
}

std::optional<std::string> Socket::next_message() {
  uint64_t size = 0;
  if (received_.copy(reinterpret_cast<char*>(&size), sizeof size) < sizeof size) return std::nullopt;
  if (received_.size() - sizeof size < size) return std::nullopt;
  std::string message = received_.substr(sizeof size, size);
  received_.erase(0, sizeof size + size);
  return message;
}

std::optional<std::string> Socket::await_message() {
  for (bool is_open = true;;) {
    std::optional<std::string> message = next_message();
    if (message || !is_open) return message;
    pollfd watched{number(), POLLIN, 0};
    is_open = poll(&watched, 1, kSilenceMilliseconds) != 0 && fill();
  }
}

}  // namespace tilestitch::ranks

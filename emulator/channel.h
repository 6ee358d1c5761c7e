// How the stand-in CANN libraries talk to the device process: one socket for memory, and one for each stream.
#pragma once

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

#include "ascend/cann_types.h"

namespace tilestitch::emulator {

// Where the device process finds its control channel.
inline constexpr int kControlSocket = 3;

// With the meaning of a message's values and bytes. A ticket is open until its stream has got past its work.
enum class Request : int32_t {
  // On the control socket.
  Allocate,      // size -> address
  Free,          // address, size
  Write,         // address; bytes
  Read,          // address, size -> bytes
  Fill,          // address, size, byte
  IsInWindow,    // address, size -> whether all of it is mapped and accessible
  Window,        // those of a WindowRequest, which is the first of the bytes
  MapRegisters,  // -> the address of the first cluster's window
  SetOpTimeout,  // seconds
  TakeWarnings,  // -> bytes: those of the cores since the last time
  OpenStream,    // id. The stream's socket follows, and there is no reply.
  AbortStream,   // id, how often it has been aborted
  OpenTicket,    // ticket; the bytes of an upload
  PollTicket,    // ticket -> whether it is closed; the bytes of a download, once

  // On a stream. Only the first has a reply.
  Synchronize,    // -> the stream's first failure; bytes describe it
  LaunchAicpu,    // kernel type, blocks, head offset, Watchdogs; library, NUL, function, NUL, arguments
  LaunchAicore,   // binary's handle, blocks, size of arguments, size of image; arguments, image, entry's stem
  Record,         // ticket
  WaitForTicket,  // ticket
  WaitForValue,   // address, value, test
  WriteValue,     // address, value
  Upload,         // ticket, address
  Download,       // ticket, address, size
  CopyLater,      // to, from, size
  Resume,         // how often it has been aborted
};

// A device knows physical memory by a number, and other devices by a token. A chip is a physical id.
enum class WindowRequest : uint8_t {
  Create,      // size, chip -> number
  Free,        // number
  Export,      // number, kind, the host's process, whether any process may import -> token
  Allow,       // token, kind; the processes that may import
  Import,      // token, kind, the host's process, this chip -> number
  Reserve,     // size, this chip -> address
  Release,     // address
  Map,         // address, size, number
  Unmap,       // address
  SetAccess,   // address, size, whether there is access
  EnablePeer,  // chip
  PollPeer,    // chip -> whether access is on
};

// An AICPU op has two. The firmware's obeys the launch; the scheduler's obeys only rtSetOpExecuteTimeOutV2.
struct Watchdogs {
  static constexpr uint32_t kDefaultSeconds = 28;
  static constexpr uint32_t kUnset = 0;
  static constexpr uint32_t kNever = UINT32_MAX;

  uint32_t launch_seconds;
  uint32_t default_milliseconds;  // How long kDefaultSeconds last on the emulator.
};

struct Message {
  int32_t code;  // A Request, or the status of a reply.
  std::array<uint64_t, 4> values;
  std::string bytes;
};

// Owns one end of a socket. Once the peer is gone, sending does nothing and receiving gives nothing.
class Channel {
 public:
  explicit Channel(int socket) : socket_(socket) {}
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel() { close(socket_); }

  template <class Code>
  void send(Code code, const std::array<uint64_t, 4>& values = {}, std::string_view bytes = {}) const {
    const Header header{static_cast<int64_t>(code), values, bytes.size()};
    if (transfer(::send, reinterpret_cast<const char*>(&header), sizeof header)) {
      transfer(::send, bytes.data(), bytes.size());
    }
  }

  std::optional<Message> receive() const {
    Header header{};
    if (!transfer(::recv, reinterpret_cast<char*>(&header), sizeof header)) return std::nullopt;
    Message message{static_cast<int32_t>(header.code), header.values};
    try {
      message.bytes.resize(header.size);
    } catch (const std::bad_alloc&) {
      discard(header.size);  // So that the next message is read from its start.
      throw;
    }
    if (!transfer(::recv, message.bytes.data(), header.size)) return std::nullopt;
    return message;
  }

  // Whether receive() would return at once, within the time given. A negative time has no limit.
  bool wait(int milliseconds) const {
    pollfd watched{socket_, POLLIN, 0};
    int ready = 0;
    do ready = poll(&watched, 1, milliseconds);
    while (ready < 0 && errno == EINTR);
    return ready > 0;
  }

  void send_socket(int socket) const {
    DescriptorMessage carrier;
    std::memcpy(CMSG_DATA(CMSG_FIRSTHDR(&carrier.message)), &socket, sizeof socket);
    sendmsg(socket_, &carrier.message, MSG_NOSIGNAL);
  }

  int receive_socket() const {
    DescriptorMessage carrier;
    int socket = -1;
    if (recvmsg(socket_, &carrier.message, 0) > 0 && carrier.message.msg_controllen > 0) {
      std::memcpy(&socket, CMSG_DATA(CMSG_FIRSTHDR(&carrier.message)), sizeof socket);
    }
    return socket;
  }

 private:
  struct Header {
    int64_t code;
    std::array<uint64_t, 4> values;
    uint64_t size;
  };

  // One byte, with room for one descriptor.
  struct DescriptorMessage {
    DescriptorMessage() { *CMSG_FIRSTHDR(&message) = {CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS}; }
    char byte = 0;
    iovec data{&byte, 1};
    alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {};
    msghdr message{nullptr, 0, &data, 1, control, sizeof control, 0};
  };

  void discard(size_t size) const {
    char bytes[4096];
    for (size_t done = 0; done < size; done += sizeof bytes)
      transfer(::recv, bytes, std::min(sizeof bytes, size - done));
  }

  template <class Call, class Byte>
  bool transfer(Call call, Byte* bytes, size_t size) const {
    for (size_t done = 0; done < size;) {
      const ssize_t count = call(socket_, bytes + done, size - done, MSG_NOSIGNAL);
      if (count == 0 || (count < 0 && errno != EINTR)) return false;
      if (count > 0) done += count;
    }
    return true;
  }

  int socket_;
};

// A failed check or a device fault: the status that the host gets, and the text of aclGetRecentErrMsg.
struct Refusal {
  cann::Status status;
  std::string reason;
};

// The reason of a status that is an answer, and leaves no message.
inline constexpr std::string_view kUnlogged;

inline void require(bool condition, cann::Status status, std::string_view reason) {
  if (!condition) throw Refusal{status, std::string(reason)};
}

inline void require_valid(bool condition, std::string_view reason) {
  require(condition, cann::kInvalidParameter, reason);
}

}  // namespace tilestitch::emulator

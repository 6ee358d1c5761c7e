// Unix sockets between the ranks of a host. They have no file, and one closes when its process ends in any
// way.
#pragma once

#include <optional>
#include <string>

#include "base/descriptor.h"

namespace tilestitch::ranks {

// One thread may send while another receives.
class Socket {
 public:
  // These throw RunError.
  void listen();
  void connect(const std::string& name);
  // False if nobody has connected within a moment.
  bool accept(const Socket& listener);

  std::string name() const;
  // The id of the process at the other end, if that is this user's.
  std::string peer_process() const;
  int number() const { return file_.number(); }

  // A peer that is gone, or reads nothing for long, gets nothing more, and its socket then shows as closed.
  void send(std::string_view message) const;
  // Takes what has come, without waiting. False once the other end has closed.
  bool fill();
  std::optional<std::string> next_message();
  // Nothing if the other end closes, or is silent for long.
  std::optional<std::string> await_message();

 private:
  void open(int listener);

  UninheritedDescriptor file_;
  std::string received_;
};

}  // namespace tilestitch::ranks

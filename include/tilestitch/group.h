// The processes that run a program together. <tilestitch/mpi.h> makes a group of an MPI communicator.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include <tilestitch/detail/abi.h>

namespace tilestitch {
namespace detail {

// One device's use of the engine that started the ranks. One thread at a time calls it, and no call waits for
// a peer but separate(). Messages keep their order, and an empty one is the last from its sender.
class Transport {
 public:
  struct Delivery {
    int from;
    std::string bytes;
    std::string failure;  // Why nothing more will come from that rank, if the engine has lost it.
  };

  virtual ~Transport() = default;

  virtual int rank() const = 0;
  virtual int ranks() const = 0;
  virtual void send(int to, std::string bytes) = 0;
  virtual std::optional<Delivery> receive() = 0;
  virtual bool has_sent_all() = 0;
  // One message has come from each rank, and none sends its second before this call. From now on they must
  // stay apart from the host's own, and another thread makes the calls if `is_threaded`.
  virtual void separate(bool is_threaded) = 0;
  // The last call that uses the engine.
  virtual void close() noexcept = 0;
  // For any thread. `wait` ends only once another has made its calls.
  virtual void allow_calls_during(const std::function<void()>& wait) { wait(); }
};

// Before the engine ends: every device of this process leaves its group. The other ranks are told the cause,
// if any.
TILESTITCH_API void leave_groups(const std::string& cause);

}  // namespace detail

// By default there is none, and the process is alone.
struct Group {
  std::function<std::unique_ptr<detail::Transport>()> _connect;
};

}  // namespace tilestitch

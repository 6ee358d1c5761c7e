// The host's side of the emulated devices, and the handles that CANN gives out.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "channel.h"
#include "part.h"

namespace tilestitch::emulator {

// Which chip this copy of the libraries stands for.
extern const Part kPart;

// The value of an environment variable that holds a count.
uint32_t setting(const char* name, uint32_t otherwise);

Part configured_part();
uint32_t installed_devices();
// Of the visible devices.
std::vector<uint32_t> driver_ids();
uint32_t driver_id_of(int32_t logical_id);

// Whatever a handle stands for. Handles are never reused, so a dead one is always noticed.
struct Object {
  virtual ~Object() = default;
};

cann::Handle publish(std::shared_ptr<Object> object);
void withdraw(cann::Handle handle);
std::shared_ptr<Object> find_object(cann::Handle handle);
bool any_object(const std::function<bool(const Object&)>& matches);

template <class Kind>
std::shared_ptr<Kind> find(cann::Handle handle) {
  auto object = std::dynamic_pointer_cast<Kind>(find_object(handle));
  require(object != nullptr, cann::kInvalidHandle, "the handle is dead or of another kind");
  return object;
}

class StreamChannel;

// A device has one that rtSetDevice selects, and those that rtCtxCreate makes. A stream belongs to one.
struct Context : Object {
  // Null if the thread has none.
  static cann::Handle current();
  static void set_current(cann::Handle handle);

  explicit Context(int32_t logical_id);

  const int32_t logical_id;
  const uint32_t driver_id;
};

// One device process. Any thread may use it.
class DeviceProcess : public std::enable_shared_from_this<DeviceProcess> {
 public:
  // Takes a reference to the device, makes it this thread's, and starts its process if there is none.
  static void set(int32_t logical_id);
  static bool is_set();
  static std::shared_ptr<DeviceProcess> current();
  static std::shared_ptr<DeviceProcess> by_driver_id(uint32_t id);
  // Drops a reference. Only a forced reset restarts the process, which clears its fault, its latches and its
  // caches.
  static void reset(int32_t logical_id, bool force);
  // For every device of this process, open now or later.
  static void set_op_timeout(uint32_t seconds);

  explicit DeviceProcess(const Part& part);
  ~DeviceProcess();

  const Part& part() const { return part_; }
  void set_faulted() { faulted_ = true; }
  void require_healthy() const;

  uint64_t allocate(uint64_t size);
  void free(uint64_t address);
  void write(uint64_t address, std::string_view bytes);
  void read(uint64_t address, char* bytes, uint64_t size);
  void require_allocated(uint64_t address, uint64_t size);
  uint64_t register_window();
  const std::string& take_warnings();

  std::shared_ptr<StreamChannel> open_stream();
  std::shared_ptr<StreamChannel> default_stream();
  void abort_stream(uint64_t id, uint64_t count);

  uint64_t open_ticket(std::string_view upload = {});
  bool is_closed(uint64_t ticket);
  // A ticket whose bytes go to `destination` when deliver_downloads() finds it closed.
  uint64_t open_download(char* destination);
  void deliver_downloads();

  // On the control socket. Throws the device's refusal.
  Message ask(Request request, const std::array<uint64_t, 4>& values = {}, std::string_view bytes = {});

 private:
  const Part part_;
  pid_t process_ = 0;
  std::atomic<bool> faulted_ = false;
  std::atomic<uint64_t> last_id_ = 0;  // Of streams and tickets.
  std::recursive_mutex mutex_;         // Guards what follows.
  std::optional<Channel> control_;
  std::map<uint64_t, uint64_t> allocations_;  // Address to size.
  std::string warnings_;
  std::map<uint64_t, char*> downloads_;  // By their tickets.

  // A lock of its own: opening a stream locks the tables, which must never be done under mutex_.
  std::mutex default_stream_mutex_;
  std::shared_ptr<StreamChannel> default_stream_;
};

class StreamChannel : public Object {
 public:
  // A null handle is the current device's default stream. Checks the handle first, then the thread's device.
  static std::shared_ptr<StreamChannel> of_current_device(cann::Handle handle);

  StreamChannel(const std::shared_ptr<DeviceProcess>& device, uint64_t id, int socket)
      : device_(device), id_(id), channel_(socket) {}

  void launch(Request request, const std::array<uint64_t, 4>& values, std::string_view bytes);
  // Whether all that was launched has ended, well or not.
  bool query();
  // Gives a failure once.
  void synchronize(int32_t milliseconds);
  // Ends the work that is running, unless it is an AICPU op, and drops the rest.
  void abort();

 private:
  bool wait(int32_t milliseconds);

  const cann::Handle context_ = Context::current();
  std::weak_ptr<DeviceProcess> device_;
  const uint64_t id_;
  std::atomic<uint64_t> aborts_ = 0;
  Channel channel_;
  std::mutex sending_;
  std::mutex receiving_;
  uint64_t asked_ = 0;     // Synchronize requests; guarded by sending_.
  bool launched_ = true;   // Since the last of them; guarded by sending_.
  uint64_t answered_ = 0;  // Guarded by receiving_, as is the last answer.
  Message answer_{};
};

}  // namespace tilestitch::emulator

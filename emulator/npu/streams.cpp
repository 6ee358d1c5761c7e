// The streams, each on a thread of its own, and the tickets by which they wait for each other and the host.
#include <pthread.h>

#include <atomic>
#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <thread>

#include "npu/npu.h"

namespace tilestitch::emulator {
namespace {

// Work that fails to wait for a copy would mostly get away with it, if the copy were made at once.
constexpr std::chrono::milliseconds kCopyDelay{10};
constexpr std::chrono::microseconds kValuePollInterval{200};

struct Stream {
  uint64_t number = number_stream();
  std::optional<pthread_t> thread;  // Guarded by `tables_mutex`.
  std::atomic<uint64_t> aborts = 0;
  std::atomic<uint64_t> resumed_after = 0;

  bool is_aborting() const { return aborts > resumed_after; }
};

std::mutex tables_mutex;  // Guards what follows.
std::condition_variable changed;
std::map<uint64_t, std::shared_ptr<Stream>> open_streams;  // By the host's id.
std::map<uint64_t, std::string> open_tickets;              // With the bytes of an upload.
std::map<uint64_t, std::string> downloads;                 // By their closed tickets.

thread_local const Stream* this_stream = nullptr;

std::string bytes_of_ticket(uint64_t ticket) {
  const std::lock_guard lock(tables_mutex);
  return std::move(open_tickets[ticket]);
}

void close_ticket(uint64_t ticket) {
  const std::lock_guard lock(tables_mutex);
  open_tickets.erase(ticket);
  changed.notify_all();
}

bool passes(cann::ValueTest test, uint64_t word, uint64_t value) {
  switch (test) {
    case cann::ValueTest::AtLeast:
      return static_cast<int64_t>(word - value) >= 0;
    case cann::ValueTest::Equal:
      return word == value;
    case cann::ValueTest::AnyBit:
      return (word & value) != 0;
    default:
      return ~(word | value) != 0;
  }
}

void require_mapped(uint64_t address, uint64_t size) {
  require(is_allocated(address, size), cann::kSuspectedRemoteError,
          "a stream has reached memory that was freed while its work was waiting");
}

void wait_for_value(uint64_t address, uint64_t value, cann::ValueTest test) {
  for (; !stream_is_aborting(); std::this_thread::sleep_for(kValuePollInterval)) {
    require_mapped(address, sizeof value);
    if (passes(test, std::atomic_ref(*reinterpret_cast<uint64_t*>(address)), value)) return;
  }
}

void copy_in(uint64_t address, std::string_view bytes) {
  require_mapped(address, bytes.size());
  write_memory(address, bytes);
  outdate_kernels(address, bytes.size());
  notice_host_copy();
}

void perform(const Message& message, const Stream& stream) {
  const auto [first, second, third, fourth] = message.values;
  switch (static_cast<Request>(message.code)) {
    case Request::LaunchAicpu:
      return run_on_aicpu(message);
    case Request::LaunchAicore:
      return run_on_aicores(message, stream.number);
    case Request::Upload:
      std::this_thread::sleep_for(kCopyDelay);
      return copy_in(second, bytes_of_ticket(first));
    case Request::Download: {
      require_mapped(second, third);
      const std::lock_guard lock(tables_mutex);
      downloads[first] = read_memory(second, third);
      return;
    }
    case Request::CopyLater:
      std::this_thread::sleep_for(kCopyDelay);
      require_mapped(second, third);
      return copy_in(first, read_memory(second, third));
    case Request::WaitForTicket: {
      std::unique_lock lock(tables_mutex);
      return changed.wait(
          lock, [&, ticket = first] { return !open_tickets.contains(ticket) || stream.is_aborting(); });
    }
    case Request::WaitForValue:
      return wait_for_value(first, second, static_cast<cann::ValueTest>(third));
    case Request::WriteValue:
      return copy_in(first, {reinterpret_cast<const char*>(&message.values[1]), sizeof second});
    default:
      return;
  }
}

// Takes what the host sends at once, so that the host does not wait while the stream does.
class Backlog {
 public:
  explicit Backlog(const Channel& channel) : reader_([this, &channel] { read(channel); }) {}

  // Nothing once the host has closed the stream.
  std::optional<Message> take() {
    std::unique_lock lock(mutex_);
    arrived_.wait(lock, [this] { return !messages_.empty(); });
    std::optional<Message> message = std::move(messages_.front());
    messages_.pop_front();
    return message;
  }

 private:
  void read(const Channel& channel) {
    for (bool is_open = true; is_open;) {
      std::optional<Message> message = channel.receive();
      is_open = message.has_value();
      const std::lock_guard lock(mutex_);
      messages_.push_back(std::move(message));
      arrived_.notify_one();
    }
  }

  std::mutex mutex_;
  std::condition_variable arrived_;
  std::deque<std::optional<Message>> messages_;
  std::jthread reader_;
};

// Work runs in order. After a failure the rest is dropped, but its tickets still close.
void serve_stream(int socket, uint64_t id, const std::shared_ptr<Stream>& stream) {
  const Channel channel(socket);
  this_stream = stream.get();
  {
    const std::lock_guard lock(tables_mutex);
    stream->thread = pthread_self();
  }
  Refusal failure{};
  Backlog backlog(channel);
  while (const std::optional<Message> message = backlog.take()) {
    const auto request = static_cast<Request>(message->code);
    if (request == Request::Synchronize) channel.send(failure.status, {}, failure.reason);
    if (request == Request::Resume) stream->resumed_after = message->values[0];
    try {
      if (failure.status == 0 && !stream->is_aborting()) perform(*message, *stream);
    } catch (const Refusal& refusal) {
      failure = refusal;
    } catch (const std::exception& error) {
      failure = {cann::kAicpuException, std::string("an op threw: ") + error.what()};
    }
    if (request == Request::Record || request == Request::Upload || request == Request::Download)
      close_ticket(message->values[0]);
  }
  const std::lock_guard lock(tables_mutex);
  open_streams.erase(id);
}

}  // namespace

void open_stream(uint64_t id, int socket) {
  const auto stream = std::make_shared<Stream>();
  const std::lock_guard lock(tables_mutex);
  open_streams[id] = stream;
  std::thread(serve_stream, socket, id, stream).detach();
}

void abort_stream(uint64_t id, uint64_t count) {
  const std::lock_guard lock(tables_mutex);
  const auto found = open_streams.find(id);
  if (found == open_streams.end()) return;
  Stream& stream = *found->second;
  stream.aborts = count;
  changed.notify_all();
  if (stream.thread) pthread_kill(*stream.thread, kAbortSignal);
}

bool stream_is_aborting() {
  return this_stream != nullptr && this_stream->is_aborting();
}

void open_ticket(uint64_t ticket, std::string bytes) {
  const std::lock_guard lock(tables_mutex);
  open_tickets[ticket] = std::move(bytes);
}

std::optional<std::string> take_if_closed(uint64_t ticket) {
  const std::lock_guard lock(tables_mutex);
  if (open_tickets.contains(ticket)) return std::nullopt;
  auto download = downloads.extract(ticket);
  return download ? std::move(download.mapped()) : "";
}

}  // namespace tilestitch::emulator

// CANN's calls for streams, events and the copies that they order.
#include <thread>

#include "host/device.h"
#include "host/export.h"

namespace tilestitch::emulator {
namespace {

using namespace cann;

// A wait or a query is for the last time that it was recorded.
struct Event : Object {
  const std::shared_ptr<DeviceProcess> device = DeviceProcess::current();
  std::atomic<uint64_t> ticket = 0;
};

void create_stream(Handle* stream, int32_t /*priority*/) {
  Handle& created = result(stream);
  created = publish(DeviceProcess::current()->open_stream());
}

void create_plain_stream(Handle* stream) {
  create_stream(stream, 0);
}

void destroy_stream(Handle stream) {
  require_valid(stream != nullptr, "the stream is null");
  StreamChannel::of_current_device(stream);
  withdraw(stream);
}

void synchronize_within(Handle stream, int32_t milliseconds) {
  require_valid(milliseconds > 0 || milliseconds == -1, "the time must be positive, or -1");
  StreamChannel::of_current_device(stream)->synchronize(milliseconds);
  DeviceProcess::current()->deliver_downloads();
}

void synchronize(Handle stream) {
  synchronize_within(stream, -1);
}

void query(Handle stream) {
  require(StreamChannel::of_current_device(stream)->query(), kStreamBusy, kUnlogged);
  DeviceProcess::current()->deliver_downloads();
}

void abort_work(Handle stream) {
  StreamChannel::of_current_device(stream)->abort();
}

void create_event(Handle* event) {
  Handle& created = result(event);
  created = publish(std::make_shared<Event>());
}

std::shared_ptr<Event> find_event(Handle event) {
  require_valid(event != nullptr, "the event is null");
  return find<Event>(event);
}

void destroy_event(Handle event) {
  find_event(event);
  withdraw(event);
}

void record(Handle handle, Handle stream) {
  const auto event = find_event(handle);
  const auto queue = StreamChannel::of_current_device(stream);
  require_valid(event->device == DeviceProcess::current(), "the event is another device's");
  const uint64_t ticket = event->device->open_ticket();
  queue->launch(Request::Record, {ticket}, {});
  event->ticket = ticket;
}

void wait_for_event(Handle stream, Handle handle) {
  const auto event = find_event(handle);
  const auto queue = StreamChannel::of_current_device(stream);
  require(event->device == DeviceProcess::current(), kNotSupported,
          "the emulator has no waits between devices");
  queue->launch(Request::WaitForTicket, {event->ticket}, {});
}

bool has_passed(const Event& event, uint64_t ticket) {
  if (!event.device->is_closed(ticket)) return false;
  event.device->deliver_downloads();
  return true;
}

void query_event(Handle handle) {
  const auto event = find_event(handle);
  require(has_passed(*event, event->ticket), kEventBusy, kUnlogged);
}

void synchronize_event(Handle handle) {
  const auto event = find_event(handle);
  for (const uint64_t ticket = event->ticket; !has_passed(*event, ticket);)
    std::this_thread::sleep_for(std::chrono::microseconds(200));
}

uint64_t word_at(const void* address) {
  const auto word = reinterpret_cast<uint64_t>(address);
  require_valid(word % sizeof word == 0, "the address is not aligned");
  DeviceProcess::current()->require_allocated(word, sizeof word);
  return word;
}

void wait_for_value(const void* address, uint64_t value, ValueTest test, Handle stream) {
  require_valid(test <= ValueTest::AnyClearBit, "no such test");
  const uint64_t word = word_at(address);
  StreamChannel::of_current_device(stream)->launch(Request::WaitForValue,
                                                   {word, value, static_cast<uint64_t>(test)}, {});
}

void write_value(const void* address, uint64_t value, uint32_t /*flag*/, Handle stream) {
  const uint64_t word = word_at(address);
  StreamChannel::of_current_device(stream)->launch(Request::WriteValue, {word, value}, {});
}

// The host's memory is read at once. It is written only by a wait or a query that finds the copy made.
void copy_later(char* to, uint64_t capacity, const char* from, uint64_t size, CopyKind kind, Handle stream) {
  if (size == 0) return;
  require_copy(to, capacity, from, size, kind);
  const auto queue = StreamChannel::of_current_device(stream);
  const auto device = DeviceProcess::current();
  const auto target = reinterpret_cast<uint64_t>(to), source = reinterpret_cast<uint64_t>(from);
  if (kind != CopyKind::DeviceToHost) device->require_allocated(target, size);
  if (kind != CopyKind::HostToDevice) device->require_allocated(source, size);
  if (kind == CopyKind::HostToDevice) {
    queue->launch(Request::Upload, {device->open_ticket({from, size}), target}, {});
  } else if (kind == CopyKind::DeviceToHost) {
    queue->launch(Request::Download, {device->open_download(to), source, size}, {});
  } else {
    queue->launch(Request::CopyLater, {target, source, size}, {});
  }
}

}  // namespace

TILESTITCH_EXPORT(rtStreamCreate, create_stream)
TILESTITCH_EXPORT(rtStreamDestroy, destroy_stream)
TILESTITCH_EXPORT(rtStreamQuery, query)
TILESTITCH_EXPORT(rtStreamSynchronize, synchronize)
TILESTITCH_EXPORT(rtStreamSynchronizeWithTimeout, synchronize_within)
TILESTITCH_EXPORT(rtStreamAbort, abort_work)
TILESTITCH_EXPORT(rtStreamWaitEvent, wait_for_event)
TILESTITCH_EXPORT(rtEventCreate, create_event)
TILESTITCH_EXPORT(rtEventDestroy, destroy_event)
TILESTITCH_EXPORT(rtEventRecord, record)
TILESTITCH_EXPORT(rtEventQuery, query_event)
TILESTITCH_EXPORT(rtEventSynchronize, synchronize_event)
TILESTITCH_EXPORT(rtsValueWait, wait_for_value)
TILESTITCH_EXPORT(rtsValueWrite, write_value)
TILESTITCH_EXPORT(rtMemcpyAsync, copy_later)

// As host programs usually spell them.
TILESTITCH_EXPORT(aclrtCreateStream, create_plain_stream)
TILESTITCH_EXPORT(aclrtDestroyStream, destroy_stream)
TILESTITCH_EXPORT(aclrtSynchronizeStream, synchronize)
TILESTITCH_EXPORT(aclrtStreamWaitEvent, wait_for_event)
TILESTITCH_EXPORT(aclrtCreateEvent, create_event)
TILESTITCH_EXPORT(aclrtDestroyEvent, destroy_event)
TILESTITCH_EXPORT(aclrtRecordEvent, record)
TILESTITCH_EXPORT(aclrtSynchronizeEvent, synchronize_event)
TILESTITCH_EXPORT(aclrtValueWait, wait_for_value)
TILESTITCH_EXPORT(aclrtValueWrite, write_value)
TILESTITCH_EXPORT(aclrtMemcpyAsync, copy_later)

}  // namespace tilestitch::emulator

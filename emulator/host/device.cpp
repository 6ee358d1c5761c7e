#include "host/device.h"

#include <dlfcn.h>
#include <pthread.h>
#include <spawn.h>
#include <sys/wait.h>

#include <algorithm>
#include <filesystem>
#include <sstream>
#include <utility>

#include "base/descriptor.h"

namespace tilestitch::emulator {
namespace {

constexpr uint64_t kCopyPieceBytes = 1 << 20;
constexpr char kCrashed[] = "the AICPU's process crashed";

struct Tables {
  std::recursive_mutex mutex;
  std::map<cann::Handle, std::shared_ptr<Object>> objects;
  std::map<uint32_t, std::shared_ptr<DeviceProcess>> devices;  // By the driver's id.
  std::map<uint32_t, int64_t> references;
  std::map<uint32_t, cann::Handle> primary_contexts;
  uint32_t op_timeout_seconds = 0;
};

// Never destroyed: other libraries' destructors may still make calls.
Tables& tables = *new Tables;

// A forked child starts with no device. The parent's tables are left as they are, since they may be locked.
[[gnu::constructor]] void forget_devices_at_fork() {
  pthread_atfork(nullptr, nullptr, [] { new (&tables) Tables; });
}

thread_local cann::Handle thread_context = nullptr;

std::array<int, 2> socket_pair() {
  std::array<int, 2> ends{};
  const bool opened = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0;
  Descriptor ours(opened ? ends[0] : -1);
  Descriptor theirs(opened ? ends[1] : -1);
  require(ours && theirs, cann::kDriverError, "the emulator is out of file descriptors");
  return {ours.release(), theirs.release()};
}

// This library is <emulator>/<chip>/lib64/..., and the device's program is <emulator>/npu.
std::string device_program() {
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(&device_program), &library);
  return std::filesystem::path(library.dli_fname).parent_path() / "../../npu";
}

}  // namespace

uint32_t setting(const char* name, uint32_t otherwise) {
  const char* text = std::getenv(name);
  if (text == nullptr || *text == '\0') return otherwise;
  char* end = nullptr;
  const uint64_t value = std::strtoul(text, &end, 10);
  require(*end == '\0' && value <= UINT16_MAX, cann::kInternalError,
          std::string(name) + " must be a whole number up to 65535, not '" + text + "'");
  return value;
}

Part configured_part() {
  Part part = kPart;
  part.clusters = setting("TILESTITCH_EMULATOR_CLUSTERS", part.clusters);
  require(part.clusters >= 1 && part.clusters <= part.slots, cann::kInternalError,
          "TILESTITCH_EMULATOR_CLUSTERS must be from 1 to " + std::to_string(part.slots));
  part.standstill_milliseconds = setting("TILESTITCH_EMULATOR_STANDSTILL_MS", part.standstill_milliseconds);
  return part;
}

uint32_t installed_devices() {
  return setting("TILESTITCH_EMULATOR_DEVICES", 8);
}

std::vector<uint32_t> driver_ids() {
  const uint32_t installed = installed_devices();
  std::vector<uint32_t> ids;
  if (const char* visible = std::getenv("ASCEND_RT_VISIBLE_DEVICES");
      visible != nullptr && *visible != '\0') {
    std::istringstream list(visible);
    for (uint32_t id = 0; list >> id && id < installed; list.ignore()) ids.push_back(id);
    return ids;
  }
  for (uint32_t id = 0; id < installed; ++id) ids.push_back(id);
  return ids;
}

uint32_t driver_id_of(int32_t logical_id) {
  const std::vector<uint32_t> ids = driver_ids();
  require(static_cast<uint32_t>(logical_id) < ids.size(), cann::kInvalidDevice, "no such device");
  return ids[logical_id];
}

cann::Handle publish(std::shared_ptr<Object> object) {
  const std::lock_guard lock(tables.mutex);
  static uintptr_t last_handle = 0x1000;
  auto* handle = reinterpret_cast<cann::Handle>(last_handle += 8);
  tables.objects[handle] = std::move(object);
  return handle;
}

void withdraw(cann::Handle handle) {
  const std::lock_guard lock(tables.mutex);
  tables.objects.erase(handle);
}

std::shared_ptr<Object> find_object(cann::Handle handle) {
  const std::lock_guard lock(tables.mutex);
  const auto found = tables.objects.find(handle);
  return found != tables.objects.end() ? found->second : nullptr;
}

bool any_object(const std::function<bool(const Object&)>& matches) {
  const std::lock_guard lock(tables.mutex);
  return std::ranges::any_of(tables.objects, [&](const auto& entry) { return matches(*entry.second); });
}

Context::Context(int32_t logical_id) : logical_id(logical_id), driver_id(driver_id_of(logical_id)) {}

cann::Handle Context::current() {
  const std::lock_guard lock(tables.mutex);
  const bool lives =
      find_object(thread_context) && tables.references[find<Context>(thread_context)->driver_id] > 0;
  return lives ? thread_context : nullptr;
}

void Context::set_current(cann::Handle handle) {
  require_valid(handle == nullptr || find_object(handle), "the context has been destroyed");
  thread_context = handle;
}

void DeviceProcess::set(int32_t logical_id) {
  const uint32_t id = driver_id_of(logical_id);
  const std::lock_guard lock(tables.mutex);
  if (!tables.devices[id]) {
    tables.devices[id] = std::make_shared<DeviceProcess>(configured_part());
    tables.devices[id]->ask(Request::SetOpTimeout, {tables.op_timeout_seconds});
  }
  cann::Handle& primary = tables.primary_contexts[id];
  if (primary == nullptr) primary = publish(std::make_shared<Context>(logical_id));
  ++tables.references[id];
  thread_context = primary;
}

bool DeviceProcess::is_set() {
  return Context::current() != nullptr;
}

std::shared_ptr<DeviceProcess> DeviceProcess::current() {
  require(is_set(), cann::kNoContext, "this thread has not called rtSetDevice");
  return by_driver_id(find<Context>(thread_context)->driver_id);
}

std::shared_ptr<DeviceProcess> DeviceProcess::by_driver_id(uint32_t id) {
  const std::lock_guard lock(tables.mutex);
  require(tables.references[id] > 0, cann::kHalProcessExited,
          "this process has not opened a device of that driver id");
  return tables.devices[id];
}

void DeviceProcess::reset(int32_t logical_id, bool force) {
  const uint32_t id = driver_id_of(logical_id);
  const std::lock_guard lock(tables.mutex);
  int64_t& references = tables.references[id];
  require(references > 0 || force, cann::kContextRelease, "the device is not set");
  references = force ? 0 : references - 1;
  if (!force) return;
  tables.devices.erase(id);
  withdraw(std::exchange(tables.primary_contexts[id], nullptr));
}

void DeviceProcess::set_op_timeout(uint32_t seconds) {
  const std::lock_guard lock(tables.mutex);
  for (const auto& [id, device] : tables.devices) {
    if (!device) continue;
    device->require_healthy();
    device->ask(Request::SetOpTimeout, {seconds});
  }
  tables.op_timeout_seconds = seconds;
}

DeviceProcess::DeviceProcess(const Part& part) : part_(part) {
  const auto [ours, theirs] = socket_pair();
  control_.emplace(ours);
  std::string program = device_program();
  std::string chip = std::to_string(static_cast<int>(part.chip));
  std::string clusters = std::to_string(part.clusters);
  std::string standstill = std::to_string(part.standstill_milliseconds);
  char* const arguments[] = {program.data(), chip.data(), clusters.data(), standstill.data(), nullptr};

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, theirs, kControlSocket);
  const int error = posix_spawn(&process_, program.c_str(), &actions, nullptr, arguments, environ);
  posix_spawn_file_actions_destroy(&actions);
  close(theirs);
  require(error == 0, cann::kDriverError, "cannot start " + program + ": " + std::strerror(error));
}

DeviceProcess::~DeviceProcess() {
  control_.reset();
  waitpid(process_, nullptr, 0);
}

void DeviceProcess::require_healthy() const {
  require(!faulted_, cann::kDriverError, "the device is faulted");
}

Message DeviceProcess::ask(Request request, const std::array<uint64_t, 4>& values, std::string_view bytes) {
  const std::lock_guard lock(mutex_);
  control_->send(request, values, bytes);
  std::optional<Message> reply = control_->receive();
  if (!reply) {
    faulted_ = true;
    throw Refusal{cann::kChannelClosed, "the device's process has ended"};
  }
  require(reply->code == 0, reply->code, reply->bytes);
  return std::move(*reply);
}

uint64_t DeviceProcess::allocate(uint64_t size) {
  require_healthy();
  require(size > 0, cann::kDriverError, "the size is 0");
  require(size <= kMemoryBytes, cann::kOutOfMemory, "the device has 64 GiB");
  const std::lock_guard lock(mutex_);
  const uint64_t address = ask(Request::Allocate, {size}).values[0];
  allocations_[address] = (size + 31) / 32 * 32;
  return address;
}

void DeviceProcess::free(uint64_t address) {
  const std::lock_guard lock(mutex_);
  const auto allocation = allocations_.extract(address);
  require_valid(!allocation.empty(), "the address is not from rtMalloc");
  ask(Request::Free, {address, allocation.mapped()});
}

void DeviceProcess::require_allocated(uint64_t address, uint64_t size) {
  const std::lock_guard lock(mutex_);
  const auto after = allocations_.upper_bound(address);
  const uint64_t end = after == allocations_.begin() ? 0 : std::prev(after)->first + std::prev(after)->second;
  if (address < end && size <= end - address) return;
  require_valid(ask(Request::IsInWindow, {address, size}).values[0] != 0,
                "the range is not within one allocation of device memory");
}

void DeviceProcess::write(uint64_t address, std::string_view bytes) {
  const std::lock_guard lock(mutex_);
  require_allocated(address, bytes.size());
  for (uint64_t done = 0; done < bytes.size(); done += kCopyPieceBytes) {
    ask(Request::Write, {address + done}, bytes.substr(done, kCopyPieceBytes));
  }
}

void DeviceProcess::read(uint64_t address, char* bytes, uint64_t size) {
  const std::lock_guard lock(mutex_);
  require_allocated(address, size);
  for (uint64_t done = 0; done < size; done += kCopyPieceBytes) {
    const uint64_t piece = std::min(kCopyPieceBytes, size - done);
    ask(Request::Read, {address + done, piece}).bytes.copy(bytes + done, piece);
  }
}

uint64_t DeviceProcess::register_window() {
  require(!faulted_, cann::kHalNoProcess, "the device is faulted");
  return ask(Request::MapRegisters).values[0];
}

const std::string& DeviceProcess::take_warnings() {
  const std::lock_guard lock(mutex_);
  return warnings_ = ask(Request::TakeWarnings).bytes;
}

std::shared_ptr<StreamChannel> DeviceProcess::open_stream() {
  require_healthy();
  const auto [ours, theirs] = socket_pair();
  const uint64_t id = ++last_id_;
  auto stream = std::make_shared<StreamChannel>(shared_from_this(), id, ours);
  const std::lock_guard lock(mutex_);
  control_->send(Request::OpenStream, {id});
  control_->send_socket(theirs);
  close(theirs);
  return stream;
}

std::shared_ptr<StreamChannel> DeviceProcess::default_stream() {
  const std::lock_guard lock(default_stream_mutex_);
  if (!default_stream_) default_stream_ = open_stream();
  return default_stream_;
}

void DeviceProcess::abort_stream(uint64_t id, uint64_t count) {
  ask(Request::AbortStream, {id, count});
}

uint64_t DeviceProcess::open_ticket(std::string_view upload) {
  require_healthy();
  const uint64_t ticket = ++last_id_;
  ask(Request::OpenTicket, {ticket}, upload);
  return ticket;
}

bool DeviceProcess::is_closed(uint64_t ticket) {
  return ask(Request::PollTicket, {ticket}).values[0] != 0;
}

uint64_t DeviceProcess::open_download(char* destination) {
  const std::lock_guard lock(mutex_);
  return downloads_.emplace(open_ticket(), destination).first->first;
}

void DeviceProcess::deliver_downloads() {
  const std::lock_guard lock(mutex_);
  std::erase_if(downloads_, [this](const auto& download) {
    const Message reply = ask(Request::PollTicket, {download.first});
    reply.bytes.copy(download.second, reply.bytes.size());
    return reply.values[0] != 0;
  });
}

std::shared_ptr<StreamChannel> StreamChannel::of_current_device(cann::Handle handle) {
  if (handle == nullptr) return DeviceProcess::current()->default_stream();
  auto stream = find<StreamChannel>(handle);
  require(stream->device_.lock() == DeviceProcess::current() && stream->context_ == Context::current(),
          cann::kForeignStream, "the stream is another context's");
  return stream;
}

void StreamChannel::launch(Request request, const std::array<uint64_t, 4>& values, std::string_view bytes) {
  DeviceProcess::current()->require_healthy();
  const std::lock_guard lock(sending_);
  channel_.send(request, values, bytes);
  launched_ = true;
}

bool StreamChannel::wait(int32_t milliseconds) {
  uint64_t awaited = 0;
  {
    const std::lock_guard lock(sending_);
    if (std::exchange(launched_, false)) {
      channel_.send(Request::Synchronize);
      ++asked_;
    }
    awaited = asked_;
  }
  const std::lock_guard lock(receiving_);
  for (; answered_ < awaited; ++answered_) {
    if (!channel_.wait(milliseconds)) return false;
    answer_ = channel_.receive().value_or(Message{cann::kAicpuException, {}, kCrashed});
  }
  return true;
}

// CANN's monitor lets a stream move past a failure that the firmware has recorded. Whether it records an op's
// refusal is not known, so here only a wait does.
bool StreamChannel::query() {
  if (!wait(1)) return false;  // The moment's delay lets the device's process run.
  const std::lock_guard lock(receiving_);
  const bool device_lives = answer_.bytes != kCrashed;
  return !(answer_.code == cann::kAicpuException && device_lives);
}

void StreamChannel::synchronize(int32_t milliseconds) {
  require(wait(milliseconds), cann::kSyncTimeout, "the wait for the stream timed out");
  const std::lock_guard lock(receiving_);
  const Message answer = std::exchange(answer_, {});
  if (answer.code != 0) DeviceProcess::current()->set_faulted();
  require(answer.code == 0, answer.code, answer.bytes);
}

void StreamChannel::abort() {
  const auto device = DeviceProcess::current();
  const uint64_t count = ++aborts_;
  device->abort_stream(id_, count);
  launch(Request::Resume, {count}, {});
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(5);
  while (!wait(0)) {
    require(std::chrono::steady_clock::now() < deadline, cann::kSyncTimeout, "the stream's work did not end");
    device->abort_stream(id_, count);
  }
}

}  // namespace tilestitch::emulator

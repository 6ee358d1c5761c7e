#include "chip_device.h"

namespace tilestitch::simpler {
namespace {

// The copy lasts as long as `held`.
template <class T>
DeviceList<T> upload(const Device& device, const std::vector<T>& items, std::vector<Array>& held) {
  if (items.empty()) return {};
  const Array bytes(items.data(), Element::UInt8, {static_cast<int64_t>(items.size() * sizeof(T))});
  return {static_cast<const T*>(held.emplace_back(device.tensor(bytes)).address()), items.size()};
}

Array host_array(const TensorArgument& given) {
  if (!given.is_writable && !given.is_input)
    throw std::invalid_argument("the output '" + given.name + "' is read-only; pass a writable copy");
  const ChipTensor& tensor = given.tensor;
  std::vector<int64_t> shape(tensor.shapes, tensor.shapes + tensor.ndims);
  if (!tensor.is_contiguous) shape = {static_cast<int64_t>(tensor.extent_elem())};
  const Array array(tensor.data_as<void>(), unsigned_element(tensor.dtype), shape, {}, given.is_writable);
  return given.is_writable ? array : array.copy();
}

// Restoring an input would undo what was written through a tensor that shares its memory.
bool must_be_restored(const TensorArgument& given, const std::vector<TensorArgument>& all) {
  const auto shares_memory = [&given](const TensorArgument& other) {
    const PTOBufferHandle a = given.tensor.buffer, b = other.tensor.buffer;
    return &other != &given && std::max(a.addr, b.addr) < std::min(a.addr + a.size, b.addr + b.size);
  };
  return given.is_input && given.is_writable && std::ranges::none_of(all, shares_memory);
}

// `invocation` is the one that the failed run had.
int32_t fatal_code(const RunError& error, const Array& invocation, bool is_sim) {
  const bool timed_out = error.code() == ErrorCode::Timeout;
  // A core that still runs may have left an NPU unusable, so nothing is read from it.
  if (timed_out && !is_sim) return PTO2_ERROR_SCHEDULER_TIMEOUT;
  Invocation after{};
  try {
    detail::read_bytes(invocation, reinterpret_cast<uint64_t>(invocation.address()), &after, sizeof after);
  } catch (const Error&) {
    return PTO2_ERROR_NONE;  // The device has faulted, and `error` says why.
  }
  if (!timed_out) return after.fatal_code;
  return after.is_waiting_for_element ? PTO2_ERROR_TENSOR_WAIT_TIMEOUT : PTO2_ERROR_SCHEDULER_TIMEOUT;
}

const char* hint_for(int32_t code) {
  if (code == PTO2_ERROR_INVALID_ARGS) return "correct the call on that line";
  if (code == PTO2_ERROR_REQUIRE_SYNC_START_INVALID) return "size the task with rt_available_cluster_count()";
  if (code == PTO2_ERROR_TENSOR_WAIT_TIMEOUT || code == PTO2_ERROR_SCHEDULER_TIMEOUT)
    return "look for an endless loop, or raise the timeout";
  return "the orchestration reported this itself; see that line";
}

// simpler's tests look for the code in both the log and the message.
[[noreturn]] void report(const RunError& error, int32_t code) {
  if (code == PTO2_ERROR_NONE) throw RunError(std::string("run failed: ") + error.what(), error.code());
  std::fprintf(stderr, "%s_error_code=%d %s\nerror detail: %s\nerror hint: %s\n",
               code < PTO2_ERROR_SCHEDULER_TIMEOUT ? "orch" : "sched", code, fatal_name(code), error.what(),
               hint_for(code));
  throw RunError("run failed with code " + std::to_string(-code) + ": " + error.what(), error.code());
}

DeviceOptions own_options(const Platform& platform, DeviceOptions options) {
  if (!platform.is_sim) options.check = options.keep_going = false;
  return options;
}

}  // namespace

ChipDevice::ChipDevice(const Platform& platform, int id, const DeviceOptions& options)
    : platform_(platform),
      options_(own_options(platform, options)),
      device_(platform.device() + (platform.is_sim ? "" : ":" + std::to_string(id)), options_) {
  if (options.check == options_.check) return;
  DeviceOptions on_cpu = options;
  on_cpu.emulate = false;
  rehearsal_ =
      std::make_unique<ChipDevice>(Platform{platform.installation, platform.chip, true, false}, 0, on_cpu);
}

LoadedCallable ChipDevice::load(const Callable& callable, const BuildOptions& options) {
  const ProgramFolder folder(callable, platform_, options);
  Device device = device_;
  if (folder.polls && platform_.is_sim && options_.threads == 0) {
    // It counts on all cores running at once, whatever their kernels do. CPU devices share their memory.
    DeviceOptions with_threads = options_;
    with_threads.threads = kThreadsForPolling;
    device = Device(platform_.device(), with_threads);
  }
  LoadedCallable loaded{device.load(*folder.path, folder.options)};
  for (const Incore& incore : callable.incores) {
    loaded.incores.push_back({{}, incore.func_id, incore.is_vector});
    incore.name.copy(loaded.incores.back().name, sizeof IncoreEntry::name - 1);
  }
  if (rehearsal_) loaded.rehearsal = std::make_shared<LoadedCallable>(rehearsal_->load(callable, options));
  return loaded;
}

// It runs on the caller's tensors, which may overlap, and then puts their contents back.
void ChipDevice::rehearse(const LoadedCallable& callable, const std::vector<TensorArgument>& tensors,
                          const std::vector<uint64_t>& scalars, const RunOptions& options) {
  if (!heap_.blocks().empty()) {
    throw Unsupported("--check on an NPU with device buffers or domains; use the platform " + platform_.chip +
                      "sim");
  }
  std::vector<std::pair<char*, std::string>> saved;
  for (const TensorArgument& given : tensors) {
    char* const data = given.tensor.data_as<char>();
    if (given.is_writable) saved.emplace_back(data, std::string(data, given.tensor.buffer.size));
  }
  constexpr int32_t kNoLog = 60;
  rehearsal_->run(callable, tensors, scalars, /*meets_peers=*/false, kNoLog, options);
  for (const auto& [data, bytes] : saved) bytes.copy(data, bytes.size());
}

Stats ChipDevice::run(const LoadedCallable& callable, const std::vector<TensorArgument>& tensors,
                      const std::vector<uint64_t>& scalars, bool meets_peers, int32_t log_level,
                      RunOptions options) {
  if (tensors.size() > 256 || scalars.size() > 128)  // The room in ChipTaskArgs.
    throw std::invalid_argument("an orchestration takes at most 256 tensors and 128 scalars");
  if (rehearsal_) {
    rehearse(*callable.rehearsal, tensors, scalars, options);
    options.findings.clear();
    options.warn = [](const std::string&) {};  // The emulator would repeat them.
  }
  std::vector<Argument> arguments;
  std::vector<TensorEntry> entries;
  std::vector<Array> held;
  for (const TensorArgument& given : tensors) {
    entries.push_back({given.tensor, {}, must_be_restored(given, tensors)});
    given.name.copy(entries.back().name, sizeof TensorEntry::name - 1);
    if (given.tensor.is_device_memory()) {
      held.push_back(heap_.find(given.tensor.buffer.addr, given.tensor.buffer.size));
    } else {
      arguments.emplace_back(given.name, host_array(given));
    }
  }
  const Invocation invocation{.incores = upload(device_, callable.incores, held),
                              .blocks = upload(device_, heap_.blocks(), held),
                              .tensors = upload(device_, entries, held),
                              .scalars = upload(device_, scalars, held),
                              .log_level = log_level,
                              .check = options_.check,
                              .meets_peers = meets_peers};
  upload(device_, std::vector{invocation}, held);
  arguments.emplace_back(kInvocationArgument, reinterpret_cast<uint64_t>(held.back().address()));
  arguments.emplace_back(kRunNumberArgument, ++runs_);

  Results results;
  try {
    results = callable.program(arguments, options);
  } catch (const RunError& error) {
    report(error, fatal_code(error, held.back(), platform_.is_sim));
  }
  for (const TensorArgument& given : tensors) {
    const auto saved = results.find(kSavedPrefix + given.name);
    if (saved != results.end())
      std::memcpy(given.tensor.data_as<void>(), saved->second.data<uint8_t>(), given.tensor.buffer.size);
  }
  return callable.program.stats();
}

}  // namespace tilestitch::simpler

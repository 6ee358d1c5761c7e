#include "ascend/host/program_runner.h"

#include <fmt/core.h>

#include <algorithm>

#include "ascend/host/kernel_code.h"
#include "base/elf.h"
#include "device/abi_check.h"
#include "device/backend.h"
#include "device/load_kernels.h"
#include "device/warning_text.h"

namespace tilestitch::ascend {
namespace {

// Between looks at whether the AICPU's op is running at all. A first launch is reported to take over a
// second.
constexpr std::chrono::seconds kLookInterval{5};
constexpr uint64_t kCodeAlignment = 512;
// A core fetches ahead of its last instruction: CANN allows 1280 bytes for that on an a5.
constexpr uint64_t kPrefetchBytes = 2048;

std::string read_program(const std::filesystem::path& file) {
  std::string bytes = read_file(file);
  const std::optional<Elf> library = Elf::parse(bytes);
  if (!library ||
      std::ranges::count(library->defined(SHT_DYNSYM), "tilestitch_program", &Elf::Symbol::name) == 0) {
    throw CompileError("program.cpp has no TILESTITCH_PROGRAM");
  }
  uint32_t version = device::kFirstAbiVersion;
  for (const Elf::Symbol& symbol : library->defined(SHT_DYNSYM)) {
    if (symbol.name == "tilestitch_program_abi")
      library->bytes_of(symbol).copy(reinterpret_cast<char*>(&version), sizeof version);
  }
  device::check_abi(version, "program.cpp");
  return bytes;
}

// Its entries are offsets in `code`.
schedule::Kernel add_kernel(const compile::KernelBinaries& built, std::string& code) {
  const std::string label = fmt::format("kernel '{}'", built.name);
  const auto add = [&](const std::filesystem::path& object, const std::filesystem::path& file) -> uint64_t {
    if (file.empty()) return 0;
    const std::string linked = read_file(file);
    const KernelCode kernel = extract_code(linked, "tilestitch_kernel", label);
    check_uses_no_data(read_file(object), linked, label);
    const uint64_t start = (code.size() + kCodeAlignment - 1) / kCodeAlignment * kCodeAlignment;
    code.resize(start);
    code += kernel.text;
    return start + kernel.entry;
  };
  const std::string object = read_file(built.cube.empty() ? built.vector_object : built.cube_object);
  schedule::Kernel kernel{built.name, extract_signature(object, label)};
  kernel.moves_tiles = built.moves_tiles;
  kernel.cube = add(built.cube_object, built.cube);
  kernel.vector[0] = add(built.vector_object, built.vector);
  if (built.kind == CoreKind::Mixed) kernel.vector[1] = kernel.vector[0];
  return kernel;
}

// Another Device of this NPU may have a run that never ends.
std::unique_lock<std::timed_mutex> wait_for_cores(Npu& npu, const std::atomic<bool>* interrupted) {
  std::unique_lock lock(npu.running, std::try_to_lock);
  while (!lock && !lock.try_lock_until(device::next_look_for_interrupt())) {
    if (interrupted != nullptr && *interrupted) device::refuse_interrupted_wait();
  }
  return lock;
}

}  // namespace

RuntimeId::RuntimeId(Npu& npu) : npu_(npu) {
  static std::atomic<uint64_t> count = 0;
  value_.push_back(++count);
}

RuntimeId::~RuntimeId() {
  if (!npu_.usable()) return;
  const std::lock_guard lock(npu_.closing);
  npu_.closed.splice(npu_.closed.end(), value_);
}

DeviceProgram::DeviceProgram(Npu& npu, const compile::FolderBinaries& binaries, bool replay) : id_(npu) {
  ProgramImage image{.library = binaries.program.empty() ? "" : read_program(binaries.program),
                     .replay = replay};
  // Entries are offsets until the code has an address. None is 0, which stands for no entry.
  std::string code(1, '\0');
  device::load_kernels(binaries.kernels, image.kernels, image.absent_kernels,
                       [&](const compile::KernelBinaries& built) { return add_kernel(built, code); });
  code.append(kPrefetchBytes, '\0');
  code_ = DeviceBuffer(npu, code);
  ++npu.code_uploads;
  for (schedule::Kernel& kernel : image.kernels) {
    for (uint64_t* entry : {&kernel.cube, &kernel.vector[0], &kernel.vector[1]}) {
      if (*entry != 0) *entry += code_.address();
    }
  }
  image_ = DeviceBuffer(npu, encode(image));
}

ProgramRunner::ProgramRunner(Npu& npu, LaunchPath path, const DeviceRuntime& built)
    : npu_(npu),
      id_(npu),
      runtime_(npu, path, bootstrap(npu, built.dispatcher.path, built.runtime.path), {kRunOp}),
      aicpu_stream_(npu) {
  {
    const std::lock_guard lock(npu_.installing);
    if (!npu.executor)
      npu.executor = std::make_shared<AicoreExecutor>(npu, aicpu_stream_, read_file(built.executor.path));
  }
  const auto board = std::make_unique<Board>();
  std::ranges::copy(npu_.executor->windows(), board->windows);
  board_ = DeviceBuffer(npu, bytes_of(*board));
}

run::RunResult ProgramRunner::run(const DeviceProgram& program, RunSettings settings,
                                  std::vector<run::Binding> bindings, const device::RunRequest& wanted,
                                  tiles::Hazards* hazards, ranks::Seat* seat) {
  const std::atomic<bool>* const interrupted = wanted.interrupted;
  run::RunTrace* const trace = wanted.trace;
  const std::unique_lock has_cores = wait_for_cores(npu_, interrupted);
  npu_.require_usable();  // Throws the fault of the run that we waited for.
  settings.board = board_.address();
  settings.run = ++npu_.runs;
  settings.keeps_trace = trace != nullptr;
  settings.outlines = wanted.outlines;
  settings.chip = npu_.chip();
  settings.clusters = npu_.executor->clusters();
  AicpuRequest request{settings,
                       id_.value(),
                       program.id_.value(),
                       {program.image_.address(), program.image_.size()},
                       std::move(bindings),
                       wanted.inspection};
  if (seat != nullptr) request.place = seat->place();

  renew_aicore_stream();
  // Behind an AICPU op that is already spinning, the AICores can take a second to start.
  npu_.executor->launch(*aicore_stream_, board_.address(), settings.run);
  AicpuReply reply;
  try {
    launch_runtime(request);
    wait_for_aicpu(interrupted, seat);
    reply = read_reply();
    if (reply.outcome == AicpuReply::Outcome::Done) {
      aicore_stream_->finish();
    } else {
      abandon(reply.error, reply.code, seat != nullptr);
    }
  } catch (const std::exception& error) {
    reply = abandon(error.what(), code_of(error), seat != nullptr);
    reply.outcome = AicpuReply::Outcome::Failed;
    reply.error = error.what() + reply.unfinished;
    reply.code = code_of(error);
  }
  for (device::Hazard& hazard : device::decode_warnings(npu_.cann().take_emulated_warnings())) {
    if (hazards != nullptr) hazards->add(std::move(hazard));
  }
  if (trace != nullptr && !reply.trace.empty()) *trace = run::RunTrace::from_bytes(reply.trace);
  if (wanted.dumps != nullptr) *wanted.dumps = std::move(reply.dumps);
  if (reply.outcome == AicpuReply::Outcome::Done) return std::move(reply.result);
  if (reply.outcome == AicpuReply::Outcome::Restart) throw reply.restart;
  if (reply.outcome == AicpuReply::Outcome::BadArgument) throw ArgumentError(reply.error, reply.code);
  if (reply.outcome == AicpuReply::Outcome::AbsentKernel) throw CompileError(reply.error, reply.code);
  throw RunError(reply.error, reply.code);
}

// Cores keep instructions from one launch to the next, even when new code has taken their address. A stream
// that is made after the upload is the only thing known to clear them.
void ProgramRunner::renew_aicore_stream() {
  const uint64_t uploads = npu_.code_uploads;
  if (aicore_stream_ && uploads == uploads_before_stream_) return;
  aicore_stream_.emplace(npu_);
  uploads_before_stream_ = uploads;
}

void ProgramRunner::launch_runtime(AicpuRequest& request) {
  const std::lock_guard lock(npu_.closing);
  request.closed.assign(npu_.closed.begin(), npu_.closed.end());
  runtime_.launch(aicpu_stream_, 0, encode(request), 1, AicpuLibrary::Watchdog::Off);
  npu_.closed.clear();
}

// The AICPU cannot see an AICore's fault, so both streams are watched.
void ProgramRunner::wait_for_aicpu(const std::atomic<bool>* interrupted, ranks::Seat* seat) {
  bool cores_have_left = false;
  Pacer::Clock::duration next_look = kLookInterval;
  for (const Pacer pacer; !aicpu_stream_.has_ended(); pacer.pause()) {
    grant_memory(seat);
    cores_have_left = cores_have_left || aicore_stream_->has_ended();
    if (interrupted != nullptr && *interrupted)
      throw RunError("the run was interrupted", ErrorCode::Interrupted);
    if (pacer.elapsed() < next_look) continue;
    next_look = pacer.elapsed() + kLookInterval;
    const bool is_active = read_word(offsetof(Board, active_run)) == npu_.runs;
    if (!is_active && aicpu_stream_.ends_soon()) return;
  }
}

uint64_t ProgramRunner::read_word(size_t offset) const {
  uint64_t word = 0;
  copy_to_host(npu_, &word, board_.address() + offset, sizeof word);
  return word;
}

uint64_t ProgramRunner::grant_chunk(uint64_t bytes) try {
  DeviceBuffer chunk(npu_, bytes);
  const uint64_t address = chunk.address();
  chunks_[address] = std::move(chunk);
  return address;
} catch (const cann::CallError& error) {
  if (error.status() != cann::kOutOfMemory) throw;
  return 0;
}

uint64_t ProgramRunner::grant_window(const MemoryMessage& request, ranks::Seat& seat) {
  if (request.size == 0) {
    seat.close(request.slot);
    return 0;
  }
  const std::vector<uint64_t> addresses = seat.open(request.slot, request.size);
  copy_to_device(npu_, board_.address() + offsetof(Board, granted_windows),
                 {reinterpret_cast<const char*>(addresses.data()), addresses.size() * sizeof addresses[0]});
  return addresses[seat.place().rank];
}

void ProgramRunner::grant_memory(ranks::Seat* seat) {
  if (read_word(offsetof(Board, memory_request.count)) == settled_requests_) return;
  MemoryMessage message{};
  copy_to_host(npu_, &message, board_.address() + offsetof(Board, memory_request), sizeof message);
  message.address = message.slot == kNoSlot ? grant_chunk(message.size) : grant_window(message, *seat);
  const uint64_t grant = board_.address() + offsetof(Board, grant);
  const std::string_view bytes = bytes_of(message);
  copy_to_device(npu_, grant + sizeof message.count, bytes.substr(sizeof message.count));
  copy_to_device(npu_, grant, bytes.substr(0, sizeof message.count));
  settled_requests_ = message.count;
}

AicpuReply ProgramRunner::read_reply() {
  ReplySlot slot;
  copy_to_host(npu_, &slot, board_.address() + offsetof(Board, reply), sizeof slot);
  if (slot.run != npu_.runs)
    throw RunError("the AICPU ended without a reply: it is not running tilestitch's runtime");
  std::string large(slot.address != 0 ? slot.size : 0, '\0');
  copy_to_host(npu_, large.data(), slot.address, large.size());
  auto reply = decode<AicpuReply>(large.empty() ? std::string_view(slot.bytes, sizeof slot.bytes) : large);
  for (const uint64_t address : reply.unused_chunks) chunks_.erase(address);
  return reply;
}

// Tells the AICPU and the AICores to stop, and gives up on the device if they do not. Even on a faulted
// device the AICPU may still say what was running, so this gives its reply if there is one.
AicpuReply ProgramRunner::abandon(std::string_view cause, ErrorCode code, bool has_peers) {
  AicpuReply reply;
  try {
    copy_to_device(npu_, board_.address() + offsetof(Board, abandoned_run), bytes_of(npu_.runs));
    if (aicpu_stream_.drain(cause)) {
      // Nobody would take the memory that a later run granted for them.
      settled_requests_ = read_word(offsetof(Board, memory_request.count));
      reply = read_reply();
    }
  } catch (const std::exception&) {
    aicpu_stream_.drain(cause);
  }
  if (!npu_.usable()) return reply;
  const bool may_wait_for_peers = has_peers && code != ErrorCode::Timeout;
  const bool kernels_spin =
      (code == ErrorCode::Interrupted || may_wait_for_peers) && !reply.unfinished.empty();
  if (kernels_spin && aicore_stream_->abort()) {
    aicore_stream_.reset();
  } else {
    aicore_stream_->drain(cause);
  }
  return reply;
}

}  // namespace tilestitch::ascend

// The AICPU runtime's one op: runs a program, as messages.h describes. The host launches one at a time.
#include <dlfcn.h>

#include <map>
#include <memory>
#include <utility>

#include "ascend/aicpu/aicores.h"
#include "ascend/aicpu/heap.h"
#include "ascend/aicpu/host_windows.h"
#include "ascend/aicpu/install.h"

namespace tilestitch::ascend {
namespace {

struct ProgramLibrary {
  std::unique_ptr<void, int (*)(void*)> library{nullptr, dlclose};
  run::Program program;
};

std::unique_ptr<ProgramLibrary> load(uint64_t id, DeviceBytes where) {
  const std::string_view bytes(reinterpret_cast<const char*>(where.address), where.size);
  refresh(bytes.data(), bytes.size());
  auto image = decode<ProgramImage>(bytes);
  auto loaded = std::make_unique<ProgramLibrary>();
  loaded->program.kernels = std::move(image.kernels);
  loaded->program.absent_kernels = std::move(image.absent_kernels);
  loaded->program.replay = image.replay;
  if (image.library.empty()) return loaded;

  const std::string path =
      write_private_file(kInstallFolder + ("tilestitch_program_" + std::to_string(id)), image.library);
  if (path.empty()) {
    throw RunError(std::string("cannot write the program to the device's ") + kInstallFolder + ": " +
                   std::strerror(errno));
  }
  loaded->library.reset(dlopen(path.c_str(), RTLD_NOW));
  unlink(path.c_str());
  if (!loaded->library) throw RunError(std::string("the AICPU cannot load the program: ") + dlerror());
  loaded->program.entry =
      reinterpret_cast<detail::ProgramEntry>(dlsym(loaded->library.get(), "tilestitch_program"));
  return loaded;
}

// What one Device of the host keeps on the AICPU.
class DeviceContext {
 public:
  DeviceContext() { runtime_.attach(cores_, heap_); }

  void run(const AicpuRequest& request, std::unique_ptr<ProgramLibrary>& program) {
    host_.begin_run(reinterpret_cast<Board*>(request.settings.board), request.settings.run);
    const std::unique_ptr<HostLink, void (*)(HostLink*)> active(&host_,
                                                                [](HostLink* host) { host->end_run(); });
    for (const DeviceBytes& lent : std::exchange(lent_, {}))
      heap_.release(reinterpret_cast<void*>(lent.address), lent.size);

    AicpuReply reply;
    run::RunTrace trace;
    std::vector<run::TaskDump> dumps;
    try {
      cores_.start_cores(request.settings, request.settings.keeps_trace ? &trace : nullptr);
      if (!program) program = load(request.program, request.image);
      reply.result = execute(request, program->program, trace, dumps);
    } catch (const run::Restart& restart) {
      reply.outcome = AicpuReply::Outcome::Restart;
      reply.restart = restart;
    } catch (const ArgumentError& error) {
      reply = {AicpuReply::Outcome::BadArgument, error.what(), error.code()};
    } catch (const CompileError& error) {
      reply = {AicpuReply::Outcome::AbsentKernel, error.what(), error.code()};
    } catch (const std::exception& error) {
      reply = {AicpuReply::Outcome::Failed, error.what(), code_of(error)};
    }
    reply.unfinished = cores_.stop_cores();
    if (program) trace.name_origins(program->program.origins);
    if (request.settings.keeps_trace) reply.trace = trace.to_bytes();
    reply.dumps = std::move(dumps);
    reply.unused_chunks = heap_.give_up_unused();
    send(reply);
  }

 private:
  run::RunResult execute(const AicpuRequest& request, run::Program& program, run::RunTrace& trace,
                         std::vector<run::TaskDump>& dumps) {
    run::Options options;
    options.deterministic = request.settings.deterministic;
    options.outlines = request.settings.outlines;
    HostWindows windows(host_, request.place.routes.size());
    if (!request.place.routes.empty()) {
      options.group = &request.place;
      options.windows = &windows;
    }
    run::Inspector inspector(runtime_, request.inspection, &dumps);
    if (request.inspection.is_wanted()) {
      options.inspector = &inspector;
      options.observers.push_back(&inspector);
    }
    std::optional<run::TraceWriter> writer;
    if (request.settings.keeps_trace) options.observers.push_back(&writer.emplace(trace));
    run::RunResult result = run::execute(runtime_, program, request.bindings, options);
    for (const run::RunResult::Tensor& tensor : result.tensors) {
      if (tensor.binding != run::RunResult::kNew) continue;
      lent_.push_back({static_cast<uint64_t>(tensor.region.address), run::output_bytes(tensor.region)});
    }
    return result;
  }

  void send(AicpuReply& reply) {
    ReplySlot& slot = host_.board().reply;
    std::string bytes = encode(reply);
    void* place =
        bytes.size() <= sizeof slot.bytes ? slot.bytes : heap_.allocate(bytes.size(), /*zeroed=*/false);
    if (place == nullptr) {
      constexpr size_t kLongestText = sizeof slot.bytes / 3;
      const std::string error =
          reply.error.empty() ? "no device memory is left for the run's record" : reply.error;
      AicpuReply brief{AicpuReply::Outcome::Failed, error.substr(0, kLongestText),
                       reply.error.empty() ? ErrorCode::OutOfMemory : reply.code,
                       reply.unfinished.substr(0, kLongestText)};
      return send(brief);
    }
    slot.run = host_.run();
    slot.address = place == slot.bytes ? 0 : reinterpret_cast<uint64_t>(place);
    slot.size = bytes.copy(static_cast<char*>(place), bytes.size());
    if (slot.address != 0) lent_.push_back({slot.address, slot.size});
    refresh(place, bytes.size());
    refresh(&slot, offsetof(ReplySlot, bytes));
  }

  HostLink host_;
  Heap heap_{host_};
  run::Runtime runtime_;
  Aicores cores_{runtime_, host_};
  std::vector<DeviceBytes> lent_;  // What the host may read until the next run.
};

// Never destroyed, since the device's process may end with a run under way.
auto& contexts = *new std::map<uint64_t, DeviceContext>;
auto& programs = *new std::map<uint64_t, std::unique_ptr<ProgramLibrary>>;

}  // namespace

// Anything but 0 faults the device, so a run's errors go into the reply.
extern "C" TILESTITCH_API uint32_t tilestitch_run(const char* arguments) {
  try {
    refresh(arguments, sizeof(uint64_t));
    refresh(arguments, encoded_size(arguments));
    const auto request = decode<AicpuRequest>({arguments, encoded_size(arguments)});
    for (const uint64_t id : request.closed) {
      programs.erase(id);
      contexts.erase(id);
    }
    contexts[request.context].run(request, programs[request.program]);
    return 0;
  } catch (const std::exception&) {
    return 1;
  }
}

}  // namespace tilestitch::ascend

#include "ascend/host/probe.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <thread>

#include "base/installation.h"

namespace tilestitch::ascend {
namespace {

using namespace probe;

constexpr double kTaskTimeoutSeconds = 10;
// Longer than the AICPU waits for the cores to start, since its error says more.
constexpr double kSecondsToAnswer = 45;

template <class... Values>
void expect(bool condition, fmt::format_string<Values...> problem, Values&&... values) {
  if (!condition) throw RunError(fmt::format(problem, std::forward<Values>(values)...));
}

template <class T>
run::Binding in_out(std::string_view name, T* data, int64_t rows = 1, int64_t columns = 1) {
  return {.name = name,
          .is_tensor = true,
          .writable = true,
          .element = detail::element_of<T>(),
          .region = {reinterpret_cast<int64_t>(data), sizeof(T), 2, {rows, columns}, {columns, 1}},
          .on_host = true};
}

run::Binding number(std::string_view name, int64_t value) {
  return {.name = name, .number = detail::Number::of(value)};
}

}  // namespace

compile::FolderBinaries build_probe(const Npu& npu, const char* name, const BuildOptions& options) {
  return compile::build_folder({installation_root() / "share/tilestitch/probe" / name},
                               CannToolchain(npu.cann().home(), npu.chip()).for_folders(), options);
}

Probe::Probe(Npu& npu, DeviceRuntime runtime, compile::FolderBinaries basics, const InspectOptions& options)
    : npu_(npu),
      options_(options),
      runtime_(std::move(runtime)),
      binaries_(std::move(basics)),
      device_(npu, choose_launch_path(npu.cann()), runtime_, {.timeout = kTaskTimeoutSeconds}),
      basics_(npu, binaries_, /*replay=*/false) {}

// A wrong assumption is likely to show as a hang, so another thread stops a run that is overdue.
void Probe::run(AscendDevice& device, const DeviceProgram& program, std::vector<run::Binding> bindings,
                double expected_seconds, double stop_after_seconds) const {
  const std::chrono::duration<double> limit(stop_after_seconds > 0 ? stop_after_seconds
                                                                   : 2 * expected_seconds + kSecondsToAnswer);
  const auto is_interrupted = [&] { return options_.interrupter && options_.interrupter->interrupted(); };
  std::atomic<bool> stop = false;
  const std::jthread watcher([&](const std::stop_token& ended) {
    for (const Pacer pacer; !ended.stop_requested() && !stop; pacer.pause())
      stop = is_interrupted() || pacer.elapsed() > limit;
  });
  try {
    device.run(program, {.bindings = std::move(bindings), .interrupted = &stop});
  } catch (const RunError& error) {
    if (error.code() != ErrorCode::Interrupted || is_interrupted() || stop_after_seconds > 0) throw;
    throw RunError(
        fmt::format("the device did not answer within {:.0f} s, so {}", limit.count(), error.what()));
  }
}

Probe::Rows Probe::run(AscendDevice& device, const DeviceProgram& program, const Request& request) const {
  Rows rows(kMostCores);
  rows[0][0] = request.first_word;
  const int64_t ticks =
      std::llround(request.task_seconds * static_cast<double>(chip_of(npu_.chip()).clock_hz));
  run(device, program,
      {in_out("rows", rows[0].data(), kMostCores, kRowWords), number("check", request.check),
       number("count", request.count), number("ticks", ticks)},
      request.count * request.task_seconds, request.stop_after_seconds);
  return rows;
}

// Three rows for each block: its cube core's, then those of the two lanes.
Probe::Rows Probe::place_on_every_core(const DeviceProgram& program) {
  Rows rows = run(device_, program, {kPlace, static_cast<int32_t>(device_.clusters())});
  rows.resize(size_t{device_.clusters()} * kSubcores);
  return rows;
}

std::string Probe::launch() {
  run({kNoKernel});
  return fmt::format("{} cube and {} vector cores answered", device_.clusters(), 2 * device_.clusters());
}

std::string Probe::one_kernel() {
  const int64_t marks = std::ranges::count(run({kMark}), 1, [](const auto& row) { return row[0]; });
  expect(marks == kSubcores, "the stores of {} cores reached the host, and not of 3", marks);
  return "ran on a cube core and two vector cores";
}

std::string Probe::position() {
  const Rows rows = place_on_every_core(basics_);
  for (size_t block = 0; block < device_.clusters(); ++block) {
    const int32_t count = rows[kSubcores * block][kBlockCount];
    expect(std::cmp_equal(count, device_.clusters()),
           "block {} of {} saw the count {}: get_para_base() or get_coreid() is wrong in a called kernel",
           block, device_.clusters(), count);
  }
  return fmt::format("each of {} blocks knows its index and the count", device_.clusters());
}

std::string Probe::vector_lanes() {
  const Rows rows = place_on_every_core(basics_);
  bool hardware_agrees = true;
  for (size_t block = 0; block < device_.clusters(); ++block) {
    const auto* lanes = &rows[kSubcores * block + 1];
    expect(lanes[1][kCoreId] == lanes[0][kCoreId] + 1,
           "in block {}, ts::vector_lane() was 0 on core {} and 1 on core {}, which are no pair", block,
           lanes[0][kCoreId], lanes[1][kCoreId]);
    for (int lane = 0; lane < 2; ++lane) {
      expect(lanes[lane][kSubblockId] == lane, "get_subblockid() gave {} where ts::vector_lane() gave {}",
             lanes[lane][kSubblockId], lane);
      hardware_agrees = hardware_agrees && lanes[lane][kHardwareLane] == lane;
    }
  }
  return fmt::format("ts::vector_lane() and get_subblockid() give 0 and 1; the compiler's own built-in {}",
                     hardware_agrees ? "does too" : "does not");
}

// Each run's argument lands where the last one's was.
std::string Probe::caches() {
  constexpr int32_t kTasks = 300;
  for (const int32_t start : {1000, 2000, 3000}) {
    const Rows rows = run({kRelay, kTasks, start});
    expect(rows[1][0] == start, "the host copied {}, and the AICPU read {}", start, rows[1][0]);
    expect(rows[0][0] == start + kTasks, "{} tasks each added 1 on another core, and the sum grew by {}",
           kTasks, rows[0][0] - start);
    expect(rows[2][0] == rows[0][0], "the cores wrote {}, and the AICPU read {}", rows[0][0], rows[2][0]);
  }
  return "the host, the AICPU and the cores each saw what the others wrote";
}

std::string Probe::new_memory() {
  constexpr int32_t kWords = 4 << 20;
  const int32_t sum = run({kNewMemory, kWords})[0][0];
  expect(sum == 7, "a core added 7 to new zeros, and the AICPU read {}", sum);
  return "the AICPU and a core used memory that was allocated while they ran";
}

std::string Probe::two_programs() {
  BuildOptions changed = options_;
  changed.constants = {{"stamp", "2"}};
  const compile::FolderBinaries programs[] = {binaries_, build_probe(npu_, "basics", changed)};
  std::set<uint64_t> addresses;
  constexpr size_t kLoads = 4;
  for (size_t load = 0; load < kLoads; ++load) {
    const DeviceProgram program(npu_, programs[load % 2], /*replay=*/false);
    addresses.insert(program.code_address());
    const int32_t stamp = load % 2 == 0 ? 1 : 2;
    for (const auto& row : place_on_every_core(program))
      expect(row[kStamp] == stamp, "core {} ran the instructions of the program before", row[kCoreId]);
  }
  return fmt::format("each ran its own code, {}",
                     addresses.size() < kLoads ? "at an address that the other had"
                                               : "but no address was used twice, so this proves little");
}

std::string Probe::accumulation() {
  constexpr int kBlocks = 40;  // The sums stay exact in every type.
  // Each on a cache line of its own.
  struct {
    alignas(64) float float32 = 0;
    alignas(64) half float16 = 0;
    alignas(64) bfloat16_t bfloat16 = 0;
    alignas(64) uint32_t uint32 = INT32_MAX;  // The hardware adds it as signed, so it must not saturate.
    alignas(64) int64_t int64 = 0;
    alignas(64) int8_t int8 = 0;
    alignas(64) uint8_t uint8 = 0;
  } sums;
  run(device_, DeviceProgram(npu_, build_probe(npu_, "sums", options_), /*replay=*/false),
      {number("count", kBlocks), in_out("float32", &sums.float32), in_out("float16", &sums.float16),
       in_out("bfloat16", &sums.bfloat16), in_out("uint32", &sums.uint32), in_out("int64", &sums.int64),
       in_out("int8", &sums.int8), in_out("uint8", &sums.uint8)});
  constexpr int kAdds = kBlocks * kSubcores;
  const auto check = [&](auto sum, double term) {
    expect(static_cast<double>(sum) == kAdds * term, "{} cores each added {} to a {}, and the sum is {}",
           kAdds, term, detail::element_name(detail::element_of<decltype(sum)>()), static_cast<double>(sum));
  };
  check(sums.float32, 0.5);
  check(sums.float16, 0.5);
  check(sums.bfloat16, 0.5);
  check(sums.uint32 - INT32_MAX, 1);
  check(sums.int64, 1);
  check(sums.int8, 1);
  check(sums.uint8, 1);
  return "float32, float16, bfloat16 and integer sums from all cores are exact";
}

std::string Probe::tile_kernel(const compile::FolderBinaries& tiles) {
  constexpr int kRows = 8;
  constexpr int kColumns = 64;
  std::vector<float> values(size_t{kRows} * kColumns);
  std::iota(values.begin(), values.end(), 0.0F);
  run(device_, DeviceProgram(npu_, tiles, /*replay=*/false),
      {in_out("values", values.data(), kRows, kColumns)});
  for (size_t i = 0; i < values.size(); ++i)
    expect(values[i] == static_cast<float>(3 * i), "three times {} came out as {}", i, values[i]);
  return "a load, a vector instruction and a store gave the right values";
}

std::string Probe::flags() {
  Rows rows(kMostCores);
  const int64_t blocks = int64_t{2} * device_.clusters();
  run(device_, DeviceProgram(npu_, build_probe(npu_, "flags", options_), /*replay=*/false),
      {number("count", blocks), in_out("rows", rows[0].data(), kMostCores, kRowWords)});
  int64_t meetings = 0;
  for (const auto& row : rows) meetings += row[0];
  expect(meetings == blocks * kSubcores, "{} of {} cores came past their flags", meetings,
         blocks * kSubcores);
  return "cube and vector cores waited for each other within a kernel";
}

// In short tasks, so that Ctrl-C ends it.
std::string Probe::watchdog() {
  constexpr double kTaskSeconds = 0.1;
  const auto tasks = static_cast<int32_t>(std::ceil(options_.watchdog_seconds / kTaskSeconds));
  const Pacer pacer;
  const int32_t done = run({.check = kLinger, .count = tasks, .task_seconds = kTaskSeconds})[0][0];
  const double seconds = std::chrono::duration<double>(pacer.elapsed()).count();
  expect(done == tasks, "only {} of {} tasks ran", done, tasks);
  expect(seconds >= 0.9 * options_.watchdog_seconds,
         "a run of {} s took {:.1f} s: the cores' clock is not of {} Hz", options_.watchdog_seconds, seconds,
         chip_of(npu_.chip()).clock_hz);
  return fmt::format("a run of {:.1f} s ended well", seconds);
}

std::string Probe::streams() {
  const Stream callers(npu_);
  {
    const std::unique_ptr<device::StreamHold> hold = device_.hold_stream(callers.handle());
    hold->await_earlier_work(options_.interrupter);
    position();
    expect(!callers.has_ended(), "a stream did not wait for its word of device memory");
  }
  expect(callers.ends_soon(), "a stream went on waiting after the host had written its word");
  return "a stream waited for a run, and then went on";
}

std::string Probe::cancel() {
  try {
    run({.check = kLinger, .count = 1, .task_seconds = kTaskTimeoutSeconds - 1, .stop_after_seconds = 0.3});
  } catch (const RunError& error) {
    if (error.code() != ErrorCode::Interrupted ||
        (options_.interrupter && options_.interrupter->interrupted()))
      throw;
    position();
    return "a spinning kernel was ended, and the next run worked";
  }
  throw RunError("a kernel of several seconds had ended before it could be cancelled");
}

std::string Probe::late_kernel() {
  AscendDevice impatient(npu_, launch_path(), runtime_, {.timeout = 0.05});
  try {
    run(impatient, basics_, {.check = kLinger, .count = 1, .task_seconds = 0.5});
  } catch (const RunError& error) {
    if (error.code() != ErrorCode::Timeout) throw;
    position();
    return "a kernel outlasted its timeout, and the next run worked";
  }
  throw RunError("a kernel of 0.5 s did not meet its timeout of 0.05 s");
}

}  // namespace tilestitch::ascend

// The Trace Event format, which Perfetto reads. Its times are in microseconds. Events are printed directly,
// which is several times faster than building them; the JSON library quotes each name, once.
#include <cmath>
#include <set>

#include <fmt/compile.h>

#include "show/estimate.h"
#include "show/json.h"
#include "show/timeline.h"

namespace tilestitch::show {
namespace {

using run::RunTrace;

class PerfettoWriter {
 public:
  explicit PerfettoWriter(const RunView& run) : run_(run), trace_(run.trace), quoted_(trace_.names.size()) {}

  std::string write() {
    const Json failure = run_.failure.empty() ? Json() : Json(run_.failure);
    Json other = {{"failure", failure}};
    if (run_.estimate.is_made) other["estimate"] = summary_of(run_.estimate);
    text_ = R"({"displayTimeUnit": "ns", "otherData": )" + dump(other) + R"(, "traceEvents": [)";
    constexpr size_t kEventBytes = 192;  // Growing the text would cost as much as printing it.
    text_.reserve(kEventBytes * (trace_.slices.size() + 2 * trace_.edges.size() + trace_.cores.size()));
    add_name("process_name", kRun, 0, run_.program);
    for (size_t core = 0; core < trace_.cores.size(); ++core) {
      add_name("thread_name", kRun, static_cast<int32_t>(core), trace_.cores[core]);
    }
    for (const RunTrace::Slice& slice : trace_.slices) add_slice(kRun, slice, trace_.begin);
    const Timeline timeline(run_);
    add_arrows(timeline);
    add_labels(timeline);
    if (run_.estimate.is_made) add_estimate();
    return std::move(text_) + "\n]}\n";
  }

 private:
  // Processes. The pipes of each kernel follow them.
  static constexpr int kRun = 1, kChip = 2;

  // Thread 0 means "idle" to Perfetto.
  static int32_t thread_of(int32_t core) { return core + 1; }

  const std::string& quoted(int32_t name) {
    if (quoted_[name].empty()) quoted_[name] = dump(trace_.names[name]);
    return quoted_[name];
  }

  void add_name(const char* kind, int process, int32_t core, const std::string& name) {
    append_record(text_, {{"ph", "M"},
                          {"name", kind},
                          {"pid", process},
                          {"tid", thread_of(core)},
                          {"args", {{"name", name}}}});
  }

  template <class Format, class... Values>
  void print(const Format& format, const Values&... values) {
    fmt::memory_buffer piece;
    fmt::format_to(fmt::appender(piece), format, values...);
    text_.append(piece.data(), piece.size());
  }

  // With three decimals.
  void print_micros(int64_t nanos) {
    const fmt::format_int decimals(1000 + nanos % 1000);
    print(FMT_COMPILE("{}.{}"), nanos / 1000, decimals.c_str() + 1);
  }

  // Leaves the event's object open.
  void open_event(char phase, int process, int32_t core, int64_t nanos) {
    print(FMT_COMPILE(",\n"
                      R"({{"ph":"{}","pid":{},"tid":{},"ts":)"),
          phase, process, thread_of(core));
    print_micros(std::max<int64_t>(0, nanos));
  }

  // Leaves the object of its arguments open too.
  void open_slice(int process, int32_t core, int64_t begin, int64_t end, const std::string& quoted_name) {
    open_event('X', process, core, begin);
    print(FMT_COMPILE(R"(,"cat":"{}","name":{},"dur":)"), process == kRun ? "task" : "estimate", quoted_name);
    print_micros(end - begin);
    text_ += R"(,"args":{)";
  }

  void add_slice(int process, const RunTrace::Slice& slice, int64_t origin) {
    const RunTrace::Node& task = trace_.nodes[run_.node_of(slice.task)];
    open_slice(process, slice.core, slice.begin - origin, slice.end - origin, quoted(task.kernel));
    print(FMT_COMPILE(R"("task":{},"block":{},"file":{},"line":{})"), slice.task, slice.block,
          quoted(task.file), task.line);
    if (task.label != RunTrace::kNone) print(FMT_COMPILE(R"(,"label":{})"), quoted(task.label));
    if (task.callers != RunTrace::kNone) print(FMT_COMPILE(R"(,"callers":{})"), quoted(task.callers));
    text_ += "}}";
  }

  // Labels overlap in time, so they are asynchronous events.
  void add_labels(const Timeline& timeline) {
    for (const Timeline::LabelSpan& span : timeline.label_spans(run_)) {
      const std::string name = dump(span.label);
      ++ids_;
      for (const auto& [phase, time] : {std::pair('b', span.begin), std::pair('e', span.end)}) {
        open_event(phase, kRun, 0, time - trace_.begin);
        print(FMT_COMPILE(R"(,"cat":"label","name":{},"id":{}}})"), name, ids_);
      }
    }
  }

  void add_estimate() {
    const device::Estimate& estimate = run_.estimate;
    const Chip& chip = chip_of(estimate.chip);
    add_name("process_name", kChip, 0, fmt::format("Estimate for {}: its cores", chip.name));
    std::set<int> cores;
    for_each_placed(estimate, [&](int core, const device::PlacedBlock& block, double begin, double end) {
      if (cores.insert(core).second) add_name("thread_name", kChip, core, core_name(core));
      add_slice(kChip, {block.task, core, block.block, std::llround(begin), std::llround(end)}, /*origin=*/0);
    });
    for (size_t kernel = 0; kernel < estimate.kernels.size(); ++kernel) {
      const device::PipeTimeline& timeline = estimate.timelines[kernel];
      const int process = kChip + 1 + static_cast<int>(kernel);
      add_name("process_name", process, 0,
               fmt::format("Estimate for {}: the pipes of {} (task {}, block 0)", chip.name,
                           estimate.kernels[kernel].name, timeline.task));
      add_pipes(process, timeline, 1e9 / chip.timing.hz);
    }
  }

  void add_pipes(int process, const device::PipeTimeline& timeline, double nanos_of_cycle) {
    std::set<int> lanes;
    for (const device::PipeSlice& slice : timeline.slices) {
      const int lane = lane_of(slice);
      if (lanes.insert(lane).second) add_name("thread_name", process, lane, lane_name(lane));
      open_slice(process, lane, std::llround(slice.begin * nanos_of_cycle),
                 std::llround(slice.end * nanos_of_cycle), dump(slice.instruction));
      print(FMT_COMPILE(R"("site":{}}}}})"), dump(site_of(slice)));
    }
  }

  void add_arrows(const Timeline& timeline) {
    for (size_t node = 0; node < trace_.nodes.size(); ++node) {
      if (timeline.first_slice(node) == nullptr) continue;
      for (const RunTrace::Edge& edge : run_.edges_into(node)) {
        const size_t from = timeline.finisher(edge.from);
        if (from == Timeline::kNoNode) continue;
        const std::string reason = run_.reason_of(node, edge);
        ++ids_;
        add_arrow_end('s', reason, *timeline.last_slice(from));
        add_arrow_end('f', reason, *timeline.first_slice(node));
      }
    }
  }

  // An arrow belongs to the slice that encloses its time, and a slice's middle is in no other.
  void add_arrow_end(char phase, const std::string& reason, const RunTrace::Slice& slice) {
    open_event(phase, kRun, slice.core, slice.begin + (slice.end - slice.begin) / 2 - trace_.begin);
    print(FMT_COMPILE(R"(,"cat":"edge","name":"{}","id":{},"bp":"e"}})"), reason, ids_);
  }

  const RunView& run_;
  const RunTrace& trace_;
  std::vector<std::string> quoted_;
  std::string text_;
  uint64_t ids_ = 0;
};

}  // namespace

std::string trace_json(const RunView& run) {
  return PerfettoWriter(run).write();
}

}  // namespace tilestitch::show

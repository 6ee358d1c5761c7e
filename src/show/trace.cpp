// The Trace Event format, which Perfetto reads. Its times are in microseconds. Events are printed directly,
// which is several times faster than building them; the JSON library quotes each name, once.
#include <cmath>
#include <set>

#include <fmt/compile.h>

#include "show/estimate.h"
#include "show/group_view.h"
#include "show/json.h"

namespace tilestitch::show {
namespace {

using run::RunTrace;

class PerfettoWriter {
 public:
  explicit PerfettoWriter(const GroupView& group) : group_(group) {}

  std::string write() {
    const RunView& own = group_.own->run;
    const Json failure = own.failure.empty() ? Json() : Json(own.failure);
    Json other = {{"failure", failure}};
    if (own.estimate.is_made) other["estimate"] = summary_of(own.estimate);
    text_ = R"({"displayTimeUnit": "ns", "otherData": )" + dump(other) + R"(, "traceEvents": [)";
    constexpr size_t kEventBytes = 192;  // Growing the text would cost as much as printing it.
    const RunTrace& trace = own.trace;
    text_.reserve(kEventBytes * group_.ranks.size() *
                  (trace.slices.size() + 2 * trace.edges.size() + trace.cores.size()));
    for (const GroupView::Rank& rank : group_.ranks) add_rank(rank);
    return std::move(text_) + "\n]}\n";
  }

 private:
  // Processes. The pipes of each kernel follow the chip.
  static constexpr int kRun = 1, kChip = 2, kFirstRank = 100'000;

  int process_of(const GroupView::Rank& rank) const {
    return group_.ranks.size() == 1 ? kRun : kFirstRank + rank.number;
  }
  static bool is_estimate(int process) { return process >= kChip && process < kFirstRank; }
  const RunView& run() const { return rank_->run; }
  const RunTrace& trace() const { return rank_->run.trace; }

  void add_rank(const GroupView::Rank& rank) {
    rank_ = &rank;
    quoted_.assign(trace().names.size(), "");
    const int process = process_of(rank);
    add_name("process_name", process, 0,
             process == kRun ? run().program : fmt::format("rank {}: {}", rank.number, run().program));
    for (size_t core = 0; core < trace().cores.size(); ++core) {
      add_name("thread_name", process, static_cast<int32_t>(core), trace().cores[core]);
    }
    for (const RunTrace::Slice& slice : trace().slices) add_slice(process, slice, group_.begin);
    add_arrows(rank.timeline);
    add_messages();
    add_labels(rank.timeline);
    if (run().estimate.is_made) add_estimate();
  }

  // Thread 0 means "idle" to Perfetto.
  static int32_t thread_of(int32_t core) { return core + 1; }

  const std::string& quoted(int32_t name) {
    if (quoted_[name].empty()) quoted_[name] = dump(trace().names[name]);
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
    print(FMT_COMPILE(R"(,"cat":"{}","name":{},"dur":)"), is_estimate(process) ? "estimate" : "task",
          quoted_name);
    print_micros(end - begin);
    text_ += R"(,"args":{)";
  }

  void add_slice(int process, const RunTrace::Slice& slice, int64_t origin) {
    const RunTrace::Node& task = trace().nodes[run().node_of(slice.task)];
    open_slice(process, slice.core, slice.begin - origin, slice.end - origin, quoted(task.kernel));
    print(FMT_COMPILE(R"("task":{},"block":{},"file":{},"line":{})"), slice.task, slice.block,
          quoted(task.file), task.line);
    if (task.label != RunTrace::kNone) print(FMT_COMPILE(R"(,"label":{})"), quoted(task.label));
    if (task.callers != RunTrace::kNone) print(FMT_COMPILE(R"(,"callers":{})"), quoted(task.callers));
    if (task.is_exchange) {
      const std::optional<int> late = group_.waited_for(*rank_, slice.task);
      if (late) print(FMT_COMPILE(R"(,"waited_for":"rank {}")"), *late);
    }
    text_ += "}}";
  }

  // Labels overlap in time, so they are asynchronous events.
  void add_labels(const Timeline& timeline) {
    for (const Timeline::LabelSpan& span : timeline.label_spans(run())) {
      const std::string name = dump(span.label);
      ++ids_;
      for (const auto& [phase, time] : {std::pair('b', span.begin), std::pair('e', span.end)}) {
        open_event(phase, process_of(*rank_), 0, time - group_.begin);
        print(FMT_COMPILE(R"(,"cat":"label","name":{},"id":{}}})"), name, ids_);
      }
    }
  }

  void add_estimate() {
    const device::Estimate& estimate = run().estimate;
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
    for (size_t node = 0; node < trace().nodes.size(); ++node) {
      if (timeline.first_slice(node) == nullptr) continue;
      for (const RunTrace::Edge& edge : run().edges_into(node)) {
        const size_t from = timeline.finisher(edge.from);
        if (from == Timeline::kNoNode) continue;
        const std::string reason = run().reason_of(node, edge);
        ++ids_;
        add_arrow_end('s', reason, *timeline.last_slice(from));
        add_arrow_end('f', reason, *timeline.first_slice(node));
      }
    }
  }

  // From the start of the sender's slice to the end of the receiver's, since only those two are in order.
  void add_messages() {
    for (const ranks::ExchangeLog::Span& span : trace().exchanges.spans) {
      const size_t node = run().node_of(span.task);
      const RunTrace::Slice& to = *rank_->timeline.last_slice(node);
      for (const GroupView::Message& message : group_.messages_to(*rank_, span.task)) {
        if (!message.is_drawn) continue;
        const GroupView::Rank& sender = *message.sender;
        const RunTrace::Slice& from = *sender.timeline.first_slice(sender.run.node_of(message.sending_task));
        const auto add_end = [&](char phase, int process, int32_t core, int64_t time) {
          open_event(phase, process, core, time - group_.begin);
          print(FMT_COMPILE(R"(,"cat":"message","name":{},"id":{},"bp":"e","args":{{"bytes":{}}}}})"),
                quoted(trace().nodes[node].kernel), ids_, message.bytes);
        };
        ++ids_;
        add_end('s', process_of(sender), from.core, std::min(from.begin + 1, from.end));
        add_end('f', process_of(*rank_), to.core, std::max(to.begin, to.end - 1));
      }
    }
  }

  // An arrow belongs to the slice that encloses its time, and a slice's middle is in no other.
  void add_arrow_end(char phase, const std::string& reason, const RunTrace::Slice& slice) {
    open_event(phase, process_of(*rank_), slice.core,
               slice.begin + (slice.end - slice.begin) / 2 - group_.begin);
    print(FMT_COMPILE(R"(,"cat":"edge","name":"{}","id":{},"bp":"e"}})"), reason, ids_);
  }

  const GroupView& group_;
  const GroupView::Rank* rank_ = nullptr;  // The one that is being written.
  std::vector<std::string> quoted_;
  std::string text_;
  uint64_t ids_ = 0;
};

}  // namespace

std::string trace_json(const GroupView& group) {
  return PerfettoWriter(group).write();
}

}  // namespace tilestitch::show

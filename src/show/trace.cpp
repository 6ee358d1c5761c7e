// The Trace Event format, which Perfetto reads. Its times are in microseconds. Events are printed directly,
// which is several times faster than building them; the JSON library quotes each name, once.
#include <fmt/compile.h>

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
    text_ =
        R"({"displayTimeUnit": "ns", "otherData": )" + dump({{"failure", failure}}) + R"(, "traceEvents": [)";
    constexpr size_t kEventBytes = 192;  // Growing the text would cost as much as printing it.
    text_.reserve(kEventBytes * (trace_.slices.size() + 2 * trace_.edges.size() + trace_.cores.size()));
    add_label("process_name", 0, run_.program);
    for (size_t core = 0; core < trace_.cores.size(); ++core) {
      add_label("thread_name", static_cast<int32_t>(core), trace_.cores[core]);
    }
    for (const RunTrace::Slice& slice : trace_.slices) add_slice(slice);
    add_arrows();
    return std::move(text_) + "\n]}\n";
  }

 private:
  // Thread 0 means "idle" to Perfetto.
  static int32_t lane_of(int32_t core) { return core + 1; }

  const std::string& quoted(int32_t name) {
    if (quoted_[name].empty()) quoted_[name] = dump(trace_.names[name]);
    return quoted_[name];
  }

  void add_label(const char* kind, int32_t core, const std::string& name) {
    append_record(
        text_, {{"ph", "M"}, {"name", kind}, {"pid", 1}, {"tid", lane_of(core)}, {"args", {{"name", name}}}});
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
  void open_event(char phase, int32_t core, int64_t time) {
    print(FMT_COMPILE(",\n"
                      R"({{"ph":"{}","pid":1,"tid":{},"ts":)"),
          phase, lane_of(core));
    print_micros(std::max<int64_t>(0, time - trace_.begin));
  }

  void add_slice(const RunTrace::Slice& slice) {
    const RunTrace::Node& task = trace_.nodes[run_.node_of(slice.task)];
    open_event('X', slice.core, slice.begin);
    print(FMT_COMPILE(R"(,"cat":"task","name":{},"dur":)"), quoted(task.kernel));
    print_micros(slice.end - slice.begin);
    print(FMT_COMPILE(R"(,"args":{{"task":{},"block":{},"file":{},"line":{}}}}})"), slice.task, slice.block,
          quoted(task.file), task.line);
  }

  void add_arrows() {
    const Timeline timeline(run_);
    for (size_t node = 0; node < trace_.nodes.size(); ++node) {
      if (timeline.first_slice(node) == nullptr) continue;
      for (const RunTrace::Edge& edge : run_.edges_into(node)) {
        const size_t from = timeline.finisher(edge.from);
        if (from == Timeline::kNoNode) continue;
        const std::string reason = run_.reason_of(node, edge);
        ++arrows_;
        add_arrow_end('s', reason, *timeline.last_slice(from));
        add_arrow_end('f', reason, *timeline.first_slice(node));
      }
    }
  }

  // An arrow belongs to the slice that encloses its time, and a slice's middle is in no other.
  void add_arrow_end(char phase, const std::string& reason, const RunTrace::Slice& slice) {
    open_event(phase, slice.core, slice.begin + (slice.end - slice.begin) / 2);
    print(FMT_COMPILE(R"(,"cat":"edge","name":"{}","id":{},"bp":"e"}})"), reason, arrows_);
  }

  const RunView& run_;
  const RunTrace& trace_;
  std::vector<std::string> quoted_;
  std::string text_;
  uint64_t arrows_ = 0;
};

}  // namespace

std::string trace_json(const RunView& run) {
  return PerfettoWriter(run).write();
}

}  // namespace tilestitch::show

// The Trace Event format, which Perfetto reads. Its times are in microseconds.
#include "show/json.h"
#include "show/timeline.h"

namespace tilestitch::show {
namespace {

using schedule::Journal;

constexpr int kProcess = 1;

double micros(int64_t nanos) {
  return static_cast<double>(nanos) / 1000;
}

// An event on a core's lane. Thread 0 means "idle" to Perfetto, so lanes count from 1.
Json event(const char* phase, const std::string& name, int32_t core, int64_t nanos) {
  return {{"ph", phase}, {"name", name}, {"pid", kProcess}, {"tid", core + 1}, {"ts", micros(nanos)}};
}

void append_label(std::string& text, const char* kind, int32_t core, const std::string& name) {
  Json label = event("M", kind, core, 0);
  label["args"] = {{"name", name}};
  append_record(text, label);
}

// An arrow belongs to the slice that encloses its time, and a slice's middle is in no other.
void append_arrow_end(std::string& text, const char* phase, const std::string& reason, uint64_t arrow,
                      const Journal::Slice& slice, int64_t origin) {
  Json end = event(phase, reason, slice.core, (slice.begin + slice.end) / 2 - origin);
  end.update({{"cat", "edge"}, {"id", arrow}, {"bp", "e"}});
  append_record(text, end);
}

}  // namespace

std::string trace_json(const Run& run) {
  const Journal& journal = run.journal;
  const Json about = {{"program", run.program},
                      {"failure", run.failure.empty() ? Json() : Json(run.failure)}};
  std::string text = R"({"displayTimeUnit": "ns", "otherData": )" + dump(about) + R"(, "traceEvents": [)";
  append_label(text, "process_name", 0, run.program);
  for (size_t core = 0; core < journal.cores.size(); ++core) {
    append_label(text, "thread_name", static_cast<int32_t>(core), journal.cores[core]);
  }

  for (const Journal::Slice& slice : journal.slices) {
    const size_t node = run.node_of(slice.task);
    Json task =
        event("X", journal.names[journal.nodes[node].kernel], slice.core, slice.begin - journal.begin);
    task.update({{"cat", "task"}, {"dur", micros(slice.end - slice.begin)}});
    task["args"] = {{"task", slice.task}, {"block", slice.block}, {"site", run.site_of(node)}};
    append_record(text, task);
  }

  const Timeline timeline(run);
  uint64_t arrows = 0;
  for (size_t node = 0; node < journal.nodes.size(); ++node) {
    if (timeline.first_slice(node) == nullptr) continue;
    for (const Journal::Edge& edge : run.edges_into(node)) {
      const size_t from = timeline.finisher(edge.from);
      if (from == Timeline::kNoNode) continue;
      const std::string reason = run.cause_of(node, edge).reason;
      append_arrow_end(text, "s", reason, ++arrows, *timeline.last_slice(from), journal.begin);
      append_arrow_end(text, "f", reason, arrows, *timeline.first_slice(node), journal.begin);
    }
  }
  return text + "\n]}\n";
}

}  // namespace tilestitch::show

// Fills page/report.html with the run. The page's scripts say how the data is laid out.
#include <cmath>
#include <unordered_map>

#include "base/files.h"
#include "base/installation.h"
#include "base/text.h"
#include "show/estimate.h"
#include "show/json.h"
#include "show/timeline.h"

namespace tilestitch::show {
namespace {

using run::RunTrace;

// Most texts come again and again, so records hold their numbers.
class Texts {
 public:
  size_t number_of(const std::string& text) {
    const auto [entry, is_new] = numbers_.try_emplace(text, all.size());
    if (is_new) all.push_back(text);
    return entry->second;
  }

  std::vector<std::string> all;

 private:
  std::unordered_map<std::string, size_t> numbers_;
};

Json describe_task(const RunView& run, const Timeline& timeline, size_t node, Texts& texts) {
  const RunTrace::Node& task = run.trace.nodes[node];
  Json waits = Json::array();
  for (const RunTrace::Edge& edge : run.edges_into(node)) {
    const bool is_task = run.trace.nodes[edge.from].kernel != RunTrace::kNone;
    const size_t from = is_task ? edge.from : timeline.finisher(edge.from);
    if (from == Timeline::kNoNode) continue;
    const RunView::Dependency dependency = run.dependency_of(node, edge);
    waits.push_back({run.id_of(from), texts.number_of(dependency.reason),
                     texts.number_of(dependency.tensor == nullptr ? "" : *dependency.tensor),
                     texts.number_of(dependency.region),
                     is_task ? 1 : run.trace.nodes[edge.from].edge_count});
  }
  const Origin origin = run.origin_of(node);
  return {texts.number_of(run.trace.names[task.kernel]),
          texts.number_of(run.site_of(node) + Origin{"", origin.callers}.text()),
          task.submitted - run.trace.begin, std::move(waits), texts.number_of(origin.label)};
}

// To a tenth of a nanosecond, which is less than a cycle.
double rounded(double nanos) {
  return std::round(10 * nanos) / 10;
}

Json describe_timeline(const device::PipeTimeline& timeline, double hz, Texts& texts) {
  Json slices = Json::array();
  for (const device::PipeSlice& slice : timeline.slices) {
    slices.push_back({texts.number_of(lane_name(lane_of(slice))), texts.number_of(slice.instruction),
                      texts.number_of(site_of(slice)), rounded(slice.begin * 1e9 / hz),
                      rounded(slice.end * 1e9 / hz)});
  }
  return {{"task", timeline.task},
          {"nanos", static_cast<double>(timeline.cycles) * 1e9 / hz},
          {"isCut", timeline.slices.size() == device::kMostPipeSlices},
          {"slices", std::move(slices)}};
}

std::string describe_estimate(const device::Estimate& estimate, Texts& texts) {
  if (!estimate.is_made) return "null";
  const Chip::Timing& timing = chip_of(estimate.chip).timing;
  Json about = summary_of(estimate);
  for (int core = 0; core < timing.clusters * kSubcores; ++core) about["cores"].push_back(core_name(core));
  std::string text = R"({"about": )" + dump(about) + R"(, "timelines": [)";
  for (const device::PipeTimeline& timeline : estimate.timelines)
    append_record(text, describe_timeline(timeline, timing.hz, texts));
  text += R"(], "slices": [)";
  for_each_placed(estimate, [&](int core, const device::PlacedBlock& block, double begin, double end) {
    append_record(text, {block.task, core, rounded(begin), rounded(end)});
  });
  return text + "]}";
}

std::string describe_run(const RunView& run) {
  const RunTrace& trace = run.trace;
  const Timeline timeline(run);
  Texts texts;
  std::string text = R"({"tasks": [)";
  for (size_t node = 0; node < trace.nodes.size(); ++node) {
    if (trace.nodes[node].kernel != RunTrace::kNone)
      append_record(text, describe_task(run, timeline, node, texts));
  }
  text += R"(], "slices": [)";
  for (const RunTrace::Slice& slice : trace.slices) {
    append_record(text, {slice.task, slice.core, slice.begin - trace.begin, slice.end - trace.begin});
  }
  text += R"(], "estimate": )" + describe_estimate(run.estimate, texts);
  std::vector<uint64_t> critical_path;
  for (const size_t node : timeline.critical_path()) critical_path.push_back(run.id_of(node));
  const Json about = {{"program", run.program}, {"failure", run.failure}, {"nanos", trace.end - trace.begin},
                      {"cores", trace.cores},   {"texts", texts.all},     {"criticalPath", critical_path}};
  return text + R"(, "about": )" + dump(about) + "}";
}

void fill(std::string& page, std::string_view marker, const std::string& content) {
  page.replace(page.find(marker), marker.size(), content);
}

}  // namespace

std::string report_html(const RunView& run) {
  const fs::path folder = installation_root() / "share/tilestitch/report";
  std::string page = read_file(folder / "report.html");
  std::string script;
  for (const char* const part :
       {"parts.js", "timeline.js", "run.js", "roofline.js", "estimate.js", "report.js"})
    script += read_file(folder / part);
  fill(page, "{{script}}", script);
  // Last, so that nothing looks for a marker in users' text. In JSON a "<" can only be within a string.
  // Escaped, no name can end the script element or start a tag.
  fill(page, "{{run}}", replace_all(describe_run(run), "<", "\\u003c"));
  return page;
}

}  // namespace tilestitch::show

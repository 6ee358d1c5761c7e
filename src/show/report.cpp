// Fills page/report.html with the run. page/report.js says how the data is laid out.
#include <unordered_map>

#include "base/files.h"
#include "base/installation.h"
#include "base/text.h"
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
  return {texts.number_of(run.trace.names[task.kernel]), texts.number_of(run.site_of(node)),
          task.submitted - run.trace.begin, std::move(waits)};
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
  std::vector<uint64_t> critical_path;
  for (const size_t node : timeline.critical_path()) critical_path.push_back(run.id_of(node));
  const Json about = {{"program", run.program}, {"failure", run.failure}, {"nanos", trace.end - trace.begin},
                      {"cores", trace.cores},   {"texts", texts.all},     {"criticalPath", critical_path}};
  return text + R"(], "about": )" + dump(about) + "}";
}

void fill(std::string& page, std::string_view marker, const std::string& content) {
  page.replace(page.find(marker), marker.size(), content);
}

}  // namespace

std::string report_html(const RunView& run) {
  const fs::path folder = installation_root() / "share/tilestitch/report";
  std::string page = read_file(folder / "report.html");
  fill(page, "{{script}}", read_file(folder / "report.js"));
  // Last, so that nothing looks for a marker in users' text. In JSON a "<" can only be within a string.
  // Escaped, no name can end the script element or start a tag.
  fill(page, "{{run}}", replace_all(describe_run(run), "<", "\\u003c"));
  return page;
}

}  // namespace tilestitch::show

// Fills page/report.html with the run. The page's scripts say how the data is laid out.
#include <cmath>
#include <unordered_map>

#include "base/files.h"
#include "base/installation.h"
#include "base/text.h"
#include "show/estimate.h"
#include "show/group_view.h"
#include "show/json.h"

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

// What a rank's task numbers and times count from, on the page.
struct Offsets {
  size_t first_task;
  int64_t begin;
};

Json describe_task(const RunView& run, const Timeline& timeline, size_t node, Offsets offsets, Texts& texts) {
  const RunTrace::Node& task = run.trace.nodes[node];
  Json waits = Json::array();
  for (const RunTrace::Edge& edge : run.edges_into(node)) {
    const bool is_task = run.trace.nodes[edge.from].kernel != RunTrace::kNone;
    const size_t from = is_task ? edge.from : timeline.finisher(edge.from);
    if (from == Timeline::kNoNode) continue;
    const RunView::Dependency dependency = run.dependency_of(node, edge);
    waits.push_back({offsets.first_task + run.id_of(from), texts.number_of(dependency.reason),
                     texts.number_of(dependency.tensor == nullptr ? "" : *dependency.tensor),
                     texts.number_of(dependency.region),
                     is_task ? 1 : run.trace.nodes[edge.from].edge_count});
  }
  const Origin origin = run.origin_of(node);
  return {texts.number_of(run.trace.names[task.kernel]),
          texts.number_of(run.site_of(node) + Origin{"", origin.callers}.text()),
          task.submitted - offsets.begin, std::move(waits), texts.number_of(origin.label)};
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

// The page numbers the tasks of all ranks together, beginning with those of the one that writes it.
class RunDescriber {
 public:
  explicit RunDescriber(const GroupView& group) : group_(group), in_order_{group.own} {
    for (const Rank& rank : group.ranks) {
      if (&rank != group.own) in_order_.push_back(&rank);
    }
    size_t tasks = 0;
    for (const Rank* rank : in_order_) {
      first_task_[rank] = tasks;
      tasks += rank->run.trace.nodes.size() -
               std::ranges::count(rank->run.trace.nodes, RunTrace::kNone, &RunTrace::Node::kernel);
    }
  }

  std::string describe() {
    const RunView& own = group_.own->run;
    text_ = R"({"tasks": [)";
    for (const Rank* rank : in_order_) add_tasks(*rank);
    text_ += R"(], "slices": [)";
    Json about = {{"program", own.program},
                  {"failure", own.failure},
                  {"nanos", group_.end - group_.begin},
                  {"cores", Json::array()},
                  {"lanes", Json::array()}};
    for (const Rank& rank : group_.ranks) add_lanes(rank, about);
    text_ += R"(], "messages": [)";
    for (const Rank& rank : group_.ranks) add_messages(rank);
    text_ += R"(], "estimate": )" + describe_estimate(own.estimate, texts_);
    about["texts"] = texts_.all;
    about["criticalPath"] = Json::array();
    for (const size_t node : group_.own->timeline.critical_path())
      about["criticalPath"].push_back(own.id_of(node));
    for (const Rank* rank : in_order_) about["firstTasks"].push_back({rank->number, first_task_[rank]});
    return text_ + R"(, "about": )" + dump(about) + "}";
  }

 private:
  using Rank = GroupView::Rank;

  void add_tasks(const Rank& rank) {
    for (size_t node = 0; node < rank.run.trace.nodes.size(); ++node) {
      if (rank.run.trace.nodes[node].kernel != RunTrace::kNone)
        append_record(
            text_, describe_task(rank.run, rank.timeline, node, {first_task_[&rank], group_.begin}, texts_));
    }
  }

  void add_lanes(const Rank& rank, Json& about) {
    const RunTrace& trace = rank.run.trace;
    const size_t first_lane = about["cores"].size();
    const std::string prefix = group_.ranks.size() == 1 ? "" : "rank " + std::to_string(rank.number) + ": ";
    for (size_t lane = 0; lane < trace.cores.size(); ++lane) {
      about["cores"].push_back(prefix + trace.cores[lane]);
      about["lanes"].push_back({{"rank", rank.number}, {"isCore", lane < rank.cores}});
    }
    const size_t first_task = first_task_[&rank];
    for (const RunTrace::Slice& slice : trace.slices) {
      append_record(text_, {first_task + slice.task, first_lane + slice.core, slice.begin - group_.begin,
                            slice.end - group_.begin});
    }
  }

  void add_messages(const Rank& rank) {
    for (const ranks::ExchangeLog::Span& span : rank.run.trace.exchanges.spans) {
      for (const GroupView::Message& message : group_.messages_to(rank, span.task)) {
        append_record(text_, {first_task_[message.sender] + message.sending_task,
                              first_task_[&rank] + span.task, message.nanos_late, message.is_drawn});
      }
    }
  }

  const GroupView& group_;
  std::vector<const Rank*> in_order_;
  std::map<const Rank*, size_t> first_task_;
  Texts texts_;
  std::string text_;
};

void fill(std::string& page, std::string_view marker, const std::string& content) {
  page.replace(page.find(marker), marker.size(), content);
}

}  // namespace

std::string report_html(const GroupView& group) {
  const fs::path folder = installation_root() / "share/tilestitch/report";
  std::string page = read_file(folder / "report.html");
  std::string script;
  for (const char* const part :
       {"parts.js", "timeline.js", "run.js", "ranks.js", "roofline.js", "estimate.js", "report.js"})
    script += read_file(folder / part);
  fill(page, "{{script}}", script);
  // Last, so that nothing looks for a marker in users' text. In JSON a "<" can only be within a string.
  // Escaped, no name can end the script element or start a tag.
  fill(page, "{{run}}", replace_all(RunDescriber(group).describe(), "<", "\\u003c"));
  return page;
}

}  // namespace tilestitch::show

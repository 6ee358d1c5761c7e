#include "show/group_view.h"

#include <algorithm>

#include <fmt/core.h>

namespace tilestitch::show {
namespace {

using run::RunTrace;
using Span = ranks::ExchangeLog::Span;

constexpr size_t kMostExchangeLanes = 4;

// Any number may be under way. With no lane free, one is shown only from when another has ended.
void add_exchange_lanes(RunTrace& trace) {
  std::ranges::sort(trace.exchanges.spans, {}, &Span::end);
  const size_t cores = trace.cores.size();
  std::vector<int64_t> ends;
  for (const Span& span : trace.exchanges.spans) {
    auto lane = std::ranges::find_if(ends, [&](int64_t end) { return end <= span.begin; });
    if (lane == ends.end() && ends.size() < kMostExchangeLanes) {
      trace.cores.push_back(fmt::format("messages {}", ends.size()));
      lane = ends.insert(lane, span.begin);
    }
    if (lane == ends.end()) lane = std::ranges::min_element(ends);
    const auto core = static_cast<int32_t>(cores + (lane - ends.begin()));
    trace.slices.push_back({span.task, core, /*block=*/0, std::max(span.begin, *lane), span.end});
    *lane = span.end;
  }
}

}  // namespace

GroupView::Rank::Rank(int number, const RunTrace& trace, const device::Estimate& estimate,
                      const std::string& program, const std::string& failure, size_t cores)
    : number(number), run(trace, estimate, program, failure), timeline(run), cores(cores) {
  for (const Span& span : trace.exchanges.spans) exchange_begins[span.task] = span.begin;
}

GroupView::GroupView(std::map<int, RunTrace>& traces, int own_number, const device::Estimate& estimate,
                     const std::string& program, const std::string& failure)
    : begin(traces.at(own_number).begin), end(traces.at(own_number).end) {
  std::map<int64_t, const Rank*> by_number;
  for (auto& [number, trace] : traces) {
    const size_t cores = trace.cores.size();
    add_exchange_lanes(trace);
    by_number[number] = &ranks.emplace_back(number, trace, number == own_number ? estimate : no_estimate_,
                                            program, failure, cores);
    if (trace.nodes.empty()) continue;  // It may have failed before it had any times.
    begin = begin == 0 ? trace.begin : std::min(begin, trace.begin);
    end = std::max(end, trace.end);
  }
  own = by_number.at(own_number);

  for (const Rank& rank : ranks) {
    for (const ranks::ExchangeLog::Message& message : rank.run.trace.exchanges.messages) {
      const auto sender = by_number.find(message.peer);
      if (sender == by_number.end() || !sender->second->exchange_begins.contains(message.peer_task)) continue;
      const int64_t late =
          sender->second->exchange_begins.at(message.peer_task) - rank.exchange_begins.at(message.task);
      const bool is_data = message.bytes > 0 || !message.is_of_collective;
      messages_[{rank.number, message.task}].push_back(
          {sender->second, message.peer_task, message.bytes, late, is_data});
    }
  }
  for (auto& [receiver, messages] : messages_)
    std::ranges::sort(messages, std::greater(), &Message::nanos_late);
}

std::span<const GroupView::Message> GroupView::messages_to(const Rank& rank, uint64_t task) const {
  const auto found = messages_.find({rank.number, task});
  return found == messages_.end() ? std::span<const Message>() : found->second;
}

std::optional<int> GroupView::waited_for(const Rank& rank, uint64_t task) const {
  const std::span<const Message> messages = messages_to(rank, task);
  if (messages.empty() || messages[0].nanos_late <= 0) return std::nullopt;
  return messages[0].sender->number;
}

}  // namespace tilestitch::show

#include "tiles/peers/peer_findings.h"

#include <algorithm>

#include "tiles/cores/report.h"
#include "tiles/peers/replay.h"

namespace tilestitch::tiles {
namespace {

// One side of a race, as its own rank names it.
struct Named {
  PeerRace::Side side;
  std::string instruction;
  device::SourceLine at;
  std::string kernel;  // Empty for an exchange.
  uint64_t task;
  device::SourceLine call;

  bool is_late() const { return side.event->way == PeerEvent::Way::Late; }

  std::string text() const {
    const std::string within =
        kernel.empty() ? ""
                       : fmt::format(" in kernel '{}' (task {}, called at {})", kernel, task, call.text());
    return fmt::format("{} at {}{} on rank {}", instruction, at.text(), within, side.moment.rank);
  }

  const char* verb() const {
    if (!side.event->writes()) return "loads";
    if (side.event->kind == PeerEvent::Kind::Add) return "adds to";
    return side.event->way == PeerEvent::Way::Notify ? "sets" : "stores";
  }
};

// Each field ends in a zero byte.
std::string write_name(const PeerRace::Side& side, const PeerLog& log, const Hazards& hazards) {
  const Instruction& instruction = log.instruction_at(side.event->site);
  const TaskName& task = log.task_of(side.strand);
  const device::SourceLine at = line_of(instruction.site, hazards);
  // The log names an exchange's accesses by the very pointer that names its task.
  const bool is_exchange = instruction.name == task.kernel;
  return fmt::format("{1}{0}{2}{0}{3}{0}{4}{0}{5}{0}{6}{0}{7}{0}", '\0', instruction.name, at.file, at.number,
                     is_exchange ? "" : task.kernel, task.number, task.file, task.line);
}

Named read_name(const PeerRace::Side& side, std::string_view& names) {
  const auto field = [&] {
    std::string text(names.substr(0, names.find('\0')));
    names.remove_prefix(text.size() + 1);
    return text;
  };
  return {side,
          field(),
          {field(), std::stoi(field())},
          field(),
          std::stoull(field()),
          {field(), std::stoi(field())}};
}

// "byte 64 of rank 1's copy of the g.symmetric at program.cpp:7"
std::string describe_place(int64_t place, const PeerLog& log) {
  const PeerLog::Tensor& tensor =
      std::ranges::upper_bound(log.tensors(), place, {}, &PeerLog::Tensor::first_place)[-1];
  const int64_t offset = place - tensor.first_place;
  return fmt::format("byte {} of rank {}'s copy of the g.symmetric at {}:{}", offset % tensor.pitch,
                     offset / tensor.pitch, tensor.call.file, tensor.call.line);
}

device::Hazard make_finding(Rule rule, const Named& subject, const Named& other, const std::string& problem) {
  return {.rule = rule,
          .is_error = true,
          .at = subject.at,
          .other = other.at,
          .message = fmt::format("{} on rank {} {}", subject.instruction, subject.side.moment.rank, problem),
          .kernel = subject.kernel,
          .task = subject.task,
          .call = subject.call};
}

device::Hazard describe_race(Named subject, Named other, const std::string& place) {
  // The order of the replay means nothing to the user.
  const auto precedence = [](const Named& named) {
    return std::tuple(!named.side.is_rest_of_line, named.is_late(), named.side.event->writes(),
                      named.side.moment.rank);
  };
  if (precedence(other) < precedence(subject)) std::swap(subject, other);

  if (subject.side.is_rest_of_line) {
    const bool sets = subject.side.event->way == PeerEvent::Way::Notify;
    return make_finding(sets ? Rule::Signal : Rule::CacheLine, subject, other,
                        fmt::format("writes back a whole 64-byte cache line, and so may undo {}, which {} "
                                    "another part of it, at {}. {}",
                                    other.text(), other.verb(), place,
                                    sets ? "Give each signal a line of its own, or use NotifyOp::AtomicAdd"
                                         : "Give each rank lines of its own, or store with TSTORE or TPUT"));
  }
  if (other.is_late()) {
    return make_finding(Rule::CacheLine, subject, other,
                        fmt::format("{} {}, which {} has left in its core's cache. Call dcci on it after the "
                                    "store, before that core signals",
                                    subject.verb(), place, other.text()));
  }
  return make_finding(
      Rule::Race, subject, other,
      fmt::format(
          "races with {}: it {} {}, which the other {}. Put a TNOTIFY after the one that should come "
          "first and a TWAIT for it before the other, or a message or a collective between them. A wait "
          "orders only the notifies that it needs, so count with NotifyOp::AtomicAdd, and wait for all "
          "so far",
          other.text(), subject.verb(), place, other.verb()));
}

device::Hazard describe_limit(const PeerLog& log, const std::string& problem) {
  const TaskName& call = log.tensors().front().call;
  return {.rule = Rule::Limit,
          .is_error = false,
          .at = {call.file, call.line},
          .other = {},
          .message = problem + ". Check it at a smaller size"};
}

}  // namespace

std::vector<device::Hazard> find_races_between_ranks(const PeerLog& log, const Hazards& hazards,
                                                     const Gather& gather) {
  if (log.tensors().empty()) return {};
  std::vector<Strands> logs;
  for (std::string& bytes : gather(log.to_bytes())) {
    std::optional<Strands> strands = PeerLog::from_bytes(std::exchange(bytes, {}));
    if (!strands) {
      return {describe_limit(
          log, fmt::format("rank {} makes over {} accesses to symmetric memory, signals and "
                           "exchanges, or passes another limit, so races between ranks are not checked",
                           logs.size(), kMostPeerEvents))};
    }
    logs.push_back(std::move(*strands));
  }

  const auto [races, is_whole] = replay(logs);
  std::vector<device::Hazard> findings;
  if (!is_whole) {
    findings.push_back(
        describe_limit(log,
                       "too many cores wait for each other, or they cut symmetric memory into too "
                       "many pieces, so races between ranks are checked only in part"));
  }
  if (races.empty()) return findings;

  std::string own_names;
  for (const PeerRace& race : races) {
    for (const PeerRace::Side& side : {race.earlier, race.later}) {
      if (side.moment.rank == log.rank()) own_names += write_name(side, log, hazards);
    }
  }
  const std::vector<std::string> names = gather(own_names);
  std::vector<std::string_view> unread(names.begin(), names.end());
  for (const auto& [earlier, later, place] : races) {
    findings.push_back(describe_race(read_name(earlier, unread[earlier.moment.rank]),
                                     read_name(later, unread[later.moment.rank]),
                                     describe_place(place, log)));
  }
  return findings;
}

}  // namespace tilestitch::tiles

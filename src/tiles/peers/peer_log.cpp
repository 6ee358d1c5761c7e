#include "tiles/peers/peer_log.h"

#include <set>

#include "tiles/check/cache_lines.h"
#include "tiles/check/view_bytes.h"
#include "tiles/peers/budget.h"

namespace tilestitch::tiles {
namespace {

// A stream numbers its exchanges in order. From kFirstOfMessages on, each pair of sender and receiver has
// one.
enum ExchangeStream : uint8_t { kSymmetrics, kCollectives, kFirstOfMessages };

struct StrandHeader {
  uint32_t stage, events;
};

constexpr std::string_view kOverflow = "!";

}  // namespace

void PeerLog::begin_stage(bool has_exchanges) {
  ++stage_;
  has_exchanges_ = has_exchanges;
  lanes_ = 0;
  lane_of_node_ = {};
  last_lane_ = awaited_ = std::nullopt;
}

uint32_t PeerLog::add_strand(const TaskName& task) {
  const std::lock_guard lock(mutex_);
  if (++events_ > kMostPeerEvents) return 0;
  tasks_.push_back(task);
  strands_.push_back({stage_, {}});
  return static_cast<uint32_t>(strands_.size() - 1);
}

void PeerLog::add(uint32_t strand, PeerEvent event, const Instruction& instruction) {
  const std::lock_guard lock(mutex_);
  if (++events_ > kMostPeerEvents) return;
  const auto [site, is_new] = sites_.try_emplace(
      {instruction.name, instruction.site.file, instruction.site.line}, static_cast<uint32_t>(sites_.size()));
  if (is_new) instructions_.push_back(instruction);
  event.site = site->second;
  strands_[strand].events.push_back(event);
}

void PeerLog::give_up() {
  const std::lock_guard lock(mutex_);
  events_ += kMostPeerEvents;
}

void PeerLog::add_symmetric(const std::vector<uint64_t>& addresses, int64_t bytes, const TaskName& call) {
  const int64_t first = tensors_.empty() ? 0 : tensors_.back().first_place + ranks_ * tensors_.back().pitch;
  const int64_t pitch = (bytes / kLineBytes + 1) * kLineBytes;
  for (int rank = 0; rank < ranks_; ++rank)
    copies_[static_cast<int64_t>(addresses[rank])] = {first + rank * pitch, rank};
  tensors_.push_back({first, pitch, call});

  begin_stage(/*has_exchanges=*/false);
  const uint32_t strand = add_strand(call);
  for (const PeerEvent::Kind kind : {PeerEvent::Kind::Begin, PeerEvent::Kind::End})
    add(strand, {.kind = kind, .source = kSymmetrics, .number = tensors_.size()}, {});
}

void PeerLog::locate(CheckedView& view) const {
  const Copy& copy = copies_.at(address_of(view.origin));
  view.place = copy.place;
  view.is_own = copy.rank == rank_;
}

uint32_t PeerLog::add_kernel(const TaskName& task) {
  begin_stage(/*has_exchanges=*/false);
  return add_strand(task);
}

// Exchanges are ordered among themselves only by their data, perhaps through other tasks.
void PeerLog::add_node(uint64_t node, std::span<const uint64_t> predecessors, const Exchange* exchange) {
  if (tensors_.empty()) return;  // The first g.symmetric comes after it on all ranks.
  if (exchange != nullptr && !has_exchanges_) begin_stage(/*has_exchanges=*/true);
  std::set<uint32_t> sources;
  if (awaited_) sources.insert(*awaited_);
  for (const uint64_t predecessor : predecessors) {
    if (const auto found = lane_of_node_.find(predecessor); found != lane_of_node_.end())
      sources.insert(found->second);
  }
  last_lane_.reset();
  if (exchange == nullptr && sources.empty()) return;
  const bool needs_lane = exchange != nullptr || sources.size() > 1;
  const uint32_t lane = needs_lane ? lanes_++ : *sources.begin();
  last_lane_ = lane_of_node_[node] = lane;
  if (!needs_lane) return;

  const uint32_t strand = add_strand(exchange != nullptr ? exchange->task : TaskName());
  for (const uint32_t source : sources)
    add(strand, {.kind = PeerEvent::Kind::Follow, .lane = lane, .source = source}, {});
  if (exchange != nullptr) add_exchange(strand, lane, *exchange);
}

// It reads as it begins, and writes once it has heard from the others.
void PeerLog::add_exchange(uint32_t strand, uint32_t lane, const Exchange& exchange) {
  using detail::Role;
  const Instruction instruction = {exchange.task.kernel, {exchange.task.file, exchange.task.line}};
  uint32_t tick = 0;
  const auto add_accesses = [&](PeerEvent::Kind kind, Role unless) {
    for (const CheckedView& view : exchange.views) {
      if (!view.is_symmetric || view.role == unless) continue;
      ViewBytes(view).for_each_span([&](Span span) {
        span.begin += view.place - address_of(view.origin);
        add(strand, {.kind = kind, .lane = lane, .tick = ++tick, .span = span}, instruction);
      });
    }
  };
  const bool sends = exchange.kind == Exchange::Kind::Send;
  const bool receives = exchange.kind == Exchange::Kind::Receive;
  uint32_t stream = kCollectives;
  if (sends) stream = kFirstOfMessages + rank_ * ranks_ + exchange.peer;
  if (receives) stream = kFirstOfMessages + exchange.peer * ranks_ + rank_;
  const auto add_step = [&](PeerEvent::Kind kind) {
    add(strand, {.kind = kind, .lane = lane, .source = stream, .number = exchange.number}, instruction);
  };

  add_accesses(PeerEvent::Kind::Load, /*unless=*/Role::Out);
  if (!receives) add_step(PeerEvent::Kind::Begin);
  if (!sends) add_step(PeerEvent::Kind::End);
  add_accesses(PeerEvent::Kind::Store, /*unless=*/Role::In);
}

std::string PeerLog::to_bytes() const {
  if (events_ > kMostPeerEvents) return std::string(kOverflow);
  std::string bytes;
  for (const auto& [stage, events] : strands_) {
    const StrandHeader header = {stage, static_cast<uint32_t>(events.size())};
    bytes.append(reinterpret_cast<const char*>(&header), sizeof header);
    bytes.append(reinterpret_cast<const char*>(events.data()), events.size() * sizeof(PeerEvent));
  }
  return bytes;
}

std::optional<Strands> PeerLog::from_bytes(std::string_view bytes) {
  if (bytes == kOverflow) return std::nullopt;
  const auto take = [&](void* into, size_t count) {
    bytes.remove_prefix(bytes.copy(static_cast<char*>(into), count));
  };
  Strands strands;
  while (!bytes.empty()) {
    StrandHeader header = {};
    take(&header, sizeof header);
    strands.push_back({header.stage, std::vector<PeerEvent>(header.events)});
    take(strands.back().events.data(), header.events * sizeof(PeerEvent));
  }
  return strands;
}

}  // namespace tilestitch::tiles

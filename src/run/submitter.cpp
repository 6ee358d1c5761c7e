#include "run/submitter.h"

#include <algorithm>
#include <new>

#include <tilestitch/error.h>

namespace tilestitch::run {
namespace {

using detail::Submission;
using stitch::Mode;

// The one byte that all the unordered users of a buffer read, and that its release overwrites.
constexpr Region kUsersRegion{0, 1, 0, {}, {}};

}  // namespace

Submitter::Submitter(Runtime& runtime, schedule::Origins& origins, const Observers& observers,
                     bool deterministic)
    : runtime_(runtime),
      queue_(runtime.queue),
      origins_(origins),
      observers_(observers),
      deterministic_(deterministic),
      first_node_(queue_.size()) {
  if (!runtime_.stitcher) runtime_.stitcher.emplace(first_node_);
  runtime_.stitcher->forget_before(0);
}

void Submitter::open_scope(std::string_view label, schedule::StackId stack) {
  if (capture != nullptr) capture->on_open(label, stack);
  scope_ = origins_.open(scope_, label, stack);
}

void Submitter::close_scope() {
  scope_ = origins_.outer_of(scope_);
  if (capture != nullptr) capture->on_close();
}

void Submitter::use(stitch::EdgeCache& edge_cache) {
  edge_cache_ = &edge_cache;
  edge_cache.begin_run();
}

Buffer& Submitter::new_buffer(const Region& whole, Site site) {
  Buffer& buffer = *runtime_.buffers.take();
  buffer.views = 0;
  buffer.kind = Buffer::Kind::Scratch;
  buffer.tracked = true;
  buffer.is_symmetric = false;
  buffer.table = buffer.users = nullptr;
  buffer.block = nullptr;
  buffer.live_index = runtime_.live_buffers.size();
  buffer.whole = whole;
  buffer.site = site;
  buffer.name.clear();
  buffer.label = &origins_.label_of(scope_);
  runtime_.live_buffers.push_back(&buffer);
  return buffer;
}

void Submitter::announce(const Buffer& buffer, bool has_values) {
  for (Observer* observer : observers_) observer->on_buffer(buffer, has_values);
  if (capture != nullptr) capture->on_buffer(buffer, has_values);
}

void Submitter::announce_symmetric(const std::vector<uint64_t>& addresses, int64_t bytes, Site site) {
  for (Observer* observer : observers_) observer->on_symmetric(addresses, bytes, site);
}

stitch::Table* Submitter::open_table(const Region* regions, size_t count) {
  return runtime_.open_tables.emplace_back(open(regions, count, /*line=*/0));
}

Buffer& Submitter::allocate_scratch(const Region& shape, bool zeroed, Site site, bool tracked) {
  check_cancelled();
  const auto bytes = static_cast<size_t>(detail::element_count(shape) * shape.element_bytes);
  Buffer& buffer = new_buffer(shape, site);  // First, so that finish() finds the block whatever throws.
  buffer.block = runtime_.scratch->allocate(bytes);
  if (buffer.block == nullptr) out_of_memory(bytes, site);
  if (zeroed) {
    std::memset(buffer.block->address, 0, bytes);
    runtime_.memory->refresh(buffer.block->address, bytes);
  }
  buffer.whole.address = reinterpret_cast<int64_t>(buffer.block->address);
  if (tracked) buffer.table = open(&buffer.whole, 1, site.line);
  announce(buffer, zeroed);
  return buffer;
}

void* Submitter::allocate_output(size_t bytes, Site site) {
  void* address = runtime_.scratch->allocate_outside(bytes, /*zeroed=*/true);
  if (address == nullptr) out_of_memory(bytes, site);
  output_bytes_ += bytes;
  return address;
}

void Submitter::out_of_memory(size_t bytes, Site site) {
  const size_t in_use = runtime_.scratch->bytes_in_use() + output_bytes_;
  throw RunError(
      describe(site) + ": out of memory: " + std::to_string(bytes) + " bytes asked for, with " +
          std::to_string(in_use) +
          " bytes in use by scratch and outputs; use smaller tensors, or let views of scratch go sooner",
      ErrorCode::OutOfMemory);
}

void Submitter::join(const ranks::Place& place) {
  std::unique_ptr<ranks::Exchange>& kept =
      place.routes.empty() ? runtime_.lone_exchange : runtime_.group_exchange;
  if (!kept)
    kept = std::make_unique<ranks::Exchange>(runtime_.scheduler, *runtime_.cores, *runtime_.memory, place);
  exchange_ = kept.get();
  exchange_->begin_run(place.run, observed() ? &exchange_log_ : nullptr, [this](const Task& task) {
    for (Observer* observer : observers_) observer->on_exchange_begin(task);
  });
}

ranks::Exchange& Submitter::exchange() {
  if (exchange_ == nullptr) join({});
  return *exchange_;
}

void Submitter::number_exchange(uint64_t* words) {
  exchange().number(words);
  extras();
}

void Submitter::order_peers() {
  if (peer_order_ == nullptr) peer_order_ = open_table(&kUsersRegion);
}

Node Submitter::submit(const Submission& submission) {
  check_cancelled();
  if (runtime_.operand_of_access.size() <= submission.operand_count) {
    runtime_.accesses.resize(submission.operand_count + 1);
    runtime_.operand_of_access.resize(submission.operand_count + 1);
  }
  stitch::Access* accesses = runtime_.accesses.data();
  int32_t* operand_of = runtime_.operand_of_access.data();
  size_t count = 0;
  for (uint32_t i = 0; i < submission.operand_count; ++i) {
    const detail::Operand& operand = submission.operands[i];
    Buffer& buffer = buffer_of(*operand.view);
    if (operand.ordered && buffer.tracked) {
      accesses[count] = {buffer.table, &operand.view->region, mode_of(operand.role, deterministic_)};
    } else if (buffer.block != nullptr) {
      if (buffer.users == nullptr) buffer.users = runtime_.stitcher->open(&kUsersRegion);
      accesses[count] = {buffer.users, &kUsersRegion, Mode::Read};
    } else {
      continue;
    }
    operand_of[count++] = static_cast<int32_t>(i);
  }
  const bool is_exchange = submission.kernel != nullptr && submission.kernel->is_exchange;
  if (submission.meets_peers && orders_peers()) {
    accesses[count] = {peer_order_, &kUsersRegion, is_exchange ? Mode::Read : Mode::Write};
    operand_of[count++] = stitch::Edge::kExplicit;
  }
  if (capture != nullptr) capture->on_submission(submission);

  const stitch::Step& step = stitch(submission, accesses, count, operand_of);
  const Node node = step.node;
  append_node(submission, step.edges.data(), step.edges.size());
  if (is_exchange) number_exchange(const_cast<uint64_t*>(queue_.next().words));
  if (submission.meets_peers) extras().meets_peers = true;
  if (submission.condition != nullptr) {
    const detail::Condition& condition = *submission.condition;
    runtime_.memory->refresh(reinterpret_cast<const void*>(condition.address),
                             static_cast<size_t>(condition.bytes));
    extras().has_condition = true;
    extras().condition = condition;
  }
  if (observed()) observe_stitched(submission, step.edges.data(), step.edges.size(), operand_of);
  end_node();
  return node;
}

const stitch::Step& Submitter::stitch(const Submission& submission, const stitch::Access* accesses,
                                      size_t count, const int32_t* operand_of) {
  const stitch::Step& step =
      edge_cache_ != nullptr && stitch::EdgeCache::watches_any(accesses, count)
          ? add_through_cache(submission, accesses, count)
          : runtime_.stitcher->add(accesses, count, submission.after, submission.after_count);
  edges_ += step.forgotten_edges;
  for (const stitch::Join& join : step.joins) {
    Submission bare;
    bare.operands = submission.operands;
    bare.operand_count = submission.operand_count;
    bare.site = submission.site;
    bare.stack = submission.stack;
    const stitch::Edge* edges = &step.join_edges[join.first_edge];
    append_node(bare, edges, join.edge_count);
    if (observed()) observe_stitched(bare, edges, join.edge_count, operand_of);
    end_node();
  }
  return step;
}

const stitch::Step& Submitter::add_through_cache(const Submission& submission, const stitch::Access* accesses,
                                                 size_t count) {
  const stitch::Step& step =
      edge_cache_->add(*runtime_.stitcher, accesses, count, submission.after, submission.after_count);
  if (edge_cache_->reused_all() && submission.kernel != nullptr) ++reused_;
  return step;
}

inline void Submitter::append_node(const Submission& submission, const stitch::Edge* edges, size_t count) {
  uint64_t* room = begin_node(submission, count);
  for (size_t i = 0; i < count; ++i) room[i] = edges[i].from;
  // Word by word, as they were just stored: memcpy's wide loads would stall.
  for (uint32_t i = 0; i < submission.word_count; ++i) room[count + i] = submission.words[i];
}

void Submitter::observe_stitched(const Submission& submission, const stitch::Edge* edges, size_t count,
                                 const int32_t* operand_of) {
  std::vector<stitch::Edge> renamed(edges, edges + count);
  for (stitch::Edge& edge : renamed) {
    if (edge.access != stitch::Edge::kExplicit) edge.access = operand_of[edge.access];
  }
  observe(submission, renamed.data(), count);
}

void Submitter::observe(const Submission& submission, const stitch::Edge* edges, size_t count) {
  const NodeNote note{queue_.size(), &queue_.next(), submission.operands, submission.operand_count,
                      edges,         count};
  for (Observer* observer : observers_) {
    if (void* attachment = observer->on_node(note)) extras().attachment = attachment;
  }
}

schedule::TaskExtras& Submitter::extras() {
  Task& task = queue_.next();
  if (task.extras == nullptr)
    task.extras = new (queue_.words(sizeof(schedule::TaskExtras) / sizeof(uint64_t))) schedule::TaskExtras;
  return *const_cast<schedule::TaskExtras*>(task.extras);
}

void Submitter::wait(const Submission& submission) {
  if (capture != nullptr) capture->give_up();  // What the program does next may depend on the data.
  const Node node = submit(submission);
  for (Observer* observer : observers_) observer->on_wait();
  wait_for(node);
  check_cancelled();
  for (uint32_t i = 0; i < submission.operand_count; ++i)
    runtime_.memory->refresh_region(submission.operands[i].view->region);
}

// A release is a write over the whole buffer, by a node that nothing waits for.
void Submitter::release(Buffer& buffer) {
  if (capture != nullptr) capture->on_release(buffer);
  const detail::TensorView view{&buffer, buffer.whole};
  const detail::Operand operand{&view, detail::Role::Out};
  Submission submission;
  submission.operands = &operand;
  submission.operand_count = 1;
  submission.site = buffer.site;
  const stitch::Access accesses[] = {{buffer.table, &buffer.whole, Mode::Write},
                                     {buffer.users, &kUsersRegion, Mode::Write}};
  const int32_t operand_of[] = {0, 0};
  const stitch::Step& step = stitch(submission, accesses, buffer.users == nullptr ? 1 : 2, operand_of);
  edges_ -= step.forgotten_edges;
  append_release(buffer, step.edges.data(), step.edges.size());
}

void Submitter::append_release(Buffer& buffer, const stitch::Edge* edges, size_t count) {
  append_node(Submission{}, edges, count);
  edges_ -= count;
  extras().releases = buffer.block;
  // It does no work, so no core needs to hear of it. Nothing below may throw before the buffer is gone.
  const bool filled_chunk = queue_.publish<std::memory_order_release>();
  runtime_.scratch->drop(*buffer.block);

  close(buffer.users);
  close(buffer.table);
  std::vector<Buffer*>& live = runtime_.live_buffers;
  live.back()->live_index = buffer.live_index;
  live[buffer.live_index] = live.back();
  live.pop_back();
  runtime_.buffers.give_back(&buffer);
  if (filled_chunk) on_full_chunk();
}

stitch::Table* Submitter::open(const Region* regions, size_t count, int64_t line) {
  stitch::Table* table = runtime_.stitcher->open(regions, count);
  if (edge_cache_ != nullptr) edge_cache_->attach(*table, line);
  return table;
}

void Submitter::close(stitch::Table* table) {
  if (table == nullptr || broken_) return;
  if (edge_cache_ != nullptr) edge_cache_->detach(*table);
  runtime_.stitcher->close(table);
}

void Submitter::break_down() {
  broken_ = true;
  runtime_.scheduler.fail(std::current_exception());
}

void Submitter::on_full_chunk() {
  if (!observed() && queue_.size() - first_node_ > schedule::kRememberedNodes) {
    runtime_.stitcher->forget_before(
        std::min(queue_.size() - schedule::kRememberedNodes, runtime_.scheduler.ended_below()));
  }
  if (queue_.live_chunks() > schedule::kMaxLiveChunks) {
    const auto has_room = [this] { return queue_.live_chunks() <= schedule::kMaxLiveChunks * 7 / 8; };
    runtime_.cores->work_until({has_room, std::nullopt, /*only_while_busy=*/false, /*is_limit=*/true});
  }
}

void Submitter::wait_for(Node node) {
  schedule::Scheduler& scheduler = runtime_.scheduler;
  runtime_.cores->work_until({[&scheduler, node] { return scheduler.has_ended(node); }, node});
}

void Submitter::wait_for_all() {
  schedule::Scheduler& scheduler = runtime_.scheduler;
  runtime_.cores->work_until({[&scheduler] { return scheduler.all_ended(); }});
}

void Submitter::finish() {
  wait_for_all();
  if (exchange_ != nullptr) {
    exchange_->end_run();
    runtime_.symmetric.end_run();
    for (Observer* observer : observers_) observer->on_exchanges(exchange_log_);
  }

  for (Buffer* buffer : runtime_.live_buffers) {
    if (buffer->block != nullptr) {
      runtime_.scratch->drop(*buffer->block);
      buffer->block->give_back();
      close(buffer->users);
      close(buffer->table);
    }
    buffer->kind = Buffer::Kind::Expired;
    buffer->runtime = nullptr;
    // A view that the program keeps in a static must find its buffer expired, not reused, and must never call
    // a run that has ended.
    if (buffer->views == 0) {
      runtime_.buffers.give_back(buffer);
    } else {
      ++buffer->views;
    }
  }
  runtime_.live_buffers.clear();
  // In reverse, so that the next run opens each table for the tensor that had it in this one.
  for (auto& tables = runtime_.open_tables; !tables.empty(); tables.pop_back()) close(tables.back());
  runtime_.scratch->trim();
  if (broken_) runtime_.stitcher.reset();
}

}  // namespace tilestitch::run

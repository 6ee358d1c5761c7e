// Stitches the tasks of one run and appends them to the queue. It belongs to the thread that runs the
// program.
#pragma once

#include <cstring>
#include <vector>

#include "run/observer.h"
#include "run/runtime.h"
#include "stitch/edge_cache.h"

namespace tilestitch::run {

// Sees each submission while a function or a whole run is being captured.
class Capture {
 public:
  // The code asks for one of the run's arguments.
  virtual void on_argument() = 0;
  virtual void on_buffer(const Buffer& buffer, bool has_values) = 0;
  virtual void on_submission(const detail::Submission& submission) = 0;
  virtual void on_release(const Buffer& buffer) = 0;
  virtual void on_open(std::string_view label, schedule::StackId stack) = 0;
  virtual void on_close() = 0;
  virtual void give_up() = 0;

 protected:
  ~Capture() = default;
};

// Unwinds the program after a task has failed. It is no std::exception, so few handlers will stop it.
struct Cancelled {};

class Submitter {
 public:
  Submitter(Runtime& runtime, schedule::Origins& origins, const Observers& observers, bool deterministic);
  Submitter(const Submitter&) = delete;
  Submitter& operator=(const Submitter&) = delete;

  Runtime& runtime() const { return runtime_; }
  bool deterministic() const { return deterministic_; }
  bool observed() const { return !observers_.empty(); }
  uint64_t tasks() const { return tasks_; }
  uint64_t edges() const { return edges_ - (edge_cache_ != nullptr ? edge_cache_->repeated_edges() : 0); }
  // Tasks that were ordered with no stitching.
  uint64_t reused() const { return reused_; }

  // Tasks and scratch carry the scope that is open: a label, or with none a recorded function.
  schedule::ScopeId scope() const { return scope_; }
  void open_scope(std::string_view label, schedule::StackId stack);
  void close_scope();

  // Before any table is opened. Not for an observed run, which must say what operand made each edge.
  void use(stitch::EdgeCache& edge_cache);

  // Each buffer starts with no views, and is scratch unless the caller says otherwise.
  Buffer& new_buffer(const Region& whole, Site site);
  void announce(const Buffer& buffer, bool has_values);
  void announce_symmetric(const std::vector<uint64_t>& addresses, int64_t bytes, Site site);
  // For memory that lasts the whole run.
  stitch::Table* open_table(const Region* regions, size_t count = 1);
  // `tracked` gives it a table, which a captured graph has no use for. Throws RunError.
  Buffer& allocate_scratch(const Region& shape, bool zeroed, Site site, bool tracked = true);
  // Throws RunError, with what is in use.
  void* allocate_output(size_t bytes, Site site);

  // Before any task, for a run of a group. Without one, the first exchange makes it a group of one.
  void join(const ranks::Place& place);
  bool exchanges() const { return exchange_ != nullptr; }
  ranks::Exchange& exchange();
  // From now on, kernels that meet peers keep their written order, among themselves and with the exchanges: a
  // signal orders what no edge shows.
  void order_peers();
  bool orders_peers() const { return peer_order_ != nullptr; }

  Node submit(const detail::Submission& submission);
  void wait(const detail::Submission& submission);
  void wait_for(Node node);
  void wait_for_all();
  // Returns the scratch once its tasks have ended.
  void release(Buffer& buffer);

  // For captured graphs, which bring their own edges. stitch() appends the joins that the accesses need; the
  // node that it returns must be appended next. `operand_of` maps the accesses to the submission's operands.
  const stitch::Step& stitch(const detail::Submission& submission, const stitch::Access* accesses,
                             size_t count, const int32_t* operand_of);
  // Numbers a node that needs no stitching.
  Node reuse(const detail::Submission& submission);
  // Starts the next node. Its predecessors and then its argument words are to be written at the result.
  uint64_t* begin_node(const detail::Submission& submission, size_t predecessors);
  // For an exchange, once its words are written.
  void number_exchange(uint64_t* words);
  void observe(const detail::Submission& submission, const stitch::Edge* edges, size_t count);
  // A replay ends its nodes in a weaker order, which is cheaper, and then calls flush().
  template <std::memory_order kOrder = std::memory_order_seq_cst>
  void end_node();
  void flush();
  void append_release(Buffer& buffer, const stitch::Edge* edges, size_t count);
  void check_cancelled() const;

  // Within a handler of std::bad_alloc. Fails the run. The stitcher may have been left half-changed, so it
  // must not be used again, and the next run gets a new one.
  void break_down();
  bool broken() const { return broken_; }

  // Waits for all tasks and takes back what the program has left.
  void finish();

  Capture* capture = nullptr;

 private:
  const stitch::Step& add_through_cache(const detail::Submission& submission, const stitch::Access* accesses,
                                        size_t count);
  void append_node(const detail::Submission& submission, const stitch::Edge* edges, size_t count);
  void observe_stitched(const detail::Submission& submission, const stitch::Edge* edges, size_t count,
                        const int32_t* operand_of);
  schedule::TaskExtras& extras();
  void after_publishing(bool filled_chunk);
  void on_full_chunk();
  stitch::Table* open(const Region* regions, size_t count, int64_t line);
  void close(stitch::Table* table);
  [[noreturn]] void out_of_memory(size_t bytes, Site site);

  Runtime& runtime_;
  schedule::TaskQueue& queue_;
  schedule::Origins& origins_;
  schedule::ScopeId scope_ = 0;
  stitch::EdgeCache* edge_cache_ = nullptr;
  ranks::Exchange* exchange_ = nullptr;
  ranks::ExchangeLog exchange_log_;
  stitch::Table* peer_order_ = nullptr;
  const Observers& observers_;
  const bool deterministic_;
  const Node first_node_;
  uint64_t tasks_ = 0;
  uint64_t edges_ = 0;
  uint64_t reused_ = 0;
  size_t output_bytes_ = 0;
  bool broken_ = false;
};

inline void Submitter::check_cancelled() const {
  if (runtime_.scheduler.failed()) throw Cancelled{};
}

inline Node Submitter::reuse(const detail::Submission& submission) {
  reused_ += submission.kernel != nullptr ? 1 : 0;
  return runtime_.stitcher->add_bare();
}

inline uint64_t* Submitter::begin_node(const detail::Submission& submission, size_t predecessors) {
  uint64_t* room = queue_.words(predecessors + submission.word_count);
  Task& task = queue_.next();
  task.kernel = submission.kernel;
  task.words = room + predecessors;
  task.extras = nullptr;
  task.file = submission.site.file;
  task.number = tasks_;
  task.line = static_cast<int32_t>(submission.site.line);
  task.predecessor_count = static_cast<uint32_t>(predecessors);
  task.word_count = submission.word_count;
  task.blocks = submission.blocks;
  task.together = submission.together;
  task.blocks_in_order = false;
  task.stack = submission.stack;
  task.scope = scope_;
  if (deterministic_) {
    for (uint32_t i = 0; i < submission.operand_count; ++i) {
      task.blocks_in_order |= submission.operands[i].role == detail::Role::Accum;
    }
  }
  tasks_ += submission.kernel != nullptr ? 1 : 0;
  edges_ += predecessors;
  return room;
}

template <std::memory_order kOrder>
void Submitter::end_node() {
  after_publishing(queue_.publish<kOrder>());
}

inline void Submitter::flush() {
  queue_.flush();
  after_publishing(/*filled_chunk=*/false);
}

inline void Submitter::after_publishing(bool filled_chunk) {
  if (queue_.size() >= runtime_.cores->wake_at.load()) runtime_.cores->wake();
  if (filled_chunk) on_full_chunk();
}

}  // namespace tilestitch::run

#include "tiles/check/global_check.h"

#include "tiles/check/barriers.h"
#include "tiles/cores/flags.h"
#include "tiles/cores/kernel_call.h"

namespace tilestitch::tiles {
namespace {

// A line for each block.
constexpr int64_t kMostBytesPolled = Signals::kMostBlocksKnown * kLineBytes;

// False if the access does not follow the pattern.
bool extend(Span& pattern, const Span& access) {
  if (pattern.count == 1 && access.begin >= pattern.begin && access.begin <= pattern.end()) {
    pattern.bytes = std::max(pattern.bytes, access.end() - pattern.begin);
    return true;
  }
  if (access.bytes != pattern.bytes || access.begin < pattern.end()) return false;
  if (pattern.count == 1) pattern.pitch = access.begin - pattern.begin;
  if (access.begin != pattern.run(pattern.count)) return false;
  ++pattern.count;
  return true;
}

}  // namespace

void GlobalCheck::reset(const TaskCheck::State& task, const Core& core) {
  task_ = &task;
  is_shared_ = core.blocks > 1 || core.call->cores() > 1;
  may_poll_ = is_shared_ && core.call->may_poll;
  meets_peers_ = core.call->outside_signals;
  may_poll_peers_ = core.call->may_poll;
  recorder_.reset(task.peers, core.block, core.subcore());
  history_.clear();
  copies_.clear();
  peers_.reset(task.signals);
  cache_.reset(task, is_shared_);
  unshared_.clear();
  if (std::exchange(has_runs_, false)) {
    for (PlainRun& run : runs_) {
      run.code = nullptr;
      run.is_open = false;
    }
  }
  has_open_runs_ = has_flushed_ = false;
  last_flushed_ = 0;
  poll_.reset();
}

void GlobalCheck::access(const Issue& issue, const Span& span, GlobalUse use) {
  // A kernel of simpler's finds a peer's window from the address of its own.
  if (meets_peers_ && !task_->must_be_in_view(span.begin)) return access_remote(issue, span, use);
  const View* const view = task_->admit(issue.instruction, span, use);
  if (view == nullptr) return;
  if (use != GlobalUse::Store && view->may_be_undefined())
    task_->check_defined(issue.instruction, *view, span, use);
  const bool is_like_poll = use == GlobalUse::Load && overlap(span, {last_flushed_, 1}) &&
                            span.count * span.bytes <= kMostBytesPolled;
  if (recorder_.follows(*view)) recorder_.move(issue.instruction, *view, span, use, is_like_poll);
  if (use == GlobalUse::Load && view->read_only && span.end() <= view->bytes.end) return;
  if (use != GlobalUse::Load) task_->mark_written(span);

  GlobalAccess access = {span, use, issue, task_->races.stamp()};
  // Accum::add empties its line of the cache, and is complete when it returns.
  if (issue.pipe == PIPE_S) {
    cache_.flush_line(span.begin, issue.instruction);
    copies_.check(issue.instruction, span, /*writes=*/true);
  } else {
    cache_.pass_by(access);
    note_move(issue, span, use);
  }
  access.polls = may_poll_ && is_like_poll;
  if (access.polls) {
    poll_ = access;
    last_flushed_ = 0;
  }
  if (is_shared_ || use != GlobalUse::Load) unshared_.push_back({access, view});
}

void GlobalCheck::access_remote(const Issue& issue, const Span& span, GlobalUse use) {
  if (issue.pipe != PIPE_S) note_move(issue, span, use);
}

void GlobalCheck::note_move(const Issue& issue, const Span& span, GlobalUse use) {
  const PipeHistory::Access made = {span, issue, use != GlobalUse::Load};
  check_other_pipes(made);
  if (use == GlobalUse::Store) check_store_barrier(history_, made, clocks_.known(issue.pipe));
  history_.add(made, clocks_);
}

void GlobalCheck::check_other_pipes(const PipeHistory::Access& access) const {
  copies_.check(access.issue.instruction, access.span, access.writes);
  for (const PipeHistory::Access& earlier : history_.find_races(access, clocks_.known(access.issue.pipe)))
    history_.report_race(access, earlier);
}

void GlobalCheck::claim_ragged_lines(const GlobalAccess& access, const View& view) const {
  const Span& span = access.span;
  const int64_t pitch = span.count == 1 ? 0 : span.pitch;
  if (((span.begin - address_of(view.origin)) | span.bytes | pitch) % kLineBytes == 0) return;
  for (int64_t index = 0; index < span.count; ++index) {
    const int64_t begin = span.run(index);
    const int64_t end = begin + span.bytes;
    const LinePart head = line_part(view, begin, begin, end);
    const LinePart tail = line_part(view, end - 1, begin, end);
    cache_.claim(view, head, access.issue, /*writes_back=*/false);
    if (tail.line != head.line) cache_.claim(view, tail, access.issue, /*writes_back=*/false);
  }
}

void GlobalCheck::share(const GlobalAccess& access, const View& view) {
  if (is_shared_ && !view.adds_only) task_->races.add(access, clocks_);
  if (!may_poll_ || !access.may_signal()) return;
  const BlockClocks clocks = clocks_.publish(access.issue.pipe);
  for (int64_t index = 0; index < access.span.count; ++index)
    task_->signals.send(access.span.run(index), access.span.bytes, clocks);
}

void GlobalCheck::end_instruction() {
  if (recorder_.is_on()) recorder_.end_instruction();
  if (poll_) {
    const GlobalAccess poll = *std::exchange(poll_, std::nullopt);
    hear_from_cores(poll.issue.instruction, {poll.span.begin, poll.span.end() - poll.span.begin},
                    /*awaited=*/{});
  }
  for (const Unshared& access : unshared_) {
    if (access.use != GlobalUse::Load) claim_ragged_lines(access, *access.view);
    share(access, *access.view);
  }
  unshared_.clear();
}

// Memory that is no tensor's is taken to be the kernel's own.
void GlobalCheck::admit_plainly(PlainRun& run, const Instruction& instruction, const Span& span,
                                GlobalUse use, const void* code) {
  const bool is_tensor = task_->view_of_tensor_at(span.begin) != nullptr;
  const View* const view = is_tensor ? task_->admit(instruction, span, use) : nullptr;
  if (run.code != code || run.view != view) close(run);
  has_runs_ = true;
  run.code = code;
  run.view = view;
  run.begin = span.begin;
  run.end = view != nullptr ? span.begin + view->bytes.room(span.begin) : span.end();
  if (view != nullptr && view->bytes.end - view->bytes.begin == view->bytes.run_bytes)
    run.begin = view->bytes.begin;
  if (!is_tensor) std::tie(run.begin, run.end) = task_->gap_around(span.begin);
  run.is_exempt = view == nullptr || (use == GlobalUse::Load && view->read_only &&
                                      !view->may_be_undefined() && !recorder_.follows(*view));
}

void GlobalCheck::access_plainly(const Span& span, PlainUse how, const void* code) {
  const bool loads = only_loads(how);
  const GlobalUse use = loads                           ? GlobalUse::Load
                        : how == PlainUse::AtomicUpdate ? GlobalUse::Add
                                                        : GlobalUse::Store;
  const Instruction instruction = {"plain C++", site_of_code(code, task_->chip)};
  PlainRun& run = runs_[slot_of(code)];
  if (run.code != code || span.begin < run.begin || span.end() > run.end)
    admit_plainly(run, instruction, span, use, code);
  if (run.is_exempt) return;

  const View& view = *run.view;
  if (view.may_be_undefined()) {
    if (use != GlobalUse::Store) task_->check_defined(instruction, view, span, use);
    if (!loads) task_->mark_written(span);
  }
  const bool is_recorded = recorder_.follows(view);
  if (loads && view.read_only && !is_recorded) return;

  // Other threads can see a volatile store at once, and so must find all that came before it.
  const bool is_volatile = how != PlainUse::Load && how != PlainUse::Store;
  const bool signals = is_shared_ && is_volatile;
  if (signals || (is_recorded && is_volatile)) end_plain_runs();
  if (!run.is_open || !extend(run.access.span, span)) {
    close(run);
    // On a chip only dcci lets a load see a new value, but a loop may load once before its first.
    const bool is_renewed = may_poll_ && (has_flushed_ || how == PlainUse::VolatileLoad);
    const bool polls = loads && is_shared_ && (is_renewed || how == PlainUse::AtomicLoad);
    run.access = {span, use, clocks_.issue(instruction, PIPE_S), task_->races.stamp(), polls};
    run.polls_peers = is_recorded && loads &&
                      (has_flushed_ || how == PlainUse::AtomicLoad || (may_poll_peers_ && is_volatile));
    run.ticket = is_recorded && !loads ? recorder_.draw_ticket() : 0;
    run.is_open = has_open_runs_ = true;
  }
  if (signals && !loads) task_->signals.send(span.begin, span.bytes, clocks_.publish(PIPE_S));
  if (run.access.polls || (signals && use == GlobalUse::Add)) poll_ = {span, use, run.access.issue};
}

void GlobalCheck::close(PlainRun& run) {
  if (!std::exchange(run.is_open, false)) return;
  const GlobalAccess& access = run.access;
  if (recorder_.follows(*run.view)) record(run);
  if (access.use == GlobalUse::Load && run.view->read_only) return;
  check_other_pipes({access.span, access.issue, access.use != GlobalUse::Load});
  share(access, *run.view);
  if (access.use == GlobalUse::Load) cache_.load(*run.view, access);
  if (access.use == GlobalUse::Store) cache_.store(*run.view, access);
}

// Runs do not end in the order in which they began, so a flag that is still being polled goes first.
void GlobalCheck::record(const PlainRun& run) {
  const auto poll = [&](const PlainRun& each) {
    recorder_.poll(each.access.issue.instruction, *each.view, each.access.span);
  };
  for (const PlainRun& other : runs_) {
    if (other.is_open && other.polls_peers && other.access.span.bytes <= kLineBytes) poll(other);
  }
  if (run.polls_peers) return poll(run);
  const GlobalAccess& access = run.access;
  recorder_.access_plainly(access.issue.instruction, *run.view, access.span, access.use, run.ticket);
}

void GlobalCheck::end_plain_runs() {
  if (!std::exchange(has_open_runs_, false)) return;
  // A store may tell a peer that the loads are done.
  if (recorder_.is_on()) {
    for (PlainRun& run : runs_) {
      if (run.access.use == GlobalUse::Load) close(run);
    }
  }
  for (PlainRun& run : runs_) close(run);
}

void GlobalCheck::flush(const Instruction& dcci, int64_t address, bool everything) {
  has_flushed_ = true;
  last_flushed_ = address;
  if (everything) return cache_.flush_all();
  cache_.flush_line(address, dcci);
}

void GlobalCheck::send_signal(const Instruction& instruction, const Span& word, SignalUse use,
                              std::optional<Change> change) {
  const Issue issue = clocks_.issue(instruction, PIPE_S);
  const View* const tensor = task_->view_of_tensor_at(word.begin);
  if (task_->must_be_in_view(word.begin)) {
    const GlobalUse kind = use == SignalUse::Add ? GlobalUse::Add : GlobalUse::Store;
    if (const View* const view = task_->admit(instruction, word, kind)) {
      if (use == SignalUse::Add) task_->check_defined(instruction, *view, word, kind);
      task_->mark_written(word);
      if (use != SignalUse::SetUncached) cache_.flush_line(word.begin, instruction);
      cache_.claim(*view, line_part(*view, word.begin, word.begin, word.end()), issue, use == SignalUse::Set);
      check_other_pipes({word, issue, /*writes=*/true});
      if (is_shared_) task_->races.add({word, use == SignalUse::Add ? kind : GlobalUse::Set, issue}, clocks_);
      if (recorder_.follows(*view)) recorder_.notify(instruction, *view, word, use, change);
    }
  }
  cache_.publish();
  const BlockClocks published = clocks_.publish(PIPE_S);
  task_->signals.send(word.begin, word.bytes, published, change);
  if (is_shared_ && tensor != nullptr && recorder_.is_peers_copy(*tensor)) task_->races.tell_peers(published);
  note_overtaken(issue, word.begin);

  if (!meets_peers_ || instruction.opcode != Opcode::TNOTIFY) return;
  const int64_t line = tensor != nullptr ? line_part(*tensor, word.begin, word.begin, word.end()).line
                                         : word.begin / kLineBytes * kLineBytes;
  peers_.notify(issue, word.begin, line, use, clocks_.known(PIPE_S));
}

void GlobalCheck::note_overtaken(const Issue& signal, int64_t word) {
  const auto overtakes = [&](const Instruction& store, const std::string& remedy) {
    task_->signals.report_unless_taken(
        word,
        {signal.instruction, store.site, Severity::Error,
         fmt::format("can overtake {} at {}, which is still in flight, so whoever waits for it may read "
                     "old data. {}",
                     store.name, position(store.site), remedy)});
  };
  const VectorClock& ended = clocks_.known(PIPE_S);
  bool is_early = false;
  for (const pipe_t pipe : {PIPE_MTE2, PIPE_MTE3, PIPE_FIX}) {
    const bool stores = pipe != PIPE_MTE2;
    const auto* const move = history_.in_flight(VectorClock::index(signal.subcore, pipe), stores, ended);
    if (move == nullptr) continue;
    is_early = true;
    if (stores) overtakes(move->issue.instruction, remedy_for_overtaking(signal.instruction, pipe));
  }
  if (is_early) task_->signals.add_early({signal, ended, clocks_.issued()});
  if (const AsyncCopy* const copy = copies_.last())
    overtakes(copy->instruction, "Between them, call Wait on its event");
}

void GlobalCheck::read_signal(const Instruction& instruction, const Span& word) {
  if (meets_peers_) peers_.read(instruction, word.begin);
  if (!task_->must_be_in_view(word.begin)) return;
  const View* const view = task_->admit(instruction, word, GlobalUse::Load, /*is_signal=*/true);
  if (view != nullptr) task_->check_defined(instruction, *view, word, GlobalUse::Load);
  cache_.flush_line(word.begin, instruction);
}

void GlobalCheck::take_signal(const Instruction& instruction, const Span& word,
                              std::optional<Condition> awaited) {
  hear_from_cores(instruction, word, awaited);
  const View* const view = recorder_.is_on() ? task_->view_of_tensor_at(word.begin) : nullptr;
  if (view == nullptr || !view->is_symmetric) return;
  if (is_shared_) task_->races.hear_from_peers();
  if (awaited) return recorder_.wait(instruction, *view, word, *awaited);
  recorder_.poll(instruction, *view, word);
}

void GlobalCheck::hear_from_cores(const Instruction& instruction, const Span& word,
                                  std::optional<Condition> awaited) {
  if (task_->races.gave_up()) return;
  const BlockClocks clocks = task_->signals.take(word.begin, word.bytes, awaited);
  if (clocks.size() > Signals::kMostBlocksKnown)
    return task_->races.give_up(instruction, "waits for too many blocks");
  learn(PIPE_S, clocks);
}

void GlobalCheck::learn(pipe_t pipe, const BlockClocks& clocks) {
  clocks_.learn(pipe, clocks);
  if (recorder_.is_on()) recorder_.learn(clocks);
}

void GlobalCheck::finish() {
  const int subcore = this_core().subcore();
  for (const pipe_t pipe : {PIPE_MTE3, PIPE_FIX}) {
    const auto* const store =
        history_.in_flight(VectorClock::index(subcore, pipe), /*writes=*/true, clocks_.known(PIPE_S));
    if (store == nullptr) continue;
    const std::string flag = flag_name(pipe, PIPE_S, 0);
    object(Rule::Unfinished, store->issue.instruction,
           "is still in flight when the kernel ends, so the next task may read old data. End the kernel with "
           "set_flag{} and wait_flag{}, or with pipe_barrier(PIPE_ALL)",
           flag, flag);
  }
  copies_.check_none_left();
  peers_.check_lines();
  cache_.flush_all();
  if (recorder_.is_on() && task_->races.gave_up()) task_->peers.log->give_up();
}

}  // namespace tilestitch::tiles

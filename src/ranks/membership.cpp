#include "ranks/membership.h"

#include <algorithm>
#include <charconv>

#include <fmt/core.h>

#include "base/text.h"
#include "ranks/host_window.h"
#include "schedule/busy_wait.h"

namespace tilestitch::ranks {
namespace {

// How long a rank waits for one that has not come. An MPI does not tell of a process that has exited, so as a
// device is opened only this ends the wait. A timeout is for one task, so with one a late rank gets the last
// figure more.
constexpr double kOpeningSeconds = 30;
constexpr double kBeginningSeconds = 600;
constexpr double kStartUpSeconds = 20;
// After a failure, for the others to stop their runs.
constexpr std::chrono::seconds kLongestStop{15};
constexpr std::chrono::milliseconds kLookForInterrupt{20};
// A late rank is polled for, at first without a pause, and then with naps that grow with the wait.
constexpr int64_t kArrivalPauseNanos = 5'000;
constexpr int64_t kArrivalSpinNanos = 1'000'000;
constexpr int64_t kWaitsInArrivalNap = 16;
// The ranks may have failed at different steps, so what follows a run has steps of its own.
constexpr uint64_t kFirstStepAfterRun = uint64_t{1} << 62;

// Under fork_mutex(). Never destroyed, since MPI_Finalize may be called as the process exits.
auto& memberships = *new std::vector<std::weak_ptr<Membership>>;

double arrival_seconds(double timeout, double otherwise) {
  const std::string text = environment("TILESTITCH_ARRIVAL_TIMEOUT").value_or("");
  if (text.empty()) return timeout > 0 ? timeout + kStartUpSeconds : otherwise;
  double seconds = 0;
  const char* const end = text.data() + text.size();
  if (std::from_chars(text.data(), end, seconds).ptr == end && seconds > 0) return seconds;
  throw ArgumentError(fmt::format("TILESTITCH_ARRIVAL_TIMEOUT must be a positive number of seconds, not '{}'",
                                  excerpt(text)));
}

[[noreturn]] void refuse_stopped() {
  throw RunError("the run was interrupted", ErrorCode::Interrupted);
}

}  // namespace

std::shared_ptr<Membership> Membership::join(const Group& group, const Settings& settings) {
  std::shared_ptr<Membership> membership(new Membership(group, settings));
  const std::lock_guard lock(fork_mutex());
  std::erase_if(memberships, [](const std::weak_ptr<Membership>& each) { return each.expired(); });
  memberships.push_back(membership);
  return membership;
}

void Membership::leave_all(const std::string& cause) {
  std::unique_lock lock(fork_mutex());
  const std::vector<std::weak_ptr<Membership>> all = memberships;
  lock.unlock();
  for (const std::weak_ptr<Membership>& each : all) {
    const std::shared_ptr<Membership> membership = each.lock();
    if (membership && membership->generation_ == fork_generation()) membership->leave(cause);
  }
}

Membership::Membership(const Group& group, const Settings& settings)
    : arrival_seconds_(arrival_seconds(settings.timeout, kBeginningSeconds)),
      is_opening_interrupted_(settings.is_interrupted),
      courier_(group, settings.device,
               {arrival_seconds(settings.timeout, kOpeningSeconds), settings.is_interrupted}) {
  for (int rank = 0; rank < roster().ranks(); ++rank) statuses_.push_back(&copied_statuses_.emplace_back());
  courier_.start(*this);
  courier_.set_urgent(true);
}

Membership::~Membership() {
  leave("");
}

void Membership::begin_runs(std::function<void()> stop) {
  status_window_ = make_host_window(sizeof(Status));
  const std::vector<uint64_t> addresses = share(*status_window_);
  is_opening_interrupted_ = nullptr;
  courier_.flush();
  courier_.set_urgent(false);
  const std::lock_guard lock(mutex_);
  for (int rank = 0; rank < roster().ranks(); ++rank) {
    if (addresses[rank] != 0) statuses_[rank] = reinterpret_cast<Status*>(addresses[rank]);
  }
  stop_ = std::move(stop);
  is_in_run_ = false;
}

void Membership::leave(const std::string& cause) {
  {
    const std::lock_guard lock(mutex_);
    if (gone_.contains(roster().rank())) return;
    note_gone(roster().rank(), "it has left the group, as its process is ending");
  }
  courier_.post_to_all({{Note::Kind::Left}, cause});
  courier_.stop();
}

void Membership::count_preparing(int change) {
  const std::lock_guard lock(mutex_);
  courier_.post_to_remote({{Note::Kind::Preparing, 0, own_status().preparing += change}});
}

std::shared_ptr<void> Membership::prepare() {
  count_preparing(1);
  return {nullptr, [this](void*) { count_preparing(-1); }};
}

void Membership::begin_run(uint64_t run, bool is_traced) {
  {
    const std::lock_guard lock(mutex_);
    run_ = run;
    is_in_run_ = true;
    gatherings_ = 0;
    parts_.erase(parts_.begin(), parts_.lower_bound({run, 0}));
    failures_.erase(failures_.begin(), failures_.lower_bound(run));
    is_stopped = failures_.contains(run);
    fail_for_those_gone();
  }
  own_status().begun = 2 * run + (is_traced ? 1 : 0);
  courier_.set_urgent(true);
  courier_.post_to_remote({{Note::Kind::Begun, run, is_traced}});
}

// The wait is left only for a rank that is missing, so those that get past it know that all will.
bool Membership::await_ranks() {
  bool is_traced = false;
  int64_t start = 0, patient_since = 0;
  for (int rank = 0; rank < roster().ranks();) {
    const uint64_t begun = statuses_[rank]->begun;
    if (begun >= 2 * run_) {
      is_traced |= begun == 2 * run_ + 1;
      ++rank;
      continue;
    }
    if (is_stopped) refuse_stopped();
    const int64_t now = schedule::now_nanos();
    if (start == 0) start = patient_since = now;
    if (statuses_[rank]->preparing > 0) patient_since = now;
    if (static_cast<double>(now - patient_since) * 1e-9 > arrival_seconds_) {
      throw RunError(
          fmt::format("rank {} did not begin this run within {:g} s. Every rank must run a program that uses "
                      "the group; if one comes that late, raise TILESTITCH_ARRIVAL_TIMEOUT",
                      rank, arrival_seconds_),
          ErrorCode::Timeout);
    }
    if (now - start < kArrivalPauseNanos) {
      schedule::relax();
    } else if (now - start < kArrivalSpinNanos) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(
          std::chrono::nanoseconds(std::min((now - start) / kWaitsInArrivalNap, kArrivalSpinNanos)));
    }
  }
  return is_traced;
}

// Each rank passes the first cause on, since the others may see it end before they hear from the first.
std::optional<RunError> Membership::fail_run(uint64_t run, const Error& error, bool was_interrupted) {
  Failure failure{roster().rank(), error.code(), error.what()};
  std::optional<RunError> instead;
  {
    const std::lock_guard lock(mutex_);
    const auto earlier = failures_.find(run);
    if (earlier != failures_.end() && error.code() == ErrorCode::Interrupted && !was_interrupted) {
      failure = earlier->second;
      const char* const verb = failure.code == ErrorCode::RankLost ? "is gone" : "failed";
      instead.emplace(fmt::format("rank {} {}: {}", failure.rank, verb, failure.cause), failure.code);
    }
    failures_.try_emplace(run, failure);
  }
  const Note::Header header{Note::Kind::Failed, run, static_cast<uint64_t>(failure.rank),
                            static_cast<uint64_t>(failure.code)};
  courier_.post_to_all({header, failure.cause});
  return instead;
}

void Membership::end_run() {
  {
    const std::lock_guard lock(mutex_);
    is_in_run_ = false;
  }
  own_status().ended = run_;
  courier_.post_to_remote({{Note::Kind::Ended, run_}});
  courier_.flush();
  courier_.set_urgent(false);
}

// In a run, fail_run() finds the cause.
void Membership::refuse_incomplete() {
  const std::lock_guard lock(mutex_);
  if (run_ > 0 || gone_in_order_.empty()) refuse_stopped();
  const int rank = gone_in_order_[0];
  throw RunError(fmt::format("rank {} is gone: {}", rank, gone_[rank]), ErrorCode::RankLost);
}

std::vector<std::string> Membership::gather(const std::string& part) {
  std::vector<std::string> all;
  for (std::optional<std::string>& each : collect_parts(gatherings_++, part, {})) {
    if (!each) refuse_incomplete();
    all.push_back(std::move(*each));
  }
  return all;
}

Membership::Parts Membership::gather_after_run(uint64_t topic, const std::string& part,
                                               const std::vector<int>& takers) {
  return collect_parts(kFirstStepAfterRun + topic, part, takers);
}

Membership::Parts Membership::collect_parts(uint64_t step, const std::string& part,
                                            const std::vector<int>& takers) {
  const auto takes = [&](int rank) { return takers.empty() || std::ranges::count(takers, rank) > 0; };
  const Note note{{Note::Kind::Part, run_, step}, part};
  for (int peer = 0; peer < roster().ranks(); ++peer) {
    if (peer != roster().rank() && takes(peer)) courier_.post(peer, note);
  }
  if (!takes(roster().rank())) return {};

  std::unique_lock lock(mutex_);
  Parts& parts = parts_.try_emplace({run_, step}, roster().ranks()).first->second;
  parts[roster().rank()] = part;
  const auto lacks_any = [&] {
    for (int rank = 0; rank < roster().ranks(); ++rank) {
      if (!parts[rank] && !gone_.contains(rank)) return true;
    }
    return false;
  };
  auto deadline = std::chrono::system_clock::time_point::max();
  while (lacks_any()) {
    const auto now = std::chrono::system_clock::now();
    if (is_stopped || failures_.contains(run_))
      deadline = std::min(deadline, step < kFirstStepAfterRun ? now : now + kLongestStop);
    if (now >= deadline) break;
    changed_.wait_until(lock, now + kLookForInterrupt);
    lock.unlock();
    const bool is_interrupted = is_opening_interrupted_ && is_opening_interrupted_();
    lock.lock();
    if (is_interrupted) break;
  }
  return std::move(parts_.extract({run_, step}).mapped());
}

// If any step fails on a rank, the run fails on all, and each drops its window with all that it has mapped.
std::vector<uint64_t> Membership::share(Window& window) {
  const std::vector<std::string> handles = gather(window.handle());
  std::vector<int> peers;
  for (int rank = 0; rank < roster().ranks(); ++rank) {
    if (rank != roster().rank() && roster().shares_windows(rank)) peers.push_back(rank);
  }
  for (const int peer : peers) window.admit(handles[peer]);
  gather("");
  std::vector<uint64_t> addresses(roster().ranks());
  addresses[roster().rank()] = window.address();
  for (const int peer : peers) addresses[peer] = window.map(handles[peer]);
  gather("");
  return addresses;
}

Mailboxes& Membership::add_mailboxes(std::unique_ptr<Window> window) {
  const std::lock_guard lock(mailboxes_mutex_);
  return mailboxes_.emplace_back(roster(), std::move(window), mailboxes_.size());
}

Courier::Letters Membership::collect_mail() {
  Courier::Letters letters;
  const std::lock_guard lock(mailboxes_mutex_);
  try {
    for (Mailboxes& each : mailboxes_) each.collect(letters);
  } catch (const RunError& error) {
    fail_relay(error);
  }
  return letters;
}

void Membership::fail_relay(const RunError& error) {
  const std::lock_guard lock(mutex_);
  add_failure(run_, {roster().rank(), error.code(), error.what()});
}

void Membership::on_note(int from, Note note) {
  const Note::Header& header = note.header;
  if (header.kind == Note::Kind::Mail) {
    const std::lock_guard lock(mailboxes_mutex_);
    try {
      mailboxes_.at(header.run).deliver(from, note);
    } catch (const RunError& error) {
      fail_relay(error);
    }
    return;
  }
  const std::lock_guard lock(mutex_);
  Status& status = copied_statuses_[from];
  if (header.kind == Note::Kind::Begun) status.begun = 2 * header.run + header.first;
  if (header.kind == Note::Kind::Ended) status.ended = header.run;
  if (header.kind == Note::Kind::Preparing) status.preparing = header.first;
  if (header.kind == Note::Kind::Failed)
    add_failure(header.run,
                {static_cast<int>(header.first), static_cast<ErrorCode>(header.second), note.bytes});
  if (header.kind == Note::Kind::Left) {
    note_gone(from, note.bytes.empty() ? "it has closed its device or exited, without making this run"
                                       : "it ended with " + note.bytes);
  }
  if (header.kind == Note::Kind::Part) {
    parts_.try_emplace({header.run, header.first}, roster().ranks()).first->second[from] =
        std::move(note.bytes);
    changed_.notify_all();
  }
}

void Membership::on_lost(int peer, const std::string& how) {
  const std::lock_guard lock(mutex_);
  note_gone(peer, how);
}

void Membership::note_gone(int rank, const std::string& how) {
  if (!gone_.try_emplace(rank, how).second) return;
  gone_in_order_.push_back(rank);
  if (is_in_run_) fail_for_those_gone();
  changed_.notify_all();
}

// A rank may leave as soon as it has ended its run, while this one is still on its way out of it.
void Membership::fail_for_those_gone() {
  for (const int rank : gone_in_order_) {
    if (statuses_[rank]->ended < run_) add_failure(run_, {rank, ErrorCode::RankLost, gone_[rank]});
  }
}

void Membership::add_failure(uint64_t run, Failure failure) {
  failures_.try_emplace(run, std::move(failure));
  if (!is_in_run_ || run != run_ || is_stopped.exchange(true)) return;
  if (stop_) stop_();
  changed_.notify_all();
}

}  // namespace tilestitch::ranks

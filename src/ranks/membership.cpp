#include "ranks/membership.h"

#include <algorithm>
#include <charconv>

#include <fmt/core.h>

#include "base/text.h"
#include "ranks/host_window.h"
#include "schedule/busy_wait.h"

namespace tilestitch::ranks {
namespace {

// The ranks may have failed at different steps, so what follows a run has steps of its own.
constexpr uint64_t kFirstStepAfterRun = uint64_t{1} << 62;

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
  own_status().preparing += change;
  courier_.post_to_remote({{.kind = Note::Kind::Preparing, .threads_preparing = own_status().preparing}});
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
    steps_ = 0;
    gatherings_.drop_before(run);
    failures_.erase(failures_.begin(), failures_.lower_bound(run));
    is_stopped = failures_.contains(run);
    fail_for_those_gone();
  }
  own_status().begin(run, is_traced);
  courier_.set_urgent(true);
  courier_.post_to_remote({{.kind = Note::Kind::Begun, .run = run, .is_traced = is_traced}});
}

bool Membership::await_ranks() {
  bool is_traced = false;
  int64_t start = 0, patient_since = 0;
  for (int rank = 0; rank < roster().ranks();) {
    if (statuses_[rank]->has_begun(run_)) {
      is_traced |= statuses_[rank]->traces(run_);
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
    if (now - start < schedule::kPeerPauseNanos) {
      schedule::relax();
    } else if (now - start < schedule::kPeerSpinNanos) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::chrono::nanoseconds(nap_nanos_after(now - start)));
    }
  }
  last_met_ = run_;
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
  const Note::Header header{.kind = Note::Kind::Failed,
                            .run = run,
                            .failed_rank = failure.rank,
                            .code = failure.code,
                            .is_absent = last_met_ != run};
  courier_.post_to_all({header, failure.cause});
  return instead;
}

void Membership::end_run() {
  {
    const std::lock_guard lock(mutex_);
    is_in_run_ = false;
  }
  own_status().ended = run_;
  courier_.post_to_remote({{.kind = Note::Kind::Ended, .run = run_}});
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
  const auto gives_up = [this] {
    return is_stopped || (is_opening_interrupted_ && is_opening_interrupted_());
  };
  std::vector<std::string> all;
  for (std::optional<std::string>& each : collect_parts(steps_++, part, /*takers=*/{}, gives_up)) {
    if (!each) refuse_incomplete();
    all.push_back(std::move(*each));
  }
  return all;
}

Parts Membership::gather_after_run(uint64_t topic, const std::string& part, const std::vector<int>& takers) {
  auto deadline = std::chrono::steady_clock::time_point::max();
  return collect_parts(kFirstStepAfterRun + topic, part, takers, [&] {
    const auto now = std::chrono::steady_clock::now();
    const std::lock_guard lock(mutex_);
    if (is_stopped || failures_.contains(run_)) deadline = std::min(deadline, now + kLongestStop);
    return now >= deadline;
  });
}

Parts Membership::collect_parts(uint64_t step, const std::string& part, const std::vector<int>& takers,
                                const std::function<bool()>& gives_up) {
  const auto takes = [&](int rank) { return takers.empty() || std::ranges::count(takers, rank) > 0; };
  const Note note{{.kind = Note::Kind::Part, .run = run_, .step = step}, part};
  for (int peer = 0; peer < roster().ranks(); ++peer) {
    if (peer != roster().rank() && takes(peer)) courier_.post(peer, note);
  }
  if (!takes(roster().rank())) return {};
  gatherings_.add(run_, step, roster().rank(), part);
  return gatherings_.take(run_, step, roster().ranks(), gives_up);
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
  try {
    for (const int peer : peers) addresses[peer] = window.map(handles[peer]);
  } catch (const RunError&) {
    gather("");  // A peer that found this window gone would fail with that, and not with the cause.
    throw;
  }
  gather("");  // All have tried.
  gather("");  // All have succeeded.
  return addresses;
}

Relay& Membership::add_relay(std::unique_ptr<Window> window) {
  const std::lock_guard lock(relays_mutex_);
  return relays_.emplace_back(roster(), std::move(window), relays_.size());
}

Courier::Letters Membership::collect_mail() {
  Courier::Letters letters;
  const std::lock_guard lock(relays_mutex_);
  try {
    for (Relay& each : relays_) each.collect(letters);
  } catch (const RunError& error) {
    fail_relay(error);
  }
  return letters;
}

void Membership::fail_relay(const RunError& error) {
  const std::lock_guard lock(mutex_);
  add_failure(run_, {roster().rank(), error.code(), error.what()});
}

void Membership::deliver_mail(int from, const Note& mail) {
  const std::lock_guard lock(relays_mutex_);
  try {
    relays_.at(mail.header.relay).deliver(from, mail);
  } catch (const RunError& error) {
    fail_relay(error);
  }
}

void Membership::on_note(int from, Note note) {
  const Note::Header& header = note.header;
  Status& status = copied_statuses_[from];
  switch (header.kind) {
    case Note::Kind::Begun:
      return status.begin(header.run, header.is_traced);
    case Note::Kind::Ended:
      return status.ended.store(header.run);
    case Note::Kind::Preparing:
      return status.preparing.store(header.threads_preparing);
    case Note::Kind::Left:
      return on_lost(from, note.bytes.empty() ? "it has closed its device or exited, without making this run"
                                              : "it ended with " + note.bytes);
    case Note::Kind::Part:
      return gatherings_.add(header.run, header.step, from, std::move(note.bytes));
    case Note::Kind::Mail:
      return deliver_mail(from, note);
    case Note::Kind::Failed:
      const std::lock_guard lock(mutex_);
      add_failure(header.run, {header.failed_rank, header.code, note.bytes});
      if (header.is_absent) gatherings_.excuse(from, header.run);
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
  gatherings_.excuse(rank, std::nullopt);
}

// A rank may leave as soon as it has ended its run, while this one is still on its way out of it.
void Membership::fail_for_those_gone() {
  for (const int rank : gone_in_order_) {
    if (statuses_[rank]->ended < run_) add_failure(run_, {rank, ErrorCode::RankLost, gone_[rank]});
  }
}

void Membership::add_failure(uint64_t run, const Failure& failure) {
  failures_.try_emplace(run, failure);
  if (!is_in_run_ || run != run_ || is_stopped.exchange(true)) return;
  if (stop_) stop_();
}

}  // namespace tilestitch::ranks

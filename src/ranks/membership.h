// A device's place in its group, as the host sees it: which run each rank is in, and whether one has failed
// or gone.
//
// The ranks' runs pair up by their order. A rank that fails or ends tells the others through the courier,
// whose thread then stops their run as an interrupt would. So no failure depends on the devices still
// talking.
#pragma once

#include <map>

#include <tilestitch/error.h>

#include "ranks/gatherings.h"
#include "ranks/relay.h"

namespace tilestitch::ranks {

class Membership final : private Courier::Recipient {
 public:
  struct Settings {
    std::string device;                    // What all ranks' devices must have in common.
    double timeout;                        // The device's.
    std::function<bool()> is_interrupted;  // While the device is opened.
  };

  // For gather_after_run.
  enum Topic : uint8_t { kNames, kTraces, kFirstOfCheck };

  // Waits for all ranks. Throws RunError or ArgumentError.
  Membership(const Group& group, const Settings& settings);
  ~Membership();

  const Roster& roster() const { return courier_.roster(); }

  // The device has been opened. Any thread may call `stop`, to end the run that it is making.
  void begin_runs(std::function<void()> stop);
  // For any thread. No run can follow. `cause` is empty if all is well.
  void leave(const std::string& cause);
  // Whether the caller is the courier, which cannot wait for itself to leave.
  bool is_own_thread() const { return courier_.is_own_thread(); }

  // While the result lives this rank compiles, and the others' patience does not run out.
  [[nodiscard]] std::shared_ptr<void> prepare();

  // Each run takes a number, in the device's order, and then begins and ends, or fails, or both.
  uint64_t number_run() { return ++runs_; }
  void begin_run(uint64_t run, bool is_traced);
  // Until all have begun it. Returns whether any is traced. Throws RunError.
  bool await_ranks();
  // Tells the others. Gives the error of another rank, if that is why this one was stopped.
  std::optional<RunError> fail_run(uint64_t run, const Error& error, bool was_interrupted);
  void end_run();
  uint64_t run() const { return run_; }
  // Set when the run is to stop.
  std::atomic<bool> is_stopped = false;

  // The rest is for the thread that opens the device, and then for the one that makes its run.

  // All ranks must call it as often. Throws RunError.
  std::vector<std::string> gather(const std::string& part);
  // Of all ranks' windows, each as this one addresses it, or 0. Throws RunError.
  std::vector<uint64_t> share(Window& window);
  // For when the devices have ended their run, well or not. It leaves out ranks that do not answer. Only
  // `takers` get the parts, or with none, all ranks.
  Parts gather_after_run(uint64_t topic, const std::string& part, const std::vector<int>& takers = {});

  // They are relayed from now on, and last as long as this.
  Relay& add_relay(std::unique_ptr<Window> window);

 private:
  // The ranks of a host read each other's. For the others, notes keep a copy up to date.
  struct Status {
    alignas(128) std::atomic<uint64_t> begun;  // Twice the run's number, and 1 if it is traced.
    alignas(128) std::atomic<uint64_t> ended;
    std::atomic<int32_t> preparing;

    void begin(uint64_t run, bool is_traced) { begun = 2 * run + (is_traced ? 1 : 0); }
    bool has_begun(uint64_t run) const { return begun >= 2 * run; }
    bool traces(uint64_t run) const { return begun == 2 * run + 1; }
  };

  struct Failure {
    int rank;
    ErrorCode code;
    std::string cause;
  };

  void on_note(int from, Note note) override;
  void on_lost(int peer, const std::string& how) override;
  Courier::Letters collect_mail() override;

  // These need the lock.
  void add_failure(uint64_t run, const Failure& failure);
  void fail_for_those_gone();
  void note_gone(int rank, const std::string& how);

  Status& own_status() const { return *statuses_[roster().rank()]; }
  void count_preparing(int change);
  void deliver_mail(int from, const Note& mail);
  void fail_relay(const RunError& error);
  [[noreturn]] void refuse_incomplete();
  Parts collect_parts(uint64_t step, const std::string& part, const std::vector<int>& takers,
                      const std::function<bool()>& gives_up);

  const double arrival_seconds_;
  std::function<bool()> is_opening_interrupted_;
  std::atomic<uint64_t> runs_ = 0;
  std::atomic<uint64_t> last_met_ = 0;  // The last run that all ranks were seen to begin.
  uint64_t steps_ = 0;                  // The gatherings of this run so far.
  Gatherings gatherings_;
  std::unique_ptr<Window> status_window_;

  std::deque<Status> copied_statuses_;

  std::mutex mutex_;
  std::vector<Status*> statuses_;
  std::function<void()> stop_;
  bool is_in_run_ = true;  // Opening is run 0.
  uint64_t run_ = 0;
  std::map<uint64_t, Failure> failures_;  // The first of each run.
  std::map<int, std::string> gone_;       // With how.
  std::vector<int> gone_in_order_;

  std::mutex relays_mutex_;
  std::deque<Relay> relays_;

  Courier courier_;  // Last, since its thread uses the rest.
};

}  // namespace tilestitch::ranks

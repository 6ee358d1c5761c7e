// Measures on this host what the model is fed with. Prints a name and nanoseconds on each line.
#include <sched.h>

#include <algorithm>
#include <cstdio>
#include <thread>

#include "cpu/semaphore.h"
#include "graphs.h"
#include "schedule/clock.h"

namespace {

using tilestitch::schedule::now_nanos;

constexpr int kSamples = 101;

// The first and the last that the process may use, which are likely to be the furthest apart.
struct Cpus {
  int first = CPU_SETSIZE;
  int last = 0;
};

Cpus allowed_cpus() {
  cpu_set_t set;
  sched_getaffinity(0, sizeof set, &set);
  Cpus cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &set)) cpus = {std::min(cpus.first, cpu), cpu};
  }
  return cpus;
}

void move_to(int cpu) {
  cpu_set_t set;
  CPU_ZERO(&set);
  CPU_SET(cpu, &set);
  sched_setaffinity(0, sizeof set, &set);
}

double median(std::vector<double> samples) {
  std::sort(samples.begin(), samples.end());
  return samples[samples.size() / 2];
}

template <class Action>
double nanos_of(int repeats, const Action& action) {
  std::vector<double> samples;
  for (int sample = 0; sample < kSamples; ++sample) {
    const int64_t start = now_nanos();
    for (int repeat = 0; repeat < repeats; ++repeat) action();
    samples.push_back(static_cast<double>(now_nanos() - start) / repeats);
  }
  return median(samples);
}

// Two threads take turns to advance a counter, each as soon as it sees the other's change. A turn moves the
// line twice, here as on the model: to be read, and to be written.
double transfer(int other_cpu) {
  constexpr int kRoundTrips = 200;
  alignas(64) std::atomic<int> counter{0};
  const auto take_turn = [&counter](int parity) {
    while (counter.load() % 2 != parity) {
    }
    counter.fetch_add(1);
  };
  const std::jthread other([&] {
    move_to(other_cpu);
    for (int turn = 0; turn < kSamples * kRoundTrips; ++turn) take_turn(1);
  });
  return nanos_of(kRoundTrips, [&] { take_turn(0); }) / 4;
}

void print_wake_up(int other_cpu) {
  tilestitch::cpu::Semaphore ticket;
  std::atomic<int64_t> woke_at{0};
  const std::jthread sleeper([&] {
    move_to(other_cpu);
    for (int sample = 0; sample < kSamples; ++sample) {
      ticket.wait();
      woke_at = now_nanos();
    }
  });
  std::vector<double> waking;
  std::vector<double> wake_up;
  for (int sample = 0; sample < kSamples; ++sample) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    const int64_t start = now_nanos();
    ticket.post();
    waking.push_back(static_cast<double>(now_nanos() - start));
    while (woke_at < start) std::this_thread::yield();
    wake_up.push_back(static_cast<double>(woke_at - start));
  }
  std::printf("waking %f\nwake_up %f\n", median(waking), median(wake_up));
}

}  // namespace

int main() {
  const Cpus cpus = allowed_cpus();
  if (cpus.first == cpus.last) {
    std::fprintf(stderr, "the costs between cores cannot be measured on one CPU\n");
    return 1;
  }
  move_to(cpus.first);
  std::vector<double> scheduling(kSamples);
  std::generate(scheduling.begin(), scheduling.end(),
                [] { return manycore::nanos_of_scheduling(now_nanos); });
  std::printf("scheduling %f\n", median(scheduling));
  std::printf("transfer %f\n", transfer(cpus.last));
  std::printf("clock %f\n", nanos_of(100, now_nanos));
  std::printf("yield %f\n", nanos_of(10, std::this_thread::yield));
  print_wake_up(cpus.last);
}

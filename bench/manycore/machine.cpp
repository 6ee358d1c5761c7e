#include "machine.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include <boost/context/fiber.hpp>

namespace manycore::machine {

Costs costs;

namespace {

using boost::context::fiber;

// A core that only reads its own cache may run this far ahead of the others, which saves most switches.
constexpr double kSlackNanos = 50;
constexpr size_t kLineSlots = size_t{1} << 20;

struct Core {
  fiber context;
  double time = 0;  // While it sleeps, its deadline.
  double stores_done = 0;
  double slept_at = 0;
  const void* sleeps_on = nullptr;
  bool is_prepaid = false;
  bool has_ended = false;
};

struct Line {
  uintptr_t number = 0;
  uint64_t holders = 0;
  bool is_modified = false;
  double free_at = 0;
  double busy = 0;
  const Core* prefetcher = nullptr;
  double prefetched_at = 0;
};

std::array<Core, kMostCores> cores;
size_t core_count = 1;
Core* running = cores.data();
Core* previous = nullptr;
double others_time = kNever;  // The earliest of the other cores' clocks.
std::array<Line, kLineSlots> lines;
size_t line_count = 0;

[[noreturn]] void give_up(const char* reason) {
  std::fprintf(stderr, "the model %s\n", reason);
  std::_Exit(1);
}

Line& line_of(const volatile void* address) {
  const uintptr_t number = reinterpret_cast<uintptr_t>(address) / 64;
  size_t slot = number * 0x9e3779b1 % kLineSlots;
  while (lines[slot].number != number && lines[slot].number != 0) slot = (slot + 1) % kLineSlots;
  if (lines[slot].number == 0 && ++line_count > kLineSlots / 2) give_up("has too many cache lines");
  lines[slot].number = number;
  return lines[slot];
}

// Makes the earliest core the running one.
void choose_core() {
  previous = running;
  others_time = kNever;
  for (size_t index = 0; index < core_count; ++index) {
    Core* core = &cores[index];
    if (core == running) continue;
    if (core->time < running->time) std::swap(core, running);
    others_time = std::min(others_time, core->time);
  }
  if (running->time == kNever) give_up("has every thread asleep: a wake-up was lost");
}

void let_earlier_cores_run() {
  choose_core();
  if (running == previous) return;
  fiber left = std::move(running->context).resume();
  previous->context = std::move(left);
}

void wake(Core& sleeper, double time) {
  sleeper.sleeps_on = nullptr;
  sleeper.time = std::min(sleeper.time, time);
  others_time = std::min(others_time, sleeper.time);
}

uint64_t running_bit() {
  return uint64_t{1} << (running - cores.data());
}

// Returns when the core has the line.
double fetch(Line& line, bool writes) {
  const double arrival = std::max(running->time, line.free_at) + costs.transfer;
  if (writes || line.is_modified) {
    line.free_at = arrival;
    line.busy += costs.transfer;
  }
  line.holders = running_bit() | (writes ? 0 : line.holders);
  line.is_modified = writes;
  return arrival;
}

}  // namespace

double now() {
  return running->time;
}

void spend(double nanos) {
  running->time += nanos;
  if (running->time > others_time + kSlackNanos) let_earlier_cores_run();
}

void access(const volatile void* address, Access kind) {
  Core& core = *running;
  Line& line = line_of(address);
  const bool writes = kind != Access::Load && kind != Access::AtomicLoad;
  const bool is_atomic = kind != Access::Load && kind != Access::Store;
  const auto hits = [&] { return (line.holders & running_bit()) != 0 && (line.is_modified || !writes); };
  if (!core.is_prepaid) core.time += costs.access;
  if (kind == Access::Update) core.time = std::max(core.time, core.stores_done);
  if (is_atomic && core.time > others_time + (hits() && !writes ? kSlackNanos : 0)) let_earlier_cores_run();
  if (line.prefetcher == &core) core.time = std::max(core.time, line.prefetched_at);
  if (hits()) return;

  const double arrival = fetch(line, writes);
  if (core.is_prepaid && !is_atomic) return;
  if (kind == Access::Store || kind == Access::AtomicStore) {
    core.stores_done = std::max(core.stores_done, arrival);
  } else {
    core.time = arrival;
  }
}

void prefetch(const void* address) {
  Line& line = line_of(address);
  running->time += costs.access;
  if ((line.holders & running_bit()) != 0) return;
  line.prefetcher = running;
  line.prefetched_at = fetch(line, /*writes=*/false);
}

void set_prepaid(bool is_prepaid) {
  running->is_prepaid = is_prepaid;
}

const void* start_thread(void* (*entry)(void*), void* argument) {
  if (core_count == kMostCores) give_up("has too few cores");
  Core& core = cores[core_count++];
  core.time = kNever;
  core.context = fiber([entry, argument](fiber&& left) {
    previous->context = std::move(left);
    entry(argument);
    wake_one(running);
    running->has_ended = true;
    running->time = kNever;
    choose_core();
    return std::move(running->context);
  });
  wake(core, now());
  return &core;
}

void join_thread(const void* thread) {
  while (!static_cast<const Core*>(thread)->has_ended) sleep_on(thread);
}

bool sleep_on(const void* address, double deadline) {
  Core& core = *running;
  core.sleeps_on = address;
  core.slept_at = core.time;
  core.time = std::max(core.time, deadline) + costs.wake_up;
  let_earlier_cores_run();
  return std::exchange(core.sleeps_on, nullptr) == nullptr;
}

void wake_one(const void* address) {
  Core* first = nullptr;
  for (Core& core : cores) {
    if (core.sleeps_on == address && (first == nullptr || core.slept_at < first->slept_at)) first = &core;
  }
  if (first == nullptr) return;
  wake(*first, std::max(now(), first->slept_at) + costs.wake_up);
  running->time += costs.waking;
}

double take_busiest_line() {
  double busiest = 0;
  for (Line& line : lines) busiest = std::max(busiest, std::exchange(line.busy, 0));
  return busiest;
}

}  // namespace manycore::machine

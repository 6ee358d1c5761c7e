// What each peer's program is asked to do, as `PROGRAM THREADS PATTERN TASKS ROUNDS REPEATS`, and its answer.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <string>
#include <vector>

#include "program/patterns.h"

class Job {
 public:
  Job(int count, char** words) {
    if (count != 6) {
      std::fprintf(stderr, "usage: %s THREADS PATTERN TASKS ROUNDS REPEATS\n", words[0]);
      std::exit(2);
    }
    threads = std::stoi(words[1]);
    pattern = std::stoi(words[2]);
    tasks = std::stoll(words[3]);
    rounds = std::stoi(words[4]);
    repeats_ = std::stoi(words[5]);
    lines_.resize(static_cast<size_t>(cell_count(pattern, tasks)));
  }

  size_t cells() const { return lines_.size(); }
  uint32_t* cell(int64_t index) { return lines_[static_cast<size_t>(index)].words; }
  void run_task(int64_t a, int64_t b, int64_t c) { update(cell(a), cell(b), cell(c), rounds); }

  // Prints the best time of a whole call, from submit to finish, and the sum of the cells after it.
  template <class Run>
  void measure(const Run& run) {
    std::chrono::duration<double> best = std::chrono::hours(1);
    for (int repeat = 0; repeat < repeats_; ++repeat) {
      reset_cells();
      const auto start = std::chrono::steady_clock::now();
      run();
      best = std::min<std::chrono::duration<double>>(best, std::chrono::steady_clock::now() - start);
    }
    std::printf("%.9f %u\n", best.count(), sum_cells());
  }

  int threads;
  int pattern;
  int64_t tasks;
  int32_t rounds;

 private:
  struct alignas(64) Line {
    uint32_t words[kCellWords];
  };

  void reset_cells() {
    uint32_t next = 0;
    for (Line& line : lines_) {
      for (uint32_t& word : line.words) word = next++;
    }
  }

  uint32_t sum_cells() const {
    uint32_t sum = 0;
    for (const Line& line : lines_) sum = std::accumulate(line.words, line.words + kCellWords, sum);
    return sum;
  }

  int repeats_;
  std::vector<Line> lines_;
};

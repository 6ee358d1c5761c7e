// As in test_rank_checker.py.
#pragma once

#include <cstdint>

enum Step : uint8_t {
  // Of the kernel, on the words of one rank's window.
  kPut,
  kAddRow,
  kGet,
  kAdd,
  kSet,
  kWait,
  kWaitFor,
  kTest,
  kWaitForGrid,
  kStorePlainly,
  kLoadPlainly,
  kFlush,
  kPoll,
  kSyncAll,
  // Of the program.
  kCall,
  kSend,
  kReceive,
  kAllReduce,
  kRead,
  kSymmetric,
  kSleep,
};

// A row of a script.
struct Line {
  int32_t step;
  int32_t rank;
  int32_t word;
  int32_t value;
  int32_t block;  // Or -1 for all.
};

constexpr int kLineWords = 5;
constexpr int kRowWords = 32;
constexpr int kWindowWords = 1024;

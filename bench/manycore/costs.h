// What the model is fed with, in nanoseconds.
#pragma once

struct Costs {
  double access = 0;    // A load or store that hits the cache, with its share of the other instructions.
  double transfer = 0;  // A cache line, from one core to another.
  double clock = 0;     // Reading the time.
  double yield = 0;
  double waking = 0;   // What waking a thread costs the waker.
  double wake_up = 0;  // From the waker's call until the sleeper runs.
};

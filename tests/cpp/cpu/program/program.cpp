#include <tilestitch/program.h>

#include "faults.h"

using Rows = ts::Tensor<float>;

constexpr int64_t kRows = 16;
constexpr int64_t kWildAddress = 4096;

// Each row becomes its neighbour plus 2, by way of scratch.
static void rotate(ts::Graph& g, const Rows& rows) {
  const auto step = g.kernel("step");
  const Rows scratch = g.temp<float>({kRows, 64});
  for (int64_t row = 0; row < kRows; ++row) step(rows[(row + 1) % kRows], scratch[row]);
  for (int64_t row = 0; row < kRows; ++row) step(scratch[row], rows[row]);
}

TILESTITCH_PROGRAM(ts::Graph& g) {
  const Rows rows = g.inout<float>("rows");
  const Rows total = g.output<float>("total", {64});
  const auto fault = g.scalar<int>("fault");
  const auto rounds = g.scalar<int>("rounds");
  for (int round = 0; round < rounds || fault == kEndlessProgram; ++round) {
    g.call(rotate, rows);
    g.kernel("lanes").blocks(kRows / 2)(rows);
    g.kernel("tally").blocks(kRows)(rows, total);
    if (round % 3 == 2) g.read(total[0]);
  }
  g.kernel("misbehave")(total, fault, kWildAddress);
  g.kernel("step")(total, rows[0]);
  if (fault == kProgramCrashes)
    g.call([](ts::Graph&, int64_t at) { *reinterpret_cast<volatile int*>(at) = 1; }, kWildAddress);
}

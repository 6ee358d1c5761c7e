// Plays a script. The kernel's steps that stand together make one call.
#include <unistd.h>

#include <vector>

#include <tilestitch/program.h>

#include "steps.h"

TILESTITCH_PROGRAM(ts::Graph& g) {
  const auto script = g.input<int32_t>("script");
  const auto data = g.input<int32_t>("row");
  const auto blocks = g.scalar<int32_t>("blocks");
  std::vector<Line> lines;
  for (int64_t row = 0; row < script.shape(0); ++row) {
    const auto field = [&](int index) { return g.read(script[row][index]); };
    lines.push_back({field(0), field(1), field(2), field(3), field(4)});
  }

  const auto window = g.symmetric<int32_t>({kWindowWords});
  const auto scratch = g.temp<int32_t>({kRowWords});
  int64_t first = 0;
  for (int64_t row = 0; row < script.shape(0); ++row) {
    const Line& line = lines[row];
    if (line.step < kCall) continue;
    if (first < row) {
      g.kernel("play").blocks(blocks)(script.slice(0, first, row), data, window.on(0), window.on(1),
                                      window.on(g.ranks() - 1));
    }
    first = row + 1;

    // Words -1 and -2 name memory that no other rank can reach.
    const auto view = line.word == -1   ? g.zeros<int32_t>({kRowWords})
                      : line.word == -2 ? scratch
                                        : window.slice(0, line.word, line.word + kRowWords);
    if (line.step == kSend) g.send(view, line.rank);
    if (line.step == kReceive) g.receive(view, line.rank);
    if (line.step == kAllReduce) g.all_reduce(view);
    if (line.step == kRead) g.read(view[0]);
    if (line.step == kSymmetric) g.symmetric<int32_t>({1});
    if (line.step == kSleep) usleep(1000 * line.value);
  }
}

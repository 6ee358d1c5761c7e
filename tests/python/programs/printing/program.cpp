#include <tilestitch/program.h>

TILESTITCH_PROGRAM(ts::Graph& g) {
  const auto codes = g.input<uint8_t>("codes");
  const auto a = g.input<half>("a");
  const auto b = g.input<half>("b");
  const int trial = g.scalar<int>("trial");
  if (trial != 0) {  // stop: program
    g.kernel("trials").blocks(trial == 1 ? 64 : 1)(a, trial);
    return;
  }
  g.kernel("types")(codes, a, b.transpose(0, 1));
  g.kernel("product").blocks(2)(a, b, g.output<float>("c", {2, 16, 32}));
}

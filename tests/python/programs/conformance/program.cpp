// Several small programs in one folder, so that each device compiles once. `scenario` picks one.
#include <tilestitch/program.h>

#include <stdexcept>

namespace {

enum Scenario : uint8_t { kSteps, kBlocks, kScratch, kCollatz, kMatmul, kLibm, kMisbehave, kThrow };

// Each row of `steps` is a kernel's number, then where its views of `source` and `state` start, and their
// length.
void steps(ts::Graph& g) {
  auto steps = g.input<int32_t>("steps");
  auto source = g.input<uint32_t>("source");
  auto state = g.inout<uint32_t>("state");
  const ts::Kernel kernels[] = {g.kernel("mix"), g.kernel("mix_on_cube"), g.kernel("add")};
  for (int64_t i = 0; i < steps.shape(0); ++i) {
    const auto field = [&](int64_t index) { return g.read(steps[i].slice(0, index, index + 1)); };
    const int32_t length = field(3);
    kernels[field(0)](source.slice(0, field(1), field(1) + length),
                      state.slice(0, field(2), field(2) + length));
  }
}

void blocks(ts::Graph& g) {
  const auto count = g.scalar<int32_t>("count");
  g.kernel("tally").blocks(count)(g.output<int32_t>("seen", {count, 3}), g.output<int64_t>("wide", {1}),
                                  g.output<uint8_t>("narrow", {1}), g.output<ts::half>("halves", {1}));
}

void through_scratch(ts::Graph& g, const ts::Tensor<uint32_t>& from, const ts::Tensor<uint32_t>& to,
                     int64_t size) {
  auto scratch = g.zeros<uint32_t>({size}).slice(0, size - from.size(), size);
  g.kernel("mix")(from, scratch);
  g.kernel("add")(scratch, to);
}

void scratch(ts::Graph& g) {
  auto x = g.input<uint32_t>("x");
  auto sum = g.output<uint32_t>("sum", {x.size()});
  const auto size = g.scalar<int64_t>("size");
  for (auto left = g.scalar<int32_t>("rounds"); left > 0; --left) g.call(through_scratch, x, sum, size);
}

// The output's shape depends on what kernels computed.
void collatz(ts::Graph& g) {
  auto value = g.inout<int64_t>("value");
  int64_t count = 0;
  for (; g.read(value) != 1; ++count) g.kernel("collatz")(value);
  g.output<bool>("steps", {count});
}

}  // namespace

TILESTITCH_PROGRAM(ts::Graph& g) {
  switch (g.scalar<int32_t>("scenario")) {
    case kSteps:
      return steps(g);
    case kBlocks:
      return blocks(g);
    case kScratch:
      return scratch(g);
    case kCollatz:
      return collatz(g);
    case kMatmul:
      return g.kernel("square")(g.input<float>("x"), g.temp<float>({2, 16, 16}),
                                g.output<float>("y", {16, 16}));
    case kLibm:
      return g.kernel("wave")(g.input<float>("x"), g.output<float>("y", {g.input<float>("x").size()}));
    case kMisbehave:
      return g.kernel("misbehave")(g.scalar<int64_t>("address"), g.scalar<int32_t>("milliseconds"));
    default:
      throw std::logic_error("no such scenario");
  }
}

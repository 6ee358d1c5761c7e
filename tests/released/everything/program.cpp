#include <vector>

#include <tilestitch/program.h>

TILESTITCH_CONSTANT(int, blocks);
TILESTITCH_CONSTANT(bool, reads, false);

static void scale_rows(ts::Graph& g, const ts::Tensor<float>& from, const ts::Tensor<float>& to, float by) {
  const ts::Kernel scale = g.kernel("scale");
  for (int64_t row = 0; row < from.shape(0); ++row) scale(from[row], to[row], by);
}

template <class... Elements>
static void make_one_of_each(ts::Graph& g) {
  (g.temp<Elements>({1}), ...);
}

// y = 3 * by * x, total = the sum of its even columns, and each element of state grows by one.
TILESTITCH_PROGRAM(tilestitch::Graph& g) {
  const ts::Tensor<float> x = g.input<float>("x");
  auto state = g.inout<int32_t>("state");
  const auto by = static_cast<float>(g.scalar<double>("by"));
  g.require(x.rank() == 2 && x.size() == 32, "x must be 2 x 16");

  auto y = g.output<float>("y", std::vector<int64_t>{x.shape(0), x.shape(1)});
  auto total = g.output<float>("total", {});
  auto staged = g.temp<float>({32});
  g.call(scale_rows, x, staged.reshape({2, 16}), by);
  g.kernel("add")(staged.reshape({2, 16}).slice(1, 0, 16, 2).transpose(0, 1), total);
  g.kernel("add")(g.zeros<float>({1, 1}), total);
  g.kernel("copy")(staged, y.reshape({32}));
  g.kernel("count").blocks(blocks)(state.slice(0, 0, blocks));
  if (reads) g.output<bool>("flags", {g.read(state[0])});
  make_one_of_each<half, bfloat16_t, int8_t, int16_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t>(g);
}

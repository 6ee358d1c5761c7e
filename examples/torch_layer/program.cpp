// The MLP of a Llama layer: y = down(silu(gate(x)) * up(x)). Its kernels and headers are those of ../llama.
#include "program/blocks.h"
#include "program/model.h"

// x @ weights.T. The kernel divides its tiles among however many blocks it is given.
static void project(ts::Graph& g, const ts::Tensor<Element>& x, const ts::Tensor<Element>& weights,
                    const ts::Tensor<float>& y) {
  g.kernel("linear").blocks(cube_cores)(x, weights, y);
}

TILESTITCH_PROGRAM(ts::Graph& g) {
  auto x = g.input<Element>("x");
  g.require(x.rank() == 2 && x.shape(1) == width, "x must have a row of the model's width for each token");
  const int64_t tokens = x.shape(0);
  auto gates = g.temp<float>({tokens, inner});
  auto ups = g.temp<float>({tokens, inner});
  auto gated = g.temp<Element>({tokens, inner});
  project(g, x, shaped<Element>(g, "gate", {inner, width}), gates);
  project(g, x, shaped<Element>(g, "up", {inner, width}), ups);
  g.kernel("swiglu").blocks(2 * cube_cores)(gates, ups, gated);
  project(g, gated, shaped<Element>(g, "down", {width, inner}), g.output<float>("y", {tokens, width}));
}

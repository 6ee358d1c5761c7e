// y += x @ weights + bias, which is the residual connection. One block for each panel.
#include "cube.h"

TILESTITCH_KERNEL(ts::In<float> x, ts::In<float> panels, ts::Accum<float> y) {
  linear_panel<AtomicType::AtomicAdd>(x, panels, y);
}

// y = x @ weights + bias. One block for each panel.
#include "cube.h"

TILESTITCH_KERNEL(ts::In<float> x, ts::In<float> panels, ts::Out<float> y) {
  linear_panel<AtomicType::AtomicNone>(x, panels, y);
}

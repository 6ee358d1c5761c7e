// The RMSNorm of each query or key, in place, which Qwen3 has before the rotation.
#include "rms_norm.h"

TILESTITCH_CONSTANT(int, head_size, 64);

TILESTITCH_KERNEL(ts::InOut<float> x, ts::In<Element> gain) {
  rms_norm<head_size>(x, gain, x);
}

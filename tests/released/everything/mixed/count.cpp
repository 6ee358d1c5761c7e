#include <tilestitch/kernel.h>

TILESTITCH_KERNEL(ts::InOut<int32_t> state) {
#ifdef __DAV_CUBE__
  if (ts::block_index() != 0) return;
  for (int i = 0; i < ts::block_count(); ++i) ++state.data()[i];
#endif
}

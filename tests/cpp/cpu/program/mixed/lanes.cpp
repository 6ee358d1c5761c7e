// Its cores run as fibres.
#include "rows.h"

TILESTITCH_KERNEL(ts::InOut<float> rows) {
#ifdef __DAV_VEC__
  float* const row = rows.data() + 64 * (2 * ts::block_index() + get_subblockid());
  update_row(row, row, 1);
#endif
}

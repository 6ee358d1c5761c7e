// scores = queries @ keys.T
#include "product.h"

using Transposed = GlobalTensor<float, Extents, Stride<1, 1, 1, 1, DYNAMIC>, Layout::DN>;

TILESTITCH_KERNEL(ts::In<float> queries, ts::In<float> keys, ts::Out<float> scores) {
  Transposed columns(keys.data(), {keys.shape(1), keys.shape(0)}, {keys.stride(0)});
  product<ByColumns, AtomicType::AtomicNone>(global(queries), columns, global(scores));
}

// mixed = weights @ values, page by page. One block for each head.
#include "cube.h"
#include "paged.h"

TILESTITCH_KERNEL(ts::In<Element> weights, ts::In<Element> values, ts::In<int32_t> pages,
                  ts::In<int32_t> last, ts::Out<Element> mixed) {
  const Head head(ts::block_index(), mixed.shape(1));
  const int64_t rows = mixed.shape(2), size = mixed.shape(3), length = head.length(last);
  Cube<Element, kPage, kMostHeadSize, kPage> cube;

  for (int64_t token = 0; token < length; token += kPage) {
    const int64_t count = smaller(length - token, kPage);
    Matrix<Element> head_weights(head.in(weights) + token, {rows, count}, {weights.stride(2)});
    Matrix<Element> page(head.page(values, pages, token), {count, size}, {values.stride(2)});
    cube.multiply(head_weights, page);
  }
  Matrix<Element> result(head.in(mixed), {rows, size}, {mixed.stride(2)});
  cube.store(result);
  cube.finish();
}

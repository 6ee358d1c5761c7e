// scores = queries @ keys.T, page by page. The blocks divide the heads, and then a head's pages.
#include "cube.h"
#include "paged.h"

TILESTITCH_KERNEL(ts::In<Element> queries, ts::In<Element> keys, ts::In<int32_t> pages, ts::In<int32_t> last,
                  ts::Out<float> scores) {
  const int64_t parts = ts::block_count() / (queries.shape(0) * queries.shape(1));
  const Head head(ts::block_index() / parts, queries.shape(1));
  const int64_t rows = queries.shape(2), size = queries.shape(3), length = head.length(last);
  const Range mine = share(pieces(length, kPage), ts::block_index() % parts, parts);
  Matrix<Element> head_queries(head.in(queries), {rows, size}, {queries.stride(2)});
  Cube<Element, kPage, kPage, kMostHeadSize> cube;

  for (int64_t token = mine.begin * kPage; token < mine.end * kPage; token += kPage) {
    const int64_t count = smaller(length - token, kPage);
    Transposed<Element> page(head.page(keys, pages, token), {size, count}, {keys.stride(2)});
    Matrix<float> result(head.in(scores) + token, {rows, count}, {scores.stride(2)});
    cube.multiply(head_queries, page);
    cube.store(result);
  }
  cube.finish();
}

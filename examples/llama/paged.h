// What the kernels of attention share. Their tensors are sequences x heads x rows x columns, where a head is
// any matrix of queries that meet the same keys. `last` holds each sequence's last position.
#pragma once

#include "element.h"
#include "kernel.h"

// One of the sequences x heads matrices.
struct Head {
  AICORE Head(int64_t number, int64_t count)
      : sequence(number / count), index(number % count), count(count) {}

  template <template <class> class Role, class T>
  AICORE __gm__ T* in(Role<T> tensor) const {
    return tensor.data() + sequence * tensor.stride(0) + index * tensor.stride(1);
  }

  AICORE int64_t length(ts::In<int32_t> last) const { return last.data()[sequence] + 1; }

  // Its keys or values from `token` on, which begins a page. The cache is pages x kv_heads x kPage x size.
  AICORE __gm__ Element* page(ts::In<Element> cache, ts::In<int32_t> pages, int64_t token) const {
    const int64_t number = pages.data()[sequence * pages.stride(0) + token / kPage];
    return cache.data() + number * cache.stride(0) + index * cache.shape(1) / count * cache.stride(1);
  }

  int64_t sequence, index, count;
};

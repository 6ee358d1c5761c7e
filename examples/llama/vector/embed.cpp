// x[i] = words[tokens[i]]. The blocks divide the tokens.
#include "vector.h"

TILESTITCH_KERNEL(ts::In<Element> words, ts::In<int32_t> tokens, ts::Out<float> x) {
  constexpr int kRowBytes = kMostWidth * sizeof(float);
  const int64_t width = x.shape(1);
  const Range mine = share(x.shape(0));
  Steps steps(2 * kRowBytes);

  for (int64_t i = mine.begin; i < mine.end; ++i, steps.next()) {
    const int slot = steps.load();
    auto word = place<Vec<Element, 1, kMostWidth>>(slot, 1, width);
    auto widened = place<Vec<float, 1, kMostWidth>>(slot + kRowBytes, 1, width);
    load(word, window(words, tokens.data()[i], 0, 1, width));
    steps.compute();
    convert(widened, word);
    steps.store();
    store(window(x, i, 0, 1, width), widened);
  }
  steps.finish();
}

// RoPE: turns each token's queries and keys by its position, and puts its keys and values in the cache.
// Element i of a head's first half pairs with element i of its second. The blocks divide the tokens.
#include "vector.h"

constexpr int kHeads = 32, kHalf = kMostHeadSize / 2;  // What one step holds.
constexpr int kHalvesBytes = 2 * kHeads * kHalf * sizeof(float);

// Heads on the chip, with a row for each half.
template <class T>
struct Heads {
  AICORE auto halves() const { return place<Vec<T, 2 * kHeads, kHalf>>(address, 2 * count, pairs); }

  // Every other row: the first halves, or the second.
  AICORE auto side(int which) const {
    return place<Vec<T, kHeads, 2 * kHalf>>(address + which * kHalf * sizeof(T), count, pairs);
  }

  int64_t address, count, pairs;
};

// `turn` is like one head, whose halves are the cosines and the sines. It spoils x.
AICORE inline void rotate(const Heads<float>& turned, const Heads<float>& x, const Heads<float>& turn,
                          const Heads<float>& spare) {
  auto all = x.halves(), sine_terms = spare.halves();
  auto cosines = turn.side(0), sines = turn.side(1), first = turned.side(0), second = turned.side(1);
  auto first_cosine = x.side(0), second_cosine = x.side(1);
  auto first_sine = spare.side(0), second_sine = spare.side(1);
  TCOLEXPANDMUL(sine_terms, all, sines);
  pipe_barrier(PIPE_V);
  TCOLEXPANDMUL(all, all, cosines);
  pipe_barrier(PIPE_V);
  TSUB(first, first_cosine, second_sine);
  TADD(second, second_cosine, first_sine);
  pipe_barrier(PIPE_V);
}

// Moves the heads of one token of `from` to rows of `to`, and turns them if there is a `turn`.
AICORE inline void move_heads(Steps& steps, ts::In<float> from, int64_t token, __gm__ float* turn,
                              __gm__ Element* to, int64_t to_stride) {
  const int64_t pairs = from.shape(2) / 2;
  for (int64_t head = 0; head < from.shape(1); head += kHeads, steps.next()) {
    const int64_t count = smaller(from.shape(1) - head, kHeads);
    const int64_t slot = steps.load();
    const Heads<float> x{slot, count, pairs};
    const Heads<float> spare{slot + kHalvesBytes, count, pairs};
    const Heads<float> turned{slot + 2 * kHalvesBytes, count, pairs};
    const Heads<float> angles{slot + 3 * kHalvesBytes, 1, pairs};
    const Heads<Element> result{spare.address, count, pairs};
    auto wide = x.halves(), cosines_and_sines = angles.halves();
    auto narrow = result.halves();
    __gm__ float* const source = from.data() + token * from.stride(0) + head * from.stride(1);
    load(wide, Matrix<float>(source, {2 * count, pairs}, {pairs}));
    if (turn != nullptr) load(cosines_and_sines, Matrix<float>(turn, {2, pairs}, {pairs}));

    steps.compute();
    if (turn != nullptr) {
      rotate(turned, x, angles, spare);
      wide = turned.halves();
    }
    convert(narrow, wide);

    steps.store();
    for (int which = 0; which < 2; ++which) {
      auto side = result.side(which);
      store(Matrix<Element>(to + head * to_stride + which * pairs, {count, pairs}, {to_stride}), side);
    }
  }
}

// q, k, v and `queries` are tokens x heads x size, with each token's heads adjacent.
TILESTITCH_KERNEL(ts::In<float> q, ts::In<float> k, ts::In<float> v, ts::In<float> turns,
                  ts::In<int32_t> positions, ts::In<int32_t> slots, ts::Out<Element> queries,
                  ts::InOut<Element> keys, ts::InOut<Element> values) {
  const Range mine = share(q.shape(0));
  Steps steps(4 * kHalvesBytes);
  for (int64_t token = mine.begin; token < mine.end; ++token) {
    __gm__ float* const turn = turns.data() + positions.data()[token] * turns.stride(0);
    const int64_t page = slots.data()[token] / kPage, row = slots.data()[token] % kPage;
    __gm__ Element* const key = keys.data() + page * keys.stride(0) + row * keys.stride(2);
    __gm__ Element* const value = values.data() + page * values.stride(0) + row * values.stride(2);
    move_heads(steps, q, token, turn, queries.data() + token * queries.stride(0), queries.stride(1));
    move_heads(steps, k, token, turn, key, keys.stride(1));
    move_heads(steps, v, token, nullptr, value, values.stride(1));
  }
  steps.finish();
}

// Loops that rearrange, search and generate elements. Part of simd.cpp.

template <class T>
void zip_rows(Plane to, Plane evens, Plane odds, int rows, int pairs) {
  const hn::ScalableTag<T> d;
  const int64_t step = hn::Lanes(d) * sizeof(T);
  const int64_t bytes = pairs * sizeof(T);
  for (int row = 0; row < rows; ++row) {
    uint8_t* const both = to.row(row);
    const uint8_t* const even = evens.row(row);
    const uint8_t* const odd = odds.row(row);
    int64_t byte = 0;
    for (; byte + step <= bytes; byte += step) {
      hn::StoreInterleaved2(load(d, even + byte), load(d, odd + byte), d, reinterpret_cast<T*>(both + 2 * byte));
    }
    for (; byte < bytes; byte += sizeof(T)) {
      std::memcpy(both + 2 * byte, even + byte, sizeof(T));
      std::memcpy(both + 2 * byte + sizeof(T), odd + byte, sizeof(T));
    }
  }
}

template <class T>
void unzip_rows(Plane evens, Plane odds, Plane from, int rows, int pairs) {
  const hn::ScalableTag<T> d;
  const int64_t step = hn::Lanes(d) * sizeof(T);
  const int64_t bytes = pairs * sizeof(T);
  for (int row = 0; row < rows; ++row) {
    const uint8_t* const both = from.row(row);
    uint8_t* const even = evens.row(row);
    uint8_t* const odd = odds.row(row);
    int64_t byte = 0;
    for (; byte + step <= bytes; byte += step) {
      auto firsts = hn::Zero(d);
      auto seconds = hn::Zero(d);
      hn::LoadInterleaved2(d, reinterpret_cast<const T*>(both + 2 * byte), firsts, seconds);
      store(d, even + byte, firsts);
      store(d, odd + byte, seconds);
    }
    for (; byte < bytes; byte += sizeof(T)) {
      std::memcpy(even + byte, both + 2 * byte, sizeof(T));
      std::memcpy(odd + byte, both + 2 * byte + sizeof(T), sizeof(T));
    }
  }
}

void zip(Plane to, Plane evens, Plane odds, int element_bytes, int rows, int pairs) {
  if (element_bytes == 1) return zip_rows<uint8_t>(to, evens, odds, rows, pairs);
  if (element_bytes == 2) return zip_rows<uint16_t>(to, evens, odds, rows, pairs);
  if (element_bytes == 4) return zip_rows<uint32_t>(to, evens, odds, rows, pairs);
  zip_rows<uint64_t>(to, evens, odds, rows, pairs);
}

void unzip(Plane evens, Plane odds, Plane from, int element_bytes, int rows, int pairs) {
  if (element_bytes == 1) return unzip_rows<uint8_t>(evens, odds, from, rows, pairs);
  if (element_bytes == 2) return unzip_rows<uint16_t>(evens, odds, from, rows, pairs);
  if (element_bytes == 4) return unzip_rows<uint32_t>(evens, odds, from, rows, pairs);
  unzip_rows<uint64_t>(evens, odds, from, rows, pairs);
}

uint32_t largest_word(const uint32_t* words, int64_t count) {
  const Words d;
  auto lanes = hn::Zero(d);
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) lanes = hn::Max(lanes, hn::LoadU(d, words + i));
  uint32_t largest = hn::GetLane(hn::MaxOfLanes(d, lanes));
  for (; i < count; ++i) largest = HWY_MAX(largest, words[i]);
  return largest;
}

int take_words(uint8_t* to, const uint8_t* base, const uint32_t* places, int count) {
  const Ints d;
  const int whole = count / kLanes * kLanes;
  for (int64_t i = 0; i < whole; i += kLanes) {
    const auto indices = hn::BitCast(d, hn::LoadU(Words(), places + i));
    store(d, to + 4 * i, hn::GatherIndex(d, reinterpret_cast<const int32_t*>(base), indices));
  }
  return whole;
}

int take_blocks(uint8_t* to, const uint8_t* base, const uint8_t* offsets, int count, int64_t last) {
  constexpr int kBlock = 32;
  for (int block = 0; block < count; ++block, to += kBlock, offsets += 4) {
    uint32_t offset = 0;
    std::memcpy(&offset, offsets, sizeof offset);
    if (offset % kBlock != 0 || offset > last) return block;
    move_piece<Overwrite, kBlock>(to, base + offset);
  }
  return count;
}

template <class D>
int find_matches_of(uint32_t* to, const uint8_t* from, int count, Comparison test, uint32_t first) {
  const D d;
  const Words words;
  const auto threshold = hn::BitCast(d, hn::Set(words, test.threshold));
  auto indices = hn::Add(hn::Iota(words, 0), hn::Set(words, first));
  size_t found = 0;
  for (int64_t i = 0; i < count; i += kLanes) {
    const auto values = load(d, from + 4 * i);
    auto passes = test.greater ? hn::Gt(values, threshold) : hn::Eq(values, threshold);
    if (count - i < kLanes) passes = hn::And(passes, hn::FirstN(d, count - i));
    const auto mask = hn::RebindMask(words, passes);
    hn::StoreU(hn::Compress(indices, mask), words, to + found);
    found += hn::CountTrue(words, mask);
    indices = hn::Add(indices, hn::Set(words, kLanes));
  }
  return static_cast<int>(found);
}

int find_matches(uint32_t* to, const uint8_t* from, int count, Comparison test, uint32_t first) {
  if (test.type == Type::Float32) return find_matches_of<Floats>(to, from, count, test, first);
  if (test.type == Type::Int32) return find_matches_of<Ints>(to, from, count, test, first);
  return find_matches_of<Words>(to, from, count, test, first);
}

// Philox, by Salmon, Moraes, Dror and Shaw (2011). Each word is the low half of a lane, so that it can be
// multiplied in full. The high halves hold nothing of use.
void random_words(uint8_t* to, const Philox& state, int count) {
  const hn::ScalableTag<uint64_t> d;
  const auto times = [](auto word, uint32_t factor) HWY_ATTR {
    return hn::MulEven(hn::BitCast(Words(), word), hn::Set(Words(), factor));
  };
  const auto join = [d](auto low, auto high) HWY_ATTR {
    return hn::Or(hn::And(low, hn::Set(d, 0xffffffff)), hn::ShiftLeft<32>(high));
  };
  for (int64_t i = 0; i < count; i += static_cast<int64_t>(hn::Lanes(d))) {
    auto word0 = hn::Add(hn::Iota(d, 0), hn::Set(d, state.counter[0] + i));
    auto word1 = hn::Set(d, state.counter[1]);
    auto word2 = hn::Set(d, state.counter[2]);
    auto word3 = hn::Set(d, state.counter[3]);
    auto key0 = hn::Set(d, state.key[0]);
    auto key1 = hn::Set(d, state.key[1]);
    for (int round = 0; round < state.rounds; ++round) {
      const auto product0 = times(word0, 0xD2511F53);
      const auto product2 = times(word2, 0xCD9E8D57);
      word0 = hn::Xor(hn::ShiftRight<32>(product2), hn::Xor(word1, key0));
      word2 = hn::Xor(hn::ShiftRight<32>(product0), hn::Xor(word3, key1));
      word1 = product2;
      word3 = product0;
      key0 = hn::Add(key0, hn::Set(d, 0x9E3779B9));
      key1 = hn::Add(key1, hn::Set(d, 0xBB67AE85));
    }
    hn::StoreInterleaved2(join(word0, word1), join(word2, word3), d, reinterpret_cast<uint64_t*>(to + 16 * i));
  }
}

ReorderLoops reorder_loops() {
  return {zip, unzip, largest_word, take_words, take_blocks, find_matches, random_words};
}

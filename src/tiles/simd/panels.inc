// The right operand of a product, from either transposition into a panel. Part of multiply.inc.

#if HWY_TARGET == HWY_SCALAR

template <class D>
HWY_INLINE void load_transposed(D d, const uint8_t* from, int64_t /*pitch*/, hn::Vec<D> (&words)[4]) {
  for (int word = 0; word < 4; ++word) words[word] = load(d, from + 4 * word);
}

#else

// Four words of every fourth line.
template <class D>
HWY_INLINE hn::Vec<D> load_quarters(D d, const uint8_t* from, int64_t pitch) {
  constexpr int64_t kCount = hn::MaxLanes(D());
  if constexpr (kCount == 4) {
    return load(d, from);
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, load_quarters(half, from + kCount / 2 * pitch, pitch), load_quarters(half, from, pitch));
  }
}

// Four words of as many lines as there are lanes, with a lane for each line.
template <class D>
HWY_INLINE void load_transposed(D d, const uint8_t* from, int64_t pitch, hn::Vec<D> (&words)[4]) {
  const hn::Repartition<uint64_t, D> pairs;
  const auto line0 = load_quarters(d, from, pitch), line1 = load_quarters(d, from + pitch, pitch);
  const auto line2 = load_quarters(d, from + 2 * pitch, pitch), line3 = load_quarters(d, from + 3 * pitch, pitch);
  const auto early01 = hn::BitCast(pairs, hn::InterleaveLower(d, line0, line1));
  const auto early23 = hn::BitCast(pairs, hn::InterleaveLower(d, line2, line3));
  const auto late01 = hn::BitCast(pairs, hn::InterleaveUpper(d, line0, line1));
  const auto late23 = hn::BitCast(pairs, hn::InterleaveUpper(d, line2, line3));
  words[0] = hn::BitCast(d, hn::InterleaveLower(pairs, early01, early23));
  words[1] = hn::BitCast(d, hn::InterleaveUpper(pairs, early01, early23));
  words[2] = hn::BitCast(d, hn::InterleaveLower(pairs, late01, late23));
  words[3] = hn::BitCast(d, hn::InterleaveUpper(pairs, late01, late23));
}

#endif

// More lines at once would not fit one set of the first-level cache, if they are a multiple of 4 KiB apart.
constexpr int kGroupColumns = HWY_MIN(kLanes, 8);

// Makes four rows of a panel from four words of each column of a group.
HWY_INLINE void transpose_group(uint8_t* to, const uint8_t* from, int64_t pitch) {
  using Group = hn::CappedTag<uint32_t, kGroupColumns>;
  hn::Vec<Group> words[4];
  load_transposed(Group(), from, pitch, words);
#pragma GCC unroll 4
  for (int word = 0; word < 4; ++word) store(Group(), to + 64 * word, words[word]);
}

void panel_of_columns(const Plane to, const Plane from, int words, int cols, Lookahead& lookahead) {
  Lookahead ahead = lookahead;  // A copy, which the stores cannot be changing.
  const int32_t pace = ahead.pace((words + 7) / 8 * (cols / kGroupColumns));
  for (int col = 0; col < cols; col += kGroupColumns) {
    uint8_t* target = to.row(col / 16) + col % 16 * 4;
    const uint8_t* source = from.row(col);
    int left = words;
    for (; left >= 8; left -= 8, source += 32, target += 512) {
      ahead.fetch(pace);
      transpose_group(target, source, from.pitch);
      transpose_group(target + 256, source + 16, from.pitch);
    }
    if (left > 0) transpose_group(target, source, from.pitch);
  }
  lookahead = ahead;
}

template <class T>
void panel_of_rows_of(const Plane to, const Plane from, int words, int cols, Lookahead& lookahead) {
  constexpr int kRows = 4 / sizeof(T);
  constexpr int kCount = HWY_MIN(HWY_LANES(T), 16);
  const hn::CappedTag<T, kCount> d;
  Lookahead ahead = lookahead;
  const int32_t pace = ahead.pace(words * (cols / 16));
  for (int64_t word = 0; word < words; ++word) {
    const uint8_t* source = from.row(word * kRows);
    for (int block = 0; block < cols / 16; ++block) {
      ahead.fetch(pace);
      T* target = reinterpret_cast<T*>(to.row(block) + 64 * word);
#pragma GCC unroll 4
      for (int col = 0; col < 16; col += kCount, source += kCount * sizeof(T), target += kCount * kRows) {
        const auto row = [&](int index) HWY_ATTR { return load(d, source + index * from.pitch); };
        if constexpr (kRows == 1) hn::StoreU(row(0), d, target);
        if constexpr (kRows == 2) hn::StoreInterleaved2(row(0), row(1), d, target);
        if constexpr (kRows == 4) hn::StoreInterleaved4(row(0), row(1), row(2), row(3), d, target);
      }
    }
  }
  lookahead = ahead;
}

void panel_of_rows(Plane to, Plane from, int element_bytes, int words, int cols, Lookahead& ahead) {
  if (element_bytes == 1) return panel_of_rows_of<uint8_t>(to, from, words, cols, ahead);
  if (element_bytes == 2) return panel_of_rows_of<uint16_t>(to, from, words, cols, ahead);
  panel_of_rows_of<uint32_t>(to, from, words, cols, ahead);
}

// Loops that move bytes. Part of simd.cpp.

// Rows of global memory are many streams that each end after a few lines, which the processor does not foresee.
// So a loop that takes a group of rows asks for the next group by hand. On a Skylake Xeon a tile of 64 KiB then
// takes 9 microseconds instead of 13, and 11 if fetched into the first-level cache. On Zen 5, 2.5 instead of 5.5.
constexpr int kGroupRows = 8;

HWY_INLINE void fetch_next_group(const uint8_t* address, int64_t pitch) {
  __builtin_prefetch(address + kGroupRows * pitch, 0, Lookahead::kSecondLevel);
}

struct Overwrite {
  using Lane = uint32_t;

  template <class D>
  static HWY_INLINE void vector(D d, uint8_t* to, const uint8_t* from) {
    store(d, to, load(d, from));
  }

  static void tail(uint8_t* to, const uint8_t* from, int64_t bytes) { std::memcpy(to, from, bytes); }
};

template <class T>
struct AddTo {
  using Lane = T;

  template <class D>
  static HWY_INLINE void vector(D d, uint8_t* to, const uint8_t* from) {
    store(d, to, hn::Add(load(d, to), load(d, from)));
  }

  static void tail(uint8_t* to, const uint8_t* from, int64_t bytes) {
    for (int64_t byte = 0; byte < bytes; byte += 4) vector(hn::CappedTag<T, 1>(), to + byte, from + byte);
  }
};

template <class Action, int kBytes>
HWY_INLINE void move_piece(uint8_t* to, const uint8_t* from) {
  constexpr int kStep = 4 * HWY_MIN(kLanes, kBytes / 4);
  const hn::CappedTag<typename Action::Lane, kStep / 4> d;
#pragma GCC unroll 16
  for (int byte = 0; byte < kBytes; byte += kStep) Action::vector(d, to + byte, from + byte);
}

// Moves kRows rows side by side. The chunks of one row are often a multiple of 4 KiB apart and so compete for
// one set of the cache: each cache line should be finished in one visit.
template <class Action, int kPiece, int kRows>
HWY_INLINE void move_rows(const Lines& to, const Lines& from, int first, int64_t bytes) {
  uint8_t* const target = to.row(first);
  const uint8_t* const source = from.row(first);
  int64_t byte = 0;
  for (; byte + kPiece <= bytes; byte += kPiece) {
    uint8_t* const piece_to = target + to.offset(byte);
    const uint8_t* const piece_from = source + from.offset(byte);
#pragma GCC unroll 8
    for (int row = 0; row < kRows; ++row) {
      if (kRows == kGroupRows) fetch_next_group(piece_to + row * to.pitch, to.pitch);
      move_piece<Action, kPiece>(piece_to + row * to.pitch, piece_from + row * from.pitch);
    }
  }
  if (byte == bytes) return;
  for (int row = first; row < first + kRows; ++row) {
    Action::tail(to.row(row) + to.offset(byte), from.row(row) + from.offset(byte), bytes - byte);
  }
}

template <class Action, int kPiece>
void move_pieces(const Lines to, const Lines from, int rows, int64_t bytes) {
  int row = 0;
  if (to.chunk != 0 || from.chunk != 0) {
    for (; row + kGroupRows <= rows; row += kGroupRows) move_rows<Action, kPiece, kGroupRows>(to, from, row, bytes);
  }
  for (; row < rows; ++row) move_rows<Action, kPiece, 1>(to, from, row, bytes);
}

template <class Action>
void move_lines(const Lines& to, const Lines& from, int rows, int64_t bytes) {
  if (to.chunk == 32 || from.chunk == 32 || bytes == 32)
    return move_pieces<Action, 32>(to, from, rows, bytes);
  move_pieces<Action, 64>(to, from, rows, bytes);
}

// Transposes a square of four 32-byte chunks, whose two lines are `from_apart` and then `to_apart` apart.
HWY_INLINE void cross_chunks(uint8_t* to, int64_t to_apart, const uint8_t* from, int64_t from_apart) {
#if HWY_TARGET == HWY_AVX3
  const Words d;
  const auto first = load(d, from), second = load(d, from + from_apart);
  store(d, to, hn::ConcatLowerLower(d, second, first));
  store(d, to + to_apart, hn::ConcatUpperUpper(d, second, first));
#else
  move_piece<Overwrite, 32>(to, from);
  move_piece<Overwrite, 32>(to + 32, from + from_apart);
  move_piece<Overwrite, 32>(to + to_apart, from + 32);
  move_piece<Overwrite, 32>(to + to_apart + 32, from + from_apart + 32);
#endif
}

// The next two loops take a Mat tile's boxes a group of rows at a time, in whole cache lines.
constexpr int kBoxRows = 16;

void into_boxes(const Lines to, const Lines from, int rows, int64_t bytes) {
  for (int first = 0; first < rows; first += kGroupRows) {
    uint8_t* target = to.row(first);
    for (int64_t byte = 0; byte < bytes; byte += 64, target += 2 * to.step) {
      const uint8_t* source = from.row(first) + byte;
#pragma GCC unroll 4
      for (int row = 0; row < kGroupRows; row += 2, source += 2 * from.pitch) {
        fetch_next_group(source, from.pitch);
        fetch_next_group(source + from.pitch, from.pitch);
        cross_chunks(target + 32 * row, to.step, source, from.pitch);
      }
    }
  }
}

void out_of_boxes(const Lines to, const Lines from, int rows, int64_t bytes) {
  const int64_t line_step = to.offset(64);
  for (int first = 0; first < rows; first += kBoxRows) {
    const uint8_t* source = from.row(first);
    for (int64_t line = 0; line < bytes / 64; ++line, source += 2 * from.step) {
      uint8_t* target = to.row(first) + line * line_step;
#pragma GCC unroll 8
      for (int row = 0; row < kBoxRows; row += 2, target += 2 * to.pitch) {
        cross_chunks(target, to.pitch, source + 32 * row, from.step);
      }
    }
  }
}

// An Acc tile's rows, each in one go. A piece is a whole cache line of the tile.
template <class Action>
void out_of_wide_boxes(const Plane to, const Lines from, int rows, int64_t bytes) {
  const int64_t whole = bytes / 64 * 64;
  for (int row = 0; row < rows; ++row) {
    uint8_t* const target = to.row(row);
    const uint8_t* source = from.row(row);
    for (int64_t byte = 0; byte < whole; byte += 64, source += from.step) {
      fetch_next_group(target + byte, to.pitch);
      move_piece<Action, 64>(target + byte, source);
    }
    if (whole < bytes) Action::tail(target + whole, source, bytes - whole);
  }
}

void copy(const Lines& to, const Lines& from, int rows, int64_t bytes) {
  if (to.chunk == 0 && from.chunk == 0 && to.pitch == bytes && from.pitch == bytes) {
    std::memcpy(to.data, from.data, rows * bytes);
    return;
  }
  // From this length on, the C library's copy is worth a call for each row.
  constexpr int64_t kLongRow = 256;
  if (to.chunk == 0 && from.chunk == 0 && bytes >= kLongRow) {
    const Plane target = to, source = from;  // Copies, which the stores cannot be changing.
    for (int row = 0; row < rows; ++row) std::memcpy(target.row(row), source.row(row), bytes);
    return;
  }
  if (to.chunk == 0 && from.chunk == 64) return out_of_wide_boxes<Overwrite>(to, from, rows, bytes);
  const bool boxes = to.chunk == 32 && to.pitch == 32 && from.chunk == 0;
  const bool unboxes = from.chunk == 32 && from.pitch == 32 && to.chunk != 32;
  const int done = (boxes || unboxes) && bytes % 64 == 0 ? rows / kBoxRows * kBoxRows : 0;
  if (done > 0) (boxes ? into_boxes : out_of_boxes)(to, from, done, bytes);
  move_lines<Overwrite>({{to.row(done), to.pitch}, to.chunk, to.step},
                        {{from.row(done), from.pitch}, from.chunk, from.step}, rows - done, bytes);
}

void add(Type type, const Lines& to, const Lines& from, int rows, int64_t bytes) {
  if (type == Type::Float32 && to.chunk == 0 && from.chunk == 64)
    return out_of_wide_boxes<AddTo<float>>(to, from, rows, bytes);
  if (type == Type::Float32) return move_lines<AddTo<float>>(to, from, rows, bytes);
  move_lines<AddTo<uint32_t>>(to, from, rows, bytes);
}

void fill(Plane to, uint64_t pattern, int rows, int64_t bytes) {
  const hn::ScalableTag<uint64_t> d;
  constexpr int kStep = 8 * HWY_LANES(uint64_t);
  const auto value = hn::Set(d, pattern);
  HWY_ALIGN uint8_t last[kStep];
  store(d, last, value);
  for (int row = 0; row < rows; ++row) {
    int64_t byte = 0;
    for (; byte + kStep <= bytes; byte += kStep) store(d, to.row(row) + byte, value);
    if (byte < bytes) std::memcpy(to.row(row) + byte, last, bytes - byte);
  }
}

#if HWY_TARGET == HWY_SCALAR
template <class T>
constexpr int kSquare = 1;
#else
template <class T>
constexpr int kSquare = 16 / sizeof(T);
#endif

// Interleaving the two halves of the rows rotates each element's index by one bit.
template <class T, int kSide>
HWY_INLINE void transpose_square(Plane to, Plane from) {
  const hn::CappedTag<T, kSide> d;
  hn::Vec<decltype(d)> lines[kSide];
#pragma GCC unroll 16
  for (int i = 0; i < kSide; ++i) lines[i] = load(d, from.row(i));
#if HWY_TARGET != HWY_SCALAR
#pragma GCC unroll 4
  for (int bit = 1; bit < kSide; bit *= 2) {
    hn::Vec<decltype(d)> next[kSide];
#pragma GCC unroll 8
    for (int i = 0; i < kSide / 2; ++i) {
      next[2 * i] = hn::InterleaveLower(d, lines[i], lines[i + kSide / 2]);
      next[2 * i + 1] = hn::InterleaveUpper(d, lines[i], lines[i + kSide / 2]);
    }
#pragma GCC unroll 16
    for (int i = 0; i < kSide; ++i) lines[i] = next[i];
  }
#endif
#pragma GCC unroll 16
  for (int i = 0; i < kSide; ++i) store(d, to.row(i), lines[i]);
}

template <class T>
void transpose_elements(const Plane to, const Plane from, int rows, int cols) {
  constexpr int kSide = kSquare<T>, kSize = sizeof(T);
  const int whole_rows = rows / kSide * kSide;
  const int whole_cols = cols / kSide * kSide;
  for (int c = 0; c < whole_cols; c += kSide) {
    for (int r = 0; r < whole_rows; r += kSide)
      transpose_square<T, kSide>({to.row(c) + r * kSize, to.pitch}, {from.row(r) + c * kSize, from.pitch});
  }
  for (int r = whole_cols < cols ? 0 : whole_rows; r < rows; ++r) {
    for (int c = r < whole_rows ? whole_cols : 0; c < cols; ++c)
      std::memcpy(to.row(c) + r * kSize, from.row(r) + c * kSize, kSize);
  }
}

void transpose_plane(Plane to, Plane from, int element_bytes, int rows, int cols) {
  if (element_bytes == 1) return transpose_elements<uint8_t>(to, from, rows, cols);
  if (element_bytes == 2) return transpose_elements<uint16_t>(to, from, rows, cols);
  if (element_bytes == 4) return transpose_elements<uint32_t>(to, from, rows, cols);
  transpose_elements<uint64_t>(to, from, rows, cols);
}

void transpose_boxes(Plane to, int64_t step, const uint8_t* from, int boxes) {
  constexpr int kVectors = 128 / kLanes;
  const Words d;
  for (int box = 0; box < boxes; ++box, from += 512, to.data += step) {
    hn::Vec<Words> words[kVectors];
#if HWY_TARGET == HWY_SCALAR
    for (int i = 0; i < kVectors; ++i) words[i % 8 * 16 + i / 8] = load(d, from + 4 * i);
#else
#pragma GCC unroll 32
    for (int i = 0; i < kVectors; ++i) words[i] = load(d, from + 4 * kLanes * i);

      // Moving the even words to the front rotates each word's index by one bit. Three bits are the column.
#pragma GCC unroll 3
    for (int round = 0; round < 3; ++round) {
      hn::Vec<Words> next[kVectors];
#pragma GCC unroll 16
      for (int i = 0; i < kVectors / 2; ++i) {
        next[i] = hn::ConcatEven(d, words[2 * i + 1], words[2 * i]);
        next[i + kVectors / 2] = hn::ConcatOdd(d, words[2 * i + 1], words[2 * i]);
      }
#pragma GCC unroll 32
      for (int i = 0; i < kVectors; ++i) words[i] = next[i];
    }
#endif
#pragma GCC unroll 32
    for (int i = 0; i < kVectors; ++i) store(d, to.row(i * kLanes / 16) + i * kLanes % 16 * 4, words[i]);
  }
}

template <class T>
bool contains_lane(const uint8_t* data, int64_t bytes, T pattern) {
  const hn::ScalableTag<T> d;
  constexpr int kStep = HWY_LANES(T) * sizeof(T);
  int64_t byte = -reinterpret_cast<uintptr_t>(data) % sizeof(T);
  auto found = hn::FirstN(d, 0);
  for (; byte + kStep <= bytes; byte += kStep)
    found = hn::Or(found, hn::Eq(load(d, data + byte), hn::Set(d, pattern)));
  for (; byte + static_cast<int64_t>(sizeof(T)) <= bytes; byte += sizeof(T)) {
    if (std::memcmp(data + byte, &pattern, sizeof(T)) == 0) return true;
  }
  return !hn::AllFalse(d, found);
}

bool contains(const uint8_t* data, int64_t bytes, uint64_t pattern, int width) {
  if (width == 2) return contains_lane<uint16_t>(data, bytes, pattern);
  if (width == 4) return contains_lane<uint32_t>(data, bytes, pattern);
  return contains_lane<uint64_t>(data, bytes, pattern);
}

CopyLoops copy_loops() {
  return {.copy = copy,
          .add = add,
          .fill = fill,
          .transpose = transpose_plane,
          .transpose_boxes = transpose_boxes,
          .contains = contains};
}

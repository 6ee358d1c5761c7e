// Comparison and selection. Part of arithmetic.inc.

template <class D>
void compare_as(pto::CmpMode mode, Plane mask, Source a, Source b, int rows, int cols) {
  using enum pto::CmpMode;
  const D d;
  const bool less = mode == LT || mode == LE;
  const bool greater = mode == GT || mode == GE;
  const bool equal = mode != LT && mode != GT;
  HWY_ALIGN uint8_t a_space[Reader::kRepeated], b_space[Reader::kRepeated];
  Reader left(a, a_space);
  Reader right(b, b_space);
  for (int row = 0; row < rows; ++row) {
    left.seek(row);
    right.seek(row);
    for (int first = 0; first < cols; first += 16) {
      uint16_t bits = 0;
      for (int lane = 0; lane < 16; lane += kLanes) {
        const auto x = left.at(d, 4 * (first + lane));
        const auto y = right.at(d, 4 * (first + lane));
        auto holds = equal ? hn::Eq(x, y) : hn::FirstN(d, 0);
        if (less) holds = hn::Or(holds, hn::Lt(x, y));
        if (greater) holds = hn::Or(holds, hn::Gt(x, y));
        uint8_t some[8] = {};
        hn::StoreMaskBits(d, mode == NE ? hn::Not(holds) : holds, some);
        bits |= (some[0] | some[1] << 8) << lane;
      }
      if (cols - first < 16) bits &= (1 << (cols - first)) - 1;
      mask.row(row)[first / 8] = bits;
      if (cols - first > 8) mask.row(row)[first / 8 + 1] = bits >> 8;
    }
  }
}

bool compare(pto::CmpMode mode, Type type, Plane mask, Source a, Source b, int rows, int cols) {
  if (type == Type::Float32) compare_as<Floats>(mode, mask, a, b, rows, cols);
  if (type == Type::Int32) compare_as<Ints>(mode, mask, a, b, rows, cols);
  return type == Type::Float32 || type == Type::Int32;
}

void select_words(Plane to, Plane mask, Source a, Source b, int rows, int cols) {
  const Words d;
  HWY_ALIGN uint8_t a_space[Reader::kRepeated], b_space[Reader::kRepeated];
  Reader left(a, a_space);
  Reader right(b, b_space);
  for (int row = 0; row < rows; ++row) {
    left.seek(row);
    right.seek(row);
    for (int col = 0; col < cols; col += kLanes) {
      const uint8_t* const byte = mask.row(row) + col / 8;
      const uint8_t bits[8] = {static_cast<uint8_t>(byte[0] >> col % 8 & ((1 << kLanes) - 1)), byte[1]};
      const auto chosen =
          hn::IfThenElse(hn::LoadMaskBits(d, bits), left.at(d, 4 * col), right.at(d, 4 * col));
      store_first(d, to.row(row) + 4 * col, chosen, 4 * HWY_MIN(cols - col, kLanes));
    }
  }
}

#include "tiles/instructions/cube/matrix_product.h"

#include "tiles/instructions/cube/read_ahead.h"

namespace tilestitch::tiles {
namespace {

// Up to here a product is bound by reading b, which is then not worth expanding.
constexpr int kFewRows = 8;

// A panel stays in the first-level cache.
constexpr int kPanelWords = 128;

// Few rows sweep a row-major b along its rows. Memory serves up to 8 long rows at once well, and of short
// ones a panel takes more.
constexpr int kSweepPanelWords = 4096;
constexpr int kLeastSweepRows = 8;

const ProductLoops& loops_for(const Simd& loops, Type type) {
  if (type == Type::Float16) return loops.half_products;
  if (type == Type::BFloat16) return loops.bfloat_products;
  return type == Type::Int8 ? loops.int8_products : loops.float_products;
}

// Whether lines at this pitch all fall into one set of the first-level cache.
bool crowds_cache(int64_t pitch) {
  return pitch % 4096 == 0;
}

// A row-major copy, whose rows go on with zeros up to the pitch.
void copy_padded(Plane to, const Matrix& from, int rows, int cols) {
  const int64_t bytes = int64_t{cols} * from.size;
  if (bytes < to.pitch) simd().fill({to.data + bytes, to.pitch}, 0, rows, to.pitch - bytes);
  if (!is_row_major(from) && is_row_major(from.transposed()))
    return simd().transpose(to, from.transposed().plane(), from.size, cols, rows);
  copy(row_major(to, from.size), from, rows, cols);
}

// As much of what is left as fits a panel. What is less than a unit makes a panel of its own.
int extent_of_panel(int left, int most, int unit) {
  if (left < unit) return left;
  // A short rest is not worth a panel.
  return left < most + most / 2 ? left & -unit : most;
}

// A division would cost a product of one row much of its time.
int round_up_to_power(int value, int power_of_two) {
  return (value + power_of_two - 1) & -power_of_two;
}

class Multiplication {
 public:
  explicit Multiplication(const MatrixProduct& product)
      : product_(product),
        b_(product.b.matrix),
        simd_(simd()),
        loops_(loops_for(simd_, product.a.type)),
        per_word_(4 / b_.size),
        by_columns_(b_.col.inner != b_.size),
        has_few_rows_(product.m <= kFewRows),
        expands_(!has_few_rows_ && loops_.steps > 1),
        sweeps_(has_few_rows_ && !by_columns_),
        reads_in_place_(sweeps_ && per_word_ == 1 && is_row_major(b_)),
        streams_columns_(by_columns_ && product.m <= kMostStreamedRows && !crowds_cache(b_.col.inner)),
        panel_(panel_size()),
        a_(packed_left()),
        row_bias_(row_bias()),
        read_ahead_(product.b, {product.k, product.n}, panel_, way()) {}

  void run() {
    const int k = product_.k, n = product_.n;
    if (sweeps_) {
      for (int row = 0; row < k; row += rows_at(row)) {
        for (int col = 0; col < n; col += cols_at(col))
          multiply_panel({row, col, rows_at(row), cols_at(col)});
      }
      return;
    }
    for (int col = 0; col < n; col += cols_at(col)) {
      for (int row = 0; row < k; row += rows_at(row)) multiply_panel({row, col, rows_at(row), cols_at(col)});
    }
  }

 private:
  ReadAhead::Way way() const {
    if (sweeps_) return ReadAhead::Across;
    if (streams_columns_) return ReadAhead::DownStrips;
    return has_few_rows_ ? ReadAhead::DownQuickly : ReadAhead::Down;
  }

  Size panel_size() const {
    // A panel of short columns takes more of them, to be worth its setting up.
    if (streams_columns_) return {product_.k, product_.k * b_.size <= 256 ? 128 : 32};
    if (!sweeps_) return {kPanelWords * per_word_ / (expands_ ? loops_.steps : 1), simd_.panel_columns};
    const int least_words = std::max(4, kLeastSweepRows / per_word_);
    const int cols = round_up(product_.n, 16);
    const int words = std::clamp(kSweepPanelWords / cols / 4 * 4, least_words, kPanelWords);
    return {words * per_word_, reads_in_place_ ? cols : kSweepPanelWords / least_words};
  }

  // The loops that make a panel take whole units.
  int row_unit() const { return by_columns_ ? 4 * per_word_ : per_word_; }
  int rows_at(int row) const { return extent_of_panel(product_.k - row, panel_.rows, row_unit()); }
  int cols_at(int col) const { return extent_of_panel(product_.n - col, panel_.cols, 16); }

  Plane packed_left() const {
    const int m = product_.m, k = product_.k;
    const Matrix& a = product_.a.matrix;
    if (loops_.steps == 1 && is_row_major(a) && k * a.size % (streams_columns_ ? 16 : 4) == 0)
      return a.plane();

    Core& core = this_core();
    const int row_bytes = round_up(k * a.size, 64);
    const Plane packed = {core.packed_left(), int64_t{row_bytes} * loops_.steps};
    NotedMoves::PackedLeft& held = core.state.noted.packed_left;
    if (product_.a_move == held.move && held.rows == m && held.cols == k) return packed;
    held = {product_.a_move.value_or(-1), m, k};
    if (loops_.steps == 1) {
      copy_padded(packed, a, m, k);
      return packed;
    }
    Plane words = a.plane();
    if (!is_row_major(a) || row_bytes != k * a.size) {
      words = {scratch(Area::Third), row_bytes};
      copy_padded(words, a, m, k);
    }
    loops_.expand_rows(packed, words, m, row_bytes / 4);
    return packed;
  }

  const int32_t* row_bias() const {
    if (loops_.cancel_excess == nullptr) return nullptr;
    auto* const biases = reinterpret_cast<int32_t*>(scratch(Area::Conversion));
    loops_.cancel_excess(biases, a_, product_.m, (product_.k * b_.size + 3) / 4);
    return biases;
  }

  // Lines that the loops can take: b's own, or a copy that is padded with zeros.
  Plane lines_of(const Panel& panel) const {
    const Matrix window = b_.from(panel.row, panel.col);
    const Matrix lines = by_columns_ ? window.transposed() : window;
    const Size given = by_columns_ ? Size{panel.cols, panel.rows} : Size{panel.rows, panel.cols};
    const int rows = round_up_to_power(panel.rows, row_unit()), cols = round_up(panel.cols, 16);
    if (is_row_major(lines) && rows == panel.rows && cols == panel.cols) return lines.plane();

    const Size padded = by_columns_ ? Size{cols, rows} : Size{rows, cols};
    const Plane staged = {scratch(Area::Third), int64_t{padded.cols} * b_.size};
    copy_padded(staged, lines, given.rows, given.cols);
    std::memset(staged.row(given.rows), 0, (padded.rows - given.rows) * staged.pitch);
    return staged;
  }

  void multiply_panel(const Panel& panel) {
    const bool is_first = panel.row == 0;
    const int cols = round_up(panel.cols, 16);
    const int words = round_up_to_power(panel.rows, row_unit()) * b_.size / 4;
    const Plane lines = lines_of(panel);
    Lookahead ahead = read_ahead_.during(panel);
    Product step = {.c = {product_.c.row(panel.col / 16), product_.c.pitch},
                    .a = {a_.data + panel.row * b_.size * loops_.steps, a_.pitch},
                    .b = {scratch(Area::Result), 64 * int64_t{words}},
                    .bias = is_first && product_.bias != nullptr ? product_.bias + 4 * panel.col : nullptr,
                    .row_bias = is_first ? row_bias_ : nullptr,
                    .m = product_.m,
                    .k = (panel.rows * b_.size + 3) / 4,
                    .n = cols,
                    .accumulates = product_.accumulates || !is_first};
    if (reads_in_place_) {
      step.b = {lines.data, 64};
      step.b_step = lines.pitch;
      return loops_.multiply(step, ahead);
    }

    if (streams_columns_) {
      step.b_source = lines;
      step.k = words;
      return loops_.multiply_columns(step, ahead);
    }

    if (per_word_ == 1 && !by_columns_ && !has_few_rows_) {
      step.b_source = lines;
      return loops_.multiply(step, ahead);
    }

    // Making the panel takes about as long as multiplying it by one row.
    const int32_t later = ahead.pieces - ahead.pieces / (product_.m + 1);
    ahead.pieces -= later;
    if (by_columns_) {
      simd_.panel_of_columns(step.b, lines, words, cols, ahead);
    } else {
      simd_.panel_of_rows(step.b, lines, b_.size, words, cols, ahead);
    }
    ahead.pieces += later;
    if (!expands_) return loops_.multiply(step, ahead);

    const Plane expanded = {scratch(Area::Transposition), step.b.pitch * loops_.steps};
    loops_.expand_panel(expanded.data, step.b.data, words * cols / 16);
    step.b = expanded;
    step.k *= loops_.steps;
    loops_.multiply_expanded(step, ahead);
  }

  const MatrixProduct& product_;
  const Matrix& b_;
  const Simd& simd_;
  const ProductLoops& loops_;
  const int per_word_;
  const bool by_columns_;  // The elements of a column of b are adjacent.
  const bool has_few_rows_, expands_, sweeps_, reads_in_place_, streams_columns_;
  const Size panel_;
  const Plane a_;
  const int32_t* const row_bias_;
  ReadAhead read_ahead_;
};

}  // namespace

void multiply(const MatrixProduct& product) {
  Multiplication(product).run();
}

}  // namespace tilestitch::tiles

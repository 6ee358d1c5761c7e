// The softmax of each row of scores. If it is causal, a head's last row sees every token, and each row before
// it one fewer. The blocks divide the bands of rows of all heads.
#include "paged.h"
#include "vector.h"

constexpr int kRunBytes = kScoresInStep * sizeof(float), kSlotBytes = 2 * kRunBytes;

// The rows of one band.
template <int kRows>
class Band {
  static constexpr int kRun = kScoresInStep / kRows;  // Columns in one step. A longer row is read twice.
  using Run = Vec<float, kRows, kRun>;
  using Statistic = PerRow<kRows>;

 public:
  AICORE Band(Matrix<float> scores, int64_t seen_by_first)
      : scores_(scores), rows_(scores.GetShape(3)), length_(scores.GetShape(4)), seen_(seen_by_first) {}

  AICORE void write(Steps& steps, Matrix<Element> weights) {
    if (length_ <= kRun) {
      fetch(steps, 0);
      tally(0);
      divide_and_store(steps, weights, 0);
      return;
    }
    for (int64_t col = 0; col < length_; col += kRun, steps.next()) {
      fetch(steps, col);
      tally(col);
      steps.store();
    }
    for (int64_t col = 0; col < length_; col += kRun) {
      fetch(steps, col);
      exponentiate(maximum_);
      divide_and_store(steps, weights, col);
    }
  }

 private:
  // Begins a step with the run of scores from `col` on, and masks it.
  AICORE void fetch(Steps& steps, int64_t col) {
    const int64_t cols = smaller(length_ - col, kRun);
    slot_ = steps.load();
    run_ = place<Run>(slot_, rows_, cols);
    spare_ = place<Run>(slot_ + kRunBytes, rows_, cols);
    load(run_, Matrix<float>(scores_.data() + col, {rows_, cols}, {scores_.GetStride(3)}));
    steps.compute();
    if (seen_ >= col + cols) return;

    const int64_t skipped = seen_ > col ? (seen_ - col) / 8 * 8 : 0;  // A tile begins at 32 bytes.
    auto edge = place<Run>(slot_ + skipped * sizeof(float), rows_, cols - skipped);
    auto hidden = place<Run>(slot_ + kRunBytes, rows_, cols - skipped);
    TTRI<Run, /*upper*/ 1>(hidden, seen_ - col - skipped);
    pipe_barrier(PIPE_V);
    TAXPY(edge, hidden, -1e30F);
    pipe_barrier(PIPE_V);
  }

  AICORE void exponentiate(Statistic& maximum) {
    TROWEXPANDSUB(run_, run_, maximum.column);
    pipe_barrier(PIPE_V);
    TEXP(run_, run_);
    pipe_barrier(PIPE_V);
  }

  // Brings the maximum and the sum of the exponentials up to date.
  AICORE void tally(int64_t col) {
    if (col == 0) {
      TROWMAX(maximum_.column, run_, spare_);
      pipe_barrier(PIPE_V);
      exponentiate(maximum_);
      TROWSUM(sum_.column, run_, spare_);
      pipe_barrier(PIPE_V);
      return;
    }
    TROWMAX(new_maximum_.column, run_, spare_);
    pipe_barrier(PIPE_V);
    TMAX(new_maximum_.row, new_maximum_.row, maximum_.row);
    pipe_barrier(PIPE_V);
    exponentiate(new_maximum_);
    TROWSUM(new_sum_.column, run_, spare_);
    TSUB(maximum_.row, maximum_.row, new_maximum_.row);
    pipe_barrier(PIPE_V);
    TEXP(maximum_.row, maximum_.row);
    pipe_barrier(PIPE_V);
    TFUSEDMULADD(sum_.row, maximum_.row, new_sum_.row);
    pipe_barrier(PIPE_V);
    convert(maximum_.row, new_maximum_.row);
  }

  // Ends the step.
  AICORE void divide_and_store(Steps& steps, Matrix<Element>& weights, int64_t col) {
    const int64_t cols = run_.GetValidCol();
    auto result = place<Vec<Element, kRows, kRun>>(slot_ + kRunBytes, rows_, cols);
    TROWEXPANDDIV(run_, run_, sum_.column);
    pipe_barrier(PIPE_V);
    convert(result, run_);
    steps.store();
    store(Matrix<Element>(weights.data() + col, {rows_, cols}, {weights.GetStride(3)}), result);
    steps.next();
  }

  AICORE Statistic statistic(int number) const {
    return {2 * kSlotBytes + number * Statistic::kBytes, rows_};
  }

  Matrix<float> scores_;
  int64_t rows_, length_, seen_, slot_ = 0;
  Run run_, spare_;
  Statistic maximum_ = statistic(0), sum_ = statistic(1);
  Statistic new_maximum_ = statistic(2), new_sum_ = statistic(3);
};

template <int kRows>
AICORE void softmax(ts::In<float> scores, ts::In<int32_t> last, bool causal, ts::Out<Element> weights) {
  const int64_t height = scores.shape(2), bands = pieces(height, kRows);
  const Range mine = share(scores.shape(0) * scores.shape(1) * bands);
  Steps steps(kSlotBytes);
  for (int64_t number = mine.begin; number < mine.end; ++number) {
    const Head head(number / bands, scores.shape(1));
    const int64_t row = number % bands * kRows, rows = smaller(height - row, kRows);
    const int64_t length = head.length(last);
    Matrix<float> from(head.in(scores) + row * scores.stride(2), {rows, length}, {scores.stride(2)});
    Matrix<Element> to(head.in(weights) + row * weights.stride(2), {rows, length}, {weights.stride(2)});
    Band<kRows>(from, causal ? length - height + row + 1 : length).write(steps, to);
  }
  steps.finish();
}

TILESTITCH_KERNEL(ts::In<float> scores, ts::In<int32_t> last, bool causal, ts::Out<Element> weights) {
  if (scores.shape(3) <= kShortScores) {
    softmax<kScoresInStep / kShortScores>(scores, last, causal, weights);
  } else {
    softmax<kScoresInStep / kLongScores>(scores, last, causal, weights);
  }
}

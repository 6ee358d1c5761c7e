// Runs the cases on each instruction set that this CPU has.
#include "conformance.h"

#include <cstdio>
#include <cstring>
#include <exception>

#ifdef __x86_64__
#include <hwy/targets.h>
#endif

#include "tiles/simd/instruction_set.h"

namespace conformance {
namespace {

int comparisons = 0;
int failures = 0;

std::vector<void (*)()>& all_cases() {
  static std::vector<void (*)()> cases;
  return cases;
}

void run_cases() {
  comparisons = 0;
  for (const auto run : all_cases()) run();
  std::printf("%s: %d comparisons, %d failures\n", ts::tiles::instruction_set(), comparisons, failures);
}

}  // namespace

Cases::Cases(void (*run)()) {
  all_cases().push_back(run);
}

Grid::Grid(int rows, int cols, const std::function<double(int, int)>& value) : rows(rows), cols(cols) {
  values.resize(static_cast<size_t>(rows) * cols);
  for (int i = 0; i < rows * cols; ++i) values[i] = value(i / cols, i % cols);
}

Grid random_grid(int rows, int cols, int low, int high, double scale) {
  static uint64_t state = 1;
  return {rows, cols, [&](int, int) {
            state = state * 6364136223846793005 + 1442695040888963407;
            return static_cast<double>(low + static_cast<int64_t>(state >> 32) % (int64_t{high} - low + 1)) *
                   scale;
          }};
}

void expect(const char* what, const Grid& actual, const std::function<double(int, int)>& expected,
            double relative) {
  ++comparisons;
  for (int i = 0; i < actual.rows * actual.cols; ++i) {
    const double got = actual.values[i];
    const double wanted = expected(i / actual.cols, i % actual.cols);
    if (got == wanted || (std::isnan(got) && std::isnan(wanted))) continue;
    if (std::isfinite(wanted) && std::fabs(got - wanted) <= relative * std::fabs(wanted)) continue;
    std::printf("%s, %d x %d: (%d, %d) is %.10g, not %.10g\n", what, actual.rows, actual.cols,
                i / actual.cols, i % actual.cols, got, wanted);
    ++failures;
    return;
  }
}

void expect_failure(const char* message, const std::function<void()>& action) {
  ++comparisons;
  try {
    action();
    std::printf("no error, where one should say: %s\n", message);
  } catch (const std::exception& error) {
    if (std::strstr(error.what(), message) != nullptr) return;
    std::printf("the error should say: %s\nbut says: %s\n", message, error.what());
  }
  ++failures;
}

int offset_of(const ts::tiles::TileView& tile, int r, int c) {
  using ts::tiles::Order;
  const int h = tile.box_rows;
  const int w = tile.box_cols;
  if (tile.order == Order::ND) return r * tile.cols + c;
  if (tile.order == Order::DN) return c * tile.rows + r;
  if (tile.order == Order::NZ) return c / w * tile.rows * w + r * w + c % w;
  if (tile.order == Order::ZN) return r / h * tile.cols * h + c * h + r % h;
  if (tile.order == Order::ZZ) return (r / h * tile.cols / w + c / w) * h * w + r % h * w + c % w;
  return (c / w * tile.rows / h + r / h) * h * w + c % w * h + r % h;
}

}  // namespace conformance

int main() {
#ifdef __x86_64__
  const int64_t supported = hwy::SupportedTargets() | HWY_SCALAR;
  for (const int64_t target : {HWY_AVX3, HWY_AVX2, HWY_SCALAR}) {
    if ((supported & target) == 0) continue;
    hwy::SetSupportedTargetsForTest(target);
    conformance::run_cases();
    if (std::strcmp(ts::tiles::instruction_set(), hwy::TargetName(target)) != 0) return 1;
  }
#else
  conformance::run_cases();
#endif
#ifdef __aarch64__
  if (std::strncmp(ts::tiles::instruction_set(), "NEON", 4) != 0) return 1;  // Or NEON_WITHOUT_AES.
#endif
  return conformance::failures == 0 ? 0 : 1;
}

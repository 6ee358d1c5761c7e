// Average pooling over a square window, in two passes. Each is compiled into an object of its own.
#include <numeric>

#include <tiling.h>

#ifdef ACROSS

extern "C" void pool_across(const float* __restrict image, float* __restrict sums,
                            [[maybe_unused]] const Tiling* argument) {
  const Tiling tiling = GET_TILING(argument);
  const int width = tiling.columns - tiling.window + 1;
  for (int row = 0; row < tiling.rows; ++row) {
    for (int column = 0; column < width; ++column) {
      const float* first = image + row * tiling.columns + column;
      sums[row * width + column] = std::accumulate(first, first + tiling.window, 0.0F);
    }
  }
}

#else

extern "C" void pool_across(const float* image, float* sums, const Tiling* argument);

extern "C" void pool(const float* image, float* __restrict means, float* workspace, const Tiling* argument) {
  const Tiling tiling = GET_TILING(argument);
  const int width = tiling.columns - tiling.window + 1;
  const int height = tiling.rows - tiling.window + 1;
  pool_across(image, workspace, argument);
  for (int at = 0; at < height * width; ++at) {
    float sum = 0;
    for (int step = 0; step < tiling.window; ++step) sum += workspace[at + step * width];
    means[at] = sum / static_cast<float>(tiling.window * tiling.window);
  }
}

#endif

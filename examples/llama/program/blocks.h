// How many blocks a call has. A kernel divides its work among however many it is given.
#pragma once

#include <tilestitch/program.h>

#include "sizes.h"

TILESTITCH_CONSTANT(int, cube_cores, 24);

inline int64_t pieces(int64_t total, int64_t each) {
  return (total + each - 1) / each;
}

// The fewest that end as soon as all the cores would. More would only start pipelines more often.
inline int64_t blocks_for(int64_t jobs, int64_t cores) {
  return pieces(jobs, pieces(jobs, cores));
}

inline ts::Kernel on_cubes(ts::Graph& g, const char* kernel, int64_t jobs) {
  return g.kernel(kernel).blocks(blocks_for(jobs, cube_cores));
}

inline ts::Kernel on_vectors(ts::Graph& g, const char* kernel, int64_t jobs) {
  return g.kernel(kernel).blocks(blocks_for(jobs, 2 * cube_cores));
}

template <class T>
int64_t bands_of(const ts::Tensor<T>& matrix) {
  return pieces(matrix.shape(0), kBand);
}

template <class T>
int64_t pieces_of(const ts::Tensor<T>& matrix) {
  return bands_of(matrix) * pieces(matrix.shape(1), kChunk);
}

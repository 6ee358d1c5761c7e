// How the ranks divide the work. Each has some of the outputs of every linear layer, and all of its inputs.
// So no sum is split, and any number of ranks gives the bits of one.
#pragma once

#include <tilestitch/program.h>

// This rank's columns, of `count` things that have `each` columns and cannot be split.
struct Share {
  int64_t begin(int rank) const { return count * rank / g.ranks() * each; }
  int64_t size() const { return begin(g.rank() + 1) - begin(g.rank()); }

  template <class T>
  ts::Tensor<T> of(const ts::Tensor<T>& rows) const {
    return of_rank(g.rank(), rows);
  }

  // Gives each rank the others' columns. The shares need not be equal, so this is no all_gather.
  template <class T>
  void gather(const ts::Tensor<T>& rows) const {
    for (int rank = 0; rank < g.ranks(); ++rank) {
      if (rank == g.rank()) continue;
      g.send(of(rows), rank);
      g.receive(of_rank(rank, rows), rank);
    }
  }

  template <class T>
  ts::Tensor<T> of_rank(int rank, const ts::Tensor<T>& rows) const {
    return rows.slice(1, begin(rank), begin(rank + 1));
  }

  ts::Graph& g;
  int64_t count;
  int64_t each = 1;
};

// Uses the stitcher alone: prints the edges between four tasks on one matrix.
#include <cstdio>

#include <tilestitch/stitch.h>

using ts::stitch::Mode;

// Rows and columns of an 8 x 8 matrix of float at address 0.
static ts::Region box(int64_t row, int64_t rows, int64_t column, int64_t columns) {
  constexpr int kElementBytes = sizeof(float);
  const int64_t address = kElementBytes * (8 * row + column);
  return {address, kElementBytes, /*rank=*/2, /*shape=*/{rows, columns}, /*stride=*/{8, 1}};
}

int main() {
  ts::stitch::Stitcher stitcher;
  const ts::Region matrix = box(0, 8, 0, 8);
  ts::stitch::Table* table = stitcher.open(&matrix);

  const auto submit = [&](Mode mode, const ts::Region& region) {
    const ts::stitch::Access access{table, &region, mode};
    const ts::stitch::Step& step = stitcher.add(&access, 1);
    for (const ts::stitch::Join& join : step.joins) {
      for (size_t i = 0; i < join.edge_count; ++i) {
        std::printf("%lu -> %lu\n", step.join_edges[join.first_edge + i].from, join.node);
      }
    }
    for (const ts::stitch::Edge& edge : step.edges) std::printf("%lu -> %lu\n", edge.from, step.node);
  };
  submit(Mode::Write, box(0, 8, 0, 4));  // 0: the left half
  submit(Mode::Write, box(0, 8, 4, 4));  // 1: the right half
  submit(Mode::Read, box(0, 2, 0, 8));   // 2: the top rows, after 0 and 1
  submit(Mode::Write, box(4, 4, 5, 2));  // 3: after 1 alone
  stitcher.close(table);
}

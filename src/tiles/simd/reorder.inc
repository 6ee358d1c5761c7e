// Loops that gather, scatter and generate elements. Part of simd.cpp.

ReorderLoops reorder_loops() {
  return {};
}

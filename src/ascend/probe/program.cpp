// What 'tilestitch doctor' runs: first with no kernel, and then with one.
#include <tilestitch/program.h>

TILESTITCH_PROGRAM(ts::Graph& g) {
  auto marks = g.inout<int32_t>("marks");
  if (g.scalar<bool>("call")) g.kernel("mark")(marks);
}

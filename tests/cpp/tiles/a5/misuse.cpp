// What every instruction refuses or ignores.
#include "tiles/memory.h"

namespace conformance {
namespace {

void misuse() {
  const auto a = make<Vec<float>>(0, random_grid(32, 64, 1, 9));
  const Grid before = get(a);
  auto idle = a;
  idle.SetValidShape(0, 64);
  TEXPANDS(idle, 0);
  TLOAD(idle, Global<float>(nullptr, {1, 1, 1, 32, 64}));
  TSTORE(Global<float>(nullptr, {1, 1, 1, 32, 64}), idle);
  TROWSUM(a, idle, a);
  expect("a valid size of zero does nothing", get(a), before);

  expect_failure("never assigned", [&] { TADD(a, a, Vec<float>(32, 64)); });
  expect_failure("has only 32 x 64", [&] { TEXPANDS(make<Vec<float>>(0, 33, 64), 1); });
  expect_failure("has only 32 x 64", [&] { TEXPANDS(make<Vec<float>>(0, -1, 64), 1); });
  expect_failure("beyond the Vec buffer", [&] { TASSIGN(idle, -32); });
  expect_failure("element 2048", [&] { a.GetValue(2048); });
}

const Cases kMisuseCases([] { misuse(); });

}  // namespace
}  // namespace conformance

TILESTITCH_FAMILY("Matrix products")

TILESTITCH_ROW(TMATMUL, .pipe = PIPE_M, .cost = Cost::Product, .forms = "[<AccPhase>](dst, a, b)", .result = "a b",
  .types = {kFloating | kBFloat | kInt8, kFloating | kBFloat | kInt8 | kFloat8 | kHiFloat8},
  .notes = "Takes an Acc, a Left and a Right tile. `int8_t` gives `int32_t`, and the rest `float`. M and K are the "
           "valid size of a, and N the valid columns of b; each is below 4096. The chip lays out and reads all three "
           "by those sizes, so a tile with a whole box to spare must be Compact.",
  .quirks = {"After `SetMadTF32Mode`, `float` inputs keep 11 bits of fraction.",
             "After `SetMadTF32Mode`, `float` inputs keep 10 bits of fraction."})
TILESTITCH_ROW(TMATMUL_ACC, .pipe = PIPE_M, .cost = Cost::Product,
  .forms = "[<AccPhase>](dst[, dst], a, b)", .result = "dst + a b",
  .types = {kFloating | kBFloat | kInt8, kFloating | kBFloat | kInt8 | kFloat8 | kHiFloat8},
  .notes = "The sum begins with dst, so each product is rounded against it. A second Acc tile is ignored.")
TILESTITCH_ROW(TMATMUL_BIAS, .pipe = PIPE_M, .cost = Cost::Product,
  .forms = "[<AccPhase>](dst, a, b, bias)", .result = "bias[0, j] + a b",
  .types = {kFloating | kBFloat | kInt8, kFloating | kBFloat | kInt8 | kFloat8 | kHiFloat8})
TILESTITCH_ROW(TGEMV, .pipe = PIPE_M, .cost = Cost::Product,
  .forms = "[<AccPhase>](dst, a, b)", .result = "the first row of a b",
  .types = {kFloating | kBFloat | kInt8, kFloating | kBFloat | kInt8 | kFloat8 | kHiFloat8},
  .notes = "K is the valid rows of b.")
TILESTITCH_ROW(TGEMV_ACC, .pipe = PIPE_M, .cost = Cost::Product,
  .forms = "[<AccPhase>](dst, dst, a, b)", .result = "the first row of dst + a b",
  .types = {kFloating | kBFloat | kInt8, kFloating | kBFloat | kInt8 | kFloat8 | kHiFloat8})
TILESTITCH_ROW(TGEMV_BIAS, .pipe = PIPE_M, .cost = Cost::Product, .forms = "[<AccPhase>](dst, a, b, bias)",
  .result = "the first row of bias + a b",
  .types = {kFloating | kBFloat | kInt8, kFloating | kBFloat | kInt8 | kFloat8 | kHiFloat8})
TILESTITCH_ROW(TMATMUL_MX, .pipe = PIPE_M, .cost = Cost::Product,
  .forms = "[<AccPhase>](dst[, dst], a, a_scales, b, b_scales)\n[<AccPhase>](dst, a, a_scales, b, b_scales, bias)",
  .result = "a b, with a scale for each 32 elements along K; plus dst, or bias",
  .types = {0, kFloat8 | kFloat4},
  .notes = "The scales must lie where `GetScaleAddr` says. The columns of a are a multiple of 64.")
TILESTITCH_ROW(TGEMV_MX, .pipe = PIPE_M, .cost = Cost::Product,
  .forms = "[<AccPhase>](dst[, dst], a, a_scales, b, b_scales)\n[<AccPhase>](dst, a, a_scales, b, b_scales, bias)",
  .result = "the first row of `TMATMUL_MX`", .types = {0, kFloat8 | kFloat4})
TILESTITCH_ROW(TGET_SCALE_ADDR, .forms = "(dst, src)",
  .result = "assigns dst the address of the scales of a Left or Right tile", .types = {0, kFloat8 | kFloat4})

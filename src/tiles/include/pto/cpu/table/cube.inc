TILESTITCH_FAMILY("Matrix products")

TILESTITCH_ROW(TMATMUL, .pipe = PIPE_M, .forms = "(dst, a, b)", .result = "a b",
  .types = {kEveryType, kEveryType})
TILESTITCH_ROW(TMATMUL_ACC, .pipe = PIPE_M, .forms = "(dst, a, b)", .result = "a b",
  .types = {kEveryType, kEveryType})
TILESTITCH_ROW(TMATMUL_BIAS, .pipe = PIPE_M, .forms = "(dst, a, b)", .result = "a b",
  .types = {kEveryType, kEveryType})
TILESTITCH_ROW(TGEMV, .pipe = PIPE_M, .forms = "(dst, a, b)", .result = "a b",
  .types = {kEveryType, kEveryType})
TILESTITCH_ROW(TGEMV_ACC, .pipe = PIPE_M, .forms = "(dst, a, b)", .result = "a b",
  .types = {kEveryType, kEveryType})
TILESTITCH_ROW(TGEMV_BIAS, .pipe = PIPE_M, .forms = "(dst, a, b)", .result = "a b",
  .types = {kEveryType, kEveryType})
TILESTITCH_ROW(TMATMUL_MX, .pipe = PIPE_M, .forms = "(dst, a, b)", .result = "a b",
  .types = {kEveryType, kEveryType})

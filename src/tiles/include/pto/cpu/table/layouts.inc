TILESTITCH_FAMILY("Padding, transposition and convolution")

TILESTITCH_ROW(TEXPANDS, .pipe = PIPE_V, .forms = "(dst, scalar)", .result = "scalar",
  .types = {kNumbersTo32 | kFloat8 | kScale8 | kBool, kNumbers | kFloat8 | kScale8 | kBool})
TILESTITCH_ROW(TFILLPAD, .pipe = kByBuffers, .forms = "(dst, src)", .result = "src, and the pad value around it",
  .types = {kEveryType, kEveryType})
TILESTITCH_ROW(TTRANS, .pipe = PIPE_V, .forms = "(dst, src, tmp)", .result = "src[j, i]",
  .types = {kNumbersTo32 | kFloat8 | kScale8 | kBool, kNumbers | kFloat8 | kScale8 | kBool}, .spoils_tmp = {true, false})

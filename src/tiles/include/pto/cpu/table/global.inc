TILESTITCH_FAMILY("Loads and stores")

TILESTITCH_ROW(TLOAD, .pipe = PIPE_MTE2, .forms = "(dst, global)", .result = "the tensor",
  .types = {kEveryType, kEveryType})
TILESTITCH_ROW(TSTORE, .pipe = kByBuffers, .forms = "(dst_global, src)", .result = "src",
  .types = {kEveryType, kEveryType})

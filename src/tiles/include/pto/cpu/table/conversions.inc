TILESTITCH_FAMILY("Conversion and quantisation")

TILESTITCH_ROW(TCVT, .pipe = PIPE_V, .forms = "(dst, src[, tmp], round[, saturation])", .result = "src, in the type of dst",
  .types = {kEveryType, kEveryType})

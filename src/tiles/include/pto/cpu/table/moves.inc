TILESTITCH_FAMILY("Moves between buffers")

TILESTITCH_ROW(TMOV, .pipe = kByBuffers, .forms = "(dst, src)", .result = "src",
  .types = {kEveryType, kEveryType})
TILESTITCH_ROW(TEXTRACT, .pipe = kByBuffers, .forms = "(dst, src, row, col)", .result = "src[row + i, col + j]",
  .types = {kEveryType, kEveryType})
TILESTITCH_ROW(TINSERT, .pipe = kByBuffers, .forms = "(dst, src, row, col)", .result = "src, from (row, col) of dst on",
  .types = {kEveryType, kEveryType})

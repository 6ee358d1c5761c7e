TILESTITCH_FAMILY("Gathering, scattering, sorting and generating")

TILESTITCH_ROW(TGATHER, .pipe = PIPE_V, .forms = "(dst, src, indices, tmp)", .result = "src[indices[i, j]]",
  .types = {kFloating | kBFloat | kAny16 | kAny32, kNumbers | kFloat8 | kScale8 | kBool})
TILESTITCH_ROW(MSCATTER, .pipe = PIPE_V, .forms = "(dst_global, src, indices)", .result = "src, at the indices",
  .types = {kNumbersTo32 | kFloat8 | kScale8 | kBool, kNumbers | kFloat8 | kScale8 | kBool})
TILESTITCH_ROW(TCONCAT, .pipe = PIPE_V, .forms = "(dst, src0, src1)", .result = "src0, then src1, in each row",
  .types = {kNumbersTo32 | kFloat8 | kScale8 | kBool, kNumbers | kFloat8 | kScale8 | kBool})
TILESTITCH_ROW(TSORT32, .pipe = PIPE_V, .forms = "(dst, src, indices[, tmp])", .result = "each run of 32, sorted",
  .types = {kFloating, kFloating})
TILESTITCH_ROW(TMRGSORT, .pipe = PIPE_V, .forms = "(dst, src, run_length)", .result = "sorted runs, merged",
  .types = {kFloating, kFloating})
TILESTITCH_ROW(TCI, .pipe = PIPE_S, .forms = "(dst, start[, tmp])", .result = "start + j, or start − j",
  .types = {kAny16 | kAny32, kAny16 | kAny32})
TILESTITCH_ROW(TTRI, .pipe = PIPE_V, .forms = "(dst, diagonal)", .result = "a triangle of ones",
  .types = {kFloating | kIntegersTo32, kNumbers})

TILESTITCH_FAMILY("Reductions and expansions")

TILESTITCH_ROW(TROWSUM, .pipe = PIPE_V, .forms = "(dst, src, tmp)", .result = "the sum of each row",
  .types = {kBasic, kNumbers}, .spoils_tmp = {true, false})
TILESTITCH_ROW(TROWPROD, .pipe = PIPE_V, .forms = "(dst, src, tmp)", .result = "the product of each row",
  .types = {kBasic, kNumbers}, .spoils_tmp = {true, false})
TILESTITCH_ROW(TROWMAX, .pipe = PIPE_V, .forms = "(dst, src, tmp)", .result = "the maximum of each row",
  .types = {kBasic, kNumbers}, .spoils_tmp = {true, false})
TILESTITCH_ROW(TROWMIN, .pipe = PIPE_V, .forms = "(dst, src, tmp)", .result = "the minimum of each row",
  .types = {kBasic, kNumbers}, .spoils_tmp = {true, false})
TILESTITCH_ROW(TROWARGMAX, .pipe = PIPE_V, .forms = "([dst_values, ]dst_indices, src, tmp)", .result = "where the maximum of each row is",
  .types = {kBasic, kNumbers})
TILESTITCH_ROW(TROWARGMIN, .pipe = PIPE_V, .forms = "([dst_values, ]dst_indices, src, tmp)", .result = "where the minimum of each row is",
  .types = {kBasic, kNumbers})
TILESTITCH_ROW(TCOLSUM, .pipe = PIPE_V, .forms = "(dst, src)", .result = "the sum of each column",
  .types = {kBasic, kNumbers})
TILESTITCH_ROW(TCOLPROD, .pipe = PIPE_V, .forms = "(dst, src)", .result = "the product of each column",
  .types = {kBasic, kNumbers})
TILESTITCH_ROW(TCOLMAX, .pipe = PIPE_V, .forms = "(dst, src)", .result = "the maximum of each column",
  .types = {kBasic, kNumbers})
TILESTITCH_ROW(TCOLMIN, .pipe = PIPE_V, .forms = "(dst, src)", .result = "the minimum of each column",
  .types = {kBasic, kNumbers})
TILESTITCH_ROW(TCOLARGMAX, .pipe = PIPE_V, .forms = "([dst_values, ]dst_indices, src, tmp)", .result = "where the maximum of each column is",
  .types = {kBasic, kNumbers})
TILESTITCH_ROW(TCOLARGMIN, .pipe = PIPE_V, .forms = "([dst_values, ]dst_indices, src, tmp)", .result = "where the minimum of each column is",
  .types = {kBasic, kNumbers})
TILESTITCH_ROW(TROWEXPAND, .pipe = PIPE_V, .forms = "(dst, src)", .result = "src[i, 0]",
  .types = {kNumbersTo32 | kFloat8 | kScale8 | kBool, kNumbers | kFloat8 | kScale8 | kBool})
TILESTITCH_ROW(TCOLEXPAND, .pipe = PIPE_V, .forms = "(dst, src)", .result = "src[0, j]",
  .types = {kNumbersTo32 | kFloat8 | kScale8 | kBool, kNumbers | kFloat8 | kScale8 | kBool})

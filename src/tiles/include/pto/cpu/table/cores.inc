TILESTITCH_FAMILY("Addresses, events and signals")

TILESTITCH_ROW(TNOTIFY, .pipe = PIPE_S, .forms = "(signal, value, op)", .result = "",
  .types = {kInt32, kInt32})
TILESTITCH_ROW(TWAIT, .pipe = PIPE_S, .forms = "(signal, value, op)", .result = "",
  .types = {kInt32, kInt32})
TILESTITCH_ROW(TTEST, .pipe = PIPE_S, .forms = "(signal, value, op)", .result = "",
  .types = {kInt32, kInt32})
TILESTITCH_ROW(TRESHAPE, .pipe = PIPE_S, .forms = "(dst, src)", .result = "src's bytes",
  .types = {kEveryType, kEveryType})

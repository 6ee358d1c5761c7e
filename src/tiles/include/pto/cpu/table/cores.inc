TILESTITCH_FAMILY("Addresses, events and signals")

TILESTITCH_ROW(TASSIGN, .pipe = PIPE_S, .forms = "(dst, address)\n<address>(dst)\n(tensor, pointer)",
  .result = "dst lies at that byte of its buffer", .types = {kEveryType, kEveryType},
  .notes = "An address is a multiple of 32. It may be computed from another tile's data(). "
           "In auto mode it does nothing to a tile.")
TILESTITCH_ROW(TRESHAPE, .pipe = PIPE_S, .forms = "(dst, src)", .result = "dst lies on src's bytes",
  .types = {kEveryType, kEveryType},
  .notes = "The tiles have one buffer and one size in bytes. Both are boxed, or neither is.")
TILESTITCH_ROW(TSUBVIEW, .pipe = PIPE_S, .forms = "(dst, src, row, col)",
  .result = "dst begins at src[row, col]", .types = {kEveryType, kEveryType},
  .notes = "dst keeps its own pitch.")
TILESTITCH_ROW(TSYNC, .pipe = PIPE_S, .forms = "(events...)\n<Op>()",
  .result = "Waits for the events, or for the pipe of Op", .types = {kEveryType, kEveryType},
  .notes = "Other instructions take up to three events after their operands. An Event whose source is TMOV_A2V, "
           "TMOV_V2M or TEXTRACT_V2M passes between cores, with Record<flag>() and Wait<flag>(). "
           "In auto mode events do nothing.",
  .quirks = {"", "Op must run on MTE2 or MTE3. An Event between cores holds up the pipe of its source."})
TILESTITCH_ROW(SYNCALL, .pipe = PIPE_S,
  .forms = "<SyncCoreType>()\n<SyncAllMode, SyncCoreType>(workspace[, cores])",
  .result = "Waits until every core of that kind, in every block, has come", .types = {kInt32, kInt32},
  .notes = "Soft mode counts in the first element of workspace, which starts at 0. "
           "In auto mode the chip leaves the barrier out, so here it stops the kernel.")
TILESTITCH_ROW(TPREFETCH_ASYNC, .pipe = PIPE_S, .forms = "(src, context)",
  .result = "An AsyncEvent, which is already complete", .types = {kEveryType, kEveryType},
  .notes = "It is a hint, and moves nothing here. The event is not valid if src is not dense, or if the context "
           "has no workspace and no session.")
TILESTITCH_ROW(TPUT, .pipe = PIPE_MTE3, .cost = Cost::Move,
  .forms = "<AtomicType>(dst, src, stage)\n<AtomicType>(dst, src, ping, pong)\n(dst, src, stage, atomic)",
  .result = "src, or dst + src", .types = {kEveryType, kEveryType},
  .notes = "In pto::comm. Both are global tensors, and dst may be another rank's. The staging tiles are undefined afterwards. The scalar unit does not wait for the last store.")
TILESTITCH_ROW(TGET, .pipe = PIPE_MTE3, .cost = Cost::Move,
  .forms = "(dst, src, stage)\n(dst, src, ping, pong)", .result = "src",
  .types = {kEveryType, kEveryType},
  .notes = "In pto::comm. Both are global tensors, and src may be another rank's. The staging tiles are undefined afterwards. The scalar unit does not wait for the last store.")
TILESTITCH_ROW(TNOTIFY, .pipe = PIPE_S, .forms = "(signal, value, op)",
  .result = "Sets signal to value, or adds value atomically", .types = {kInt32, kInt32}, .notes = "In pto::comm.")
TILESTITCH_ROW(TWAIT, .pipe = PIPE_S, .forms = "(signal, value, comparison)",
  .result = "Waits until the comparison holds for every element of signal", .types = {kInt32, kInt32},
  .notes = "In pto::comm.")
TILESTITCH_ROW(TTEST, .pipe = PIPE_S, .forms = "(signal, value, comparison)",
  .result = "Whether the comparison holds for every element of signal", .types = {kInt32, kInt32},
  .notes = "In pto::comm.")

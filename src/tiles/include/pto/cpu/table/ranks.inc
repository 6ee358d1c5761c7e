TILESTITCH_FAMILY("Collectives and asynchronous copies")

TILESTITCH_ROW(TBROADCAST, .pipe = PIPE_MTE3, .cost = Cost::Move,
  .forms = "(group, src, stage)\n(group, src, ping, pong)", .result = "Every member of group becomes src",
  .types = {kNumbers, kNumbers | kSmallFloats},
  .notes = "In pto::comm. With one member, src must fit in the tile.")
TILESTITCH_ROW(TGATHER_RANKS, .spelling = "TGATHER", .pipe = PIPE_MTE3, .cost = Cost::Move,
  .forms = "(group, dst, stage)\n(group, dst, ping, pong)", .result = "The members' rows, rank after rank",
  .types = {kNumbers, kNumbers | kSmallFloats}, .notes = "In pto::comm. Rows are axis 3.")
TILESTITCH_ROW(TSCATTER_RANKS, .spelling = "TSCATTER", .pipe = PIPE_MTE3, .cost = Cost::Move,
  .forms = "(group, src, stage)\n(group, src, ping, pong)",
  .result = "The members take the rows of src, rank after rank",
  .types = {kNumbers, kNumbers | kSmallFloats}, .notes = "In pto::comm. Rows are axis 3.")
TILESTITCH_ROW(TREDUCE, .pipe = PIPE_MTE3, .cost = Cost::Move,
  .forms = "(group, dst, acc, stage, op)\n(group, dst, acc, ping, pong, op)",
  .result = "The members' Sum, Max or Min", .types = {kBasic, kNumbers},
  .notes = "In pto::comm. It begins with the root, takes the others by rank, and rounds each step.")
TILESTITCH_ROW(TPUT_ASYNC, .pipe = PIPE_MTE3, .cost = Cost::Move, .forms = "<DmaEngine>(dst, src, session)",
  .result = "An AsyncEvent. After its Wait, dst is src", .types = {kEveryType, kEveryType},
  .notes = "In pto::comm. Each tensor is one dense row, and dst may be another rank's.",
  .quirks = {"Only SDMA.",
             "Also URMA, and a peer after session. With SDMA it is a TPUT through the session's tile: its event is "
             "not valid, and Wait does not wait for the last store."})
TILESTITCH_ROW(TGET_ASYNC, .pipe = PIPE_MTE3, .cost = Cost::Move, .forms = "<DmaEngine>(dst, src, session)",
  .result = "An AsyncEvent. After its Wait, dst is src", .types = {kEveryType, kEveryType},
  .notes = "In pto::comm. Each tensor is one dense row, and src may be another rank's.",
  .quirks = {"Only SDMA.", "Also URMA, and a peer after session."})

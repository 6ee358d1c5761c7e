TILESTITCH_FAMILY("Generating")

TILESTITCH_ROW(TCI, .pipe = PIPE_S, .cost = Cost::ScalarLoop,
  .forms = "<Dst, T, descending>(dst, start)\n<Dst, Tmp, T, descending>(dst, start, tmp)",
  .result = "start + j, or start − j",
  .types = {kFloating | kAny16 | kAny32, kAny16 | kAny32},
  .syncs = {Syncs::Sequence, Syncs::None}, .work_tile = {WorkTile::Sequence, WorkTile::Unused},
  .notes = "dst has one row, and T is its element type. With tmp it runs on PIPE_V, and makes only integers.",
  .quirks = {"tmp is of float. With it, a descending sequence is −start − j. "
             "With it, a row below 256 bytes, or a descending one of 32 bits, leaves the mask counting, which spoils a TCVT that comes next.", ""})
TILESTITCH_ROW(TTRI, .pipe = PIPE_V, .cost = Cost::OneSource, .forms = "<Dst, upper>(dst, diagonal)",
  .result = "1 where j ≤ i + diagonal, or if upper where j ≥ i + diagonal, and otherwise 0",
  .types = {kFloating | kAny16 | kAny32, kNumbers},
  .tolerated = {kAny8, 0},
  .syncs = {Syncs::Around, Syncs::None},
  .quirks = {"", "The part of a row before the diagonal runs on past the valid columns, up to a multiple of 256 bytes. "
                 "Of 64-bit elements, only 64 in a row are written."})
TILESTITCH_ROW(TRANDOM, .pipe = PIPE_V, .cost = Cost::ManySteps, .forms = "<[rounds]>(dst, key, counter)",
  .result = "Philox 4x32 of counter, counter + 1 and so on: four elements from each",
  .types = {0, kAny32},
  .notes = "It takes 10 rounds, or 7, and leaves key and counter as they were. From one row to the next, the counter grows by 64 "
           "for each 256 columns before the last 256 or fewer, and by (columns − 1) % 64 + 1. Where rows then repeat values, that is reported.")

TILESTITCH_FAMILY("Sorting and counting")

TILESTITCH_ROW(TSORT32, .pipe = PIPE_V, .cost = Cost::Sort, .forms = "(dst, src, indices[, tmp])",
  .result = "each run of 32 columns, largest first, as records of 8 bytes: the value, padded to 4, then its index",
  .types = {kFloating, kFloating},
  .syncs = {Syncs::EachStep, Syncs::None}, .work_tile = {WorkTile::SortByElements, WorkTile::SortByBytes},
  .overlap = {Overlap::Sort, Overlap::Sort},
  .notes = "It sorts dst's valid rows and src's valid columns. Indices are uint32_t, in one row or one for each row. "
           "Equal values keep their order. Only with tmp is a shorter last run sorted. "
           "That run is filled up to 32 records with NaN.")
TILESTITCH_ROW(TMRGSORT, .pipe = PIPE_V, .cost = Cost::Sort,
  .forms = "(dst, src, run_length)\n"
           "<Dst, Tmp, Src0, Src1[, Src2[, Src3]], exhausted>(dst, taken, tmp, src0, src1[, src2[, src3]])",
  .result = "each four sorted runs of records, or the sorted lists, merged",
  .types = {kFloating, kFloating},
  .syncs = {Syncs::Merge, Syncs::MergeUntilExhausted}, .work_tile = {WorkTile::Merge, WorkTile::Merge},
  .overlap = {Overlap::Merge, Overlap::Merge},
  .notes = "Tiles have one row. A run is a multiple of 64 elements. Of equal values, that of the earlier list comes first. "
           "Lists are merged into tmp, and dst receives as much of tmp as its valid columns hold, in whole 32-byte blocks. "
           "If exhausted is true, it stops when a list ends, and only then sets taken to the records used from each list.")
TILESTITCH_ROW(THISTOGRAM, .pipe = PIPE_V, .cost = Cost::ManySteps, .forms = "<HistByte>(dst, src, prefix)",
  .result = "dst[i, b] counts the elements of row i whose chosen byte is at most b, and whose higher bytes equal the prefix",
  .types = {0, kUInt16 | kUInt32},
  .overlap = {Overlap::Histogram, Overlap::Histogram},
  .notes = "dst has 256 columns of uint32_t, and prefix is of uint8_t. For uint16_t it is a column with a byte for each row. "
           "For uint32_t its first column holds the higher bytes, highest first, for all rows.")

TILESTITCH_FAMILY("Reductions")

TILESTITCH_ROW(TROWSUM, .pipe = PIPE_V, .cost = Cost::RowFold, .forms = "(dst, src, tmp)",
  .result = "the sum of each row",
  .types = {kBasic, kBasic | kAny64}, .tolerated = {0, kNumbersTo32 & ~kBasic},
  .syncs = {Syncs::RowFold, Syncs::None}, .work_tile = {WorkTile::RowSum, WorkTile::Unused},
  .overlap = {Overlap::RowFold, Overlap::InRows},
  .rounds_each_step = {true, true},
  .notes = "dst is row-major or one column. Integers wrap. The order of a `float` sum depends on the "
           "instruction set.",
  .quirks = {"Of `half`, it adds the runs of 128 columns to each other in pairs, and then neighbours in pairs.",
             "Of `half`, it adds neighbours in pairs within each run of 128 columns, and then the runs in "
             "order. Of 64-bit integers it computes only the first 64 columns."})
TILESTITCH_ROW(TROWPROD, .pipe = PIPE_V, .cost = Cost::RowFold, .forms = "(dst, src, tmp)",
  .result = "the product of each row",
  .types = {kBasic, kBasic}, .tolerated = {0, kNumbers & ~kBasic},
  .syncs = {Syncs::ScalarResults, Syncs::None}, .work_tile = {WorkTile::Block, WorkTile::Unused},
  .overlap = {Overlap::InRows, Overlap::InRows},
  .rounds_each_step = {true, true},
  .notes = "dst is row-major or one column. Integers wrap.",
  .quirks = {"It multiplies blocks of 32 bytes in order, and then the block's elements as `float`.",
             "It multiplies runs of 256 bytes in order, and then the run's halves until one element is left."})
TILESTITCH_ROW(TROWMAX, .pipe = PIPE_V, .cost = Cost::RowFold, .forms = "(dst, src, tmp)",
  .result = "the maximum of each row",
  .types = {kBasic, kBasic | kAny8 | kAny64}, .tolerated = {0, kBFloat | kUInt16 | kUInt32},
  .syncs = {Syncs::RowFold, Syncs::None}, .work_tile = {WorkTile::RowExtreme, WorkTile::Unused},
  .overlap = {Overlap::RowFold, Overlap::InRows},
  .notes = "dst is row-major or one column.",
  .quirks = {"",
             "Of 64-bit integers it computes only the first 64 columns."})
TILESTITCH_ROW(TROWMIN, .pipe = PIPE_V, .cost = Cost::RowFold, .forms = "(dst, src, tmp)",
  .result = "the minimum of each row",
  .types = {kBasic, kBasic | kAny8 | kAny64}, .tolerated = {0, kBFloat | kUInt16 | kUInt32},
  .syncs = {Syncs::RowFold, Syncs::None}, .work_tile = {WorkTile::RowExtreme, WorkTile::Unused},
  .overlap = {Overlap::RowFold, Overlap::InRows},
  .notes = "dst is row-major or one column.",
  .quirks = {"",
             "Of 64-bit integers it computes only the first 64 columns."})
TILESTITCH_ROW(TROWARGMAX, .pipe = PIPE_V, .cost = Cost::RowFold, .forms = "([dst_values, ]dst_indices, src, tmp)",
  .result = "where the maximum of each row is",
  .types = {kBasic, kFloating | kAny16 | kAny32}, .tolerated = {0, kBFloat | kAny8 | kAny64},
  .syncs = {Syncs::RowSearch, Syncs::None}, .work_tile = {WorkTile::RowSearch, WorkTile::Unused},
  .overlap = {Overlap::RowSearch, Overlap::InRows},
  .notes = "The first of equal values wins. Indices have 32 bits, or with 16-bit dst_values also 16.")
TILESTITCH_ROW(TROWARGMIN, .pipe = PIPE_V, .cost = Cost::RowFold, .forms = "([dst_values, ]dst_indices, src, tmp)",
  .result = "where the minimum of each row is",
  .types = {kBasic, kFloating | kAny16 | kAny32}, .tolerated = {0, kBFloat | kAny8 | kAny64},
  .syncs = {Syncs::RowSearch, Syncs::None}, .work_tile = {WorkTile::RowSearch, WorkTile::Unused},
  .overlap = {Overlap::RowSearch, Overlap::InRows},
  .notes = "The first of equal values wins. Indices have 32 bits, or with 16-bit dst_values also 16.")
TILESTITCH_ROW(TPAIRREDUCESUM, .pipe = PIPE_V, .cost = Cost::OneSource, .forms = "(dst, src)",
  .result = "src[i, 2j] + src[i, 2j + 1]",
  .types = {kFloating, kFloating},
  .syncs = {Syncs::EachStep, Syncs::None}, .overlap = {Overlap::InRows, Overlap::InRows},
  .notes = "dst has the valid size of src, and the first half of each of its rows is written. An odd last "
           "column is left out.",
  .quirks = {"",
             "If all columns of both tiles are valid, statically, the sums of all rows are packed into the "
             "first half of dst."})
TILESTITCH_ROW(TCOLSUM, .pipe = PIPE_V, .cost = Cost::ColumnFold, .forms = "(dst, src[, tmp, pairwise])",
  .result = "the sum of each column",
  .types = {kBasic, kNumbers},
  .syncs = {Syncs::EachStep, Syncs::None}, .work_tile = {WorkTile::HalfTheRows, WorkTile::HalfAStrip},
  .overlap = {Overlap::FirstRow, Overlap::ColumnFold},
  .rounds_each_step = {true, true},
  .notes = "Integers wrap.",
  .quirks = {"It adds the rows in order. Pairwise, an odd row joins the first pair. It fills the last 32-byte "
             "block of dst from the first row of src.",
             "To the first row it adds the sums of two rows at a time. Pairwise, an odd row joins the last "
             "pair. Of 64-bit integers it computes only the first 64 columns."})
TILESTITCH_ROW(TCOLPROD, .pipe = PIPE_V, .cost = Cost::ColumnFold, .forms = "(dst, src)",
  .result = "the product of each column",
  .types = {kBasic, kNumbersTo32 & ~kAny8}, .tolerated = {0, kAny8 | kAny64},
  .syncs = {Syncs::EachStep, Syncs::None}, .overlap = {Overlap::FirstRow, Overlap::ColumnFold},
  .rounds_each_step = {true, true},
  .notes = "In the order of `TCOLSUM`. Integers wrap.",
  .quirks = {"It fills the last 32-byte block of dst from the first row of src.",
             ""})
TILESTITCH_ROW(TCOLMAX, .pipe = PIPE_V, .cost = Cost::ColumnFold, .forms = "(dst, src)",
  .result = "the maximum of each column",
  .types = {kBasic, kNumbers},
  .syncs = {Syncs::EachStep, Syncs::None}, .overlap = {Overlap::FirstRow, Overlap::ColumnFold},
  .quirks = {"It fills the last 32-byte block of dst from the first row of src.",
             "Of 64-bit integers it computes only the first 64 columns."})
TILESTITCH_ROW(TCOLMIN, .pipe = PIPE_V, .cost = Cost::ColumnFold, .forms = "(dst, src)",
  .result = "the minimum of each column",
  .types = {kBasic, kNumbers},
  .syncs = {Syncs::EachStep, Syncs::None}, .overlap = {Overlap::FirstRow, Overlap::ColumnFold},
  .quirks = {"It fills the last 32-byte block of dst from the first row of src.",
             "Of 64-bit integers it computes only the first 64 columns."})
TILESTITCH_ROW(TCOLARGMAX, .pipe = PIPE_V, .cost = Cost::ColumnFold, .forms = "([dst_values, ]dst_indices, src, tmp)",
  .result = "where the maximum of each column is",
  .types = {kFloating | kUInt16 | kUInt32, kNumbersTo32}, .tolerated = {kInt16 | kInt32, kAny64},
  .syncs = {Syncs::EachStep, Syncs::None}, .work_tile = {WorkTile::ColumnSearch, WorkTile::Unused},
  .overlap = {Overlap::ColumnSearch, Overlap::ColumnFold},
  .notes = "The first of equal values wins. Indices have 32 bits, or with dst_values their width, which is "
           "not 8 bits.",
  .quirks = {"tmp has the element type of src. It compares the bits of unsigned integers as floating values. "
             "Of 16-bit values without dst_values, the index is rounded to `half`.",
             ""})
TILESTITCH_ROW(TCOLARGMIN, .pipe = PIPE_V, .cost = Cost::ColumnFold, .forms = "([dst_values, ]dst_indices, src, tmp)",
  .result = "where the minimum of each column is",
  .types = {kFloating | kUInt16 | kUInt32, kNumbersTo32}, .tolerated = {kInt16 | kInt32, kAny64},
  .syncs = {Syncs::EachStep, Syncs::None}, .work_tile = {WorkTile::ColumnSearch, WorkTile::Unused},
  .overlap = {Overlap::ColumnSearch, Overlap::ColumnFold},
  .notes = "As `TCOLARGMAX`.")

TILESTITCH_FAMILY("Expansions")

TILESTITCH_ROW(TROWEXPAND, .pipe = PIPE_V, .cost = Cost::RowBroadcast, .forms = "(dst, src)",
  .result = "src[i, 0]",
  .types = {kNumbersTo32 | kFloat8 | kScale8 | kHiFloat8 | kBool, kNumbers | kFloat8 | kScale8 | kHiFloat8 | kBool},
  .syncs = {Syncs::ScalarSources, Syncs::None}, .overlap = {Overlap::RowBroadcast, Overlap::RowBroadcast},
  .quirks = {"With static sizes, one row of 16- or 32-bit elements gives each of them a row of 32 bytes. Of "
             "8-bit elements it writes an even number in each row.",
             "The valid columns of src are one or `DYNAMIC`. Of 64-bit integers it computes only the first 64 "
             "columns."})
TILESTITCH_ROW(TCOLEXPAND, .pipe = PIPE_V, .cost = Cost::OneSource, .forms = "(dst, src)",
  .result = "src[0, j]",
  .types = {kNumbersTo32 | kFloat8 | kScale8 | kHiFloat8 | kBool, kNumbers | kFloat8 | kScale8 | kHiFloat8 | kBool},
  .overlap = {Overlap::ColumnBroadcast, Overlap::ColumnBroadcast},
  .quirks = {"It copies whole blocks of 32 bytes.",
             "Of 64-bit integers it computes only the first 64 columns."})
TILESTITCH_ROW(TROWEXPANDADD, .pipe = PIPE_V, .cost = Cost::RowExpansion, .forms = "(dst, src0, src1[, tmp])",
  .result = "src0[i, j] + src1[i, 0]",
  .types = {kBasic, kNumbersTo32}, .tolerated = {0, kAny64},
  .syncs = {Syncs::RowExpansion, Syncs::None}, .work_tile = {WorkTile::WidenedColumn, WorkTile::Unused},
  .overlap = {Overlap::RowExpansion, Overlap::InRows},
  .notes = "If src0 lacks the valid size of dst, it is the one expanded. That one is a column-major column, "
           "or else is read as one block of 32 bytes for each row, which repeats along the row.",
  .quirks = {"With tmp it is always read as a column. A column without tmp spoils up to 8 KiB of the Vec "
             "buffer from 184 KiB.",
             ""})
TILESTITCH_ROW(TROWEXPANDSUB, .pipe = PIPE_V, .cost = Cost::RowExpansion, .forms = "(dst, src0, src1[, tmp])",
  .result = "src0[i, j] − src1[i, 0]",
  .types = {kBasic, kNumbersTo32}, .tolerated = {0, kAny64},
  .syncs = {Syncs::RowExpansion, Syncs::None}, .work_tile = {WorkTile::WidenedColumn, WorkTile::Unused},
  .overlap = {Overlap::RowExpansion, Overlap::InRows},
  .notes = "As `TROWEXPANDADD`.")
TILESTITCH_ROW(TROWEXPANDMUL, .pipe = PIPE_V, .cost = Cost::RowExpansion, .forms = "(dst, src0, src1[, tmp])",
  .result = "src0[i, j] × src1[i, 0]",
  .types = {kBasic, kNumbersTo32}, .tolerated = {0, kAny64},
  .syncs = {Syncs::RowExpansion, Syncs::None}, .work_tile = {WorkTile::WidenedColumn, WorkTile::Unused},
  .overlap = {Overlap::RowExpansion, Overlap::InRows},
  .notes = "As `TROWEXPANDADD`.")
TILESTITCH_ROW(TROWEXPANDDIV, .pipe = PIPE_V, .cost = Cost::CostlyRowExpansion,
  .forms = "[<Algorithm>](dst, src0, src1[, tmp])",
  .result = "src0[i, j] / src1[i, 0]",
  .types = {kFloating, kNumbersTo32}, .tolerated = {0, kAny64},
  .syncs = {Syncs::RowExpansion, Syncs::None}, .work_tile = {WorkTile::WidenedColumn, WorkTile::Unused},
  .overlap = {Overlap::RowExpansion, Overlap::InRows},
  .notes = "As `TROWEXPANDADD`.")
TILESTITCH_ROW(TROWEXPANDMAX, .pipe = PIPE_V, .cost = Cost::RowExpansion, .forms = "(dst, src0, src1[, tmp])",
  .result = "max(src0[i, j], src1[i, 0])",
  .types = {kBasic, kNumbersTo32}, .tolerated = {0, kAny64},
  .syncs = {Syncs::RowExpansion, Syncs::None}, .work_tile = {WorkTile::WidenedColumn, WorkTile::Unused},
  .overlap = {Overlap::RowExpansion, Overlap::InRows},
  .notes = "As `TROWEXPANDADD`.")
TILESTITCH_ROW(TROWEXPANDMIN, .pipe = PIPE_V, .cost = Cost::RowExpansion, .forms = "(dst, src0, src1[, tmp])",
  .result = "min(src0[i, j], src1[i, 0])",
  .types = {kBasic, kNumbersTo32}, .tolerated = {0, kAny64},
  .syncs = {Syncs::RowExpansion, Syncs::None}, .work_tile = {WorkTile::WidenedColumn, WorkTile::Unused},
  .overlap = {Overlap::RowExpansion, Overlap::InRows},
  .notes = "As `TROWEXPANDADD`.")
TILESTITCH_ROW(TROWEXPANDEXPDIF, .pipe = PIPE_V, .cost = Cost::CostlyRowExpansion, .forms = "(dst, src0, src1[, tmp])",
  .result = "exp(src0[i, j] − src1[i, 0])",
  .types = {kFloating, kFloating},
  .syncs = {Syncs::RowExpansion, Syncs::None}, .work_tile = {WorkTile::WidenedColumn, WorkTile::Unused},
  .overlap = {Overlap::RowExpansion, Overlap::InRows},
  .rounds_each_step = {true, true},
  .notes = "As `TROWEXPANDADD`.")
TILESTITCH_ROW(TCOLEXPANDADD, .pipe = PIPE_V, .cost = Cost::TwoSources, .forms = "(dst, src0, src1)",
  .result = "src0[i, j] + src1[0, j]",
  .types = {kBasic, kNumbersTo32}, .tolerated = {0, kAny64},
  .overlap = {Overlap::ColumnExpansion, Overlap::ColumnExpansion},
  .notes = "If src0 lacks the valid size of dst, it is the one expanded.",
  .quirks = {"With more than 255 rows and all columns valid, statically, the chip's count of rows wraps. That "
             "is not imitated.",
             ""})
TILESTITCH_ROW(TCOLEXPANDSUB, .pipe = PIPE_V, .cost = Cost::TwoSources, .forms = "(dst, src0, src1)",
  .result = "src0[i, j] − src1[0, j]",
  .types = {kBasic, kNumbersTo32}, .tolerated = {0, kAny64},
  .overlap = {Overlap::ColumnExpansion, Overlap::ColumnExpansion},
  .notes = "As `TCOLEXPANDADD`.")
TILESTITCH_ROW(TCOLEXPANDMUL, .pipe = PIPE_V, .cost = Cost::TwoSources, .forms = "(dst, src0, src1)",
  .result = "src0[i, j] × src1[0, j]",
  .types = {kBasic, kNumbersTo32}, .tolerated = {0, kAny64},
  .overlap = {Overlap::ColumnExpansion, Overlap::ColumnExpansion},
  .notes = "As `TCOLEXPANDADD`.")
TILESTITCH_ROW(TCOLEXPANDDIV, .pipe = PIPE_V, .cost = Cost::Division, .forms = "[<Algorithm>](dst, src0, src1)",
  .result = "src0[i, j] / src1[0, j]",
  .types = {kFloating, kNumbersTo32}, .tolerated = {0, kAny64},
  .overlap = {Overlap::ColumnExpansion, Overlap::ColumnExpansion},
  .notes = "As `TCOLEXPANDADD`.")
TILESTITCH_ROW(TCOLEXPANDMAX, .pipe = PIPE_V, .cost = Cost::TwoSources, .forms = "(dst, src0, src1)",
  .result = "max(src0[i, j], src1[0, j])",
  .types = {kBasic, kNumbersTo32}, .tolerated = {0, kAny64},
  .overlap = {Overlap::ColumnExpansion, Overlap::ColumnExpansion},
  .notes = "As `TCOLEXPANDADD`.")
TILESTITCH_ROW(TCOLEXPANDMIN, .pipe = PIPE_V, .cost = Cost::TwoSources, .forms = "(dst, src0, src1)",
  .result = "min(src0[i, j], src1[0, j])",
  .types = {kBasic, kNumbersTo32}, .tolerated = {0, kAny64},
  .overlap = {Overlap::ColumnExpansion, Overlap::ColumnExpansion},
  .notes = "As `TCOLEXPANDADD`.")
TILESTITCH_ROW(TCOLEXPANDEXPDIF, .pipe = PIPE_V, .cost = Cost::TwoSteps, .forms = "(dst, src0, src1)",
  .result = "exp(src0[i, j] − src1[0, j])",
  .types = {kFloating, kFloating},
  .syncs = {Syncs::AfterSources, Syncs::None},
  .overlap = {Overlap::ColumnExpansion, Overlap::ColumnExpansion},
  .rounds_each_step = {true, true},
  .notes = "As `TCOLEXPANDADD`.")

TILESTITCH_FAMILY("Moves between buffers")

TILESTITCH_ROW(TMOV, .pipe = kByBuffers, .cost = Cost::Move,
  .forms = "(dst, src)\n<[STPhase, ]D, S[, AccToVecMode][, ReluPreMode]>(dst, acc[, scale])\n"
           "<[STPhase, ]D, S, Scales, AccToVecMode[, ReluPreMode]>(dst, acc, scales)\n[<axis>](dst, src, tmp)",
  .result = "src",
  .types = {kNumbers | kBool, kEveryType & ~kInt4}, .tolerated = {kSmallFloats, 0},
  .work_tile = {WorkTile::Unused, WorkTile::BoxedScales}, .overlap = {Overlap::InRows, Overlap::InRows},
  .notes = "Vec to Vec; Mat to Left, Right, Bias and Scaling; Acc to Mat. Between Vec tiles it moves what is valid in "
           "both. From Acc it may apply ReLU, narrow `float`, or scale; into NZ it moves all the source's rows, in whole "
           "boxes. The sizes of a 4-bit Vec tile count bytes.",
  .quirks = {"The tiles have one shape. Between Vec tiles it copies whole blocks of 32 bytes, whatever the layouts. From "
             "Acc it must narrow or scale.",
             "Also Vec to the cube's Mat, Acc to either vector core or half to each, and Mat to the scales. Within Vec "
             "it turns ND into NZ or ZN, with a pitch that follows the valid size; with tmp it turns scales into ZZ. A "
             "row-major tile goes to Mat as one run of bytes."})
TILESTITCH_ROW(TEXTRACT, .pipe = kByBuffers, .cost = Cost::Move,
  .forms = "(dst, src[, row, col])\n<D, S[, AccToVecMode][, ReluPreMode]>(dst, acc[, scale], row, col)\n"
           "<D, S, Scales, AccToVecMode[, ReluPreMode]>(dst, acc, scales, row, col)\n"
           "(dst0, dst1, src[, row0, col0, row1, col1])",
  .result = "src[row + i, col + j]",
  .types = {kNumbersTo32, kNumbers | kSmallFloats}, .tolerated = {kEveryType & ~kNumbersTo32 & ~kInt4, kBool},
  .syncs = {Syncs::Window, Syncs::SingleElement}, .overlap = {Overlap::InRows, Overlap::InRows},
  .notes = "The ways of `TMOV`, over the valid region of dst. From Mat it starts at a box. Two destinations are NZ "
           "windows of a row-major Vec tile.",
  .quirks = {"Within Vec it starts at a multiple of 32 bytes.",
             "Within NZ it moves whole boxes of columns, and from Acc whole blocks of 32 bytes. Into a Vec tile, ReLU "
             "counts only after an `AccToVecMode` or with a scale."})
TILESTITCH_ROW(TINSERT, .pipe = kByBuffers, .cost = Cost::Move,
  .forms = "[<TInsertMode>](dst, src, row, col)\n<D, S[, AccToVecMode][, ReluPreMode]>(dst, acc[, scale], row, col)\n"
           "<D, S, Scales, AccToVecMode[, ReluPreMode]>(dst, acc, scales, row, col)",
  .result = "dst[row + i, col + j] = src[i, j]",
  .types = {kNumbersTo32, kNumbers | kSmallFloats}, .tolerated = {kEveryType & ~kNumbersTo32 & ~kInt4, kBool},
  .syncs = {Syncs::SingleElement, Syncs::SingleElement}, .overlap = {Overlap::InRows, Overlap::InRows},
  .notes = "From Vec or Acc, over the valid region of src. From Acc into NZ it writes all the source's rows, valid or "
           "not, in whole boxes.",
  .quirks = {"Within Vec it starts at a multiple of 32 bytes.",
             "Into Mat it keeps the source's layout. It moves whole boxes of an NZ tile's columns, and with a "
             "`TInsertMode` of its rows too."})
TILESTITCH_ROW(TMOV_FP, .pipe = PIPE_FIX, .cost = Cost::Move,
  .forms = "<[STPhase, ]D, S, Scales[, ReluPreMode]>(dst, acc, scales)",
  .result = "`TMOV` with a scale for each column, from a Scaling tile", .types = {kFloat | kInt32, kFloat | kInt32})
TILESTITCH_ROW(TEXTRACT_FP, .pipe = PIPE_FIX, .cost = Cost::Move,
  .forms = "<D, S, Scales[, ReluPreMode]>(dst, acc, scales, row, col)",
  .result = "`TEXTRACT` with a scale for each column of acc", .types = {kFloat | kInt32, kFloat | kInt32})
TILESTITCH_ROW(TINSERT_FP, .pipe = PIPE_FIX, .cost = Cost::Move,
  .forms = "<D, S, Scales[, ReluPreMode]>(dst, acc, scales, row, col)",
  .result = "`TINSERT` with a scale for each column of acc", .types = {kFloat | kInt32, kFloat | kInt32})
TILESTITCH_ROW(SET_QUANT_SCALAR, .forms = "<Result>(scale)", .result = "sets the scale that a `TPUSH` applies",
  .types = {kFloat, kFloat})
TILESTITCH_ROW(SET_QUANT_VECTOR, .forms = "(scales)", .result = "sets the Scaling tile that a `TPUSH` applies",
  .types = {kAny64, kAny64})

TILESTITCH_FAMILY("Queues between the cube and the vector cores")

TILESTITCH_ROW(TPUSH, .pipe = kByBuffers, .cost = Cost::Move,
  .forms = "<Pipe, S, TileSplitAxis>(pipe, src[, lane])\n<Pipe, S, FixpipeParams>(pipe, acc)\n"
           "<Pipe, Global, TileSplitAxis>(pipe, global)",
  .result = "puts an Acc or a Vec tile in the next slot, or announces the slot of `TALLOC`",
  .types = {kEveryType, kEveryType},
  .notes = "Credits come in batches, as on the chip. Every direction but `DIR_V2C_CTRL`.",
  .quirks = {"Slots are in global memory. Both vector cores make every call.",
             "But for the `_GM` directions a slot is in the consumer's buffer, and a vector core pushes an NZ tile. "
             "With `TILE_NO_SPLIT` only lane 0 takes part."})
TILESTITCH_ROW(TPOP, .pipe = kByBuffers, .cost = Cost::Move,
  .forms = "<Pipe, D, TileSplitAxis>(pipe, dst[, lane])\n<Pipe, Global, TileSplitAxis>(pipe, global)",
  .result = "waits for the next slot, and assigns dst its copy, or global the slot", .types = {kEveryType, kEveryType})
TILESTITCH_ROW(TALLOC, .forms = "<Pipe, Global, TileSplitAxis>(pipe, global)",
  .result = "waits for a free slot in global memory, and assigns it to global", .types = {kEveryType, kEveryType})
TILESTITCH_ROW(TFREE, .forms = "<Pipe, TileSplitAxis>(pipe)\n<Pipe, Global, TileSplitAxis>(pipe, global)",
  .result = "gives the slot of the last `TPOP` back", .types = {kEveryType, kEveryType},
  .notes = "`TPOP` has already freed a slot that it copied from global memory.")

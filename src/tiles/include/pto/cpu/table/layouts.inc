TILESTITCH_FAMILY("Padding, transposition and convolution")

TILESTITCH_ROW(TEXPANDS, .pipe = PIPE_V, .cost = Cost::OneSource, .forms = "(dst, scalar)", .result = "scalar",
  .types = {kNumbersTo32, kNumbers}, .tolerated = {kFloat8 | kScale8 | kBool, kFloat8 | kScale8 | kBool},
  .notes = "Fills a Vec tile's valid region, or the whole of a Mat tile or of a ConvTile in Mat. Mat is filled on MTE2.",
  .quirks = {"An odd count of 8-bit elements in a line is rounded up. "
             "Where a static valid size is less than the length of the tile's lines, the chip fills as many elements from the tile's start instead. "
             "Here the valid region is filled, and the call is reported. Of a ConvTile, only five axes count.",
             "The chip leaves a Mat tile of 64-bit elements as it was. Here it is filled, and the call is reported."})
TILESTITCH_ROW(TFILLPAD, .pipe = kByBuffers, .cost = Cost::Move, .forms = "<Mode>(dst, src)\n<Tile, Pad>(dst, src)",
  .result = "src, and the pad value around it",
  .types = {kNumbersTo32, kNumbersTo32 | kSmallFloats},
  .tolerated = {kAny64 | kFloat8 | kScale8 | only(kE2M1) | kBool | only(Type::Float64), kAny64 | kBool | only(Type::Float64)},
  .syncs = {Syncs::Padding, Syncs::None}, .overlap = {Overlap::Padding, Overlap::Padding},
  .notes = "Pads src's valid rows to dst's full width, and then dst's other valid rows. "
           "TFILLPAD_INPLACE and TFILLPAD_EXPAND are two of its modes. InPlace copies nothing, and Expand takes a larger dst. "
           "PadValueCustom(x) and PadCustom<x> give any pad value of 32 bits. For the small floats and 64-bit types, Min and Max are zero. "
           "An NZ Mat tile is padded in place, with zeros, but not in the last 32-byte block of each valid row, which TLOAD pads. "
           "With CompactMode::RowAlignedPadding, only its rows are padded, to a multiple of 16.",
  .quirks = {"If src and dst have the same pad value, the last 32-byte block of each row stays as it is in src.", ""})
TILESTITCH_ROW(TTRANS, .pipe = PIPE_V, .cost = Cost::Transposition, .forms = "(dst, src, tmp)", .result = "src[j, i]",
  .types = {kNumbersTo32 | kBool, kNumbersTo32 | kFloat8 | kScale8 | kHiFloat8 | kBool},
  .tolerated = {kFloat8 | kScale8, kAny64},
  .syncs = {Syncs::Transposition, Syncs::None}, .work_tile = {WorkTile::Transposition, WorkTile::Unused},
  .overlap = {Overlap::ThroughTmp, Overlap::Transposition},
  .notes = "Transposes src's valid region. Between ConvTiles in Vec it changes NCHW to NC1HWC0, GNCHW to GNC1HWC0, and either of those to FRACTAL_Z. "
           "The source must be padded already: its channels to whole blocks, and each group's filters to dst's count.",
  .quirks = {"It also changes NC1HWC0 to NCHW, GNC1HWC0 to GNCHW, and NCDHW to FRACTAL_Z_3D. "
             "It may spoil the rest of the last 32-byte block of each row of dst.",
             "Tiles of 8-bit or 16-bit elements have at most 65536."})
TILESTITCH_ROW(TIMG2COL, .pipe = PIPE_MTE1, .cost = Cost::Move,
  .forms = "<Tile, ConvTile, Mode>(dst, src[, row[, col]])",
  .result = "for each position of the filter, a row of the elements under it",
  .types = {kFloating | kBFloat | kInt8, kNumbersTo32},
  .notes = "Fills a Left tile from one image of an NC1HWC0 or NDC1HWC0 ConvTile. Columns are ordered by C1, filter row, filter column and C0. "
           "The image's size, the padding and the repeat come from bank A or B of the core's registers. An AUTO mode sets them from src first. "
           "TMOV and TEXTRACT take the filter from a FRACTAL_Z ConvTile into a Right tile. "
           "A repeat other than 1, SetTranspose, SetDstMposition and channels that are not whole C0 blocks stop with an error.",
  .quirks = {"The banks share the padding and the repeat.", "SetDstStride must give dst's valid rows, in boxes of 16."})
TILESTITCH_ROW(SETFMATRIX, .pipe = PIPE_S, .forms = "<ConvTile, Mode>(src)",
  .result = "sets the image's size and pads for TIMG2COL", .types = {kNumbersTo32, kNumbersTo32},
  .notes = "Does nothing in an AUTO mode.")
TILESTITCH_ROW(SET_IMG2COL_RPT, .pipe = PIPE_S, .forms = "<ConvTile, Mode>(src)",
  .result = "sets the repeat for TIMG2COL", .types = {kNumbersTo32, kNumbersTo32},
  .notes = "Does nothing in an AUTO mode.")
TILESTITCH_ROW(SET_IMG2COL_PADDING, .pipe = PIPE_S, .forms = "<ConvTile, Mode>(src)",
  .result = "sets the pad value for TIMG2COL", .types = {kNumbersTo32, kNumbersTo32},
  .notes = "Does nothing in an AUTO mode.")

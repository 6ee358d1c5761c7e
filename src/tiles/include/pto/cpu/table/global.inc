TILESTITCH_FAMILY("Loads and stores")

TILESTITCH_ROW(TLOAD, .pipe = PIPE_MTE2, .cost = Cost::Move, .forms = "(dst, global)", .result = "the tensor",
  .types = {kNumbers, kNumbers | kSmallFloats | kBool | only(Type::Float64)},
  .tolerated = {kFloat8 | kScale8 | only(kE2M1) | kBool | only(Type::Float64), 0},
  .notes = "A Vec tile takes ND, DN or NZ, as its own layout is. A Mat tile also takes ND as NZ, and DN as ZN. "
           "A ConvTile in Mat takes NC1HWC0 and FRACTAL_Z. "
           "The tensor's shape, not the valid size, says how many lines move: rows, columns of DN, or strips of boxes. "
           "The chip would run past the tile's end; here the load stops there, and is reported. "
           "The valid size says how long a line is. The innermost stride is taken to be 1. "
           "Each line is padded to 32 bytes: with zeros in a boxed Mat tile, and in a Vec tile if it has a pad value. "
           "Give it a named tensor, not a temporary. Load int4b_t as bytes.",
  .quirks = {"A ConvTile also takes NDC1HWC0 and FRACTAL_Z_3D. "
             "After each line it skips the stride less the tensor's width, so a valid size that differs from that width changes the pitch. "
             "A load that makes boxes takes the tensor's width, and a stride of at most 65535; a larger one is reported, and works here. "
             "Any other Mat tile of several lines gets only whole 32-byte blocks.",
             "A Mat tile also takes DN as NZ, and the MX_A and MX_B layouts of scales. "
             "A ConvTile also takes NHWC, NCHW and NCDHW, and pads their channels with zeros. "
             "An unboxed Mat tile is always padded, with its pad value."})
TILESTITCH_ROW(TSTORE, .pipe = kByBuffers, .cost = Cost::Move,
  .forms = "<[Phase, ]Tile, Global, Atomic, Relu>(dst_global, src)\n<[Phase, ]Tile, Global, Atomic, Relu>(dst_global, src, scale)",
  .result = "src",
  .types = {kNumbers, kNumbers | kSmallFloats},
  .tolerated = {kFloat8 | kScale8 | only(kE2M1) | kBool | only(Type::Float64), kBool | only(Type::Float64)},
  .notes = "A Vec tile keeps its layout, and its lines are counted as for TLOAD, so invalid ones may be written. "
           "AtomicAdd takes float, half, bfloat16_t and the signed integers to 32 bits. "
           "An Acc tile's valid region is written as ND or NZ, whose strips of boxes are taken to be adjacent. "
           "Only an Acc tile takes ReLU or a scale. Without a scale, float may become half or bfloat16_t. "
           "An ND tensor wider than an Acc tile's valid columns is reported: the chip's count of matrices is then 0.",
  .quirks = {"It also stores Mat tiles, in whole 32-byte blocks, and Acc tiles as NC1HWC0 and NDC1HWC0. "
             "The pitch changes as for TLOAD. A scale makes 8-bit integers, and half from int32_t.",
             "It also stores Acc tiles as NHWC, NCHW and NCDHW. A scale makes 8-bit integers, half and bfloat16_t, "
             "and from float also float, hifloat8_t and float8_e4m3_t."})
TILESTITCH_ROW(TSTORE_FP, .pipe = PIPE_FIX, .cost = Cost::Move,
  .forms = "<Tile, Global, Scales, Atomic, Relu>(dst_global, src, scales)",
  .result = "src[i, j] * scales[j]", .types = {kFloat | kInt32, kFloat | kInt32},
  .notes = "As TSTORE of an Acc tile with a scale. The Scaling tile has a 64-bit word for each column.")
TILESTITCH_ROW(TPREFETCH, .pipe = PIPE_MTE2, .cost = Cost::Move,
  .forms = "(dst, global)", .result = "the tensor's last piece",
  .types = {kNumbers, kNumbers | kFloat8 | kScale8 | kHiFloat8},
  .notes = "Warms the cache: it reads the whole tensor, piece by piece, into a Vec tile. It takes no events.")

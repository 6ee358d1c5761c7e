TILESTITCH_FAMILY("Global memory by index")

TILESTITCH_ROW(MGATHER, .pipe = kByBuffers, .cost = Cost::ScalarLoop,
  .forms = "<[Coalesce[, GatherOOB]]>(dst, table_global, indices)\n"
           "<[Coalesce[, GatherOOB]]>(dst_mat, table_global, indices_global)\n"
           "<Coalesce[, GatherOOB[, GatherExec]]>(dst_mat, table_global, indices_global, scratch_global)",
  .result = "table[indices[i], j], or with Coalesce::Elem table[indices[i, j]]",
  .types = {kNumbersTo32, kNumbersTo32 | kFloat8 | kHiFloat8},
  .notes = "Indices have 32 bits and are unsigned. One out of bounds with GatherOOB::Undefined is an error. "
           "An element's index counts from the table's address, whatever its strides. "
           "A Vec tile is ready for PIPE_V, and a Mat tile is written on PIPE_MTE2. "
           "A Mat tile is NZ. It receives rows without the scratch tensor, and elements with it, whatever Coalesce says. "
           "With scratch or GatherOOB::Zero, the rest of a Mat tile is zeroed. Scratch holds as many elements as the tile.",
  .quirks = {"A Vec tile is row-major with an ND table, or NZ with an NZ table, whose rows are taken whole. "
             "It waits for earlier work on PIPE_V and PIPE_MTE3, and later work waits for it.",
             "For a Vec tile, the table's rows are taken to be dst's valid columns apart, and only its fourth dimension counts them. "
             "With GatherExec::Simt the first vector core fills scratch and signals the cube with flag 2, so both make the call."})
TILESTITCH_ROW(MSCATTER, .pipe = PIPE_V, .cost = Cost::ScalarLoop,
  .forms = "<[Coalesce[, ScatterAtomicOp[, ScatterOOB[, ScatterConflict]]]]>(dst_global, src, indices)",
  .result = "src[i, j] at dst[indices[i], j], or with Coalesce::Elem at dst[indices[i, j]]",
  .types = {kNumbersTo32, kNumbersTo32 | kFloat8 | kHiFloat8},
  .tolerated = {kFloat8 | kScale8 | kBool, kAny64 | kScale8 | kBool},
  .notes = "Indices have 32 bits and are unsigned. One out of bounds with ScatterOOB::Undefined is an error. Of equal ones the last wins. "
           "An element's index counts from the tensor's address, whatever its strides.",
  .quirks = {"The tile is row-major with an ND tensor, or NZ with an NZ tensor, whose rows are written whole. "
             "Add takes float, half, bfloat16_t and the signed integers, and by elements it is not atomic between cores. "
             "It has no Max, Min or ScatterConflict. It waits for all earlier work, and later work waits for it.",
             "The tensor's rows are taken to be src's valid columns apart, and only its fourth dimension counts them. "
             "Add, Max and Min take float and the 32-bit integers, and Add also half and bfloat16_t. "
             "With ScatterConflict::Default the chip may keep any of several equal indices."})

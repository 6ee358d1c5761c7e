TILESTITCH_FAMILY("Joining and interleaving")

TILESTITCH_ROW(TCONCAT, .pipe = PIPE_V, .cost = Cost::OneSource,
  .forms = "(dst, src0, src1)\n(dst, src0, src1[, dst_lengths], lengths0, lengths1)",
  .result = "src0, then src1, in each row",
  .types = {kNumbersTo32, kNumbersTo32},
  .tolerated = {kFloat8 | kScale8 | kBool, kAny64 | kFloat8 | kScale8 | kBool},
  .syncs = {Syncs::Join, Syncs::None}, .overlap = {Overlap::Join, Overlap::Join},
  .notes = "Without lengths it takes the valid columns of each source. The first column of a tile of lengths holds each row's "
           "number of elements, times the size of the lengths' own type. The joined row is cut at dst's valid columns.",
  .quirks = {"Without lengths, a part that begins a 32-byte block is copied in whole blocks. "
             "With them, an empty part that begins a block is reported, since the chip then copies without bound. "
             "The chip may also overwrite what follows a part of more than 256 bytes, which is left as it was here.", ""})
TILESTITCH_ROW(TINTERLEAVE, .pipe = PIPE_V, .cost = Cost::TwoSources, .forms = "(dst1, dst0, src1, src0)",
  .result = "src0[i, 0], src1[i, 0], src0[i, 1] and so on: the first half in dst0, the second in dst1",
  .types = {0, kNumbersTo32},
  .overlap = {Overlap::Interleave, Overlap::Interleave},
  .notes = "The valid region of dst0 sets the work. With an odd number of columns, each half ends with one more element of src0, "
           "unless the pairs before it fill a multiple of 512 bytes.")
TILESTITCH_ROW(TDEINTERLEAVE, .pipe = PIPE_V, .cost = Cost::TwoSources,
  .forms = "(dst1, dst0, src1, src0)\n(dst1, dst0, src)",
  .result = "of src0's row and then src1's, the even elements in dst0 and the odd ones in dst1",
  .types = {0, kNumbersTo32},
  .overlap = {Overlap::Deinterleave, Overlap::Deinterleave},
  .notes = "With two sources the valid region of dst0 sets the work, and with one that of src. An odd last column is left out.")

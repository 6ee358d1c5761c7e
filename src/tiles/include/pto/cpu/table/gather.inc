TILESTITCH_FAMILY("Gathering and scattering between tiles")

TILESTITCH_ROW(TGATHER, .pipe = PIPE_V, .cost = Cost::Gather,
  .forms = "(dst, src, indices, tmp)\n"
           "<Dst, Src[, MaskPattern[, GatherAxis]]>(dst, src)\n"
           "<Dst, Src, Thresholds, Counts, Tmp, CmpMode>(dst, src, thresholds, dst_counts, tmp, first_index)",
  .result = "src[indices[i, j]]; or the elements that the pattern names; or the indices of the matches",
  .types = {kFloating | kBFloat | kAny16 | kAny32, kNumbers | kFloat8 | kScale8 | kHiFloat8 | kBool},
  .syncs = {Syncs::Gather, Syncs::None}, .work_tile = {WorkTile::Gather, WorkTile::Unused},
  .overlap = {Overlap::Gather, Overlap::Gather},
  .notes = "An index counts elements of storage from src's address, and may run on past the tile. "
           "A pattern works on src's valid region and copies bits, so the types need only have one size. "
           "Along rows, the results follow each other with no gap, whatever dst's shape. "
           "GATHER_COL takes whole rows. It writes as many rows as src has, so it spoils what follows the rows that it means. "
           "A comparison is GT or EQ, with one integer threshold for each row. Row i of dst receives the 32-bit indices of its matches, "
           "and the rest of that row is left as it was. Matches that do not fit run on into the next row.",
  .quirks = {"Indices have 32 bits. "
             "It compares float and half, and int32_t by EQ. A match's index is first_index + i * Src::Cols + j. Counts are in elements.",
             "Indices are unsigned. They have 16 bits for 8-bit elements, 32 for 32 and 64, and either for 16. "
             "Of 64-bit elements, only 64 in a row are written, and a pattern's rows are Dst::Cols / 2 or / 4 apart. "
             "It compares float, half and integers of up to 32 bits. A float is first rounded to an integer, and integers compare as unsigned. "
             "GT of uint16_t tests for equality. Indices count each row as a multiple of 64 elements, or 128 of 8 bits, "
             "and rows of 8 and 16 bits are compared that far. Counts are in bytes."})
TILESTITCH_ROW(TGATHERB, .pipe = PIPE_V, .cost = Cost::Gather, .forms = "(dst, src, offsets)",
  .result = "block b of row i is the 32 bytes at src + offsets[i, b]",
  .types = {kNumbersTo32 | kBool, kNumbersTo32 | kFloat8 | kScale8 | kHiFloat8 | kBool},
  .overlap = {Overlap::InRows, Overlap::InRows},
  .notes = "Offsets are in bytes, and are multiples of 32.",
  .quirks = {"It writes each row up to a multiple of 256 bytes. If a row is not such a multiple, "
             "the offsets of its last part are taken as if their tile had 8 columns.", ""})
TILESTITCH_ROW(TSCATTER, .pipe = PIPE_V, .cost = Cost::ScalarLoop,
  .forms = "(dst, src, indices)\n<[MaskPattern[, ScatterAxis]]>(dst, src)",
  .result = "zeros, and src[i, j] at indices[i, j] or where the pattern says",
  .types = {kNumbersTo32, kNumbers},
  .syncs = {Syncs::ScalarUnit, Syncs::None}, .overlap = {Overlap::Never, Overlap::Never},
  .notes = "All of dst is zeroed, beyond its valid region too. An index counts elements of dst's storage, and one outside dst is an error. "
           "Indices have 16 bits for elements of up to 16 bits, and otherwise 32. Their valid region sets the work, and of equal ones the last wins. "
           "A pattern works on src's valid region, and SCATTER_COL places whole rows. P1111 is a TMOV.",
  .quirks = {"SCATTER_COL copies twice as many 8-bit elements as a row has.",
             "Indices are unsigned. Of 64-bit elements, only the first 64 in a row are placed."})

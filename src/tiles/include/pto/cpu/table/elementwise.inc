TILESTITCH_FAMILY("Elementwise")

TILESTITCH_ROW(TEXP, .pipe = PIPE_V, .cost = Cost::Function, .forms = "[<Algorithm>](dst, src)",
  .result = "exp(src)",
  .types = {kFloating, kFloating},
  .notes = "Gives zero below −87.3365, where a `float` would be subnormal.",
  .quirks = {"",
             "With `HIGH_PRECISION` it gives those subnormals."})
TILESTITCH_ROW(TLOG, .pipe = PIPE_V, .cost = Cost::Function, .forms = "[<Algorithm>](dst, src)",
  .result = "ln(src)",
  .types = {kFloating, kFloating})
TILESTITCH_ROW(TSQRT, .pipe = PIPE_V, .cost = Cost::Function, .forms = "[<Algorithm>](dst, src)",
  .result = "√src",
  .types = {kFloating, kFloating})
TILESTITCH_ROW(TRSQRT, .pipe = PIPE_V, .cost = Cost::ReciprocalRoot, .forms = "[<Algorithm>](dst, src[, tmp])",
  .result = "1 / √src",
  .types = {kFloating, kFloating},
  .syncs = {Syncs::WithTmp, Syncs::None}, .work_tile = {WorkTile::Block, WorkTile::Unused},
  .rounds_each_step = {false, true},
  .quirks = {"With tmp it rounds the root first. Without, the chip uses an approximation that is not imitated.",
             ""})
TILESTITCH_ROW(TRECIP, .pipe = PIPE_V, .cost = Cost::Division, .forms = "[<Algorithm>](dst, src)",
  .result = "1 / src",
  .types = {kBasic, kFloating | kAny16 | kAny32 | kAny64}, .tolerated = {0, kBFloat | kAny8},
  .syncs = {Syncs::Division, Syncs::ScalarIntegers}, .overlap = {Overlap::Division, Overlap::InRows},
  .notes = "Takes column-major tiles too. Integers round toward zero, and one divided by zero is zero.",
  .quirks = {"Does nothing unless src has the valid size of dst.",
             "Of 64-bit integers it computes only the first 64 columns."})
TILESTITCH_ROW(TNEG, .pipe = PIPE_V, .cost = Cost::OneSource, .forms = "(dst, src)",
  .result = "−src",
  .types = {kBasic, kNumbers & ~kAny8}, .tolerated = {0, kAny8},
  .notes = "Takes column-major tiles too. Integers wrap.",
  .quirks = {"",
             "Of 64-bit integers it computes only the first 64 columns."})
TILESTITCH_ROW(TABS, .pipe = PIPE_V, .cost = Cost::OneSource, .forms = "(dst, src)",
  .result = "the magnitude of src",
  .types = {kFloating, kFloating | kInt8 | kInt16 | kInt32}, .tolerated = {0, kBFloat | kInt64})
TILESTITCH_ROW(TRELU, .pipe = PIPE_V, .cost = Cost::OneSource, .forms = "(dst, src)",
  .result = "max(src, 0)",
  .types = {kFloating | kInt32, kFloating | kInt32}, .tolerated = {kInt16, kNumbers & ~(kFloating | kInt32)})
TILESTITCH_ROW(TNOT, .pipe = PIPE_V, .cost = Cost::OneSource, .forms = "(dst, src)",
  .result = "the bits of src, inverted",
  .types = {kIntegersTo32 | kHalf | kBFloat, kIntegersTo32}, .tolerated = {0, kAny64},
  .quirks = {"Of 8-bit elements it writes an even number in each row.",
             ""})
TILESTITCH_ROW(TADD, .pipe = PIPE_V, .cost = Cost::TwoSources, .forms = "(dst, src0, src1)",
  .result = "src0 + src1",
  .types = {kBasic, kNumbers},
  .notes = "Integers wrap.")
TILESTITCH_ROW(TSUB, .pipe = PIPE_V, .cost = Cost::TwoSources, .forms = "(dst, src0, src1)",
  .result = "src0 − src1",
  .types = {kBasic, kNumbers},
  .notes = "Integers wrap.")
TILESTITCH_ROW(TMUL, .pipe = PIPE_V, .cost = Cost::TwoSources, .forms = "(dst, src0, src1)",
  .result = "src0 × src1",
  .types = {kBasic, kNumbers & ~kAny8}, .tolerated = {0, kAny8},
  .notes = "Integers wrap.")
TILESTITCH_ROW(TDIV, .pipe = PIPE_V, .cost = Cost::Division, .forms = "[<Algorithm>](dst, src0, src1)",
  .result = "src0 / src1",
  .types = {kFloating, kFloating | kAny16 | kAny32 | kAny64}, .tolerated = {0, kBFloat | kAny8},
  .notes = "Integers round toward zero, and one divided by zero is zero.",
  .quirks = {"",
             "Of 64-bit integers it computes only the first 64 columns."})
TILESTITCH_ROW(TMAX, .pipe = PIPE_V, .cost = Cost::TwoSources, .forms = "(dst, src0, src1)",
  .result = "max(src0, src1)",
  .types = {kBasic, kNumbers})
TILESTITCH_ROW(TMIN, .pipe = PIPE_V, .cost = Cost::TwoSources, .forms = "(dst, src0, src1)",
  .result = "min(src0, src1)",
  .types = {kBasic, kNumbers})
TILESTITCH_ROW(TFMOD, .pipe = PIPE_V, .cost = Cost::ManySteps, .forms = "[<Algorithm>](dst, src0, src1)",
  .result = "src0 − trunc(src0 / src1) × src1",
  .types = {kFloat, kFloating | kAny16 | kAny32}, .tolerated = {kHalf, kBFloat | kAny8 | kAny64},
  .syncs = {Syncs::EachStep, Syncs::None}, .overlap = {Overlap::FinishedRows, Overlap::InRows},
  .notes = "The quotient and the product are each rounded to `float`, so a large quotient makes it inexact. "
           "An integer divisor of zero gives zero.",
  .quirks = {"",
             "With `HIGH_PRECISION`, `float` is exact. `half` is rounded toward zero."})
TILESTITCH_ROW(TREM, .pipe = PIPE_V, .cost = Cost::ManySteps, .forms = "[<Algorithm>](dst, src0, src1, tmp)",
  .result = "src0 − floor(src0 / src1) × src1",
  .types = {kFloat | kInt32, kFloating | kAny16 | kAny32 | kAny64},
  .syncs = {Syncs::EachStep, Syncs::None}, .work_tile = {WorkTile::Remainder, WorkTile::Unused},
  .overlap = {Overlap::Remainder, Overlap::InRows},
  .notes = "Has the sign of the divisor. The quotient and the product are each rounded to `float`, so a "
           "large quotient makes it inexact. An integer divisor of zero gives zero.",
  .quirks = {"`int32_t` passes through `float`: a source above 2²⁴ is rounded in its tile, and a divisor of "
             "zero gives the dividend. It leaves an `int32_t` src1 converted to `float`.",
             "With `HIGH_PRECISION`, `float` is exact. `half` is rounded toward zero. A 64-bit result has the "
             "sign of the dividend. Of 64-bit integers it computes only the first 64 columns."})
TILESTITCH_ROW(TPOW, .pipe = PIPE_V, .cost = Cost::ManySteps, .forms = "[<Algorithm>](dst, src0, src1, tmp)",
  .result = "src0 to the power of src1",
  .types = {kFloat | kIntegersTo32, kNumbersTo32},
  .syncs = {Syncs::Power, Syncs::None}, .work_tile = {WorkTile::LikeResult, WorkTile::Unused},
  .overlap = {Overlap::Power, Overlap::InRows},
  .notes = "`float` is computed as exp(src1 × ln(src0)), whose error grows with that product unless a5 is "
           "asked for `HIGH_PRECISION`. "
           "Special values are as in C's `pow`, and a `float` that would be subnormal is zero. Integers wrap,"
           " and with a negative exponent give zero, unless the base is 1 or −1.",
  .quirks = {"The chip differs from C for a base of −0 or −∞, and for 1 to the power of ∞ or NaN. That is not "
             "imitated.",
             "Takes integers only with `DEFAULT`, and `bfloat16_t` only with `HIGH_PRECISION`."})
TILESTITCH_ROW(TAND, .pipe = PIPE_V, .cost = Cost::TwoSources, .forms = "(dst, src0, src1)",
  .result = "the bits of src0 and src1",
  .types = {kIntegersTo32 | kHalf | kBFloat, kNumbersTo32 | kFloat8 | kScale8 | kHiFloat8}, .tolerated = {0, kAny64},
  .quirks = {"Of 8-bit elements it writes an even number in each row.",
             ""})
TILESTITCH_ROW(TOR, .pipe = PIPE_V, .cost = Cost::TwoSources, .forms = "(dst, src0, src1)",
  .result = "the bits of src0 or src1",
  .types = {kIntegersTo32 | kHalf | kBFloat, kNumbersTo32 | kFloat8 | kScale8 | kHiFloat8}, .tolerated = {0, kAny64},
  .quirks = {"Of 8-bit elements it writes an even number in each row.",
             ""})
TILESTITCH_ROW(TXOR, .pipe = PIPE_V, .cost = Cost::ManySteps, .forms = "(dst, src0, src1, tmp)",
  .result = "the bits of src0 xor src1",
  .types = {kIntegersTo32 | kHalf | kBFloat, kIntegersTo32}, .tolerated = {0, kAny64},
  .syncs = {Syncs::AfterSources, Syncs::None}, .work_tile = {WorkTile::ValidLikeResult, WorkTile::Unused},
  .quirks = {"tmp has the type of dst. Of 8-bit elements it writes an even number in each row.",
             ""})
TILESTITCH_ROW(TSHL, .pipe = PIPE_V, .cost = Cost::TwoSources, .forms = "(dst, src0, src1)",
  .result = "src0 << src1",
  .types = {kIntegersTo32, kIntegers},
  .syncs = {Syncs::ScalarUnit, Syncs::None}, .overlap = {Overlap::InRows, Overlap::InRows},
  .notes = "The count is taken modulo 64. On the chip, only 64-bit types define a count of their width or "
           "more.")
TILESTITCH_ROW(TSHR, .pipe = PIPE_V, .cost = Cost::TwoSources, .forms = "(dst, src0, src1)",
  .result = "src0 >> src1",
  .types = {kIntegersTo32, kIntegers},
  .syncs = {Syncs::ScalarUnit, Syncs::None}, .overlap = {Overlap::InRows, Overlap::InRows},
  .notes = "Keeps the sign. The count is as for `TSHL`.")
TILESTITCH_ROW(TPRELU, .pipe = PIPE_V, .cost = Cost::ManySteps, .forms = "(dst, src0, src1, tmp)",
  .result = "src0 where it is positive, else src0 × src1",
  .types = {kFloating, kFloating},
  .syncs = {Syncs::AfterSources, Syncs::None}, .work_tile = {WorkTile::Mask, WorkTile::Unused},
  .overlap = {Overlap::NotFirstSource, Overlap::InRows},
  .quirks = {"tmp is of `uint8_t`.",
             ""})

TILESTITCH_ROW(TADDS, .pipe = PIPE_V, .cost = Cost::OneSource, .forms = "(dst, src, scalar)",
  .result = "src + scalar",
  .types = {kBasic, kNumbers},
  .notes = "Takes column-major tiles too. Integers wrap.",
  .quirks = {"Does nothing unless src has the valid size of dst.",
             "Of 64-bit integers it computes only the first 64 columns."})
TILESTITCH_ROW(TSUBS, .pipe = PIPE_V, .cost = Cost::OneSource, .forms = "(dst, src, scalar)",
  .result = "src − scalar",
  .types = {kBasic, kNumbers},
  .notes = "Takes column-major tiles too. Integers wrap.",
  .quirks = {"Does nothing unless src has the valid size of dst. It rounds an `int32_t` scalar to `float`.",
             "Of 64-bit integers it computes only the first 64 columns."})
TILESTITCH_ROW(TMULS, .pipe = PIPE_V, .cost = Cost::OneSource, .forms = "(dst, src, scalar)",
  .result = "src × scalar",
  .types = {kBasic, kNumbers & ~kAny8}, .tolerated = {0, kAny8},
  .notes = "Takes column-major tiles too. Integers wrap.",
  .quirks = {"",
             "Of 64-bit integers it computes only the first 64 columns."})
TILESTITCH_ROW(TDIVS, .pipe = PIPE_V, .cost = Cost::Division,
  .forms = "[<Algorithm>](dst, src, scalar)\n[<Algorithm>](dst, scalar, src)",
  .result = "src / scalar, or scalar / src",
  .types = {kBasic, kFloating | kAny16 | kAny32 | kAny64}, .tolerated = {0, kBFloat | kAny8},
  .syncs = {Syncs::Division, Syncs::ScalarIntegers}, .overlap = {Overlap::Division, Overlap::InRows},
  .notes = "Takes column-major tiles too. Integers round toward zero, and one divided by zero is zero.",
  .quirks = {"Does nothing unless src has the valid size of dst. In place, the first form multiplies by the "
             "rounded reciprocal of a floating scalar.",
             "Of 64-bit integers it computes only the first 64 columns."})
TILESTITCH_ROW(TMAXS, .pipe = PIPE_V, .cost = Cost::OneSource, .forms = "(dst, src, scalar)",
  .result = "max(src, scalar)",
  .types = {kBasic, kNumbers},
  .notes = "Takes column-major tiles too.",
  .quirks = {"",
             "Of 64-bit integers it computes only the first 64 columns."})
TILESTITCH_ROW(TMINS, .pipe = PIPE_V, .cost = Cost::OneSource, .forms = "(dst, src, scalar)",
  .result = "min(src, scalar)",
  .types = {kBasic, kNumbers},
  .notes = "Takes column-major tiles too.",
  .quirks = {"Does nothing unless src has the valid size of dst.",
             "Of 64-bit integers it computes only the first 64 columns."})
TILESTITCH_ROW(TFMODS, .pipe = PIPE_V, .cost = Cost::ManySteps, .forms = "[<Algorithm>](dst, src, scalar)",
  .result = "src − trunc(src / scalar) × scalar",
  .types = {kFloat, kFloating | kAny16 | kAny32}, .tolerated = {kHalf, kBFloat | kAny8 | kAny64},
  .syncs = {Syncs::Around, Syncs::None}, .overlap = {Overlap::FinishedRows, Overlap::InRows},
  .notes = "As `TFMOD`.",
  .quirks = {"",
             "Takes column-major tiles too."})
TILESTITCH_ROW(TREMS, .pipe = PIPE_V, .cost = Cost::ManySteps, .forms = "[<Algorithm>](dst, src, scalar, tmp)",
  .result = "src − floor(src / scalar) × scalar",
  .types = {kFloat | kInt32, kFloating | kAny16 | kAny32 | kAny64},
  .syncs = {Syncs::Around, Syncs::None}, .work_tile = {WorkTile::OneRow, WorkTile::Unused},
  .overlap = {Overlap::FinishedRows, Overlap::InRows},
  .notes = "As `TREM`.",
  .quirks = {"",
             "Takes column-major tiles too. With `DEFAULT`, a quotient that rounds up to a whole number gives "
             "a result of the wrong sign. Of 64-bit integers it computes only the first 64 columns."})
TILESTITCH_ROW(TPOWS, .pipe = PIPE_V, .cost = Cost::ManySteps, .forms = "[<Algorithm>](dst, src, scalar, tmp)",
  .result = "src to the power of scalar",
  .types = {kFloat | kIntegersTo32, kNumbersTo32},
  .syncs = {Syncs::Power, Syncs::None}, .work_tile = {WorkTile::LikeResult, WorkTile::Unused},
  .overlap = {Overlap::Power, Overlap::InRows},
  .notes = "As `TPOW`.")
TILESTITCH_ROW(TANDS, .pipe = PIPE_V, .cost = Cost::TwoSources, .forms = "(dst, src, scalar)",
  .result = "the bits of src and scalar",
  .types = {kIntegersTo32 | kHalf | kBFloat, kNumbersTo32 | kFloat8 | kScale8 | kHiFloat8}, .tolerated = {0, kAny64},
  .syncs = {Syncs::BeforeSources, Syncs::None}, .overlap = {Overlap::Never, Overlap::InRows},
  .quirks = {"Of 8-bit elements it writes an even number in each row.",
             ""})
TILESTITCH_ROW(TORS, .pipe = PIPE_V, .cost = Cost::TwoSources, .forms = "(dst, src, scalar)",
  .result = "the bits of src or scalar",
  .types = {kIntegersTo32 | kHalf | kBFloat, kNumbersTo32 | kFloat8 | kScale8 | kHiFloat8}, .tolerated = {0, kAny64},
  .syncs = {Syncs::BeforeSources, Syncs::None}, .overlap = {Overlap::Never, Overlap::InRows},
  .quirks = {"Of 8-bit elements it writes an even number in each row.",
             ""})
TILESTITCH_ROW(TXORS, .pipe = PIPE_V, .cost = Cost::ManySteps, .forms = "(dst, src, scalar, tmp)",
  .result = "the bits of src xor scalar",
  .types = {kIntegersTo32 | kHalf | kBFloat, kNumbersTo32 | kFloat8 | kScale8 | kHiFloat8}, .tolerated = {0, kAny64},
  .syncs = {Syncs::BeforeSources, Syncs::None}, .work_tile = {WorkTile::ValidLikeResult, WorkTile::Unused},
  .overlap = {Overlap::Never, Overlap::InRows},
  .quirks = {"Of 8-bit elements it writes an even number in each row.",
             ""})
TILESTITCH_ROW(TSHLS, .pipe = PIPE_V, .cost = Cost::OneSource, .forms = "(dst, src, scalar)",
  .result = "src << scalar",
  .types = {kAny16 | kAny32, kIntegers}, .tolerated = {kAny8, 0},
  .notes = "As `TSHL`. Takes column-major tiles too.",
  .quirks = {"",
             "Of 64-bit integers it computes only the first 64 columns."})
TILESTITCH_ROW(TSHRS, .pipe = PIPE_V, .cost = Cost::OneSource, .forms = "(dst, src, scalar)",
  .result = "src >> scalar",
  .types = {kAny16 | kAny32, kIntegers}, .tolerated = {kAny8, 0},
  .notes = "As `TSHR`. Takes column-major tiles too.",
  .quirks = {"",
             "Of 64-bit integers it computes only the first 64 columns."})
TILESTITCH_ROW(TLRELU, .pipe = PIPE_V, .cost = Cost::OneSource, .forms = "(dst, src, scalar)",
  .result = "src where it is positive, else src × scalar",
  .types = {kFloating, kFloating},
  .notes = "Takes column-major tiles too.")

TILESTITCH_ROW(TADDC, .pipe = PIPE_V, .cost = Cost::TwoSteps, .forms = "(dst, src0, src1, src2)",
  .result = "src0 + src1 + src2",
  .types = {0, 0}, .tolerated = {kBasic, kNumbers},
  .notes = "Only PTO's CPU mode has it.")
TILESTITCH_ROW(TSUBC, .pipe = PIPE_V, .cost = Cost::TwoSteps, .forms = "(dst, src0, src1, src2)",
  .result = "src0 − src1 + src2",
  .types = {0, 0}, .tolerated = {kBasic, kNumbers},
  .notes = "Only PTO's CPU mode has it.")
TILESTITCH_ROW(TADDSC, .pipe = PIPE_V, .cost = Cost::TwoSteps, .forms = "(dst, src0, scalar, src1)",
  .result = "src0 + scalar + src1",
  .types = {0, 0}, .tolerated = {kBasic, kNumbers},
  .notes = "Only PTO's CPU mode has it.")
TILESTITCH_ROW(TSUBSC, .pipe = PIPE_V, .cost = Cost::TwoSteps, .forms = "(dst, src0, scalar, src1)",
  .result = "src0 − scalar + src1",
  .types = {0, 0}, .tolerated = {kBasic, kNumbers},
  .notes = "Only PTO's CPU mode has it.")
TILESTITCH_ROW(TAXPY, .pipe = PIPE_V, .cost = Cost::TwoSources, .forms = "(dst, src, scalar)",
  .result = "src × scalar + dst",
  .types = {kFloating, kFloating},
  .rounds_each_step = {true, false},
  .notes = "src may be `half` when dst is `float`. Takes column-major tiles too.",
  .quirks = {"Does nothing unless src has the valid size of dst.",
             ""})
TILESTITCH_ROW(TMULADDDST, .pipe = PIPE_V, .cost = Cost::TwoSources, .forms = "(dst, src0, src1)",
  .result = "src0 × src1 + dst",
  .types = {kFloating, kFloating},
  .rounds_each_step = {true, true},
  .quirks = {"", "Of `float` it rounds only the result."})
TILESTITCH_ROW(TFUSEDMULADD, .pipe = PIPE_V, .cost = Cost::TwoSources, .forms = "(dst, src0, src1)",
  .result = "src0 × dst + src1",
  .types = {kFloating, kFloating},
  .rounds_each_step = {true, true},
  .quirks = {"", "Of `float` it rounds only the result."})
TILESTITCH_ROW(TFUSEDMULADDRELU, .pipe = PIPE_V, .cost = Cost::TwoSources, .forms = "(dst, src0, src1)",
  .result = "max(src0 × dst + src1, 0)",
  .types = {kFloating, kFloating},
  .rounds_each_step = {true, true},
  .quirks = {"", "Of `float` it rounds only the result."})
TILESTITCH_ROW(TSUBRELU, .pipe = PIPE_V, .cost = Cost::TwoSources, .forms = "(dst, src0, src1)",
  .result = "max(src0 − src1, 0)",
  .types = {kFloating, kFloating}, .tolerated = {kInt16 | kInt32, kNumbers & ~kFloating})

TILESTITCH_FAMILY("Comparison and selection")

TILESTITCH_ROW(TCMP, .pipe = PIPE_V, .cost = Cost::TwoSources, .forms = "(dst, src0, src1, mode)",
  .result = "a bit for each element of src0",
  .types = {kFloating | kInt32, kNumbers}, .tolerated = {kInt16, 0},
  .syncs = {Syncs::Comparison, Syncs::None}, .overlap = {Overlap::InRows, Overlap::InRows},
  .notes = "dst has a row for each row, with the lowest bit first.",
  .quirks = {"Of `int32_t`, every mode but `NE` tests for equality. It compares on to the next multiple of 256"
             " bytes of each row, and `NE` also inverts the rest of that row of dst.",
             "It clears each row of dst on to a multiple of 16 bytes, or 32 for 8- and 64-bit types. With "
             "32-bit sources that differ in width, it reads both with the pitch of src0 for 64 columns, then "
             "of src1 for 64, and so on. Of 64-bit integers it computes only the first 64 columns."})
TILESTITCH_ROW(TCMPS, .pipe = PIPE_V, .cost = Cost::TwoSources,
  .forms = "(dst, src, scalar, mode)\n(dst, src0, src1, mode)",
  .result = "a bit for each element of src",
  .types = {kBasic | kUInt16, kNumbers},
  .syncs = {Syncs::Comparison, Syncs::None}, .overlap = {Overlap::Comparison, Overlap::InRows},
  .notes = "As `TCMP`. The first element of src1 is the scalar.",
  .quirks = {"It compares the bits of 16-bit integers as `half`.",
             "Of 64-bit integers, src1 is compared element by element."})
TILESTITCH_ROW(TSEL, .pipe = PIPE_V, .cost = Cost::Selection, .forms = "(dst, mask, src0, src1, tmp)",
  .result = "src0 where the bit is set, else src1",
  .types = {kFloating | kBFloat | kAny16 | kAny32, kNumbers | kFloat8 | kScale8 | kHiFloat8 | kBool}, .tolerated = {kAny8 | kFloat8 | kScale8 | kBool, 0},
  .syncs = {Syncs::BeforeSources, Syncs::None}, .work_tile = {WorkTile::Block, WorkTile::Unused},
  .overlap = {Overlap::InRows, Overlap::InRows},
  .notes = "dst, src0 and src1 have one tile type.",
  .quirks = {"",
             "Below 64 bits, it takes the mask's columns for its pitch in bytes, so use `uint8_t`. For 8-bit "
             "elements it advances 16 bytes in the mask for each 256 columns. Of 64-bit integers it computes "
             "only the first 64 columns."})
TILESTITCH_ROW(TSELS, .pipe = PIPE_V, .cost = Cost::Selection, .forms = "(dst, mask, src, tmp, scalar)",
  .result = "src where the bit is set, else scalar",
  .types = {kFloating | kBFloat | kAny16 | kAny32, kFloating | kIntegers}, .tolerated = {kAny8 | kFloat8 | kScale8 | kBool, kBFloat | kFloat8 | kScale8 | kBool},
  .syncs = {Syncs::ScalarTmp, Syncs::None}, .work_tile = {WorkTile::Block, WorkTile::Unused},
  .overlap = {Overlap::InRows, Overlap::InRows},
  .quirks = {"",
             "Of 64-bit integers it computes only the first 64 columns."})

TILESTITCH_FAMILY("Partly valid sources")

TILESTITCH_ROW(TPARTADD, .pipe = PIPE_V, .cost = Cost::TwoSources, .forms = "(dst, src0, src1)",
  .result = "src0 + src1, or the one that is valid",
  .types = {kBasic, kNumbers},
  .syncs = {Syncs::Partial, Syncs::None}, .overlap = {Overlap::Partial, Overlap::InRows},
  .notes = "One source has the valid size of dst, and the other is no larger.",
  .quirks = {"Otherwise it does nothing. It copies whole blocks of 32 bytes, and whole rows between tiles of "
             "one width.",
             "Takes column-major tiles too. Of 64-bit integers it computes only the first 64 columns."})
TILESTITCH_ROW(TPARTMUL, .pipe = PIPE_V, .cost = Cost::TwoSources, .forms = "(dst, src0, src1)",
  .result = "src0 × src1, or the one that is valid",
  .types = {kBasic, kNumbersTo32}, .tolerated = {0, kAny64},
  .syncs = {Syncs::Partial, Syncs::None}, .overlap = {Overlap::Partial, Overlap::InRows},
  .notes = "As `TPARTADD`.")
TILESTITCH_ROW(TPARTMAX, .pipe = PIPE_V, .cost = Cost::TwoSources, .forms = "(dst, src0, src1)",
  .result = "max(src0, src1), or the one that is valid",
  .types = {kBasic, kNumbers},
  .syncs = {Syncs::Partial, Syncs::None}, .overlap = {Overlap::Partial, Overlap::InRows},
  .notes = "As `TPARTADD`.")
TILESTITCH_ROW(TPARTMIN, .pipe = PIPE_V, .cost = Cost::TwoSources, .forms = "(dst, src0, src1)",
  .result = "min(src0, src1), or the one that is valid",
  .types = {kBasic, kNumbers},
  .syncs = {Syncs::Partial, Syncs::None}, .overlap = {Overlap::Partial, Overlap::InRows},
  .notes = "As `TPARTADD`.")
TILESTITCH_ROW(TPARTARGMAX, .pipe = PIPE_V, .cost = Cost::ManySteps,
  .forms = "(dst, src0, src1, dst_indices, src0_indices, src1_indices)",
  .result = "the greater value and its index, or the one that is valid",
  .types = {kFloating, kFloating},
  .syncs = {Syncs::EachStepOfValues, Syncs::None}, .overlap = {Overlap::Partial, Overlap::InRows},
  .notes = "As `TPARTADD`. Of equal values src0 wins. Indices have 32 bits, or for `half` also 16, and the "
           "valid size of their values.",
  .quirks = {"With a NaN, src1 wins.",
             "With a NaN, src0 wins."})
TILESTITCH_ROW(TPARTARGMIN, .pipe = PIPE_V, .cost = Cost::ManySteps,
  .forms = "(dst, src0, src1, dst_indices, src0_indices, src1_indices)",
  .result = "the lesser value and its index, or the one that is valid",
  .types = {kFloating, kFloating},
  .syncs = {Syncs::EachStepOfValues, Syncs::None}, .overlap = {Overlap::Partial, Overlap::InRows},
  .notes = "As `TPARTARGMAX`.")

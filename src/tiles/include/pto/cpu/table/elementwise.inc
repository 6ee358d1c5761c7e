TILESTITCH_FAMILY("Elementwise")

TILESTITCH_ROW(TEXP, .pipe = PIPE_V, .forms = "(dst, src)", .result = "exp(src)",
  .types = {kFloating, kFloating})
TILESTITCH_ROW(TLOG, .pipe = PIPE_V, .forms = "(dst, src)", .result = "ln(src)",
  .types = {kFloating, kFloating})
TILESTITCH_ROW(TSQRT, .pipe = PIPE_V, .forms = "(dst, src)", .result = "√src",
  .types = {kFloating, kFloating})
TILESTITCH_ROW(TRSQRT, .pipe = PIPE_V, .forms = "(dst, src)", .result = "1 / √src",
  .types = {kFloating, kFloating})
TILESTITCH_ROW(TRECIP, .pipe = PIPE_V, .forms = "(dst, src)", .result = "1 / src",
  .types = {kBasic, kNumbers})
TILESTITCH_ROW(TNEG, .pipe = PIPE_V, .forms = "(dst, src)", .result = "−src",
  .types = {kBasic, kNumbers})
TILESTITCH_ROW(TABS, .pipe = PIPE_V, .forms = "(dst, src)", .result = "the magnitude of src",
  .types = {kFloating, kFloating | kBFloat | kInt8 | kInt16 | kInt32 | kInt64})
TILESTITCH_ROW(TRELU, .pipe = PIPE_V, .forms = "(dst, src)", .result = "max(src, 0)",
  .types = {kBasic, kNumbers})
TILESTITCH_ROW(TNOT, .pipe = PIPE_V, .forms = "(dst, src)", .result = "the bits of src, inverted",
  .types = {kIntegersTo32, kIntegers})
TILESTITCH_ROW(TADD, .pipe = PIPE_V, .forms = "(dst, src0, src1)", .result = "src0 + src1",
  .types = {kBasic, kNumbers})
TILESTITCH_ROW(TSUB, .pipe = PIPE_V, .forms = "(dst, src0, src1)", .result = "src0 − src1",
  .types = {kBasic, kNumbers})
TILESTITCH_ROW(TMUL, .pipe = PIPE_V, .forms = "(dst, src0, src1)", .result = "src0 × src1",
  .types = {kBasic, kNumbers})
TILESTITCH_ROW(TDIV, .pipe = PIPE_V, .forms = "(dst, src0, src1)", .result = "src0 / src1",
  .types = {kFloating, kNumbers})
TILESTITCH_ROW(TMAX, .pipe = PIPE_V, .forms = "(dst, src0, src1)", .result = "max(src0, src1)",
  .types = {kBasic, kNumbers})
TILESTITCH_ROW(TMIN, .pipe = PIPE_V, .forms = "(dst, src0, src1)", .result = "min(src0, src1)",
  .types = {kBasic, kNumbers})
TILESTITCH_ROW(TFMOD, .pipe = PIPE_V, .forms = "(dst, src0, src1)", .result = "fmod(src0, src1)",
  .types = {kFloating, kNumbers})
TILESTITCH_ROW(TAND, .pipe = PIPE_V, .forms = "(dst, src0, src1)", .result = "src0 and src1",
  .types = {kIntegersTo32, kIntegers})
TILESTITCH_ROW(TOR, .pipe = PIPE_V, .forms = "(dst, src0, src1)", .result = "src0 or src1",
  .types = {kIntegersTo32, kIntegers})
TILESTITCH_ROW(TXOR, .pipe = PIPE_V, .forms = "(dst, src0, src1)", .result = "src0 xor src1",
  .types = {kIntegersTo32, kIntegers})
TILESTITCH_ROW(TSHL, .pipe = PIPE_V, .forms = "(dst, src0, src1)", .result = "src0 << src1",
  .types = {kIntegersTo32, kIntegers})
TILESTITCH_ROW(TSHR, .pipe = PIPE_V, .forms = "(dst, src0, src1)", .result = "src0 >> src1",
  .types = {kIntegersTo32, kIntegers})
TILESTITCH_ROW(TPRELU, .pipe = PIPE_V, .forms = "(dst, src0, src1, tmp)", .result = "src0 where it is positive, else src0 × src1",
  .types = {kFloating, kFloating})
TILESTITCH_ROW(TADDS, .pipe = PIPE_V, .forms = "(dst, src, scalar)", .result = "src + scalar",
  .types = {kBasic, kNumbers})
TILESTITCH_ROW(TSUBS, .pipe = PIPE_V, .forms = "(dst, src, scalar)", .result = "src − scalar",
  .types = {kBasic, kNumbers})
TILESTITCH_ROW(TMULS, .pipe = PIPE_V, .forms = "(dst, src, scalar)", .result = "src × scalar",
  .types = {kBasic, kNumbers})
TILESTITCH_ROW(TDIVS, .pipe = PIPE_V, .forms = "(dst, src, scalar)", .result = "src / scalar",
  .types = {kBasic, kNumbers})
TILESTITCH_ROW(TMAXS, .pipe = PIPE_V, .forms = "(dst, src, scalar)", .result = "max(src, scalar)",
  .types = {kBasic, kNumbers})
TILESTITCH_ROW(TMINS, .pipe = PIPE_V, .forms = "(dst, src, scalar)", .result = "min(src, scalar)",
  .types = {kBasic, kNumbers})
TILESTITCH_ROW(TFMODS, .pipe = PIPE_V, .forms = "(dst, src, scalar)", .result = "fmod(src, scalar)",
  .types = {kFloating, kNumbers})
TILESTITCH_ROW(TANDS, .pipe = PIPE_V, .forms = "(dst, src, scalar)", .result = "src and scalar",
  .types = {kIntegersTo32, kIntegers})
TILESTITCH_ROW(TORS, .pipe = PIPE_V, .forms = "(dst, src, scalar)", .result = "src or scalar",
  .types = {kIntegersTo32, kIntegers})
TILESTITCH_ROW(TXORS, .pipe = PIPE_V, .forms = "(dst, src, scalar)", .result = "src xor scalar",
  .types = {kIntegersTo32, kIntegers})
TILESTITCH_ROW(TSHLS, .pipe = PIPE_V, .forms = "(dst, src, scalar)", .result = "src << scalar",
  .types = {kIntegersTo32, kIntegers})
TILESTITCH_ROW(TSHRS, .pipe = PIPE_V, .forms = "(dst, src, scalar)", .result = "src >> scalar",
  .types = {kIntegersTo32, kIntegers})
TILESTITCH_ROW(TLRELU, .pipe = PIPE_V, .forms = "(dst, src, scalar)", .result = "src where it is positive, else src × scalar",
  .types = {kFloating, kFloating})
TILESTITCH_ROW(TROWEXPANDADD, .pipe = PIPE_V, .forms = "(dst, src0, src1[, tmp])", .result = "src0[i, j] + src1[i, 0]",
  .types = {kBasic, kNumbers}, .spoils_tmp = {true, false})
TILESTITCH_ROW(TROWEXPANDSUB, .pipe = PIPE_V, .forms = "(dst, src0, src1[, tmp])", .result = "src0[i, j] − src1[i, 0]",
  .types = {kBasic, kNumbers}, .spoils_tmp = {true, false})
TILESTITCH_ROW(TROWEXPANDMUL, .pipe = PIPE_V, .forms = "(dst, src0, src1[, tmp])", .result = "src0[i, j] × src1[i, 0]",
  .types = {kBasic, kNumbers}, .spoils_tmp = {true, false})
TILESTITCH_ROW(TROWEXPANDDIV, .pipe = PIPE_V, .forms = "(dst, src0, src1[, tmp])", .result = "src0[i, j] / src1[i, 0]",
  .types = {kFloating, kNumbers}, .spoils_tmp = {true, false})
TILESTITCH_ROW(TROWEXPANDMAX, .pipe = PIPE_V, .forms = "(dst, src0, src1[, tmp])", .result = "max(src0[i, j], src1[i, 0])",
  .types = {kBasic, kNumbers}, .spoils_tmp = {true, false})
TILESTITCH_ROW(TROWEXPANDMIN, .pipe = PIPE_V, .forms = "(dst, src0, src1[, tmp])", .result = "min(src0[i, j], src1[i, 0])",
  .types = {kBasic, kNumbers}, .spoils_tmp = {true, false})
TILESTITCH_ROW(TROWEXPANDEXPDIF, .pipe = PIPE_V, .forms = "(dst, src0, src1[, tmp])", .result = "exp(src0[i, j] − src1[i, 0])",
  .types = {kFloating, kFloating}, .spoils_tmp = {true, false})
TILESTITCH_ROW(TCOLEXPANDADD, .pipe = PIPE_V, .forms = "(dst, src0, src1)", .result = "src0[i, j] + src1[0, j]",
  .types = {kBasic, kNumbers})
TILESTITCH_ROW(TCOLEXPANDSUB, .pipe = PIPE_V, .forms = "(dst, src0, src1)", .result = "src0[i, j] − src1[0, j]",
  .types = {kBasic, kNumbers})
TILESTITCH_ROW(TCOLEXPANDMUL, .pipe = PIPE_V, .forms = "(dst, src0, src1)", .result = "src0[i, j] × src1[0, j]",
  .types = {kBasic, kNumbers})
TILESTITCH_ROW(TCOLEXPANDDIV, .pipe = PIPE_V, .forms = "(dst, src0, src1)", .result = "src0[i, j] / src1[0, j]",
  .types = {kFloating, kNumbers})
TILESTITCH_ROW(TCOLEXPANDMAX, .pipe = PIPE_V, .forms = "(dst, src0, src1)", .result = "max(src0[i, j], src1[0, j])",
  .types = {kBasic, kNumbers})
TILESTITCH_ROW(TCOLEXPANDMIN, .pipe = PIPE_V, .forms = "(dst, src0, src1)", .result = "min(src0[i, j], src1[0, j])",
  .types = {kBasic, kNumbers})
TILESTITCH_ROW(TCOLEXPANDEXPDIF, .pipe = PIPE_V, .forms = "(dst, src0, src1)", .result = "exp(src0[i, j] − src1[0, j])",
  .types = {kFloating, kFloating})
TILESTITCH_ROW(TPARTADD, .pipe = PIPE_V, .forms = "(dst, src0, src1)", .result = "src0 + src1, or the one that is valid",
  .types = {kBasic, kNumbers})
TILESTITCH_ROW(TPARTMUL, .pipe = PIPE_V, .forms = "(dst, src0, src1)", .result = "src0 × src1, or the one that is valid",
  .types = {kBasic, kNumbers})
TILESTITCH_ROW(TPARTMAX, .pipe = PIPE_V, .forms = "(dst, src0, src1)", .result = "max(src0, src1), or the one that is valid",
  .types = {kBasic, kNumbers})
TILESTITCH_ROW(TPARTMIN, .pipe = PIPE_V, .forms = "(dst, src0, src1)", .result = "min(src0, src1), or the one that is valid",
  .types = {kBasic, kNumbers})
TILESTITCH_ROW(TADDC, .pipe = PIPE_V, .forms = "(dst, src0, src1, src2)", .result = "src0 + src1 + src2",
  .types = {kBasic, kNumbers})
TILESTITCH_ROW(TSUBC, .pipe = PIPE_V, .forms = "(dst, src0, src1, src2)", .result = "src0 − src1 + src2",
  .types = {kBasic, kNumbers})
TILESTITCH_ROW(TADDSC, .pipe = PIPE_V, .forms = "(dst, src0, scalar, src1)", .result = "src0 + scalar + src1",
  .types = {kBasic, kNumbers})
TILESTITCH_ROW(TSUBSC, .pipe = PIPE_V, .forms = "(dst, src0, scalar, src1)", .result = "src0 − scalar + src1",
  .types = {kBasic, kNumbers})
TILESTITCH_ROW(TAXPY, .pipe = PIPE_V, .forms = "(dst, src, scalar)", .result = "src × scalar + dst",
  .types = {kFloating, kFloating})
TILESTITCH_ROW(TMULADDDST, .pipe = PIPE_V, .forms = "(dst, src0, src1)", .result = "src0 × src1 + dst",
  .types = {kFloating, kFloating})
TILESTITCH_ROW(TFUSEDMULADD, .pipe = PIPE_V, .forms = "(dst, src0, src1)", .result = "src0 × dst + src1",
  .types = {kFloating, kFloating})
TILESTITCH_ROW(TSUBRELU, .pipe = PIPE_V, .forms = "(dst, src0, src1)", .result = "max(src0 − src1, 0)",
  .types = {kBasic, kNumbers})
TILESTITCH_ROW(TCMP, .pipe = PIPE_V, .forms = "(dst, src0, src1, mode)", .result = "a bit for each element",
  .types = {kBasic, kNumbers})
TILESTITCH_ROW(TCMPS, .pipe = PIPE_V, .forms = "(dst, src, scalar, mode)", .result = "a bit for each element",
  .types = {kBasic | kUInt16, kNumbers})
TILESTITCH_ROW(TSEL, .pipe = PIPE_V, .forms = "(dst, mask, src0, src1, tmp)", .result = "src0 where the bit is set, else src1",
  .types = {kNumbersTo32 | kFloat8 | kScale8 | kBool, kNumbers | kFloat8 | kScale8 | kBool})
TILESTITCH_ROW(TSELS, .pipe = PIPE_V, .forms = "(dst, mask, src, tmp, scalar)", .result = "src where the bit is set, else scalar",
  .types = {kNumbersTo32 | kFloat8 | kScale8 | kBool, kNumbers | kFloat8 | kScale8 | kBool})

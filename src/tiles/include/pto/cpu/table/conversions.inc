TILESTITCH_FAMILY("Conversion and quantisation")

TILESTITCH_ROW(TCVT, .pipe = PIPE_V, .cost = Cost::Conversion,
  .forms = "<NeedSetCtrl>(dst, src[, tmp], round[, saturation])",
  .result = "src, in the type of dst",
  .types = {kBasic | kBFloat | kAny8 | kInt64 | kInt4,
            kBasic | kBFloat | kAny8 | kInt64 | kUInt32 | kFloat8 | kHiFloat8 | kFloat4},
  .tolerated = {0, kUInt16},
  .syncs = {Syncs::Conversion, Syncs::None}, .work_tile = {WorkTile::Conversion, WorkTile::Unused},
  .overlap = {Overlap::HeadsFirst, Overlap::InRows},
  .notes = "The types are those of src. float to float rounds to whole numbers. "
           "CAST_NONE is to nearest even, but toward zero from a float to an integer of 8 bits or more. "
           "CAST_ODD counts only from float to half, and is otherwise CAST_NONE. "
           "Conversions to integers saturate, and turn NaN into zero. Six keep the low bits unless given "
           "SaturationMode::ON: half to int8_t, uint8_t and int16_t; float and int32_t to int16_t; and int64_t to "
           "int32_t. With NeedSetCtrl false the core's usual mode holds, which saturates. "
           "Boxed tiles, and tiles of two layouts, are not supported.",
  .quirks = {"int32_t to half ignores the rounding mode. Without tmp, SaturationMode::OFF counts only for the six. "
             "A float that is too large for half becomes infinity here; on the chip a setting of the device decides. "
             "A row of an int4b_t tile has a byte for each column, and its values fill the first half. "
             "If there are more than 128, those after the last multiple of 128 begin at twice their offset. "
             "Of column-major tiles it converts only the first few elements, one for each valid column.",
             "Conversions to half and bfloat16_t saturate too, also infinities, and turn NaN into zero, unless given "
             "SaturationMode::OFF. Those to 8-bit and 4-bit floats always do. "
             "The 8-bit floats ignore the rounding mode: ties go to even, and for hifloat8_t away from zero. "
             "To 4-bit floats, it clears the whole of each valid row and drops an odd last column. "
             "If the types of both tiles make every column valid, it reads src at the pitch of dst."})

TILESTITCH_ROW(TQUANT, .pipe = PIPE_V, .cost = Cost::TwoSteps,
  .forms = "<INT8_SYM>(dst, src, scale[, tmp])\n"
           "<INT8_ASYM>(dst, src, scale[, tmp], &offset)\n"
           "<MXFP8 or MXFP4_E2M1[, tile types, QuantScaleAlg]>(dst, src, &exp, &max, &scaling)\n"
           "<axis, MxQuantAlg[, interleave]>(dst, src, &exp, &max, &scaling)",
  .result = "src * scale[i] + offset[i], to nearest even and saturated; or src / 2^(exp - 127), with one exp for "
            "each 32 elements",
  .types = {kFloat, kFloating | kBFloat},
  .syncs = {Syncs::Quantization, Syncs::None}, .work_tile = {WorkTile::Quantization, WorkTile::Unused},
  .overlap = {Overlap::Quantization, Overlap::Microscaling},
  .notes = "The valid size of src sets the domain. INT8_SYM makes int8_t and INT8_ASYM uint8_t, both from float. "
           "The MX forms are a5's. They make float8_e4m3_t, or from 16 bits float4_e2m1x2_t, in groups along a row, "
           "or with axis 0 down a column. OCP takes the exponent of the group's largest magnitude, less 8 or 2. "
           "NV takes the least that lets the whole group fit. A group with a NaN gets the exponent 255. "
           "max gets each group's largest magnitude, and scaling its factor. From 16 bits, the factor is a "
           "bfloat16_t, and so is the magnitude, except of half with NV. "
           "Along rows, max and scaling are packed, and so is an exp of one row. "
           "With interleave, the exponents of two groups down a column are neighbours. "
           "Neither chip has the form with a VecStoreMode.",
  .quirks = {"It needs tmp and a column-major scale, and overwrites src.",
             "The MX forms clear a 16-bit src beyond its valid columns, and write dst at the pitch of src, except "
             "8-bit floats with axis 0. With axis 0, max, scaling and a plain exp have that pitch too. "
             "An exp of one row makes the groups cover whole rows of src, valid or not, and makes MXFP4 use OCP. "
             "Then a float src of more than 1024 elements, a multiple of 256, puts each factor twice in scaling. "
             "With an exp of several rows, a 16-bit src leaves factors in the first 8 elements of max."})

TILESTITCH_ROW(TDEQUANT, .pipe = PIPE_V, .cost = Cost::TwoSteps, .forms = "(dst, src, scale, offset)",
  .result = "(src - offset[i]) * scale[i], as float",
  .types = {kInt8 | kInt16, kInt8 | kInt16},
  .syncs = {Syncs::Dequantization, Syncs::None}, .overlap = {Overlap::Dequantization, Overlap::InRows},
  .notes = "The types are those of src. It takes the first column of scale and offset.",
  .quirks = {"", "Of more than 64 valid columns, it writes up to the next multiple of 64, even past the tile's end."})

TILESTITCH_ROW(TADDDEQRELU, .pipe = PIPE_V, .cost = Cost::TwoSources, .forms = "(dst, a, b, scale, tmp)",
  .result = "max((a + b) * scale, 0), as half",
  .types = {kInt32, kInt32},
  .syncs = {Syncs::EachStep, Syncs::None}, .work_tile = {WorkTile::LikeResult, WorkTile::Unused},
  .overlap = {Overlap::HeadsFirst, Overlap::InRows},
  .notes = "The types are those of a and b. The sum wraps, and the result saturates.",
  .quirks = {"It overwrites a and b.", ""})

TILESTITCH_ROW(TADDRELUCONV, .pipe = PIPE_V, .cost = Cost::TwoSources, .forms = "(dst, a, b)",
  .result = "max(a + b, 0), as half from float and otherwise as int8_t",
  .types = {kFloating | kInt16, kFloating | kInt16},
  .overlap = {Overlap::HeadsFirst, Overlap::InRows},
  .rounds_each_step = {false, true},
  .notes = "The types are those of a and b. It rounds to nearest even, and saturates as TCVT does with "
           "SaturationMode::ON.")

TILESTITCH_ROW(TSUBRELUCONV, .pipe = PIPE_V, .cost = Cost::TwoSources, .forms = "(dst, a, b)",
  .result = "max(a - b, 0), as half from float and otherwise as int8_t",
  .types = {kFloating | kInt16, kFloating | kInt16},
  .overlap = {Overlap::HeadsFirst, Overlap::InRows},
  .rounds_each_step = {false, true},
  .notes = "As TADDRELUCONV.")

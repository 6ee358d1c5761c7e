"""The program whose kernels print, and what its tiles and tensors hold."""

import ml_dtypes
import numpy as np
from folders import ROOT, place_in

FOLDER = ROOT / "tests/python/programs/printing"
CODES = np.arange(256, dtype=np.uint8).reshape(8, 32)
A = (np.arange(512).reshape(16, 32) % 37 / 2).astype(np.float16)
B = (np.arange(1024).reshape(32, 32) % 11 - 5).astype(np.float16)
ARGUMENTS = {"codes": CODES, "a": A, "b": B}

NIBBLES = np.stack([CODES & 15, CODES >> 4], axis=-1).reshape(8, 64)
INT4 = NIBBLES.view(ml_dtypes.int4).astype(int)
# NumPy lacks hifloat8_t.
TYPES = {
    "float": CODES.view(np.float32),
    "half": CODES.view(np.float16),
    "bfloat16_t": CODES.view(ml_dtypes.bfloat16),
    "int8_t": CODES.view(np.int8),
    "uint16_t": CODES.view(np.uint16),
    "int32_t": CODES.view(np.int32),
    "uint64_t": CODES.view(np.uint64),
    "float8_e4m3_t": CODES.view(ml_dtypes.float8_e4m3fn),
    "float8_e5m2_t": CODES.view(ml_dtypes.float8_e5m2),
    "float8_e8m0_t": CODES.view(ml_dtypes.float8_e8m0fnu),
    "int4b_t": INT4,
    "float4_e2m1x2_t": NIBBLES.view(ml_dtypes.float4_e2m1fn),
    "float4_e1m2x2_t": np.where(NIBBLES < 8, 0.25, -0.25) * (NIBBLES % 8),
}
# By heading, for the variables of the kernels.
VALUES = {
    **{f"Vec tile of {name}, ND, 8 x {v.shape[1]} valid of 8 x {v.shape[1]}": v for name, v in TYPES.items()},
    "Vec tile of uint8_t, ND, 2 x 3 valid of 8 x 32": CODES[:2, :3],
    "Vec tile of uint8_t, DN, 32 x 8 valid of 32 x 8": CODES.T,
    "Vec tile of int4b_t, DN, 64 x 8 valid of 64 x 8": INT4.T,
    "Vec ConvTile of uint8_t, 1 x 2 x 4 x 32": CODES,
    "GlobalTensor of half, 1 x 1 x 2 x 2 x 3": A[[0, 1, 8, 9], :6:2],
    "GlobalTensor of half, NZ, 1 x 2 x 1 x 16 x 16": np.hstack(A.reshape(2, 16, 16)),
    "GlobalTensor of int4b_t, 1 x 1 x 1 x 8 x 64": INT4,
    "Mat tile of half, NZ, 16 x 32 valid of 16 x 32": A,
    "Right tile of half, ZN, 32 x 32 valid of 32 x 32": B,
    "Acc tile of float, NZ, 16 x 32 valid of 16 x 32": A.astype(np.float32) @ B.astype(np.float32),
}
HIFLOAT8 = "Vec tile of hifloat8_t, ND, 8 x 32 valid of 8 x 32"


def place_of(file, text):
    return place_in(FOLDER, file, text)


def assert_shown(shown, expected, **tolerance):
    """Both are matrices by their headings."""
    assert expected.keys() - shown.keys() == set()
    for heading, values in expected.items():
        with np.errstate(invalid="ignore"):
            wide = np.asarray(values).astype(float)
        np.testing.assert_allclose(shown[heading], wide, err_msg=heading, strict=True, **tolerance)

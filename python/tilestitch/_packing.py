"""Arrays of 4-bit values. NumPy gives each value a byte, and a tensor packs two along its last axis."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

NAMES = ("float4_e2m1fn", "int4")


def pack(values: NDArray[Any]) -> NDArray[np.uint8]:
    codes = values.view(np.uint8)
    packed: NDArray[np.uint8] = np.ascontiguousarray(codes[..., 0::2] & 15 | codes[..., 1::2] << 4)
    packed.flags.writeable = values.flags.writeable
    return packed


def unpack(packed: NDArray[Any], dtype: DTypeLike) -> NDArray[Any]:
    pairs = np.atleast_1d(packed).view(np.uint8)
    codes = np.stack([pairs & 15, pairs >> 4], axis=-1)
    return codes.reshape(*pairs.shape[:-1], 2 * pairs.shape[-1]).view(dtype)

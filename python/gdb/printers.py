"""Shows tilestitch's tiles, tensors and small floats in gdb, which loads this with the tile library.

It only reads memory. A call into the process would let other threads run, and could not serve a core file.
"""

import itertools
import math
import signal
import struct
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import gdb

# Elements


def _minifloat(code: int, exponent_bits: int, fraction_bits: int, bias: int) -> float:
    exponent = (code >> fraction_bits) % (1 << exponent_bits)
    significand = code % (1 << fraction_bits) + (1 << fraction_bits if exponent else 0)
    magnitude = math.ldexp(significand, max(exponent, 1) - bias - fraction_bits)
    return -magnitude if code >> (exponent_bits + fraction_bits) else magnitude


def _e4m3(code: int) -> float:
    return math.nan if code & 0x7F == 0x7F else _minifloat(code, 4, 3, 7)


def _e8m0(code: int) -> float:
    return math.nan if code == 0xFF else math.ldexp(1, code - 127)


def _hifloat8(code: int) -> float:
    if code >= 0x80:
        return math.nan if code == 0x80 else -_hifloat8(code - 0x80)
    if code == 0x6F:
        return math.inf
    if code < 8:
        return math.ldexp(1, code - 23) if code else 0.0
    # A prefix says how many bits the exponent has: a sign, and a magnitude without its leading 1.
    exponent_bits = code // 16 if code < 32 else 1 + code // 32
    fraction_bits = min(3, 5 - exponent_bits)
    exponent = 0
    if exponent_bits:
        leading = 1 << (exponent_bits - 1)
        field = code >> fraction_bits
        exponent = (-1 if field & leading else 1) * (leading + field % leading)
    one = 1 << fraction_bits
    return math.ldexp(one + code % one, exponent - fraction_bits)


def _ieee(letter: str, dropped_bits: int = 0) -> Callable[[int], float]:
    size = struct.calcsize(letter)
    return lambda code: struct.unpack("<" + letter, (code << dropped_bits).to_bytes(size, "little"))[0]


def _signed(bits: int) -> Callable[[int], int]:
    return lambda code: code - (1 << bits) if code >> (bits - 1) else code


class Element(NamedTuple):
    name: str
    bits: int
    decode: Callable[[int], float]

    def text(self, code: int) -> str:
        value = self.decode(code)
        digits = {32: 9, 64: 17}.get(self.bits, 6)
        return f"{value:.{digits}g}" if isinstance(value, float) else str(value)

    def read(self, address: int, offset: int) -> str:
        """`offset` counts values, also those of 4 bits."""
        byte, bit = divmod(offset * self.bits, 8)
        memory = gdb.selected_inferior().read_memory(address + byte, max(1, self.bits // 8))
        word = int.from_bytes(bytes(memory), "little")
        return self.text((word >> bit) % (1 << self.bits))


# In the order of ts::Element.
ELEMENTS = [
    Element("float", 32, _ieee("f")),
    Element("half", 16, _ieee("e")),
    Element("bfloat16_t", 16, _ieee("f", 16)),
    Element("bool", 8, int),
    *(Element(f"int{bits}_t", bits, _signed(bits)) for bits in (8, 16, 32, 64)),
    *(Element(f"uint{bits}_t", bits, int) for bits in (8, 16, 32, 64)),
    Element("double", 64, _ieee("d")),
    Element("float8_e4m3_t", 8, _e4m3),
    Element("float8_e5m2_t", 8, _ieee("e", 8)),
    Element("float8_e8m0_t", 8, _e8m0),
    Element("hifloat8_t", 8, _hifloat8),
    Element("float4_e2m1x2_t", 4, lambda code: _minifloat(code, 2, 1, 1)),
    Element("float4_e1m2x2_t", 4, lambda code: _minifloat(code, 1, 2, 1)),
    Element("int4b_t", 4, _signed(4)),
]
SHORT_FLOATS = {
    "tilestitch::detail::ShortFloat<10>": "half",
    "tilestitch::detail::ShortFloat<7>": "bfloat16_t",
}
OTHER_NAMES = {**SHORT_FLOATS, "pto::int4b_t": "int4b_t", "tilestitch::int4x2_t": "int4b_t"}


def _element_of(kind: gdb.Type) -> Element:
    kind = kind.strip_typedefs().unqualified()
    name = OTHER_NAMES.get(str(kind), str(kind))
    if kind.code in (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_CHAR):
        name = f"{'u' if 'unsigned' in name else ''}int{8 * kind.sizeof}_t"
    return next(element for element in ELEMENTS if element.name == name)


# Where the elements lie

LOCATIONS = ["Vec", "Mat", "Left", "Right", "Acc", "Bias", "Scaling", "ScaleLeft", "ScaleRight"]
ORDERS = ["ND", "DN", "NZ", "ZN", "ZZ", "NN"]
MOST_AXES = 6


class Elements(NamedTuple):
    heading: str
    element: Element
    address: int
    shape: Sequence[int]
    offset: Callable[..., int]  # Of an index for each axis.


def _sizes(shape: Sequence[int]) -> str:
    return " x ".join(map(str, shape))


def _strided(strides: Sequence[int]) -> Callable[..., int]:
    return lambda *index: sum(at * stride for at, stride in zip(index, strides, strict=True))


def _is_named(value: gdb.Value, enumerator: str) -> bool:
    return str(value).rpartition("::")[2] == enumerator


def _tile(value: gdb.Value) -> Elements:
    view = value["view_"]
    element, location = ELEMENTS[int(view["type"])], LOCATIONS[int(view["location"])]
    order = ORDERS[int(view["order"])]
    rows, cols, high, wide = (int(view[name]) for name in ("rows", "cols", "box_rows", "box_cols"))
    valid = int(view["valid_rows"]), int(view["valid_cols"])
    if not (0 <= valid[0] <= rows and 0 <= valid[1] <= cols and high and wide):
        raise ValueError
    heading = f"{location} tile of {element.name}, {order}, {_sizes(valid)} valid of {rows} x {cols}"
    if location == "Acc" and _is_named(view["compact"], "Normal") and valid[0]:
        rows = min(rows, (valid[0] + 15) // 16 * 16)
    if order == "ZZ" and rows == 1:  # A vector has no boxes.
        order, high, wide = "ND", 1, 1

    def offset(row: int, col: int) -> int:
        (box_row, row), (box_col, col) = divmod(row, high), divmod(col, wide)
        within = row * wide + col if order in ("NZ", "ZZ") else col * high + row
        if order in ("ND", "ZN", "ZZ"):
            return box_row * high * cols + box_col * high * wide + within
        return box_col * wide * rows + box_row * high * wide + within

    return Elements(heading, element, int(view["data"]), valid, offset)


def _conv_tile(value: gdb.Value) -> Elements:
    view = value["view_"]
    element, location = ELEMENTS[int(view["type"])], LOCATIONS[int(view["location"])]
    shape = list(itertools.takewhile(bool, (int(value["shape"][axis]) for axis in range(MOST_AXES))))
    strides = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    heading = f"{location} ConvTile of {element.name}, {_sizes(shape)}"
    return Elements(heading, element, int(view["data"]), shape, _strided(strides))


def _global_tensor(value: gdb.Value) -> Elements:
    view = value["view_"]
    element, address = ELEMENTS[int(view["type"])], int(view["data"])
    shape, strides = ([int(view[name][axis]) for axis in range(5)] for name in ("shape", "stride"))
    offset = _strided(strides)
    if not _is_named(view["layout"], "NZ"):
        return Elements(f"GlobalTensor of {element.name}, {_sizes(shape)}", element, address, shape, offset)

    def boxed_offset(index: int, row: int, col: int) -> int:
        return offset(index, col // shape[4], row // shape[3], row % shape[3], col % shape[4])

    matrices = shape[0], shape[2] * shape[3], shape[1] * shape[4]
    heading = f"GlobalTensor of {element.name}, NZ, {_sizes(shape)}"
    return Elements(heading, element, address, matrices, boxed_offset)


def _argument(value: gdb.Value) -> Elements:
    words = value["words_"].cast(gdb.lookup_type("long").pointer())
    rank = int(words[1])
    if not 0 <= rank < MOST_AXES:
        raise ValueError
    kind = value.type.strip_typedefs()
    element = _element_of(kind.template_argument(0))
    shape, strides = ([int(words[first + 2 * axis]) for axis in range(rank)] or [1] for first in (2, 3))
    role = kind.tag.partition("<")[0].rpartition("::")[2]
    heading = f"{role} of {element.name}, {_sizes(shape)}"
    offset = _strided(strides)
    if element.bits > 4:
        return Elements(heading, element, int(words[0]), shape, offset)

    def packed_offset(*index: int) -> int:
        return 2 * offset(*index[:-1], index[-1] // 2) + index[-1] % 2

    return Elements(heading, element, int(words[0]), [*shape[:-1], 2 * shape[-1]], packed_offset)


READERS = {
    "pto::Tile": _tile,
    "pto::ConvTile": _conv_tile,
    "pto::GlobalTensor": _global_tensor,
    **{f"tilestitch::{role}": _argument for role in ("In", "Out", "InOut", "Accum")},
}

# Printers


class TextPrinter:
    def __init__(self, text: str) -> None:
        self._text = text

    def to_string(self) -> str:
        return self._text


class RowPrinter:
    """Rows are children, so that gdb leaves them out of a backtrace, and stops at `print elements`."""

    def __init__(self, elements: Elements) -> None:
        self._elements = elements

    def to_string(self) -> str:
        return self._elements.heading

    def display_hint(self) -> str:
        return "array"

    def children(self) -> Iterator[tuple[str, str]]:
        outer = self._elements.shape[:-1]
        for number in range(math.prod(outer)):
            index = [number // math.prod(outer[axis + 1 :]) % outer[axis] for axis in range(len(outer))]
            try:
                yield str(index), f"\n  {{{self._row(index)}}}"
            except (gdb.MemoryError, OverflowError):
                yield str(index), "<cannot be read>"
                return

    def _row(self, index: Sequence[int]) -> str:
        _, element, address, shape, offset = self._elements
        shown = min(shape[-1], gdb.parameter("print elements") or shape[-1])
        cells = (element.read(address, offset(*index, col)) for col in range(shown))
        return ", ".join(cells) + ("..." if shown < shape[-1] else "")


def printer_for(value: gdb.Value) -> TextPrinter | RowPrinter | None:
    if value.type.code in (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF):
        value = value.referenced_value()
    name = value.type.strip_typedefs().tag or ""
    if name in SHORT_FLOATS:
        return TextPrinter(_element_of(value.type).text(int(value["bits_"])))
    reader = READERS.get(name.partition("<")[0]) if name.endswith(">") else None
    if reader is None:
        return None
    try:
        elements = reader(value)
    except (IndexError, ValueError, gdb.MemoryError):
        return TextPrinter("<not constructed yet, or with impossible sizes>")
    except gdb.error:  # It is optimized away, or of pinned headers.
        return None
    if elements.address == 0:
        return TextPrinter(f"{elements.heading}, with no address")
    return RowPrinter(elements)


gdb.current_objfile().pretty_printers.append(printer_for)
# The guard's alarm, as in src/cpu/guard/signals.h.
gdb.execute(f"handle SIG{signal.SIGRTMIN + 6} nostop noprint pass", to_string=True)
# `step` then goes into the kernel's own functions only.
for _pattern in ("^pto::", "^tilestitch::"):
    gdb.execute(f"skip -rfunction {_pattern}", to_string=True)

"""Names for kernels and arguments, made from the user's."""

import itertools
import re

_LONGEST = 48  # With a number after it, it still fits the records of call.h.


def identifier(text: str) -> str:
    """Fit to name a file."""
    return re.sub(r"\W", "_", text, flags=re.ASCII)[:_LONGEST]


def claim(text: str, taken: set[str]) -> str:
    """An identifier that is not yet in `taken`, and then is."""
    name = stem = identifier(text)
    numbers = itertools.count(2)
    while name in taken:
        name = f"{stem}_{next(numbers)}"
    taken.add(name)
    return name

"""Sequences as arrays of codes: A, C, G and U are 0 to 3, and anything else is 4."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Codes = NDArray[np.uint8]

OTHER = 4
CODES = bytes(
    "ACGU".find(chr(letter).upper().replace("T", "U")) % 5 if letter < 128 else OTHER for letter in range(256)
)


def encoded(bases: bytes) -> Codes:
    return np.frombuffer(bases.translate(CODES), np.uint8)


def rows_of(sequences: Sequence[bytes], width: int) -> Codes:
    """Their first bases, filled up with OTHER."""
    return encoded(b"".join(bases[:width].ljust(width) for bases in sequences)).reshape(-1, width)

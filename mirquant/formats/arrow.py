"""Arrow columns straight from buffers.

`pyarrow.array` imports pandas where it is installed, which takes longer than counting a small file.
"""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from mirquant._native import engine
from mirquant.errors import InputError


def _validity(present: NDArray[np.bool_] | None) -> Any:
    return None if present is None else pa.py_buffer(np.packbits(present, bitorder="little"))


def strings(column: engine.Strings, present: NDArray[np.bool_] | None = None) -> pa.Array:
    buffers = [_validity(present), pa.py_buffer(column.offsets), pa.py_buffer(column.text)]
    return pa.Array.from_buffers(pa.string(), len(column), buffers)


def numbers(values: NDArray[Any], present: NDArray[np.bool_] | None = None) -> pa.Array:
    buffers = [_validity(present), pa.py_buffer(np.ascontiguousarray(values))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def as_numpy(column: pa.Array, dtype: type[np.generic]) -> NDArray[Any]:
    """A view of a column of numbers with no nulls."""
    return np.frombuffer(column.buffers()[1], dtype)[column.offset : column.offset + len(column)]


def open_arrow(path: Path) -> pa.RecordBatchFileReader:
    try:
        return pa.ipc.open_file(pa.OSFile(str(path)))
    except pa.ArrowInvalid as error:
        raise InputError(f"{path}: the Arrow file is damaged ({error})") from error

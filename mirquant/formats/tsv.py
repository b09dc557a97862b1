"""Tab-separated output that R, pandas and spreadsheets all read as it was meant."""

import re
from collections.abc import Iterable
from pathlib import Path

FORMULA = re.compile(r"'*[=+\-@\t\r]")
NEEDS_QUOTES = re.compile(r'[\t\r\n"]')


def as_cell(text: str) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    if FORMULA.match(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if NEEDS_QUOTES.search(text) else text


def from_cell(text: str) -> str:
    """Undoes the apostrophe of `as_cell`."""
    return text[1:] if text.startswith("'") and FORMULA.match(text) else text


def write_matrix(
    path: Path, corner: str, columns: Iterable[str], names: Iterable[str], rows: Iterable[Iterable[object]]
) -> None:
    """A table of numbers, with a name for each row and column."""
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write("\t".join(map(as_cell, (corner, *columns))) + "\n")
        file.writelines(
            "\t".join((as_cell(name), *map(str, row))) + "\n" for name, row in zip(names, rows, strict=True)
        )

"""Finds the delimiter and the header of a CSV file among its first lines.

The header is the first row with the columns that the file must have, or else the first row of names, and the rows
above it are titles. If a title could be data or the header, or the header could be either, the file is refused.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from itertools import groupby, takewhile
from pathlib import Path
from typing import NamedTuple

from tck.core.errors import SetupError, folded
from tck.core.values import FLAG_TYPES, show

TYPE_NAMES = {"bool": "boolean", "int": "integer", "number": "float", "str": "string", "text": "string"}

# What differs between the values of one column: addresses, UUIDs and hashes, and numbers.
_VARYING = re.compile(r"^[^\s@]+@\S+$|[0-9a-fA-F-]{16,}|[-+]?\d+([.,]\d+)*")
_DATE = re.compile(r"\d{1,4}([-./])\d{1,2}\1\d{1,4}")
_MARK_A_HEADER = "Start the file with a header, and give one of its columns a type, as in plan:string."
_MARK_A_TITLE = "Move the header to the top. If this is a title, delete it."


class Row(NamedTuple):
    """`line` is where the row starts. There is a cell at every column's index."""

    line: int
    cells: list[str]


def find_header(
    path: Path, lines: Sequence[str], splits: Mapping[str, list[Row]], required: Sequence[str], likely: Collection[str]
) -> tuple[str, int]:
    """The delimiter and the header's line. `splits` holds the rows that each delimiter makes of the lines."""
    tops = [_Top(path, lines, delimiter, rows) for delimiter, rows in splits.items() if rows]
    if named := [(top, row) for top in tops for row in top.rows if set(map(folded, required)) <= set(_names(row))]:
        named.sort(key=lambda pair: (pair[1].line, -len(_filled(pair[1]))))
        top, header = named[0]
        if not _is_wide(header):  # Right above a wider row that has the name too, "Targeting key" is a title.
            top, header = next(((t, row) for t, row in named if _is_wide(row) and row in t.below(header)[:1]), named[0])
        key = _names(header).index(folded(required[0]))
    else:
        top = max(tops, key=_Top.evenness)
        header = top.first_row_of_names(set(map(folded, likely)))
        key = min(_filled(header))
    top.refuse_data_above(header, key)
    return top.delimiter, header.line


class _Top:
    """The first rows of a file, as one delimiter splits them."""

    def __init__(self, path: Path, lines: Sequence[str], delimiter: str, rows: list[Row]) -> None:
        self._path, self._lines, self.delimiter, self.rows = path, lines, delimiter, rows

    def first_row_of_names(self, likely: set[str]) -> Row:
        """The header of a file without the required columns. A type or a `likely` name vouches for a row."""
        rows = (self.evenness() and list(filter(_is_wide, self.rows))) or self.rows
        first = rows[0]
        if _is_typed(first):
            return first
        if self._is_like_data(first, first, ignoring=likely):
            raise self._doubt(first, "the header, or a row of data in a file without a header")
        above_data = [first, *takewhile(lambda row: not self._is_like_data(row, row), rows[1:-1])]
        vouched = next((row for row in above_data if _is_typed(row) or likely.intersection(_names(row))), None)
        header = vouched or next((row for row in above_data if self._names_every_column(row)), first)
        for title in self._above(header):
            # A header that names too few columns may show one of these signs of a title, so it takes two.
            is_narrow = 2 * len(_filled(title)) <= len(_filled(header))
            signs = is_narrow, self._is_marked_as_title(title, header), bool(vouched) or self._stands_out(header)
            if sum(signs) < 2:
                raise self._doubt(title, f"the header, or a title above the header on line {header.line}")
        rival = next((row for row in above_data if row.line > header.line), None)
        if rival and not vouched and self._is_marked_as_title(header, rival):
            raise self._doubt(header, f"the header, or a title above the header on line {rival.line}")
        return header

    def refuse_data_above(self, header: Row, key: int) -> None:
        """`key` is the index of the column that tells the rows apart."""
        # A title is a phrase or a capitalised word, where no key is one.
        key_styles = {_style(_cell(row, key)) for row in self.below(header)} | {"id", "lower case", "camel case"}
        for row in self._above(header):
            # A title often has a date or a count beside it, so numbers tell only in the key's column.
            numbers = {folded(cell) for n, cell in enumerate(row.cells) if n != key and not any(map(str.isalpha, cell))}
            is_full = _filled(row) == _filled(header) and not self._is_marked_as_title(row, header)
            if self._is_like_data(row, header, ignoring=numbers) or (is_full and _style(row.cells[key]) in key_styles):
                readings = f"a title, or a row of data above the header on line {header.line}"
                raise self._doubt(row, readings, _MARK_A_TITLE)

    def below(self, row: Row) -> list[Row]:
        return [other for other in self.rows if other.line > row.line and other.cells != row.cells]

    def _above(self, row: Row) -> list[Row]:
        return self.rows[: self.rows.index(row)]

    def evenness(self) -> tuple[int, ...]:
        """The longest run of rows that the delimiter splits, and their width. Empty if it splits under half of all."""
        widths = [len(row.cells) for row in self.rows]
        runs = [list(run) for is_split, run in groupby(widths, lambda width: width > 1) if is_split]
        return max((len(run), max(run)) for run in runs) if 2 * sum(map(len, runs)) >= len(widths) else ()

    def _names_every_column(self, header: Row) -> bool:
        """Whether most rows below have nothing in the columns that this row leaves unnamed."""
        below = self.below(header)
        return 2 * sum(_filled(row) <= _filled(header) for row in below) >= len(below)

    def _is_like_data(self, row: Row, header: Row, ignoring: Collection[str] = ()) -> bool:
        """Whether one of its cells comes again in that column below the header, with the same or other digits."""
        shapes = {(n, _shape(cell)) for other in self.below(header) for n, cell in enumerate(other.cells) if cell}
        return any((n, _shape(cell)) in shapes for n, cell in enumerate(row.cells) if folded(cell) not in ignoring)

    def _stands_out(self, header: Row) -> bool:
        """Whether one of its cells is written unlike all below it, such as a word above numbers."""
        styles = {(n, _style(cell)) for row in self.below(header) for n, cell in enumerate(row.cells)}
        return any((n, _style(header.cells[n])) not in styles for n in _filled(header))

    def _is_marked_as_title(self, row: Row, header: Row) -> bool:
        """By an empty row below it, a "# ", the spaces of a sentence, or a date: each only if the table has none."""
        starts = {other.line for other in self.rows}
        text, spaced = self._lines[row.line - 1], f"{self.delimiter} "
        dated = [n for n, cell in enumerate(row.cells) if _DATE.search(cell)]
        return (
            (header.line + 1 in starts and not starts.issuperset(range(row.line, header.line)))
            or text.startswith("# ")
            or (spaced in text and spaced not in self._lines[header.line - 1])
            or any(not any(_DATE.search(_cell(other, n)) for other in self.below(header)) for n in dated)
        )

    def _doubt(self, row: Row, readings: str, hint: str = _MARK_A_HEADER) -> SetupError:
        text = show(self.delimiter.join(row.cells), 60)
        return SetupError(f"{self._path}:{row.line}: {text} could be {readings}.", hint)


def _cell(row: Row, index: int) -> str:
    return row.cells[index] if index < len(row.cells) else ""


def _filled(row: Row) -> set[int]:
    return {index for index, cell in enumerate(row.cells) if cell}


def _is_wide(row: Row) -> bool:
    return len(_filled(row)) > 1


def _names(row: Row) -> list[str]:
    return [folded(cell.partition(":")[0]) for cell in row.cells]


def _is_typed(row: Row) -> bool:
    return any(folded(cell.rpartition(":")[2]) in (*FLAG_TYPES, *TYPE_NAMES) for cell in row.cells if ":" in cell)


def _shape(cell: str) -> str:
    return _VARYING.sub(lambda found: "@" if "@" in found[0] else "0", cell[:200])


def _style(cell: str) -> str:
    if " " in cell:
        return "phrase"
    if not cell.rstrip(":").isalpha():
        return "id"
    return "lower case" if cell.islower() else "camel case" if cell[0].islower() else "capitalised"

"""Finds the header and the delimiter of a CSV file among its first lines.

The header is the first row with the columns that the file must have, or else the first that is as wide as the rows
below it. Where a title above it could be data or the header, or the header could be data, neither reading is picked.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from tck.core.errors import SetupError, folded
from tck.core.values import FLAG_TYPES, show

TYPE_NAMES = {"bool": "boolean", "int": "integer", "number": "float", "str": "string", "text": "string"}

# What differs between the values of one column: addresses, UUIDs and hashes, and numbers.
_VARYING = re.compile(r"^[^\s@]+@\S+$|[0-9a-fA-F-]{16,}|[-+]?\d+([.,]\d+)*")
_MARK_A_TITLE = "Delete the title, or put an empty row below it."
_MARK_A_HEADER = "Start the file with a header, and give one of its columns a type, as in plan:string."


class Row(NamedTuple):
    """`line` is where the row starts. There is a cell at every column's index."""

    line: int
    cells: list[str]


def find_header(
    path: Path,
    lines: Sequence[str],
    splits: Mapping[str, list[Row]],
    required: Collection[str],
    likely: Collection[str],
) -> tuple[str, int]:
    """The delimiter and the header's line. `splits` holds the rows that each delimiter makes of the lines."""
    tops = [_Top(path, lines, delimiter, rows, likely) for delimiter, rows in splits.items() if rows]
    wanted = set(map(folded, required))
    named = [(top, row) for top in tops for row in top.rows if wanted <= _names(row)]
    if named:
        top, header = min(named, key=_first_and_widest)
        if len(_filled(header)) == 1:  # It may be a title that says "Targeting key".
            wider = [(t, row) for t, row in named if len(_filled(row)) > 1 and row in t.below(header)[:1]]
            top, header = min(wider, key=_first_and_widest, default=(top, header))
    else:
        wide = [(top, row) for top in tops if (row := top.first_wide_row())]
        even = [(top, row) for top, row in wide if {len(other.cells) for other in top.below(row)} == {len(row.cells)}]
        top, header = min(even or wide or [(top, top.rows[0]) for top in tops], key=_first_and_widest)
        header = top.settled(header)
    top.refuse_data_above(header)
    return top.delimiter, header.line


class _Top:
    """The first rows of a file, as one delimiter splits them."""

    def __init__(self, path: Path, lines: Sequence[str], delimiter: str, rows: list[Row], likely: Collection[str]):
        self._path, self._lines, self._likely = path, lines, set(map(folded, likely))
        self.delimiter, self.rows = delimiter, rows

    def below(self, row: Row) -> list[Row]:
        return [other for other in self.rows if other.line > row.line and other.cells != row.cells]

    def _spans(self, header: Row) -> bool:
        """Whether most rows below have nothing in the columns that this row leaves unnamed."""
        below, named = self.below(header), _filled(header)
        return 2 * sum(_filled(row) <= named for row in below) >= len(below)

    def first_wide_row(self) -> Row | None:
        if 2 * sum(len(row.cells) > 1 for row in self.rows) < len(self.rows):
            return None
        return next((row for row in self.rows if len(_filled(row)) > 1 and self._spans(row)), None)

    def settled(self, header: Row) -> Row:
        """A header that was picked for its width alone, or the row below it if it is plainly a title."""
        if _is_typed(header):
            return header
        titles = [row for row in self.rows if row.line < header.line]
        if self._is_like_data(header, header, self._likely):
            under = f" under the header on line {titles[-1].line}" if titles else " in a file without a header"
            raise self._doubt(header, f"the header, or a row of data{under}", _MARK_A_HEADER)
        if _names(header) & self._likely:
            return header
        for title in titles:
            if len(_filled(title)) > 1 and self._has_names(title):
                readings = f"a title, or a header that names too few columns for line {header.line}"
                raise self._doubt(title, readings, "Delete the title, or name every column.")
        below = self.below(header)
        # Up to the first row that is plainly data, any row but the last could be the header under titles.
        unlike = list(takewhile(lambda row: not self._is_like_data(row, row), below[:-1]))
        rival = next(filter(self._has_names, unlike), None)
        if unlike and self._is_marked_as_title(header, unlike[0]):
            if rival is unlike[0]:
                return unlike[0]
            if len(unlike) == 1 and len(below) > 2:
                rival = unlike[0]
        if rival:
            raise self._doubt(header, f"the header, or a title above the header on line {rival.line}", _MARK_A_HEADER)
        return header

    def refuse_data_above(self, header: Row) -> None:
        for row in self.rows[: self.rows.index(header)]:
            if self._is_like_data(row, header):
                hint = "Move the header to the top, or delete the title."
            elif self._is_marked_as_title(row, header) or not self._fills(row, header):
                continue
            else:
                hint = f"Move the header to the top. If this is a title: {_MARK_A_TITLE.lower()}"
            raise self._doubt(row, f"a title, or a row of data above the header on line {header.line}", hint)

    def _fills(self, row: Row, header: Row) -> bool:
        """Whether it has a cell for each column. Where there is but one column, words do not count as a cell."""
        if _filled(row) != _filled(header):
            return False
        if len(_filled(header)) > 1:
            return True
        text = "".join(row.cells)
        cases = {word.islower() for other in self.below(header) if (word := "".join(other.cells)).isalpha()}
        return text.islower() in cases if text.rstrip(":").isalpha() else " " not in text

    def _is_like_data(self, row: Row, header: Row, but: Collection[str] = ()) -> bool:
        """Whether one of its cells comes again in that column below the header, with the same or other digits."""
        shapes = {(index, _shape(cell)) for other in self.below(header) for index, cell in enumerate(other.cells)}
        return any(
            (index, _shape(cell)) in shapes for index, cell in enumerate(row.cells) if cell and folded(cell) not in but
        )

    def _is_marked_as_title(self, row: Row, header: Row) -> bool:
        """By an empty row between them and none below the header, or by the spaces of a sentence."""
        starts = {other.line for other in self.rows}
        is_set_off = header.line + 1 in starts and not starts.issuperset(range(row.line, header.line))
        text, spaced = self._lines[row.line - 1], f"{self.delimiter} "
        return is_set_off or text.startswith("# ") or (spaced in text and spaced not in self._lines[header.line - 1])

    def _has_names(self, row: Row) -> bool:
        return _is_typed(row) or bool(_names(row) & self._likely)

    def _doubt(self, row: Row, readings: str, hint: str) -> SetupError:
        return SetupError(
            f"{self._path}:{row.line}: {show(self.delimiter.join(row.cells), 60)} could be {readings}.", hint
        )


def _first_and_widest(candidate: tuple[_Top, Row]) -> tuple[int, int]:
    return candidate[1].line, -len(_filled(candidate[1]))


def _filled(row: Row) -> set[int]:
    return {index for index, cell in enumerate(row.cells) if cell}


def _names(row: Row) -> set[str]:
    return {folded(cell.partition(":")[0]) for cell in row.cells}


def _is_typed(row: Row) -> bool:
    return any(folded(cell.rpartition(":")[2]) in (*FLAG_TYPES, *TYPE_NAMES) for cell in row.cells if ":" in cell)


def _shape(cell: str) -> str:
    return _VARYING.sub(lambda found: "@" if "@" in found[0] else "0", cell[:200])

"""CSV as spreadsheets save it, read a row at a time.

    with open_table(path, known=["flag", "count"]) as table:
        count = table.require("count")
        for row in table:
            table.value(row, count, "integer")

Cells are text without their padding, unless the header gives a type, as `age:integer` does.
"""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from tck.files.numbers import real_number, whole_number
from tck.files.text import BOM, MEGABYTE, encoding_of, reason_of
from tck.model.errors import SetupError, suggest
from tck.model.flags import TARGETING_KEY
from tck.model.observations import Context
from tck.model.values import FLAG_TYPES, FlagType, parse, show

DELIMITERS = ",;\t|"
LINES_SEARCHED_FOR_HEADER = 50
_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\s*', re.IGNORECASE)
# A spreadsheet's row of sums, or the end of a block that was pasted from Markdown.
_FOOTER = re.compile(r"(Total|TOTAL|Grand [Tt]otal|Sum|SUM)[sS]?:?(\0[-\d\s.,'%]+)*|```")
_TYPE_NAMES = {"bool": "boolean", "int": "integer", "number": "float", "str": "string", "text": "string"}
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_SAVE_AS = 'Save it as "CSV UTF-8".'


@dataclass(frozen=True)
class Column:
    """`name` is spelled as in the header. `type` is None unless the header gives one."""

    index: int
    name: str
    type: FlagType | None


class Row(NamedTuple):
    """`line` is where the row starts. There is a cell at every column's index."""

    line: int
    cells: list[str]


class Table:
    """Its rows can be gone through once. Blank rows, repeats of the header and a closing total are passed over."""

    def __init__(self, path: Path, delimiter: str, header: Row, rows: Iterator[Row]) -> None:
        self.path = path
        self._delimiter = delimiter
        self._header = header
        self._rows = rows
        self.columns = _columns(path, header)
        self._key = self.find(TARGETING_KEY)

    def __iter__(self) -> Iterator[Row]:
        header = self._header.cells
        width = len(header)
        unnamed = [index for index, name in enumerate(header) if not name]
        for row in _without_footer(self._rows):
            cells = row.cells
            if len(cells) != width or unnamed:
                cells += [""] * (width - len(cells))
                if stray := next(filter(None, [*(cells[index] for index in unnamed), *cells[width:]]), None):
                    hint = f"Name every column, and put quotes around a cell that holds {show(self._delimiter)}."
                    raise self.error(row, f"the cell {show(stray, 40)} is in a column that has no name", hint)
            if cells != header:
                yield row

    def find(self, name: str) -> Column | None:
        """The column of that name, whatever its case, spaces, hyphens and underscores."""
        found = [column for column in self.columns if _folded(column.name) == _folded(name)]
        if len(found) > 1:
            raise self.error(self._header, f"both {found[0].name} and {found[1].name} could be the column {name}")
        return found[0] if found else None

    def require(self, name: str) -> Column:
        if column := self.find(name):
            return column
        names = ", ".join(show(column.name, 40) for column in self.columns[:20])
        raise self.error(self._header, f"there is no column {name}", f"The header has {names}.")

    def value(self, row: Row, column: Column, type: FlagType | None = None) -> Any:
        """The cell as a value of that type, or else of the header's type, or else as text."""
        text, type = row.cells[column.index], type or column.type or "string"
        try:
            if type == "integer":
                return whole_number(text, self._delimiter)
            return real_number(text, self._delimiter) if type == "float" else parse(text, type)
        except ValueError as error:
            raise self.error(row, f"column {column.name}: {error}") from None

    def context(self, row: Row) -> Context:
        """The column targetingKey is the key, always as text, and the others are attributes. Empty cells are absent."""
        cells, key = row.cells, self._key
        attributes = {
            column.name: self.value(row, column) if column.type else cells[column.index]
            for column in self.columns
            if column is not key and cells[column.index]
        }
        return Context((cells[key.index] or None) if key else None, attributes)

    def error(self, row: Row, cause: str, hint: str | None = None) -> SetupError:
        return SetupError(f"{self.path}:{row.line}: {cause}.", hint)


@contextmanager
def open_table(path: Path, known: Collection[str] = (TARGETING_KEY,)) -> Iterator[Table]:
    """`known` names columns that the header is likely to have, which tells it from the title rows above it."""
    with _open_text(path) as file:
        lines = _lines(file, path)
        top = list(islice(lines, LINES_SEARCHED_FOR_HEADER))
        delimiters = DELIMITERS
        if top and (declared := _SEP_LINE.fullmatch(top[0])) and declared[1] not in '"\r\n ':
            delimiters, top[0] = declared[1], "\n"
        delimiter, start = _find_header(path, top, delimiters, known)
        rows = _rows(path, chain(top[start - 1 :], lines), delimiter, start)
        yield Table(path, delimiter, next(rows), rows)


def _open_text(path: Path) -> TextIO:
    try:
        file = path.open("rb")
        start = file.peek(4)
    except (OSError, ValueError) as error:
        raise SetupError(f"Cannot read {path}: {reason_of(error)}.") from None
    if start.startswith(_WORKBOOKS):
        file.close()
        raise SetupError(f"{path} is a workbook or an archive, not CSV.", _SAVE_AS)
    # Bad bytes are let through, so that `_lines` can say on which line they are.
    return io.TextIOWrapper(file, encoding_of(start), errors="surrogateescape")


def _lines(file: TextIO, path: Path) -> Iterator[str]:
    number = 1
    try:
        while line := file.readline(MEGABYTE):
            if len(line) == MEGABYTE:
                raise SetupError(f"{path}:{number}: the line is longer than the limit of 1 MB.")
            if not line.isascii():
                line.encode()
                line = line.removeprefix(BOM)
            if "\0" in line:
                raise SetupError(f"{path}:{number}: this is not text.", _SAVE_AS)
            yield line.removeprefix("\x1a")  # DOS ended files so.
            number += 1
    except UnicodeError:
        # Windows has a code page for each region, and the file does not say which one it is in.
        raise SetupError(f"{path}:{number}: this is not {file.encoding.upper()} text.", _SAVE_AS) from None
    except OSError as error:
        raise SetupError(f"Cannot read {path}: {reason_of(error)}.") from None


def _rows(path: Path, lines: Iterable[str], delimiter: str, start: int = 1) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = start
    try:
        for raw in reader:
            # ="01234" is how an export keeps a spreadsheet from dropping the zero.
            cells = [cell[2:-1] if cell[:2] == '="' and cell[-1] == '"' else cell.strip() for cell in raw]
            if any(cells):
                yield Row(line, cells)
            line = start + reader.line_num
    except csv.Error as error:
        cause = "a quote is opened and never closed" if "end of data" in str(error) else f"this is not CSV: {error}"
        raise SetupError(f"{path}:{line}: {cause}.") from None


def _without_footer(rows: Iterator[Row]) -> Iterator[Row]:
    if (last := next(rows, None)) is None:
        return
    for row in rows:
        yield last
        last = row
    if not _FOOTER.fullmatch("\0".join(filter(None, last.cells))):
        yield last


def _find_header(path: Path, top: list[str], delimiters: str, known: Collection[str]) -> tuple[str, int]:
    """The delimiter and the line of the first row with the most known names, or else of the first that is no title."""
    wanted = {_folded(name) for name in known}
    candidates = []
    for delimiter in delimiters:
        rows: list[Row] = []
        with suppress(SetupError):  # The wrong delimiter, or the end of `top`, can break the quoting.
            rows.extend(_rows(path, top, delimiter))
        is_split = 2 * sum(len(row.cells) > 1 for row in rows) >= len(rows)
        for row in rows:
            cells = sum(map(bool, row.cells))
            names = len(wanted & {_folded(cell.partition(":")[0]) for cell in row.cells})
            is_wide = is_split and cells > 1 and _spans(row, rows)
            candidates.append(((names, is_wide, -row.line, cells), delimiter, row.line))
    if not candidates:
        next(_rows(path, top, delimiters[0]), None)
        raise SetupError(f"{path} is empty.")
    return max(candidates, key=lambda candidate: candidate[0])[1:]


def _spans(header: Row, rows: list[Row]) -> bool:
    """Whether most rows below have nothing in the columns that this row leaves unnamed."""
    named = {index for index, cell in enumerate(header.cells) if cell}
    below = [row for row in rows if row.line > header.line]
    fitting = sum(all(index in named for index, cell in enumerate(row.cells) if cell) for row in below)
    return 2 * fitting >= len(below)


def _columns(path: Path, header: Row) -> tuple[Column, ...]:
    columns: dict[str, Column] = {}
    for index, cell in enumerate(header.cells):
        if not cell:
            continue
        name, colon, suffix = (part.strip() for part in cell.rpartition(":"))
        type: Any = _TYPE_NAMES.get(suffix.lower(), suffix.lower())
        if colon and not (name and type in FLAG_TYPES):
            raise SetupError(
                f"{path}:{header.line}: {show(cell)} is not a name and a type.{suggest(suffix, FLAG_TYPES)}",
                f"The types are {', '.join(FLAG_TYPES)}. If the colon is part of the name, add :string.",
            )
        column = Column(index, name, type) if colon else Column(index, cell, None)
        if columns.setdefault(column.name.casefold(), column) is not column:
            raise SetupError(f"{path}:{header.line}: the column {show(column.name)} appears twice.")
    return tuple(columns.values())


def _folded(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).casefold()

"""Reads CSV as spreadsheets save it, one row at a time.

    with open_table(path, required=["flag", "count"]) as table:
        count = table.require("count")
        for row in table:
            table.value(row, count, "integer")

Cells are text without their padding, unless the header gives a type, as `age:integer` does.
"""

from __future__ import annotations

import csv
import difflib
import io
import math
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from decimal import Decimal
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from tck.core.errors import SetupError, folded, suggest
from tck.core.flags import TARGETING_KEY
from tck.core.observations import Context
from tck.core.values import FLAG_TYPES, FlagType, parse, show
from tck.files.text import BOM, MEGABYTE, encoding_of, note_input, reason_of

_LONGEST_NUMBER = 100  # Far more digits than a flag holds. It bounds the time that the patterns take.
_SPACES = str.maketrans(dict.fromkeys("\u00a0\u202f\u2009\u2019'", " ") | {"\u2212": "-"})
_PLAIN = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d{1,3})?", re.ASCII)
# Groups of three, or of two before the last three as in India; then decimals after the other mark.
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([ .,])((\d{3}\1)*|(\d{2}\1)+)\d{3}((?!\1)[.,]\d+)?", re.ASCII)

_TYPE_NAMES = {"bool": "boolean", "int": "integer", "number": "float", "str": "string", "text": "string"}
_DELIMITERS = ",;\t|"
_LINES_SEARCHED_FOR_HEADER = 50  # They are held in memory, and split once for each delimiter.
# Each row stands for a copy of the header's names. No real file comes near this ratio to its own size.
_MAX_EXPANSION = 100
_FREE_EXPANSION = 64 * MEGABYTE  # The ratio applies only beyond this, so small files always pass.
_MAX_COLUMNS = 20_000  # More than a spreadsheet holds.
_LEAST_ALIKE = 0.5  # Names that share less are alike only by chance.
_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\s*', re.IGNORECASE)
_TOTAL = re.compile(r"((grand )?total|sum)s?:?", re.IGNORECASE)
_TITLE_START = re.compile(r"#|[A-Z][a-z]+\b(?![-.@])")
_FENCE = re.compile(r"```\w*\s*")  # Around a block that was pasted from Markdown.
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_SAVE_AS = 'Save it as "CSV UTF-8".'


class Row(NamedTuple):
    """A row of cells. `line` is where it starts. There is a cell at every column's index."""

    line: int
    cells: list[str]


@dataclass(frozen=True)
class Column:
    """A named column. `name` is spelled as in the header. `type` is None unless the header gives one."""

    index: int
    name: str
    type: FlagType | None


class CsvTable:
    """A header and its rows, which can be iterated once. Blank rows and repeats of the header are skipped."""

    def __init__(self, path: Path, delimiter: str, header: Row, rows: Iterator[Row], required: Sequence[str]) -> None:
        self.path = path
        self.header = header
        self._delimiter = delimiter
        self._rows = rows
        self.columns = _columns(path, header)
        self._key = self.find(TARGETING_KEY)
        self._required = self.find(required[0])

    def __iter__(self) -> Iterator[Row]:
        return self.rows()

    def rows(self, is_data: Callable[[Row], bool] = lambda row: False) -> Iterator[Row]:
        """Refuses a last row that is called Total or Sum, unless `is_data` accepts it."""
        header = self.header.cells
        width, names = len(header), set(header)
        unnamed = [index for index, name in enumerate(header) if not name]
        header_size, room = sum(map(len, header)) + width, _FREE_EXPANSION
        for row, following in pairwise(chain(self._rows, [None])):
            assert row
            cells = row.cells
            room += _MAX_EXPANSION * (len(cells) + sum(map(len, cells))) - header_size
            if room < 0:
                raise self.error(row, f"the header is longer than the limit of {_MAX_EXPANSION} times a row's length")
            cells += [""] * (width - len(cells))
            if following is None and _TOTAL.fullmatch(label := next(filter(None, cells))) and not is_data(row):
                cause = f"{show(label)} could be a row of data, or a total"
                raise self.error(row, cause, "Delete a total. Move a row of data further up.")
            if (unnamed or len(cells) > width) and (
                stray := next(filter(None, [*(cells[index] for index in unnamed), *cells[width:]]), None)
            ):
                hint = f"Name every column, and put quotes around a cell that holds {show(self._delimiter)}."
                raise self.error(row, f"the cell {show(stray, 40)} is in a column that has no name", hint)
            if cells[0] not in names or set(cells[:width]) != names:
                yield row
            elif cells[:width] != header or not (self._required or len(self.columns) > 1):
                hint = "Join only files with the same header. If this is data, give a column a type, as in plan:string."
                raise self.error(row, f"this could be a row of data, or a header like line {self.header.line}", hint)

    def find(self, name: str) -> Column | None:
        """The column of that name, ignoring case, spaces, hyphens and underscores."""
        found = [column for column in self.columns if folded(column.name) == folded(name)]
        if len(found) > 1:
            raise self.error(self.header, f"both {found[0].name} and {found[1].name} could be the column {name}")
        return found[0] if found else None

    def require(self, name: str) -> Column:
        if column := self.find(name):
            return column
        names = ", ".join(show(column.name, 40) for column in self.columns[:20])
        raise self.error(self.header, f"there is no column {name}", f"The header has {names}.")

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
        """Builds a context from a row. Columns other than targetingKey are attributes, and empty cells are absent."""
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
def open_table(
    path: Path, required: Sequence[str] = (TARGETING_KEY,), attributes: Collection[str] | None = None
) -> Iterator[CsvTable]:
    """Opens a CSV file. Its header is the first row that names the column `required[0]`, and rows above it are titles.

    With `attributes` that column is optional: the header may instead name one of them, or give a column a type.
    """
    with _open_text(path) as file:
        lines = _lines(file, path)
        top = list(islice(lines, _LINES_SEARCHED_FOR_HEADER))
        delimiters = _DELIMITERS
        if top and (declared := _SEP_LINE.fullmatch(top[0])) and declared[1] not in '"\r\n ':
            delimiters, top[0] = declared[1], "\n"
        splits: dict[str, list[Row]] = {delimiter: [] for delimiter in delimiters}
        for delimiter, split in splits.items():
            with suppress(SetupError):  # The wrong delimiter, or the end of `top`, can break the quoting.
                split.extend(_rows(path, top, delimiter))
        if not any(splits.values()):
            next(_rows(path, top, delimiters[0]), None)
            raise SetupError(f"{path} is empty.")
        delimiter, header = _find_header(path, splits, required[0], attributes)
        _refuse_data_above(path, splits[delimiter], header, delimiter)
        rows = _rows(path, chain(top[header.line - 1 :], lines), delimiter, header.line)
        yield CsvTable(path, delimiter, next(rows), rows, required)


def _find_header(
    path: Path, splits: Mapping[str, list[Row]], key: str, attributes: Collection[str] | None
) -> tuple[str, Row]:
    """The delimiter and the header. `splits` holds the first rows as each delimiter splits them."""
    rows = [(delimiter, row) for delimiter, split in splits.items() for row in split]
    first = min(rows, key=lambda pair: (pair[1].line, -_width(pair[1])))[1]
    # Rows of one cell come last, since a title such as "Plan" can stand above a header with that column.
    rows.sort(key=lambda pair: (_width(pair[1]) == 1, pair[1].line, -_width(pair[1])))
    wanted = set(map(folded, attributes or ()))

    def names_the_key(cell: str) -> bool:
        return folded(cell.partition(":")[0]) == folded(key)

    def names_an_attribute(cell: str) -> bool:
        name, _, type = cell.partition(":")
        return folded(name.partition(".")[0]) in wanted or folded(type) in (*FLAG_TYPES, *_TYPE_NAMES)

    for is_name in (names_the_key,) if attributes is None else (names_the_key, names_an_attribute):
        for delimiter, row in rows:
            if any(map(is_name, row.cells)):
                return delimiter, row
    cause = f"there is no column {key}" + " and none that the flags' rules read" * (attributes is not None)
    hint = f"The first row has {', '.join(show(cell, 40) for cell in first.cells[:20])}."
    if attributes is not None:
        hint += " If that is the header, map a column to an attribute, or give one a type, as in plan:string."
        nearest = ((name, nearest_column(name, first.cells)) for name in dict.fromkeys([key, *sorted(attributes)]))
        hint += "".join([f" The nearest to {name} is {show(cell, 40)}." for name, cell in nearest if cell][:3])
    raise SetupError(f"{path}:{first.line}: {cause}, so the file has no header.", hint)


def nearest_column(path: str, columns: Iterable[str]) -> str | None:
    """Returns the column that may be meant. "Plan name" is nearer to plan than "pan" is."""
    word = folded(path.rpartition(".")[2])

    def likeness(column: str) -> float:
        name = folded(column)
        is_part = word in name or (len(name) > 2 and name in word) or (path == TARGETING_KEY and name.endswith("id"))
        return is_part + max(difflib.SequenceMatcher(None, one, name).ratio() for one in (word, folded(path)))

    best = max(sorted(columns), key=likeness, default=None)
    return best if best is not None and likeness(best) >= _LEAST_ALIKE else None


def _refuse_data_above(path: Path, rows: list[Row], header: Row, delimiter: str) -> None:
    """Refuses a row above the header that is not written as a title. Sorting a file can move its header down."""
    position = rows.index(header)
    above, first_row = rows[:position], rows[position + 1 : position + 2]
    if not above or above[-1].line + 1 < header.line:
        return
    for row in above:
        is_sentence = " " in delimiter.join(row.cells)
        is_like_data = _width(row) == _width(header) and not is_sentence and any(map(_starts_like_a_title, first_row))
        if not (_width(row) == 1 < _width(header) or (_starts_like_a_title(row) and not is_like_data)):
            text = show(delimiter.join(row.cells), 60)
            raise SetupError(
                f"{path}:{row.line}: {text} could be a title, or a row of data above the header on line {header.line}.",
                "Move the header to the top. If this is a title, put an empty row between it and the header.",
            )


def _width(row: Row) -> int:
    return sum(map(bool, row.cells))


def _starts_like_a_title(row: Row) -> bool:
    return bool(_TITLE_START.match(next(filter(None, row.cells))))


def _open_text(path: Path) -> TextIO:
    try:
        file = path.open("rb")
        start = file.peek(4)
        note_input(path)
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
            if len(raw) > _MAX_COLUMNS:
                raise SetupError(f"{path}:{line}: the row has more than the limit of {_MAX_COLUMNS:,} cells.")
            # ="01234" is how an export keeps a spreadsheet from dropping the zero.
            cells = [cell[2:-1] if cell[:2] == '="' and cell[-1] == '"' else cell.strip() for cell in raw]
            if any(cells) and not (len(cells) == 1 and _FENCE.fullmatch(cells[0])):
                yield Row(line, cells)
            line = start + reader.line_num
    except csv.Error as error:
        cause = "a quote is opened and never closed" if "end of data" in str(error) else f"this is not CSV: {error}"
        raise SetupError(f"{path}:{line}: {cause}.") from None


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


def whole_number(text: str, delimiter: str) -> int:
    """Parses an integer in any locale, or raises ValueError. The file's `delimiter` decides what "1.500" can mean."""
    decimal, grouped = _readings(text)
    if decimal is not None and grouped is not None and "." in text and delimiter == ",":
        raise _ambiguous(text, decimal, grouped)
    number = decimal if grouped is None else grouped
    if number is None or number != number.to_integral_value():
        raise ValueError(f"{show(text)} is not a whole number")
    if "e" in text.lower() and int(number.as_tuple().exponent) > 0:
        raise ValueError(f"{show(text)} may have been rounded by a spreadsheet: write all its digits")
    return int(number)


def real_number(text: str, delimiter: str) -> float:
    """Parses a float in any locale, or raises ValueError. The file's `delimiter` decides what "1.500" can mean."""
    decimal, grouped = _readings(text)
    if decimal is not None and grouped is not None and ("," in text or delimiter == ";"):
        raise _ambiguous(text, decimal, grouped)
    number = grouped if decimal is None else decimal
    if number is None or not math.isfinite(number):
        raise ValueError(f"{show(text)} is not a number")
    return float(number)


def _readings(text: str) -> tuple[Decimal | None, Decimal | None]:
    """Parses a number twice: with its separator as a decimal mark, and with it as a thousands separator."""
    if len(text) > _LONGEST_NUMBER:
        return None, None
    text = text.translate(_SPACES)
    groups = _GROUPED.fullmatch(text)
    return (
        Decimal(text.replace(",", ".")) if _PLAIN.fullmatch(text) else None,
        Decimal(text.replace(groups[1], "").replace(",", ".")) if groups else None,
    )


def _ambiguous(text: str, decimal: Decimal, grouped: Decimal) -> ValueError:
    return ValueError(f"{show(text)} could be {grouped} or {decimal.normalize():f}: write {grouped} or {decimal}0")

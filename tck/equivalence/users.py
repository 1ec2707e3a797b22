"""Reads files of contexts, such as an export of users, and maps their columns to the attributes that rules read."""

from __future__ import annotations

import functools
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal, NamedTuple

from tck.core.errors import BadMember, SetupError, folded, meant_by
from tck.core.flags import TARGETING_KEY, is_numeral
from tck.core.privacy import has_address
from tck.core.values import FLAG_TYPES, MAX_DEPTH, FlagType, show
from tck.equivalence.cases import MissingAttribute, context_from
from tck.files.lines import read_lines
from tck.files.tables import Column, CsvTable, Row, nearest_column, open_table
from tck.files.text import MEGABYTE, read_text

FILE_LIMIT = 256 * MEGABYTE  # 250 bytes for each of a million cases.
_TABLES = (".csv", ".tsv", ".txt")
_LINES = (".ndjson", ".jsonl")


class ColumnMapping(NamedTuple):
    """Makes a column, or a member of each line, fill an attribute."""

    column: str
    attribute: str
    type: FlagType | None = None

    @classmethod
    def of(cls, column: str, target: str) -> ColumnMapping:
        """`target` is an attribute, and may have a type, as in seats:integer. Raises ValueError."""
        attribute, colon, type = (part.strip() for part in target.partition(":"))
        if not column.strip() or not all(attribute.split(".")):
            raise ValueError(f"{show(f'{column}={target}', 60)} is not a column and an attribute, as in Plan name=plan")
        if colon and type not in FLAG_TYPES:
            raise ValueError(f"the type {show(type, 40)} is none of {', '.join(FLAG_TYPES)}")
        return cls(column.strip(), attribute, type if colon else None)  # type: ignore[arg-type]


# What the rules take an attribute for. A "number" is whole if it can be, and a "switch" is a boolean if it is one.
Expected = Literal["number", "boolean", "switch"]


class _Source(NamedTuple):
    """A column, and the keys that lead to its cell in a context."""

    column: Column
    place: tuple[str, ...]
    type: FlagType | Expected | None


@dataclass
class ContextFile:
    """A CSV or NDJSON file of contexts.

    `paths` are what the flags' rules read, such as plan or user.country. `types` are for CSV columns that have none.
    """

    path: Path
    paths: Collection[str]
    mappings: Sequence[ColumnMapping] = ()
    types: Mapping[str, Expected] = field(default_factory=dict)
    names: set[str] = field(default_factory=set)  # Of the columns that were read.
    mapped: set[str] = field(default_factory=set)  # Those that a mapping has used.
    _given: dict[str, str] = field(default_factory=dict)  # The column of each path that the file gives.

    def __iter__(self) -> Iterator[tuple[int, dict[str, Any]]]:
        """Yields each context with its line."""
        return self._rows() if is_table(self.path) else self._lines()

    def missing(self, paths: Collection[str], name: str) -> Iterator[MissingAttribute]:
        """After the file was read, yields those of the paths that it lacks, and the key if a column may be it."""
        spare = {column: path for path, column in self._given.items() if path not in (*self.paths, TARGETING_KEY)}
        for path in dict.fromkeys([*paths, TARGETING_KEY]):
            is_given = any(f"{path}.".startswith(f"{given}.") or given.startswith(f"{path}.") for given in self._given)
            if not is_given and ((nearest := nearest_column(path, spare)) or path in paths):
                yield MissingAttribute(attribute=path, file=name, nearest=nearest)

    def _rows(self) -> Iterator[tuple[int, dict[str, Any]]]:
        attributes = {name.partition(".")[0] for name in (*self.paths, *(one.column for one in self.mappings))}
        with open_table(self.path, attributes=attributes) as table:
            with on_line(self.path, table.header.line):
                sources = self._sources(table, attributes)
            self._given = {".".join(source.place): source.column.name for source in sources}
            for row in table:
                context: dict[str, Any] = {}
                for source in sources:
                    if row.cells[source.column.index]:
                        _put(context, source.place, _cell(table, row, source))
                yield row.line, context

    def _sources(self, table: CsvTable, attributes: Collection[str]) -> list[_Source]:
        key, names = table.find(TARGETING_KEY), [column.name for column in table.columns]
        if not key and (datum := next((name for name in names if has_address(name) or is_numeral(name)), None)):
            kind = "an e-mail address" if has_address(datum) else show(datum)
            raise ValueError(
                f"{kind} is not the name of a column, so the file has no header. Add one as its first row."
            )
        named = []
        for mapping in self.mappings:
            if column := table.find(mapping.column):
                named.append((column, mapping.attribute, mapping.type))
                self.mapped.add(mapping.column)
        self.names.update(names)
        filled, moved = {folded(name) for _, name, _ in named}, {column for column, _, _ in named}
        read = {path.casefold() for path in self.paths}
        # A column that fills another attribute keeps its own too, if a rule reads that.
        kept = [
            c for c in table.columns if folded(c.name) not in filled and (c not in moved or c.name.casefold() in read)
        ]
        named += [(column, TARGETING_KEY if column is key else column.name, None) for column in kept]
        if TARGETING_KEY not in (name for _, name, _ in named):
            _refuse_misspelt_key((name for _, name, _ in named), attributes)
        places = _places_of([name for _, name, _ in named], {*self.paths, *(m.attribute for m in self.mappings)})
        sources = []
        for (column, name, type), place in zip(named, places, strict=True):
            given = "string" if name == TARGETING_KEY else type or column.type
            sources.append(_Source(column, place, given or self.types.get(".".join(place))))
        return sources

    def _lines(self) -> Iterator[tuple[int, dict[str, Any]]]:
        attributes = {path.partition(".")[0] for path in self.paths}
        for line, data in json_lines(self.path):
            with on_line(self.path, line):
                if isinstance(data, dict):
                    self.names.update(data)
                    data = self._renamed(data)
                check_context(data, attributes)
            self._given |= {name: name for name in _paths_in(data)}
            yield line, data

    def _renamed(self, data: dict[str, Any]) -> dict[str, Any]:
        moved = {mapping.column for mapping in self.mappings if mapping.column not in self.paths}
        context = {name: value for name, value in data.items() if name not in moved}
        for column, attribute, type in self.mappings:
            if column in data:
                if type:
                    raise ValueError(f"JSON has types of its own, so map {show(column, 60)} without one.")
                self.mapped.add(column)
                is_serial = attribute == TARGETING_KEY and isinstance(data[column], int)
                _put(context, attribute.split("."), str(data[column]) if is_serial else data[column])
        return context


def _cell(table: CsvTable, row: Row, source: _Source) -> Any:
    text, type = row.cells[source.column.index], source.type
    if type == "number":
        number = table.value(row, source.column, "integer" if text.lstrip("-").isdigit() else "float")
        return int(number) if number % 1 == 0 else number
    if type == "switch":
        type = "boolean" if text.lower() in ("true", "false") else "string"
    return table.value(row, source.column, type)


def _put(context: dict[str, Any], place: Sequence[str], value: Any) -> None:
    for key in place[:-1]:
        if not isinstance(context := context.setdefault(key, {}), dict):
            raise ValueError(f"{'.'.join(place)} cannot be filled, since {key} is not an object.")
    context[place[-1]] = value


def _paths_in(context: dict[str, Any]) -> Iterator[str]:
    for name, value in context.items():
        if isinstance(value, dict) and value and "$datetime" not in value:
            yield from (f"{name}.{path}" for path in _paths_in(value))
        elif value is not None:
            yield name


def refuse_unused(mappings: Iterable[ColumnMapping], files: Sequence[ContextFile]) -> None:
    """After the files were read, refuses a mapping whose column none of them has."""
    names = {name for file in files for name in file.names}
    for column, _, _ in mappings:
        if not any(column in file.mapped for file in files):
            hint = f"The nearest is {show(nearest)}." if (nearest := nearest_column(column, names)) else None
            raise SetupError(f"There is no column {show(column, 60)} in {', '.join(str(f.path) for f in files)}.", hint)


@contextmanager
def on_line(path: Path, line: int) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise SetupError(f"{path}:{line}: {error}") from None


def is_table(path: Path) -> bool:
    if path.suffix.lower() not in (*_TABLES, *_LINES):
        raise SetupError(f"{path} is neither CSV nor NDJSON.", "Save it as one, and end its name in .csv or .ndjson.")
    return path.suffix.lower() in _TABLES


def json_lines(path: Path) -> Iterator[tuple[int, Any]]:
    return read_lines(read_text(path, FILE_LIMIT).split("\n"), path)


def check_context(data: Any, attributes: Collection[str] = ()) -> None:
    """Raises ValueError unless `context_from` can take it. `attributes` are those that the flags' rules read."""
    if not isinstance(data, dict):
        raise ValueError("a context must be an object.")
    if (key := data.get(TARGETING_KEY)) is not None and not isinstance(key, str):
        raise ValueError(f"{TARGETING_KEY} must be text. Put it in quotes.")
    if key is None:
        _refuse_misspelt_key(data, attributes)
    if dict in map(type, data.values()):
        for name, value in data.items():
            for member in value if isinstance(value, dict) else ():
                if member[:1] == "$" and value.keys() != {"$datetime"} and meant_by(member, ["$datetime"]):
                    raise BadMember(f'a time is written {{"$datetime": "…"}}, and {show(name, 40)} is not.', member)
        context_from(data)


def _refuse_misspelt_key(names: Iterable[str], attributes: Collection[str]) -> None:
    """Refuses a name that looks like the targeting key, unless the flags' rules read it."""
    for name in names:
        if _resembles_key(name) and name not in attributes:
            raise BadMember(
                f"{name} would be an ordinary attribute. The targeting key is spelled {TARGETING_KEY}.", name
            )


@functools.lru_cache(maxsize=1024)
def _resembles_key(name: str) -> bool:
    return name != TARGETING_KEY and folded(name) != "targeting" and bool(meant_by(name, [TARGETING_KEY], 0.85))


def _places_of(columns: Sequence[str], paths: Collection[str]) -> list[tuple[str, ...]]:
    """Returns the keys that lead to each column's cell in a context, in the spelling that the rules use.

    A dot nests only under an attribute that a rule reaches into, since a vendor's attribute may have a dot in its name.
    """
    known = {tuple(parts[:n]) for parts in (path.split(".") for path in paths) for n in range(1, len(parts) + 1)}
    structures = {place[0].casefold() for place in known if len(place) > 1}
    spellings = {(*place[:-1], place[-1].casefold()): place for place in sorted(known)}
    places = []
    for column in columns:
        parts = [part.strip() for part in column.split(".")]
        if parts[0].casefold() not in structures:
            parts = [column]
        elif not all(parts) or len(parts) > MAX_DEPTH:
            raise ValueError(f"the column {show(column, 60)} is not a path such as user.country.")
        place: tuple[str, ...] = ()
        for part in parts:
            place = (
                (*place, part) if (*place, part) in known else spellings.get((*place, part.casefold()), (*place, part))
            )
        places.append(place)
    for (one, outer), (another, inner) in pairwise(sorted(zip(columns, places, strict=True), key=lambda item: item[1])):
        if inner[: len(outer)] == outer:
            raise ValueError(f"the columns {show(one, 60)} and {show(another, 60)} both fill {'.'.join(outer)}.")
    return places

"""Reads fixtures, and the files of flags and contexts that they name."""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from tck.core.answers import Question
from tck.core.errors import BadMember, SetupError, meant_by, suggest
from tck.core.flags import TARGETING_KEY, FlagSet
from tck.core.values import FLAG_TYPES, FlagType, show, type_of
from tck.equivalence.cases import Case, Fixture, check_context, refuse_misspelt_key
from tck.files.documents import place_of, read_flags, read_json
from tck.files.lines import read_lines
from tck.files.models import refuse_unknown_version
from tck.files.tables import open_table
from tck.files.text import HOW_TO_HIDE, MEGABYTE, files_in, is_misnamed, read_text

FILE_LIMIT = 256 * MEGABYTE
QUESTION_KEYS = ("flag", "type", "default")
REMARKS = ("$comment", "description")

_TABLES = (".csv", ".tsv", ".txt")
_LINES = (".ndjson", ".jsonl")

_canonical = json.JSONEncoder(sort_keys=True, check_circular=False).encode


def digest_of(value: Any) -> str:
    """The order of keys does not count. True, 1 and 1.0 do."""
    return hashlib.sha256(_canonical(value).encode()).hexdigest()[:12]


def refuse_unknown_keys(data: Any, known: frozenset[str]) -> None:
    """Like all that take one parsed value here, it raises ValueError, and the caller names the place."""
    if not isinstance(data, dict):
        raise ValueError("it must be an object.")
    if not known.issuperset(data):
        key = min(data.keys() - known)
        raise BadMember(f"unknown key {show(key, 60)}.{suggest(key, known)}", key)


def question_from(data: dict[str, Any]) -> Question:
    for key in QUESTION_KEYS:
        if key not in data:
            raise ValueError(f'"{key}" is missing.')
    flag, type, default = data["flag"], _flag_type(data["type"]), data["default"]
    if not isinstance(flag, str) or not flag:
        raise ValueError('"flag" must be the key of a flag, as text.')
    given = type_of(default)
    # JSON has one kind of number, and tools write 10.0 as 10 and the other way round.
    if (given, type) == ("integer", "float") and abs(default) <= 2**53:
        return Question(flag, type, float(default))
    if (given, type) == ("float", "integer") and default.is_integer():
        return Question(flag, type, int(default))
    if given != type:
        raise ValueError(f"the default {show(default, 40)} is not of type {type}.")
    return Question(flag, type, default)


def listed_question(data: Any) -> Question:
    refuse_unknown_keys(data, frozenset({*QUESTION_KEYS, *REMARKS}))
    return question_from(data)


def read_questions(path: Path) -> Iterator[Question]:
    if _is_table(path):
        with open_table(path, QUESTION_KEYS) as table:
            flag, type, default = map(table.require, QUESTION_KEYS)
            for row in table:
                try:
                    kind = _flag_type(row.cells[type.index])
                    given = {"flag": row.cells[flag.index], "type": kind, "default": table.value(row, default, kind)}
                    yield question_from(given)
                except ValueError as error:
                    raise SetupError(f"{path}:{row.line}: {error}") from None
        return
    for line, data in _values(path):
        try:
            yield listed_question(data)
        except ValueError as error:
            raise SetupError(f"{path}:{line}: {error}") from None


def read_contexts(path: Path, attributes: Collection[str]) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each with its line. A column that is one of the `attributes` in another case takes that spelling."""
    if _is_table(path):
        with open_table(path, likely=attributes) as table:
            if not table.find(TARGETING_KEY):
                try:
                    refuse_misspelt_key([column.name for column in table.columns], attributes)
                except ValueError as error:
                    raise SetupError(f"{path}:{table.header.line}: {error}") from None
            spellings = {name.casefold(): name for name in sorted(attributes)}
            names = {
                c.name: spellings.get(c.name.casefold(), c.name) for c in table.columns if c.name not in attributes
            }
            for row in table:
                yield row.line, {names.get(name, name): cell for name, cell in table.context(row).flat().items()}
        return
    for line, data in _values(path):
        try:
            check_context(data, attributes)
            yield line, data
        except ValueError as error:
            raise SetupError(f"{path}:{line}: {error}") from None


def _flag_type(name: Any) -> FlagType:
    for type in FLAG_TYPES:
        if isinstance(name, str) and name.lower() == type:
            return type
    raise ValueError(f"the type {show(name, 40)} is none of {', '.join(FLAG_TYPES)}.")


def _is_table(path: Path) -> bool:
    if path.suffix.lower() not in (*_TABLES, *_LINES):
        raise SetupError(f"{path} is neither CSV nor NDJSON.", "Save it as one, and end its name in .csv or .ndjson.")
    return path.suffix.lower() in _TABLES


def _values(path: Path) -> Iterator[tuple[int, Any]]:
    return read_lines(read_text(path, FILE_LIMIT).split("\n"), path)


T = TypeVar("T")

MAX_CASES = 1_000_000

_KEYS = frozenset({"version", "flags", "cases", "cross", "$evaluators", "metadata", "$schema", *REMARKS})
_CASE_KEYS = frozenset({"id", *QUESTION_KEYS, "context", "expectsDefault", *REMARKS})
_SHAPE = 'A fixture is a JSON file such as {"cases": [{"id": "a", "flag": "b", "type": "boolean", "default": false}]}.'
_OTHER_SUFFIXES = (".jsonc", ".json5", ".hjson", ".json.txt", ".ndjson", ".jsonl", ".csv", ".tsv")
_FIXTURE_CONTENT = re.compile(
    r"""\A\ufeff?\s*(//.*\n\s*)*\{(?s:.*)["'](cases|cross)["']\s*:\s*[\[{]"""  # JSON
    r"|^\ufeff?(cases|cross)\s*(:\s*(\#.*\n\s*)*(-\s+)?([\[{]|\w+:)|=\s*[\[{])"  # YAML, or TOML on one line
    r"|^\ufeff?\[\[?(cases|cross)\]\]?\s*$",  # TOML
    re.MULTILINE,
)
_ZEROS: dict[str, Any] = {"boolean": False, "string": "", "integer": 0, "float": 0.0, "object": {}}


def read_fixtures(location: Path) -> list[Fixture]:
    """One file, or every JSON file at any depth of a folder but those that only hold another fixture's flags."""
    folder = location if location.is_dir() else location.parent
    files = [location] if location.is_file() else files_in(location)
    documents = {p: read_json(p, FILE_LIMIT) for p in files if p == location or p.name.lower().endswith(".json")}
    named = {file for path, document in documents.items() for file in _files_named(path, document)}
    fixtures: dict[str, Fixture] = {}
    room = MAX_CASES
    for path, document in documents.items():
        if path.resolve() not in named or _asking_member(document):
            name = path.relative_to(folder).with_suffix("").as_posix()
            if name in fixtures:
                raise SetupError(f"{folder} has two fixtures called {name}.", "Rename one.")
            fixtures[name] = _Reader(path, document, room).fixture(name)
            room -= len(fixtures[name].cases)
    for path in files:
        if path not in documents and path.resolve() not in named and is_misnamed(path, _OTHER_SUFFIXES, _FIXTURE_CONTENT):
            hint = f'A fixture is JSON in a .json file, and names other files in "flags" or "cross". {HOW_TO_HIDE}'
            raise SetupError(f"{path} would not be read: it is no .json file, and no fixture names it.", hint)
    if not fixtures:
        raise SetupError(f"There are no fixtures in {location}, so nothing can be compared.", _SHAPE)
    return [fixtures[name] for name in sorted(fixtures)]


def _files_named(path: Path, document: Any) -> Iterator[Path]:
    if isinstance(document, dict):
        cross = document["cross"] if isinstance(document.get("cross"), dict) else {}
        for name in (document.get("flags"), cross.get("flags"), cross.get("contexts")):
            if isinstance(name, str) and "\0" not in name:
                yield Path(os.path.realpath(path.parent / name))


def _asking_member(document: Any) -> str | None:
    """The member that makes a fixture of a flagd document, even if it is misspelt."""
    names = document if isinstance(document, dict) else ()
    return next((name for name in names if meant_by(name, ("cases", "cross"))), None)


class _Reader:
    """`room` is how many cases the limit still allows."""

    def __init__(self, path: Path, document: Any, room: int) -> None:
        self._path, self._document, self._room = path, document, room
        self._at("", self._refuse_bad_shape, document)
        self._flags = self._at("flags: ", self._read_flags, document.get("flags"))
        self._definitions = {key: digest_of(flag.to_flagd()) for key, flag in (self._flags or {}).items()}
        self._shared = self._flags and digest_of(self._flags.without(self._flags).to_flagd())
        self._attributes = set(_attributes_in(self._flags and self._flags.to_flagd()))
        self._known: dict[str, tuple[Question, str]] = {}
        self._contexts: dict[str, tuple[dict[str, Any], str]] = {}

    def fixture(self, name: str) -> Fixture:
        listed = self._at("cases: ", _list, self._document.get("cases", []))
        self._make_room(len(listed))
        cases: list[Case] = []
        try:
            cases.extend(map(self._case, listed))
        except ValueError as error:
            id = failed.get("id") if isinstance(failed := listed[len(cases)], dict) else None
            place = f"case {len(cases) + 1}" + (f" ({show(id, 60)})" if isinstance(id, str) else "")
            raise self._error(f"{place}: ", error) from None
        if "cross" in self._document:
            cases += self._at("cross: ", self._crossed, self._document["cross"])
        if not cases:
            raise SetupError(f"{self._path} has no cases, so nothing can be compared.", _SHAPE)
        cases.sort(key=lambda case: case.id)
        for case, following in zip(cases, islice(cases, 1, None), strict=False):
            if case.id == following.id:
                raise SetupError(
                    f"{self._path}: the case id {show(case.id)} is a duplicate.", "Give each case its own."
                )
        return Fixture(name, self._flags, cases)

    def _at(self, place: str, read: Callable[[Any], T], data: Any) -> T:
        try:
            return read(data)
        except ValueError as error:
            raise self._error(place, error) from None

    def _error(self, place: str, cause: ValueError) -> SetupError:
        stop = "" if str(cause).endswith((".", "?")) else "."
        return SetupError(f"{place_of(cause, self._path)}: {place}{cause}{stop}")

    def _refuse_bad_shape(self, document: Any) -> None:
        refuse_unknown_keys(document, _KEYS)
        refuse_unknown_version(document, self._path)

    def _read_flags(self, given: Any) -> FlagSet | None:
        # A whole flagd document may be pasted in, or only its flags.
        inner = given.get("flags") if isinstance(given, dict) else None
        is_pasted = isinstance(inner, dict) and "variants" not in inner
        if is_pasted and (name := _asking_member(given)):
            raise BadMember(f"{show(name)} is inside the flagd document, and belongs beside it", "flags", name)
        if is_pasted or isinstance(given, str) or not given:
            for name in ("$evaluators", "metadata"):
                if self._document.get(name):
                    raise BadMember(f"{show(name)} would be ignored here. It belongs with the flags' definitions", name)
        if isinstance(given, str):
            return read_flags(self._path.parent / given)
        if not given and isinstance(given, (dict, type(None))):
            return None
        return FlagSet.from_flagd(given if is_pasted else self._document)

    def _case(self, data: Any) -> Case:
        refuse_unknown_keys(data, _CASE_KEYS)
        id, expects_default = data.get("id"), data.get("expectsDefault", False)
        if type(id) not in (str, int) or not str(id).strip():
            raise ValueError('it needs an "id", as text')
        if not isinstance(expects_default, bool):
            raise ValueError('"expectsDefault" must be true or false')
        spelling = repr((data.get("flag"), data.get("type"), data.get("default")))
        if spelling not in self._known:
            question = question_from(data)
            self._known[spelling] = question, self._digest(question)
        question, digest = self._known[spelling]
        if (context := data.get("context")) is not None:
            context, of_context = self._context(context)
            digest += of_context
        return Case(str(id), question, context, digest, expects_default)

    def _context(self, data: Any) -> tuple[dict[str, Any], str]:
        """With its digest. Cases repeat their contexts, and equal ones become one object."""
        if (spelling := repr(data)) not in self._contexts:
            check_context(data, self._attributes)
            self._contexts[spelling] = data, digest_of(data)
        return self._contexts[spelling]

    def _crossed(self, cross: Any) -> list[Case]:
        refuse_unknown_keys(cross, frozenset({"flags", "contexts", *REMARKS}))
        if not isinstance(file := cross.get("contexts"), str):
            raise ValueError('"contexts" must name a CSV or NDJSON file')
        questions = self._questions(cross.get("flags"))
        # A digest names a context: it shows none of its values, and stays when lines are added or sorted.
        contexts: dict[str, tuple[dict[str, Any], str]] = {}
        for line, context in read_contexts(self._path.parent / file, self._attributes):
            if (name := digest_of(context)) not in contexts:
                contexts[name] = context, f"{file}:{line}"
                self._make_room(len(questions))
        if not contexts:
            raise ValueError(f"{file} has no contexts")
        digests = map(self._digest, questions)
        return [
            Case(f"{question.flag}@{name}", question, context, digest, False, source)
            for question, digest in zip(questions, digests, strict=True)
            for name, (context, source) in contexts.items()
        ]

    def _questions(self, given: Any) -> Sequence[Question]:
        if given is None:
            questions = [Question(key, flag.type, _ZEROS[flag.type]) for key, flag in (self._flags or {}).items()]
        elif isinstance(given, str):
            questions = list(read_questions(self._path.parent / given))
        else:
            questions = [
                self._at(f"cross: flag {n}: ", listed_question, data) for n, data in enumerate(_list(given), 1)
            ]
        if not questions:
            raise ValueError('there are no flags to ask for. List them in its "flags"')
        seen = set()
        for question in questions:
            if question.flag in seen:
                raise ValueError(f"the flag {show(question.flag)} is listed twice, which would make duplicate case ids")
            seen.add(question.flag)
        return questions

    def _digest(self, question: Question) -> str:
        return digest_of([question, self._definitions.get(question.flag), self._shared])

    def _make_room(self, cases: int) -> None:
        self._room -= cases
        if self._room < 0:
            message = f"{self._path} takes the fixtures past the limit of {MAX_CASES:,} cases."
            raise SetupError(message, "Sample the contexts, or split the fixtures over several runs.")


def _list(given: Any) -> list[Any]:
    if not isinstance(given, list):
        raise ValueError("it must be a list")
    return given


def _attributes_in(logic: Any) -> Iterator[str]:
    """The context attributes that JSONLogic reads, anywhere in this."""
    match logic:
        case {"var": str(name) | [str(name), *_]}:
            yield name.partition(".")[0]
        case dict() | list():
            for part in logic.values() if isinstance(logic, dict) else logic:
                yield from _attributes_in(part)

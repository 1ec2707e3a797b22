"""Reads fixtures, and the lists of flags that they name.

Functions that take one parsed value raise ValueError, and their callers add the file and the place.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Literal, NotRequired, TypeVar

from pydantic import (
    BeforeValidator,
    ConfigDict,
    FailFast,
    Field,
    SkipValidation,
    TypeAdapter,
    ValidationError,
    WithJsonSchema,
    with_config,
)
from pydantic.json_schema import SkipJsonSchema
from typing_extensions import TypedDict

from tck.core.answers import FlagQuestion
from tck.core.errors import BadMember, SetupError, meant_by, suggest
from tck.core.flags import TARGETING_KEY, FlagSet
from tck.core.values import FLAG_TYPES, FlagType, show, type_of
from tck.equivalence.building import ZEROS, CaseBuilder, Room, digest_of
from tck.equivalence.cases import Fixture, FixtureCase
from tck.equivalence.users import (
    FILE_LIMIT,
    ColumnMapping,
    ContextFile,
    check_context,
    is_table,
    json_lines,
    on_line,
    refuse_unused,
)
from tck.files.documents import canonical_flags, is_yaml, place_of, read_flags, read_json_or_yaml
from tck.files.models import refuse_unknown_version
from tck.files.tables import open_table
from tck.files.text import HOW_TO_HIDE, encoding_of, files_in, is_misnamed, normalised, read_bytes
from tck.rules.branches import rules_of

_QUESTION_KEYS = ("flag", "type", "default")
_SHAPE = 'A fixture is a JSON file such as {"cases": [{"id": "a", "flag": "b", "type": "boolean", "default": false}]}.'
_OTHER_SUFFIXES = (".jsonc", ".json5", ".hjson", ".json.txt", ".ndjson", ".jsonl", ".csv", ".tsv")
# A member "cases" or "cross" with a list or an object in it. Prose that only mentions one does not match.
_FIXTURE_CONTENT = re.compile(
    r"""\A\ufeff?\s*(//.*\n\s*)*\{(?s:.*)["'](cases|cross)["']\s*:\s*[\[{]"""  # JSON
    r"|^\ufeff?(cases|cross)\s*(:\s*(\#.*\n\s*)*(-\s+)?([\[{]|\w+:)|=\s*[\[{])"  # YAML, or TOML on one line
    r"|^\ufeff?\[\[?(cases|cross)\]\]?\s*$",  # TOML
    re.MULTILINE,
)
_YAML_KEY = re.compile(r"""(?:^|[{,])[ \t]*["']?(\w{4,6})["']?[ \t]*:""", re.MULTILINE)
_NEEDS = {
    "cases": '"cases" must be a list.',
    "id": 'it needs an "id", as text.',
    "flag": '"flag" must be the key of a flag, as text.',
    "expectsDefault": '"expectsDefault" must be true or false.',
    "flags": '"flags" must be a list, or name a CSV or NDJSON file.',
    "contexts": '"contexts" must name a CSV or NDJSON file.',
    "columns": '"columns" must give an attribute for each column, as in {"Plan name": "plan"}.',
}
_CONTEXT_SCHEMA = {"type": ["object", "null"], "properties": {TARGETING_KEY: {"type": ["string", "null"]}}}

T = TypeVar("T")


def _flag_type(name: Any) -> FlagType:
    if isinstance(name, str) and (type := name.lower()) in FLAG_TYPES:
        return type
    raise ValueError(f"the type {show(name, 40)} is none of {', '.join(FLAG_TYPES)}.")


# A fixture may list a million cases, so all of it stays dicts.
@with_config(ConfigDict(strict=True, extra="forbid"))
class _Commented(TypedDict, total=False):
    comment: Annotated[Any, Field(alias="$comment")]
    description: Any


class QuestionJson(_Commented):
    flag: Annotated[str, Field(min_length=1)]
    type: Annotated[FlagType, BeforeValidator(_flag_type)]
    default: Any


class CaseJson(QuestionJson):
    id: str | int
    # Cases repeat their contexts, so `check_context` is called once for each that is new.
    context: NotRequired[Annotated[Any, WithJsonSchema(_CONTEXT_SCHEMA)]]
    expectsDefault: NotRequired[Annotated[bool, Field(description="The flag is meant not to resolve.")]]


class CrossJson(_Commented):
    flags: NotRequired[
        Annotated[
            list[QuestionJson] | str | SkipJsonSchema[None],
            Field(description="A list, or the path of one in CSV or NDJSON. Default: all of the fixture's flags."),
        ]
    ]
    contexts: Annotated[str, Field(description="The path of a CSV or NDJSON file.")]
    columns: NotRequired[
        Annotated[dict[str, str], Field(description="The attribute that each column fills, such as seats:integer.")]
    ]


@with_config(
    ConfigDict(
        strict=True, extra="forbid", json_schema_extra={"anyOf": [{"required": ["cases"]}, {"required": ["cross"]}]}
    )
)
class FixtureFile(_Commented, total=False):
    """A fixture for `tck capture` and `tck equivalence`."""

    version: Literal[1]
    # `FlagSet` reads these three.
    flags: Annotated[
        SkipValidation[dict[str, Any] | str | None],
        Field(description="Flags in flagd's format, or the path of a flagd file."),
    ]
    evaluators: Annotated[SkipValidation[dict[str, Any]], Field(alias="$evaluators")]
    metadata: SkipValidation[dict[str, Any]]
    cases: Annotated[list[CaseJson], FailFast()]
    cross: CrossJson
    schema: Annotated[SkipValidation[str], Field(alias="$schema")]


_FIXTURE, _QUESTION = TypeAdapter(FixtureFile), TypeAdapter(QuestionJson)


def read_fixtures(location: Path, room: Room | None = None) -> list[Fixture]:
    """Reads one fixture, or all at any depth of a folder. Skips the files that only hold another fixture's flags."""
    folder = location if location.is_dir() else location.parent
    files = [location] if location.is_file() else files_in(location)
    documents = {p: read_json_or_yaml(p, FILE_LIMIT) for p in files if p == location or _may_be_a_fixture(p)}
    named = {file for path, document in documents.items() for file in _files_named(path, document)}
    fixtures: dict[str, Fixture] = {}
    room = room or Room()
    for path, document in documents.items():
        if path.resolve() not in named or _cases_member(document):
            name = path.relative_to(folder).with_suffix("").as_posix()
            if name in fixtures:
                raise SetupError(f"{folder} has two fixtures called {name}.", "Rename one.")
            fixtures[name] = _Reader(path, document, room).fixture(name)
    for path in (path for path in files if path not in documents and path.resolve() not in named):
        if is_misnamed(path, _OTHER_SUFFIXES, _FIXTURE_CONTENT):
            hint = f'A fixture is a .json or .yaml file, and names other files in "flags" or "cross". {HOW_TO_HIDE}'
            raise SetupError(f"{path} would not be read: it is no .json or .yaml file, and no fixture names it.", hint)
    if not fixtures:
        raise SetupError(f"There are no fixtures in {location}, so nothing can be compared.", _SHAPE)
    return [fixtures[name] for name in sorted(fixtures)]


def _may_be_a_fixture(path: Path) -> bool:
    """Whether to read the file. YAML must have cases, since a folder may also hold, say, a Compose file."""
    if not is_yaml(path):
        return path.name.lower().endswith(".json")
    data = read_bytes(path, FILE_LIMIT, is_input=False) if path.is_file() else b""
    keys = _YAML_KEY.findall(normalised(data.decode(encoding_of(data), "replace")))
    if not _cases_member(dict.fromkeys(keys)):
        return False
    try:
        document = read_json_or_yaml(path)
    except SetupError:
        return True  # Reading it as a fixture will say what is wrong.
    # Beside flags, cases that are further down may only be indented too far.
    return _cases_member(document) is not None or (isinstance(document, dict) and "flags" in document)


def _files_named(path: Path, document: Any) -> Iterator[Path]:
    if isinstance(document, dict):
        cross = document["cross"] if isinstance(document.get("cross"), dict) else {}
        for name in (document.get("flags"), cross.get("flags"), cross.get("contexts")):
            if isinstance(name, str):
                with suppress(ValueError):  # It cannot be a path, and its reader will say so.
                    yield Path(os.path.realpath(path.parent / name))


def _cases_member(document: Any) -> str | None:
    """Returns the member "cases" or "cross", even if it is misspelt. A flagd document has neither."""
    names = document if isinstance(document, dict) else ()
    return next((name for name in names if meant_by(name, ("cases", "cross"))), None)


class _Reader:
    """Builds the cases of one fixture."""

    def __init__(self, path: Path, document: Any, room: Room) -> None:
        self._path, self._document = path, document
        if isinstance(document, dict):
            refuse_unknown_version(document, path)
        with self._at(""):
            self._file = _validated(_FIXTURE, document)
        with self._at("flags: "):
            self._flags = self._read_flags(self._file.get("flags"))
        self._builder = CaseBuilder(path, self._flags, room)
        self._attributes = {path.partition(".")[0] for path in self._builder.paths}
        self._questions_seen: dict[str, tuple[FlagQuestion, str]] = {}
        self._contexts_seen: dict[str, tuple[dict[str, Any], str]] = {}

    def fixture(self, name: str) -> Fixture:
        listed = self._file.get("cases", [])
        self._builder.make_room(len(listed))
        cases: list[FixtureCase] = []
        try:
            cases.extend(map(self._case, listed))
        except ValueError as error:
            raise self._error(_place_of_case(listed, len(cases)), error) from None
        if "cross" in self._file:
            with self._at("cross: "):
                cases += self._crossed(self._file["cross"])
        if not cases:
            raise SetupError(f"{self._path} has no cases, so nothing can be compared.", _SHAPE)
        cases.sort(key=lambda case: case.id)
        if twin := next((one.id for one, another in pairwise(cases) if one.id == another.id), None):
            raise SetupError(f"{self._path}: the case id {show(twin)} is a duplicate.", "Give each case its own.")
        asked, known = {case.flag for case in cases}, self._builder.rules or rules_of(canonical_flags())
        rules = {key: rule for key, rule in known.items() if key in asked}
        return Fixture(name, self._flags, cases, rules, self._builder.missing)

    @contextmanager
    def _at(self, place: str) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            raise self._error(place, error) from None

    def _error(self, place: str, cause: ValueError) -> SetupError:
        stop = "" if str(cause).endswith((".", "?")) else "."
        return SetupError(f"{place_of(cause, self._path)}: {place}{cause}{stop}")

    def _read_flags(self, given: Any) -> FlagSet | None:
        # A whole flagd document may be pasted in, or only its flags.
        inner = given.get("flags") if isinstance(given, dict) else None
        is_pasted = isinstance(inner, dict) and "variants" not in inner
        if is_pasted and (name := _cases_member(given)):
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

    def _case(self, data: CaseJson) -> FixtureCase:
        if not (id := str(data["id"])).strip():
            raise ValueError(_NEEDS["id"])
        if (spelling := repr((data["flag"], data["type"], data["default"]))) not in self._questions_seen:
            question = _question(data)
            self._questions_seen[spelling] = question, self._builder.digest(question)
        question, digest = self._questions_seen[spelling]
        if (context := data.get("context")) is not None:
            context, of_context = self._context(context)
            digest += of_context
        return FixtureCase(id, question, context, digest, data.get("expectsDefault", False))

    def _context(self, data: Any) -> tuple[dict[str, Any], str]:
        """Checks a context, and returns it with its digest. Equal contexts become one object."""
        if (spelling := repr(data)) not in self._contexts_seen:
            check_context(data, self._attributes)
            self._contexts_seen[spelling] = data, digest_of(data)
        return self._contexts_seen[spelling]

    def _crossed(self, cross: CrossJson) -> list[FixtureCase]:
        mappings = [ColumnMapping.of(*pair) for pair in cross.get("columns", {}).items()]
        file = ContextFile(self._path.parent / cross["contexts"], self._builder.paths, mappings)
        cases = self._builder.crossed(self._questions(cross.get("flags")), file, cross["contexts"])
        refuse_unused(mappings, [file])
        return cases

    def _questions(self, given: list[QuestionJson] | str | None) -> Sequence[FlagQuestion]:
        if given is None:
            questions = [FlagQuestion(key, flag.type, ZEROS[flag.type]) for key, flag in (self._flags or {}).items()]
        elif isinstance(given, str):
            questions = list(_read_questions(self._path.parent / given))
        else:
            questions = []
            for number, data in enumerate(given, 1):
                with self._at(f"cross: flag {number}: "):
                    questions.append(_question(data))
        if not questions:
            raise ValueError('there are no flags to ask for. List them in its "flags"')
        seen = set()
        for question in questions:
            if question.flag in seen:
                raise ValueError(f"the flag {show(question.flag)} is listed twice, which would make duplicate case ids")
            seen.add(question.flag)
        return questions


def _validated(model: TypeAdapter[T], data: Any) -> T:
    """Validates the data. Raises ValueError for the first problem, naming its case or flag."""
    try:
        return model.validate_python(data)
    except ValidationError as error:
        # A misspelt key gives two errors, "unknown" and "missing". The first is more helpful.
        problem = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
    shape: Any
    match problem["loc"]:
        case ("cases", int(index), *rest):
            place, shape = _place_of_case(data["cases"], index), CaseJson
        case ("cross", "flags", _, int(index), *rest):
            place, shape = f"cross: flag {index + 1}: ", QuestionJson
        case ("cross", *rest):
            place, shape = "cross: ", CrossJson
        case [*rest]:
            place, shape = "", FixtureFile if model is _FIXTURE else QuestionJson
    if not rest:
        raise ValueError(f"{place}it must be an object.")
    key = str(rest[0])
    if problem["type"] == "extra_forbidden":
        known = TypeAdapter(shape).json_schema()["properties"]
        raise BadMember(f"{place}unknown key {show(key, 60)}.{suggest(key, known)}", key)
    if problem["type"] == "missing":
        raise ValueError(f'{place}"{key}" is missing.')
    raise ValueError(place + _NEEDS.get(key, problem["msg"].removeprefix("Value error, ")))


def _place_of_case(cases: Sequence[Any], index: int) -> str:
    id = cases[index].get("id") if isinstance(cases[index], dict) else None
    return f"case {index + 1} ({show(id, 60)}): " if isinstance(id, str) else f"case {index + 1}: "


def _question(data: QuestionJson) -> FlagQuestion:
    flag, type, default = data["flag"], data["type"], data["default"]
    given = type_of(default)
    # JSON has one kind of number, and tools write 10.0 as 10 and the other way round.
    if (given, type) == ("integer", "float") and abs(default) <= 2**53:
        return FlagQuestion(flag, type, float(default))
    if (given, type) == ("float", "integer") and default.is_integer():
        return FlagQuestion(flag, type, int(default))
    if given != type:
        raise ValueError(f"the default {show(default, 40)} is not of type {type}.")
    return FlagQuestion(flag, type, default)


def _read_questions(path: Path) -> Iterator[FlagQuestion]:
    if is_table(path):
        with open_table(path, _QUESTION_KEYS) as table:
            flag, type, default = map(table.require, _QUESTION_KEYS)
            for row in table:
                with on_line(path, row.line):
                    kind = _flag_type(row.cells[type.index])
                    given = {"flag": row.cells[flag.index], "type": kind, "default": table.value(row, default, kind)}
                    yield _question(_validated(_QUESTION, given))
    else:
        for line, data in json_lines(path):
            with on_line(path, line):
                yield _question(_validated(_QUESTION, data))

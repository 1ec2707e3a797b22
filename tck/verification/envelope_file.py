"""Validates an envelope against envelope-any.schema.json, finds each problem's line, and reads what it can."""

from __future__ import annotations

import contextlib
import functools
import json
import re
from collections.abc import Container, Mapping
from dataclasses import replace
from importlib.resources import files
from typing import Any

import jsonschema
from pydantic import ValidationError

from tck.files.models import first_error, json_path
from tck.report.envelope import Envelope, Tck
from tck.report.problems import Code, Problem
from tck.verification.envelope_shapes import parse_envelope, shape_of

Place = tuple[str | int, ...]  # The keys and indexes that lead to a member.

_TOKEN = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|[][{},\n]|[^][{},:\s"]+')
_TYPES = {"object": "an object", "array": "a list", "string": "a valid string"}
_INVALID = "(invalid)"
# What a later release of the format may allow: more members, more words, a reserved tag.
_MAY_WIDEN = ("additionalProperties", "enum", "not")
# With these in place of faulty members, the stream can still be checked.
_STAND_INS: dict[str, Any] = {
    "schemaVersion": "1",
    "provider": {"name": _INVALID, "language": "other"},
    "sdk": {"name": _INVALID, "version": _INVALID},
    "tck": {"implementation": _INVALID, "version": _INVALID, "specRevision": _INVALID},
}


class EnvelopeFile:
    """An envelope as it was given, with its `problems`. `data` is `text` as JSON.

    `envelope` is what could be read: None if the file does not even say what is declared and where the stream is.
    `reserved` are the problems that are about a reserved tag, with that tag. It stays in the envelope.
    `claim` is its member `tck`, which may be readable where the whole is not.
    """

    def __init__(self, data: dict[str, Any], text: str) -> None:
        self._text = text
        faults: dict[Place, Problem] = {}
        self.reserved: dict[Problem, str] = {}
        for error in _validator(shape_of(data)).iter_errors(data):
            code = Code.RESERVED_CAPABILITY if _is_reserved(error) else Code.ENVELOPE_INVALID
            for place, clause in _explained(error):
                problem = replace(self.problem(code, place, f"{clause}."), may_be_newer=error.validator in _MAY_WIDEN)
                if _is_reserved(error):
                    self.reserved[problem] = error.instance
                else:
                    faults.setdefault(place, problem)
        try:
            self.envelope: Envelope | None = _read(data, faults)
        except ValidationError as refusal:
            self.envelope = None
            if not faults:  # jsonschema lets a lone surrogate pass, and a line end after what a pattern matches.
                place = refusal.errors()[0]["loc"]
                faults[place] = self.problem(Code.ENVELOPE_INVALID, place, f"{first_error(refusal)}.")
        self.claim: Tck | None = None
        with contextlib.suppress(ValidationError):
            self.claim = Tck.model_validate(_repaired(data, faults)["tck"])
        self.problems = [*faults.values(), *self.reserved]
        self._faulty = faults.keys()

    def is_faulty(self, place: Place) -> bool:
        """Whether the member has been dropped or replaced. A backend with any fault is dropped whole."""
        return any(place[: len(fault)] == fault or place[:1] == fault[:1] == ("backend",) for fault in self._faulty)

    def problem(self, code: Code, place: Place, message: str, hint: str | None = None) -> Problem:
        """Returns a problem on the line of that member, or of the nearest one around it."""
        while place and place not in self._lines:
            place = place[:-1]
        return Problem(code, message, self._lines.get(place, 1), hint, in_envelope=True)

    @functools.cached_property
    def _lines(self) -> dict[Place, int]:
        """Maps members to their lines. The json module keeps no positions, so this scans the tokens."""
        lines: dict[Place, int] = {}
        place: list[str | int] = []
        line, expects_key = 1, False
        for found in _TOKEN.finditer(self._text):
            token = found[0]
            if token == "\n":
                line += 1
            elif token in ("}", "]"):
                place.pop()
            elif token == ",":
                expects_key = isinstance(place[-1], str)
                if isinstance(place[-1], int):
                    place[-1] += 1
            else:
                if expects_key:
                    place[-1] = json.loads(token)
                if len(place) <= 3:
                    lines.setdefault(tuple(place), line)
                expects_key = token == "{"
                if token in ("{", "["):
                    place.append("" if expects_key else 0)
        return lines


@functools.cache
def _validator(shape: str) -> jsonschema.Draft202012Validator:
    """Returns the validator for one shape. An error against both would only say that the envelope fits neither."""
    schema = json.loads(files("tck.schemas").joinpath("envelope-any.schema.json").read_bytes())
    return jsonschema.Draft202012Validator({"$ref": f"#/$defs/{shape}", "$defs": schema["$defs"]})


def _is_reserved(error: jsonschema.ValidationError) -> bool:
    return error.validator == "not"  # The schema rules out nothing else in this way.


def _explained(error: Any) -> list[tuple[Place, str]]:
    """Returns each faulty member with a description. jsonschema's messages quote whole values, and name no place."""
    place = tuple(error.absolute_path)
    if error.validator == "required":
        places = [(*place, name) for name in error.validator_value if name not in error.instance]
    elif error.validator == "additionalProperties":
        places = [(*place, name) for name in error.instance if name not in error.schema["properties"]]
    else:
        places = [(*place, error.instance) if "propertyNames" in error.absolute_schema_path else place]
    return [(place, json_path(place) + _what_is_wrong(error)) for place in places]


def _what_is_wrong(error: Any) -> str:
    """Returns the words that follow the member's name."""
    wanted = error.validator_value
    if error.validator == "required":
        return " is missing"
    if error.validator == "additionalProperties":
        return " is not a member that the format allows"
    if _is_reserved(error):
        return f": {error.instance} is reserved"
    if error.validator == "type":
        return f" should be {_TYPES[wanted]}" + ", not null" * (error.instance is None)
    if error.validator == "pattern":
        return f" should match pattern '{wanted}'"
    if error.validator == "minLength":
        return f" should have at least {wanted} characters"
    *others, last = map(repr, wanted if error.validator == "enum" else [wanted])
    return f" should be {', '.join(others)} or {last}" if others else f" should be {last}"


def _read(data: dict[str, Any], faults: Mapping[Place, object]) -> Envelope:
    repaired = _repaired(data, faults)
    if any(place[0] == "backend" for place in faults):
        repaired.pop("backend", None)
    return parse_envelope(repaired)


def _repaired(value: Any, faults: Container[Place], place: Place = ()) -> Any:
    """Returns a copy without the faulty members, and with stand-ins for those that the models need."""
    if isinstance(value, list):
        return [_repaired(item, faults, (*place, n)) for n, item in enumerate(value) if (*place, n) not in faults]
    if not isinstance(value, dict):
        return value
    kept = {key: _repaired(item, faults, (*place, key)) for key, item in value.items() if (*place, key) not in faults}
    stand_ins = _STAND_INS if not place else _STAND_INS.get(str(place[0]), {}) if len(place) == 1 else {}
    return stand_ins | kept

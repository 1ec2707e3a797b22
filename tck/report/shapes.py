"""Reads an envelope in any of the three shapes in circulation, and as much as it can of a faulty one."""

from __future__ import annotations

import copy
import functools
import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, Literal

from pydantic import Field, ValidationError

from tck.report.envelope import Backend, Declaration, Deviation, Envelope, Tag
from tck.report.messages import explain
from tck.report.problems import Code, Problem

Place = tuple[str | int, ...]

_TOKEN = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|[][{},\n]|[^][{},:\s"]+')
_INVALID = "(invalid)"
# With these in place of faulty members, the stream can still be checked.
_STAND_INS: dict[str, Any] = {
    "schemaVersion": "1",
    "provider": {"name": _INVALID, "language": "other"},
    "sdk": {"name": _INVALID, "version": _INVALID},
    "tck": {"implementation": _INVALID, "version": _INVALID, "specRevision": _INVALID},
}


class _OlderDeclaration(Declaration):
    not_applicable: dict[Tag, str] | None = None


class _OlderDeviation(Deviation):
    summary: str = "(no summary)"


class _OlderEnvelope(Envelope):
    """It admits every envelope of our own shape, too."""

    backend: Backend = Backend.model_construct(control_api="unstated")
    declaration: _OlderDeclaration
    known_deviations: tuple[_OlderDeviation, ...] | None = None

    @property
    def not_applicable(self) -> Mapping[str, str]:
        return self.declaration.not_applicable or {}


class _NewerBackend(Backend):
    control_api: Literal["http", "in-process", "custom"] = Field(alias="backendType")


class _NewerEnvelope(Envelope):
    backend: _NewerBackend


class EnvelopeFile:
    """`data` is `text` as JSON. `envelope` is None if it does not even say what is declared and where the stream is."""

    def __init__(self, data: dict[str, Any], text: str) -> None:
        self._text = text
        self.envelope, faults = _validate(data)
        self.problems = [self.problem(code, place, f"{clause}.") for place, (code, clause) in faults.items()]
        if faults:
            mended = _mended(data, faults)
            if any(place[0] == "backend" for place in faults):
                mended.pop("backend", None)
            self.envelope, _ = _validate(mended)

    def problem(self, code: Code, place: Place, message: str, hint: str | None = None) -> Problem:
        """On the line of that member, or of the nearest one around it."""
        while place and place not in self._lines:
            place = place[:-1]
        return Problem(code, message, self._lines.get(place, 1), hint, in_envelope=True)

    @functools.cached_property
    def _lines(self) -> dict[Place, int]:
        """The json module keeps no positions. The text is known to be JSON, so its tokens are enough."""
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


def _validate(data: dict[str, Any]) -> tuple[Envelope | None, dict[Place, tuple[Code, str]]]:
    is_newer = isinstance(data.get("backend"), dict) and "backendType" in data["backend"]
    # The models take None for "absent", which the format does not.
    faults = {place: (Code.ENVELOPE_INVALID, explain(_null_at(place))) for place in _nulls(data, ())}
    try:
        return (_NewerEnvelope if is_newer else _OlderEnvelope).model_validate(data), faults
    except ValidationError as refusal:
        for error in refusal.errors(include_url=False, include_input=False):
            code = Code.RESERVED_CAPABILITY if error["type"] == "reserved" else Code.ENVELOPE_INVALID
            faults[tuple(part for part in error["loc"] if part != "[key]")] = code, explain(error)
        return None, faults


def _null_at(place: Place) -> dict[str, Any]:
    return {"loc": place, "type": "null", "msg": "Input should be left out, not null"}


def _nulls(value: Any, place: Place) -> Iterator[Place]:
    if value is None:
        yield place
    elif isinstance(value, (dict, list)) and len(place) < 3:
        for key, member in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _nulls(member, (*place, key))


def _mended(value: Any, faults: Mapping[Place, object], place: Place = ()) -> Any:
    """A copy without the faulty members, and with stand-ins for those that the models need."""
    if isinstance(value, list):
        return [_mended(item, faults, (*place, n)) for n, item in enumerate(value) if (*place, n) not in faults]
    if not isinstance(value, dict):
        return value
    kept = {key: _mended(item, faults, (*place, key)) for key, item in value.items() if (*place, key) not in faults}
    stand_ins = _STAND_INS if not place else _STAND_INS.get(str(place[0]), {}) if len(place) == 1 else {}
    return copy.deepcopy(stand_ins) | kept

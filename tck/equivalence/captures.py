"""Captures on disk."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from tck.core.answers import FIELDS, Answer
from tck.core.errors import SetupError
from tck.core.privacy import bounded
from tck.core.values import show
from tck.equivalence.cases import Capture, CapturedCase, CapturedFixture, Reply, StackFacts, known_obstacle, tabulated
from tck.files.documents import read_json
from tck.files.models import VERSION, refuse_unknown_version
from tck.files.outputs import write_whole
from tck.files.text import MEGABYTE

_LIMIT = 512 * MEGABYTE
_LONGEST_VALUES = (None, 100_000, 5000, 200)
_CASE_MEMBERS = frozenset({"id", "flag", "digest", "resolved", "obstacle", *FIELDS})

_compact = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode
_text = json.encoder.encode_basestring


def write_capture(path: Path, capture: Capture) -> None:
    """If it would be too large to read back, its longest values are left out."""
    for longest in _LONGEST_VALUES:
        if (text := _within_limit(_pieces(capture, longest))) is not None:
            write_whole(path, text)
            return
    hint = "Split the fixtures over several captures."
    raise SetupError(f"{path} would be larger than the limit of {_LIMIT // MEGABYTE} MB.", hint)


def _within_limit(pieces: Iterable[str]) -> str | None:
    kept, size = [], 0
    for piece in pieces:
        size += len(piece) if piece.isascii() else len(piece.encode(errors="backslashreplace"))
        if size > _LIMIT:
            return None
        kept.append(piece)
    return "".join(kept)


def _pieces(capture: Capture, longest: int | None) -> Iterator[str]:
    """One case to a line: it diffs well, and Python's indenting encoder is several times slower."""
    yield f'{{\n  "version": {VERSION},\n  "stack": {_compact(capture.stack.to_json())},\n  "fixtures": ['
    for number, (name, fixture) in enumerate(capture.fixtures.items()):
        head = f'"fixture": {_compact(name)}, "obstacle": {_compact(fixture.obstacle)}'
        yield f'{"," if number else ""}\n    {{{head}, "cases": ['
        replies, picks = tabulated([case.reply for case in fixture.cases.values()])
        endings = [_compact(_bounded(reply, longest).to_json()).removeprefix("{") for reply in replies]
        comma = ""
        for (id, (flag, digest, _)), pick in zip(fixture.cases.items(), picks, strict=True):
            case = f'"id": {_text(id)}, "flag": {_text(flag)}, "digest": {_text(digest)}'
            yield f"{comma}\n      {{{case}, {endings[pick]}"
            comma = ","
        yield "\n    ]}"
    yield "\n  ]\n}\n"


def _bounded(reply: Reply, longest: int | None) -> Reply:
    if longest is None or reply.answer is None:
        return reply
    return reply._replace(answer=Answer._make(bounded(member, longest) for member in reply.answer))


def read_capture(path: Path) -> Capture:
    document = read_json(path, _LIMIT)
    if not isinstance(document, dict) or not {"version", "stack"} <= document.keys():
        is_report = isinstance(document, dict) and "schemaVersion" in document
        hint = "It is a report, and `tck compare` compares those." if is_report else "`tck capture` writes one."
        raise SetupError(f"{path} is not a capture.", hint)
    refuse_unknown_version(document, path)
    try:
        return Capture(StackFacts.from_json(document["stack"]), _fixtures(document.get("fixtures")))
    except ValueError as error:
        raise SetupError(f"{path} is damaged: {error}.", "Capture again.") from None


def _fixtures(listed: Any) -> dict[str, CapturedFixture]:
    fixtures = {}
    for entry in listed if isinstance(listed, list) else [None]:
        match entry:
            case {"fixture": str(name), "obstacle": obstacle, "cases": list(listed_cases)}:
                cases = dict(map(_case, listed_cases))
                if name in fixtures or len(cases) < len(listed_cases):
                    raise ValueError(f"the fixture {show(name)}, or one of its case ids, appears twice")
                fixtures[name] = CapturedFixture(cases, None if obstacle is None else known_obstacle(obstacle))
            case _:
                raise ValueError('"fixtures" is not a list of fixtures with their cases')
    return fixtures


def _case(data: Any) -> tuple[str, CapturedCase]:
    match data:
        case {"id": str(id), "flag": str(flag), "digest": str(digest)} if data.keys() <= _CASE_MEMBERS:
            return id, CapturedCase(flag, digest, Reply.from_json(data))
    raise ValueError("a case lacks its id, flag or digest, or has an unknown member")

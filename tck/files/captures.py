"""Captures on disk."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from tck.files.documents import read_json
from tck.files.stored import VERSION, refuse_unknown_version
from tck.files.text import MEGABYTE, write_whole
from tck.model.answers import FIELDS
from tck.model.captures import Capture, CapturedCase, CapturedFixture, Reply, StackFacts, known_obstacle
from tck.model.errors import SetupError
from tck.model.fixtures import tabulated
from tck.model.values import show

_LIMIT = 512 * MEGABYTE
_CASE_MEMBERS = frozenset({"id", "flag", "digest", "resolved", "obstacle", *FIELDS})

_compact = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode
_text = json.encoder.encode_basestring


def write_capture(path: Path, capture: Capture) -> None:
    """One case to a line: it diffs well, and Python's indenting encoder is several times slower."""
    fixtures = []
    for name, fixture in capture.fixtures.items():
        replies, picks = tabulated([case.reply for case in fixture.cases.values()])
        endings = [_compact(reply.to_json()).removeprefix("{") for reply in replies]
        cases = ",".join(
            f'\n      {{"id": {_text(id)}, "flag": {_text(flag)}, "digest": {_text(digest)}, {endings[pick]}'
            for (id, (flag, digest, _)), pick in zip(fixture.cases.items(), picks, strict=True)
        )
        head = f'"fixture": {_compact(name)}, "obstacle": {_compact(fixture.obstacle)}'
        fixtures.append(f'\n    {{{head}, "cases": [{cases}\n    ]}}')
    head = f'"version": {VERSION},\n  "stack": {_compact(capture.stack.to_json())}'
    write_whole(path, f'{{\n  {head},\n  "fixtures": [{",".join(fixtures)}\n  ]\n}}\n')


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

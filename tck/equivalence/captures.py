"""Reads and writes capture files."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, NotRequired

from pydantic import ConfigDict, Discriminator, FailFast, Field, Tag, with_config
from typing_extensions import TypedDict

from tck.core.answers import OUTCOMES, Answer
from tck.core.errors import SetupError
from tck.core.privacy import bounded
from tck.core.values import show
from tck.equivalence.cases import (
    OBSTACLES,
    Capture,
    CapturedCase,
    CapturedFixture,
    CaptureModel,
    CaseReply,
    StackFacts,
    deduplicated,
)
from tck.files.documents import read_json
from tck.files.models import VERSION, refuse_unknown_version, validated
from tck.files.outputs import write_whole
from tck.files.text import MEGABYTE

_LIMIT = 512 * MEGABYTE  # 500 bytes for each of a million cases.
# The limits on a value's length that are tried in turn, until the file fits.
_LONGEST_VALUES = (None, 100_000, 5000, 200)

_compact = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode
_text = json.encoder.encode_basestring

if TYPE_CHECKING:
    _Obstacle = str
    _Outcome = str
else:
    _Obstacle, _Outcome = Literal[*OBSTACLES], Literal[*OUTCOMES]


# A capture may have a million cases, so they stay dicts.
@with_config(ConfigDict(strict=True, extra="forbid"))
class _CaseJson(TypedDict):
    id: str
    flag: str
    digest: Annotated[str, Field(description="Of the question, the context and the flag's definition.")]


class AnsweredCase(_CaseJson):
    outcome: _Outcome
    value: NotRequired[Annotated[Any, Field(description="Encoded as in reports, like the four that follow.")]]
    errorCode: NotRequired[Any]
    reason: NotRequired[Any]
    variant: NotRequired[Any]
    metadata: NotRequired[Any]
    hasErrorMessage: bool
    resolved: Annotated[bool, Field(description="Whether the answer is the flag's, and not the code default.")]


class UnansweredCase(_CaseJson):
    obstacle: _Obstacle


_AnyCase = Annotated[
    Annotated[AnsweredCase, Tag("answered")] | Annotated[UnansweredCase, Tag("unanswered")],
    Discriminator(lambda case: "unanswered" if isinstance(case, dict) and "obstacle" in case else "answered"),
]


class FixtureJson(CaptureModel):
    fixture: str
    obstacle: _Obstacle | None = Field(description="Why any case that is not here is not.")
    cases: Annotated[list[_AnyCase], FailFast()]


class CaptureFile(CaptureModel):
    """A capture: one stack's answers to the fixtures."""

    version: Literal[1]
    stack: StackFacts
    fixtures: list[FixtureJson]


def read_capture(path: Path) -> Capture:
    document = read_json(path, _LIMIT)
    if not isinstance(document, dict) or not {"version", "stack"} <= document.keys():
        is_report = isinstance(document, dict) and "schemaVersion" in document
        hint = "It is a report, and `tck compare` compares those." if is_report else "`tck capture` writes one."
        raise SetupError(f"{path} is not a capture.", hint)
    refuse_unknown_version(document, path)
    try:
        file = validated(CaptureFile, document, f"{path} is damaged")
        return Capture(file.stack, _fixtures(file))
    except SetupError as error:
        raise SetupError(error.message, "Capture again.") from None
    except ValueError as error:
        raise SetupError(f"{path} is damaged: {error}.", "Capture again.") from None


def _fixtures(file: CaptureFile) -> dict[str, CapturedFixture]:
    fixtures = {}
    for entry in file.fixtures:
        cases = {
            case["id"]: CapturedCase(case["flag"], case["digest"], CaseReply.from_json(case)) for case in entry.cases
        }
        if entry.fixture in fixtures or len(cases) < len(entry.cases):
            raise ValueError(f"the fixture {show(entry.fixture)}, or one of its case ids, appears twice")
        fixtures[entry.fixture] = CapturedFixture(cases, entry.obstacle)
    return fixtures


def write_capture(path: Path, capture: Capture) -> None:
    """Writes the capture. If it would be too large to read back, its longest values are left out."""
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
    """Yields the text of a `CaptureFile`, with one case to a line so that it diffs well."""
    stack = capture.stack.model_dump(by_alias=True)
    yield f'{{\n  "version": {VERSION},\n  "stack": {_compact(stack)},\n  "fixtures": ['
    for number, (name, fixture) in enumerate(capture.fixtures.items()):
        head = f'"fixture": {_compact(name)}, "obstacle": {_compact(fixture.obstacle)}'
        yield f'{"," if number else ""}\n    {{{head}, "cases": ['
        replies, indexes = deduplicated([case.reply for case in fixture.cases.values()])
        endings = [_compact(_bounded(reply, longest).to_json()).removeprefix("{") for reply in replies]
        comma = ""
        for (id, (flag, digest, _)), index in zip(fixture.cases.items(), indexes, strict=True):
            case = f'"id": {_text(id)}, "flag": {_text(flag)}, "digest": {_text(digest)}'
            yield f"{comma}\n      {{{case}, {endings[index]}"
            comma = ","
        yield "\n    ]}"
    yield "\n  ]\n}\n"


def _bounded(reply: CaseReply, longest: int | None) -> CaseReply:
    if longest is None or reply.answer is None:
        return reply
    return reply._replace(answer=Answer._make(bounded(member, longest) for member in reply.answer))

"""The JSON of `tck run --discover --format json`."""

from __future__ import annotations

import json
from collections.abc import Iterator

from pydantic import Field

from tck.core.adoption import KnownDeviation
from tck.core.declaration import Declaration
from tck.core.errors import Exit
from tck.core.harm import Harm
from tck.files.models import JsonModel, JsonOutput


class LeftOut(JsonModel):
    capability: str
    reason: str


class DraftDeviation(JsonModel):
    summary: str
    scenarios: list[str]
    harm: Harm = Harm.UNKNOWN
    intermittent: bool = False
    symptoms: list[str] = Field([])
    issue: str | None = None
    capability: str | None = None

    @classmethod
    def of(cls, deviation: KnownDeviation) -> DraftDeviation:
        return cls.model_validate(vars(deviation) | {"harm": deviation.harm or Harm.UNKNOWN})


class Draft(JsonModel):
    """What to declare for one adoption."""

    name: str
    exit: Exit
    error: str | None
    capabilities: list[str]
    left_out: list[LeftOut]
    deviations: list[DraftDeviation]
    source: str | None = Field(description="The same as arguments of an adoption. Null if there is no draft.")
    file: str | None = Field(None, description="The adoption's declaration file.")
    changes: list[str] = Field([], description="How the draft differs from what the adoption declares.")
    written: bool = Field(False, description="Whether --write changed the file.")


class DiscoverOutput(JsonOutput):
    """`tck run --discover --format json`."""

    exit: Exit
    adoptions: list[Draft]


def as_arguments(declaration: Declaration) -> str:
    """Formats a declaration for an adoption that has no file."""
    tags = [f"    {_literal(tag)}," for tag in declaration.capabilities]
    lines = ["capabilities={", *tags, "},"] if tags else ["capabilities=set(),"]
    if deviations := [f"    {line}" for deviation in declaration.deviations for line in _as_a_call(deviation)]:
        lines += ["known_deviations=[", *deviations, "],"]
    return "\n".join(lines)


def _as_a_call(deviation: KnownDeviation) -> Iterator[str]:
    yield from ("KnownDeviation(", f"    {_literal(deviation.summary)},")
    for name in ("issue", "capability", "harm", "symptoms", "intermittent"):
        if value := getattr(deviation, name):
            yield f"    {name}={_literal(value)},"
    if deviation.scenarios:
        yield from ("    scenarios=[", *(f"        {_literal(id)}," for id in deviation.scenarios), "    ],")
    yield "),"


def _literal(value: object) -> str:
    return "True" if value is True else json.dumps(value, ensure_ascii=False)

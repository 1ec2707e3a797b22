"""The scorecard as a document, as JSON, and as one HTML file with no script and nothing to fetch."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.resources import files
from typing import Annotated, Any, Literal

import jinja2
from pydantic import Field, NonNegativeInt, WithJsonSchema

from tck.core.errors import Exit
from tck.core.evidence import Verdict
from tck.files.models import JsonModel, JsonOutput
from tck.output.document import Block, Document, Heading, Line, Table, counted, printable, verdict_line
from tck.parity.plan import Figure
from tck.parity.scorecard import FigureCheck, ParityResult, RolloutScore, Scorecard, percent, short

_DISCLAIMER = "Parity is no part of a conformance claim."
_MIN_SPAN = 0.002  # Of a chart's axis.

# A count stays a whole number, where `float` would print 1000.0.
_Number = Annotated[int | float, WithJsonSchema({"type": "number"})]


class CheckJson(JsonModel):
    figure: Figure
    value: Any = Field(default=None, description="The flag value that a share is of.")
    sentinel: bool
    verdict: Verdict | None = Field(description="Null for a figure that has no limit.")
    reason: str
    measured: _Number | None = Field(description="A fraction, except that evaluated is a count.")
    expected: _Number | None
    band: list[_Number] | None = Field(min_length=2, max_length=2, description="The least and the most that pass.")
    size_needed: NonNegativeInt | None = Field(description="Set if the sample is too small.")


class RolloutJson(JsonModel):
    flag: str
    verdict: Verdict
    against: Literal["gold", "weights"] | None
    gold_subjects: NonNegativeInt | None
    checks: list[CheckJson] = Field(min_length=1)


class ParityOutput(JsonOutput):
    """`tck parity --format json`."""

    verdict: Verdict
    exit: Annotated[Exit, WithJsonSchema({"enum": [0, 1, 3]})]
    configuration: str
    provider: str | None
    subjects: NonNegativeInt
    saved: str | None = Field(description="The file that --save wrote.")
    notes: list[str]
    rollouts: list[RolloutJson] = Field(min_length=1)


def parity_document(result: ParityResult) -> Document:
    card = result.scorecard
    return [
        Heading(f"Rollout parity: {card.trial.name}"),
        Line(f"{_description(card)}. {_DISCLAIMER}", "quiet"),
        *(block for rollout in card.rollouts for block in _rollout(rollout)),
        *(Line(note, "doubt") for note in result.notes),
        *([Line(f"Saved as gold in {result.saved}.")] if result.saved else []),
        verdict_line(card.verdict, _conclusion(card)),
    ]


def _description(card: Scorecard) -> str:
    return ", ".join(filter(None, (card.trial.provider, counted(card.trial.size, "subject"))))


def _compared_with(rollout: RolloutScore) -> str:
    if rollout.against == "gold":
        return f"against gold of {counted(rollout.gold_size or 0, 'subject')}"
    return "against the plan's weights" if rollout.against else "with no gold and no weights"


def _conclusion(card: Scorecard) -> str:
    if card.verdict is Verdict.PASS:
        fewest = min(rollout.resolved for rollout in card.rollouts)
        scope = (
            f"{'at least ' * (fewest < card.trial.size and len(card.rollouts) > 1)}{fewest:,} of {card.trial.size:,}"
        )
        return f"Every check of {counted(len(card.rollouts), 'rollout')} holds, on {scope} subjects."
    deciding = (
        f"{rollout.flag} ({', '.join(check.name for check in rollout.checks if check.verdict is card.verdict)})"
        for rollout in card.rollouts
        if rollout.verdict is card.verdict
    )
    return "; ".join(deciding)


def _rollout(rollout: RolloutScore) -> Iterator[Block]:
    yield Heading(f"{rollout.flag}, {_compared_with(rollout)}", 2)
    yield Table(
        ("FigureCheck", "Verdict", "Reason"),
        [(c.name, verdict_line(c.verdict) if c.verdict else "(no limit)", c.reason) for c in rollout.checks],
    )


def parity_json(result: ParityResult) -> ParityOutput:
    card = result.scorecard
    return ParityOutput(
        verdict=card.verdict,
        exit=card.verdict.exit_code,
        configuration=card.trial.name,
        provider=card.trial.provider,
        subjects=card.trial.size,
        saved=str(result.saved) if result.saved else None,
        notes=list(result.notes),
        rollouts=[
            RolloutJson(
                flag=rollout.flag,
                verdict=rollout.verdict,
                against=rollout.against,
                gold_subjects=rollout.gold_size,
                checks=list(map(_check_json, rollout.checks)),
            )
            for rollout in card.rollouts
        ],
    )


def _check_json(check: FigureCheck) -> CheckJson:
    return CheckJson(
        figure=check.figure,
        **({} if check.label is None else {"value": json.loads(check.label)}),
        sentinel=check.is_sentinel,
        verdict=check.verdict,
        reason=check.reason,
        measured=check.measured,
        expected=check.expected,
        band=list(check.band) if check.band else None,
        size_needed=check.size_needed,
    )


@dataclass(frozen=True)
class _Axis:
    """A band may be a thousandth wide, so each share is drawn close up, on an axis of its own."""

    ticks: list[float]

    @classmethod
    def around(cls, check: FigureCheck) -> _Axis:
        marks = [mark for mark in (check.measured, check.expected, *(check.band or (0, 1))) if mark is not None]
        margin = max(max(marks) - min(marks), _MIN_SPAN) / 6
        low, high = max(0, min(marks) - margin), min(1, max(marks) + margin)
        power = 10 ** math.floor(math.log10((high - low) / 5))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= (high - low) / 5)
        first, last = math.floor(round(low / step, 6)), math.ceil(round(high / step, 6))
        return cls([round(number * step, 9) for number in range(first, last + 1)])

    def at(self, share: float) -> float:
        """In percent of the width."""
        return round(100 * (share - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]), 2)


def parity_page(result: ParityResult) -> str:
    folder = files(__package__)
    environment = jinja2.Environment(
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(percent=percent, short=short, axis=_Axis.around, reference=_compared_with)
    page = environment.from_string((folder / "page.jinja").read_text(encoding="utf-8")).render(
        style=(folder / "page.css").read_text(encoding="utf-8"),
        card=result.scorecard,
        notes=result.notes,
        description=_description(result.scorecard),
        summary=_conclusion(result.scorecard),
        disclaimer=_DISCLAIMER,
    )
    return printable(page)

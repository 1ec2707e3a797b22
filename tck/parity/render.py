"""The scorecard as a document, as JSON, and as one HTML file with no script and nothing to fetch."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import jinja2

from tck.core.evidence import Verdict
from tck.output.document import Block, Document, Heading, Line, Table, counted, printable, verdict_line
from tck.parity.scorecard import Check, RolloutScore, Scorecard, percent, short
from tck.parity.scoring import ParityResult

DISCLAIMER = "Parity is no part of a conformance claim."


def parity_document(result: ParityResult) -> Document:
    card = result.scorecard
    return [
        Heading(f"Rollout parity: {card.trial.name}"),
        Line(f"{subject_of(card)}. {DISCLAIMER}", "quiet"),
        *(block for rollout in card.rollouts for block in _rollout(rollout)),
        *(Line(note, "doubt") for note in result.notes),
        *([Line(f"Saved as gold in {result.saved}.")] if result.saved else []),
        verdict_line(card.verdict, summary_of(card)),
    ]


def parity_json(result: ParityResult) -> dict[str, Any]:
    card = result.scorecard
    return {
        "version": 1,
        "verdict": card.verdict,
        "exit": card.verdict.exit_code,
        "configuration": card.trial.name,
        "provider": card.trial.provider,
        "subjects": card.trial.size,
        "saved": result.saved and str(result.saved),
        "notes": list(result.notes),
        "rollouts": [
            {
                "flag": rollout.flag,
                "verdict": rollout.verdict,
                "against": rollout.against,
                "goldSubjects": rollout.gold_size,
                "checks": [_check_json(check) for check in rollout.checks],
            }
            for rollout in card.rollouts
        ],
    }


def subject_of(card: Scorecard) -> str:
    return ", ".join(filter(None, (card.trial.provider, counted(card.trial.size, "subject"))))


def reference_of(rollout: RolloutScore) -> str:
    if rollout.against == "gold":
        return f"against gold of {counted(rollout.gold_size or 0, 'subject')}"
    return "against the plan's weights" if rollout.against else "with no gold and no weights"


def summary_of(card: Scorecard) -> str:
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
    yield Heading(f"{rollout.flag}, {reference_of(rollout)}", 2)
    yield Table(
        ("Check", "Verdict", "Reason"),
        [(c.name, verdict_line(c.verdict) if c.verdict else "(no limit)", c.reason) for c in rollout.checks],
    )


def _check_json(check: Check) -> dict[str, Any]:
    return {
        "figure": check.figure,
        **({} if check.label is None else {"value": json.loads(check.label)}),
        "sentinel": check.is_sentinel,
        "verdict": check.verdict,
        "reason": check.reason,
        "measured": check.measured,
        "expected": check.expected,
        "band": check.band and list(check.band),
        "sizeNeeded": check.size_needed,
    }


_MIN_SPAN = 0.002


@dataclass(frozen=True)
class Axis:
    """A band may be a thousandth wide, so each share is drawn close up, on an axis of its own."""

    ticks: list[float]

    @classmethod
    def around(cls, check: Check) -> Axis:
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
    environment.filters.update(percent=percent, short=short, axis=Axis.around, reference=reference_of)
    page = environment.from_string((folder / "page.jinja").read_text(encoding="utf-8")).render(
        style=(folder / "page.css").read_text(encoding="utf-8"),
        card=result.scorecard,
        notes=result.notes,
        subject=subject_of(result.scorecard),
        summary=summary_of(result.scorecard),
        disclaimer=DISCLAIMER,
    )
    return printable(page)

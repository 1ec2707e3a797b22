"""Renders the scorecard as text, and as a self-contained HTML page."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.resources import files

import jinja2

from tck.core.status import CheckStatus
from tck.output.document import Block, Document, Heading, Line, Table, counted, printable, release_line
from tck.parity.result import FigureCheck, RolloutScore, Scorecard, percent, short

_DISCLAIMER = "Parity is not part of a conformance claim."
_MIN_SPAN = 0.002  # Of a chart's axis, so that its ticks have short labels.


def parity_document(card: Scorecard) -> Document:
    return [
        Heading(f"Rollout parity: {card.configuration}"),
        Line(f"{_description(card)}. {_DISCLAIMER}", "quiet"),
        *(block for rollout in card.rollouts for block in _rollout(rollout)),
        *(Line(note, "doubt") for note in card.notes),
        *([Line(f"Saved as gold in {card.saved}.")] if card.saved else []),
        release_line(card.status, _conclusion(card)),
    ]


def _description(card: Scorecard) -> str:
    return ", ".join(filter(None, (card.provider, counted(card.subjects, "subject"))))


def _compared_with(rollout: RolloutScore) -> str:
    if rollout.against == "gold":
        return f"against gold of {counted(rollout.gold_subjects or 0, 'subject')}"
    return "against the plan's weights" if rollout.against else "with no gold and no weights"


def _conclusion(card: Scorecard) -> str:
    if card.status is CheckStatus.HOLDS:
        fewest = min(rollout.resolved for rollout in card.rollouts)
        scope = f"{'at least ' * (fewest < card.subjects and len(card.rollouts) > 1)}{fewest:,} of {card.subjects:,}"
        return f"Every check of {counted(len(card.rollouts), 'rollout')} holds, on {scope} subjects."
    deciding = (
        f"{rollout.flag} ({', '.join(check.title for check in rollout.checks if check.status is card.status)})"
        for rollout in card.rollouts
        if rollout.status is card.status
    )
    return "; ".join(deciding)


def _verdict(status: CheckStatus) -> Line:
    return Line("no limit", "quiet") if status is CheckStatus.NOT_APPLICABLE else release_line(status)


def _rollout(rollout: RolloutScore) -> Iterator[Block]:
    yield Heading(f"{rollout.flag}, {_compared_with(rollout)}", 2)
    yield Table(
        ("Check", "Verdict", "Reason"),
        [(c.title, _verdict(c.status), c.reason) for c in rollout.checks],
    )


@dataclass(frozen=True)
class _Axis:
    """The axis of one share's chart. Each has its own, because a band may be only a thousandth wide."""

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
        """Returns the position of a share, in percent of the width."""
        return round(100 * (share - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]), 2)


def parity_page(card: Scorecard) -> str:
    folder = files(__package__)
    environment = jinja2.Environment(
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(
        percent=percent, short=short, axis=_Axis.around, reference=_compared_with, verdict=_verdict
    )
    page = environment.from_string((folder / "page.jinja").read_text(encoding="utf-8")).render(
        style=(folder / "page.css").read_text(encoding="utf-8"),
        card=card,
        description=_description(card),
        summary=_conclusion(card),
        disclaimer=_DISCLAIMER,
    )
    return printable(page)

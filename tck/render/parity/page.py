"""The scorecard as one HTML file, with no script and nothing to fetch."""

from __future__ import annotations

import math
from dataclasses import dataclass
from importlib.resources import files

import jinja2

from tck.judges.parity.scorecard import Check, percent, short
from tck.operations.parity import ParityResult
from tck.output.document import printable
from tck.render.parity.scorecard import DISCLAIMER, reference_of, subject_of, summary_of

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

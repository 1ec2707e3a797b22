"""What goes into the judge, and what comes out."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from tck.core.evidence import Verdict
from tck.parity.bands import Band
from tck.parity.plan import Figure
from tck.parity.sample import Sample

_MAX_LABEL = 60


@dataclass(frozen=True)
class Trial:
    """A provider's answers, by flag. There are none after a `fault` of the provider's or any other `failure`."""

    name: str
    size: int
    evaluated: int
    samples: Mapping[str, Sample]
    provider: str | None = None
    fault: str | None = None
    failure: str | None = None


@dataclass(frozen=True)
class FigureCheck:
    """A figure that was `measured`, and must be within `band`. One that has no limit has no verdict.

    `label` is the value that a share is of.
    """

    figure: Figure
    verdict: Verdict | None
    reason: str
    measured: float | None = None
    band: Band | None = None
    label: str | None = None
    expected: float | None = None
    is_sentinel: bool = False
    size_needed: int | None = None

    @property
    def name(self) -> str:
        name = self.figure if self.label is None else f"share of {short(self.label)}"
        return f"sentinel on {name}" if self.is_sentinel else name


@dataclass(frozen=True)
class RolloutScore:
    """`against` is what the shares were held against, and `gold_size` its number of subjects.

    `resolved` counts the trial's subjects that have a value.
    """

    flag: str
    against: Literal["gold", "weights"] | None
    gold_size: int | None
    checks: Sequence[FigureCheck]
    resolved: int

    @property
    def verdict(self) -> Verdict:
        return Verdict.worst(check.verdict for check in self.checks if check.verdict)


@dataclass(frozen=True)
class Scorecard:
    trial: Trial
    rollouts: Sequence[RolloutScore]

    @property
    def verdict(self) -> Verdict:
        return Verdict.worst(rollout.verdict for rollout in self.rollouts)


@dataclass(frozen=True)
class ParityResult:
    """`saved` is the gold that was written. `notes` say what was asked for and not done."""

    scorecard: Scorecard
    saved: Path | None
    notes: tuple[str, ...]


def percent(share: float) -> str:
    """One subject in ten million is never rounded to nobody or everybody."""
    for digits in range(2, 7):
        text = f"{share * 100:.{digits}f}"
        if share in (0, 1) or 0 < float(text) < 100:
            break
    return f"{text.removesuffix('.00')}%"


def short(label: str) -> str:
    return label if len(label) <= _MAX_LABEL else f"{label[: _MAX_LABEL // 2]}…{label[-_MAX_LABEL // 2 :]}"

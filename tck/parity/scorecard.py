"""A provider's answers and their scorecard, and the statistics: how far a share may be off by chance.

Throughout, `size` is the candidate's sample, and `gold_size` is gold's: infinite for weights, which have no error.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from tck.core.evidence import Verdict
from tck.parity.plan import Figure, Tolerance
from tck.parity.sample import Sample

_ROUNDING = 1e-12
_MAX_LABEL = 60


class Band(NamedTuple):
    low: float
    high: float

    def holds(self, share: float) -> bool:
        return self.low - _ROUNDING <= share <= self.high + _ROUNDING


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


def band_for(expected: float, size: int, gold_size: float, tolerance: Tolerance) -> Band:
    if tolerance.ratio:
        return _clamped(expected * tolerance.ratio[0], expected * tolerance.ratio[1])
    if tolerance.absolute is None and tolerance.relative is None:
        return sampling_band(expected, size, gold_size, tolerance.sigmas)
    reach = max(tolerance.absolute or 0, (tolerance.relative or 0) * expected)
    return _clamped(expected - reach, expected + reach)


def sampling_band(expected: float, size: int, gold_size: float, sigmas: float) -> Band:
    """The shares that are within `sigmas` standard deviations of the expected one.

    The deviation is that of both samples pooled. Gold's share alone would narrow the band just when it is low by
    chance. So the edges are the roots d of d² = k·q·(1 - q), where q = expected + weight·d is the pooled share.
    """
    k = sigmas**2 * (1 / size + 1 / gold_size)
    weight = size / (size + gold_size)
    a, b, c = 1 + k * weight**2, k * weight * (1 - 2 * expected), k * expected * (1 - expected)
    root = math.sqrt(b * b + 4 * a * c)
    return _clamped(expected + (b - root) / (2 * a), expected + (b + root) / (2 * a))


def displacement_bound(shares: Iterable[float], size: int, gold_size: float, sigmas: float) -> float:
    """At least the mean displacement by chance, plus a margin from McDiarmid's inequality. It holds at any size."""
    scale = math.sqrt(1 / size + 1 / gold_size)
    return min(1.0, scale * (sum(math.sqrt(share * (1 - share)) for share in shares) + sigmas) / 2)


def sizes_needed(expected: float, size: int, gold_size: float, sigmas: float) -> tuple[int, bool] | None:
    """None if the samples can tell this share from nobody and from everybody.

    Otherwise the candidate's size that would do, and whether gold needs as many.
    """
    rarer = min(expected, 1 - expected)
    if not rarer and (not expected or gold_size == math.inf):
        return None
    # Where gold served one value to all, it must at least be large enough to tell that from an even split.
    least = round(sigmas**2 * ((1 - rarer) / rarer if rarer else 1), 6)
    if 1 / size + 1 / gold_size < 1 / least:
        return None
    if gold_size > 2 * least:
        return math.floor(round(1 / (1 / least - 1 / gold_size), 6)) + 1, False
    return math.floor(2 * least) + 1, True


def _clamped(low: float, high: float) -> Band:
    return Band(max(0.0, low), min(1.0, high))


def percent(share: float) -> str:
    """One subject in ten million is never rounded to nobody or everybody."""
    for digits in range(2, 7):
        text = f"{share * 100:.{digits}f}"
        if share in (0, 1) or 0 < float(text) < 100:
            break
    return f"{text.removesuffix('.00')}%"


def short(label: str) -> str:
    return label if len(label) <= _MAX_LABEL else f"{label[: _MAX_LABEL // 2]}…{label[-_MAX_LABEL // 2 :]}"

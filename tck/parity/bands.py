"""Computes how far a share may be from the expected one by chance alone.

`size` is the size of the candidate's sample, and `gold_size` that of gold's. It is infinite for weights, which have no
sampling error.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import NamedTuple

from tck.parity.plan import Tolerance

_ROUNDING = 1e-12  # Above the error of float arithmetic, and far below one subject in ten million.


class Band(NamedTuple):
    low: float
    high: float

    def holds(self, share: float) -> bool:
        return self.low - _ROUNDING <= share <= self.high + _ROUNDING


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
    """Bounds the displacement that chance can cause: its mean, plus a margin from McDiarmid's inequality."""
    scale = math.sqrt(1 / size + 1 / gold_size)
    return min(1.0, scale * (sum(math.sqrt(share * (1 - share)) for share in shares) + sigmas) / 2)


def sizes_needed(expected: float, size: int, gold_size: float, sigmas: float) -> tuple[int, bool] | None:
    """Returns None if the samples are large enough to tell this share from 0% and from 100%.

    Otherwise it returns the candidate's size that would be, and whether gold must be as large.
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

"""Checks that the subjects really went through a rollout's split, without which equal shares show nothing."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator

from tck.core.status import CheckStatus
from tck.parity.bands import band_for, sizes_needed
from tck.parity.plan import Rollout
from tck.parity.result import FigureCheck, percent, short
from tck.parity.sample import NO_VALUE, Sample, SplitFacts, unpack

_ONLY_DEFAULTS = (
    "Every subject got the code default, with no variant or reason to show that the flag was read. Check its key, or "
    "give a default that the flag does not serve."
)


def why_unwitnessed(sample: Sample) -> str | None:
    """Says why a sample shows nothing about the rollout, whatever it is compared with."""
    if sample.has_only_defaults:
        return _ONLY_DEFAULTS
    reached = unpack(sample.reached) if sample.reached else b""
    return next((_unreached(split) for n, split in enumerate(sample.splits, 1) if n not in reached), None)


def split_checks(rollout: Rollout, sample: Sample, gold: Sample | None) -> Iterator[FigureCheck]:
    """Yields a check for each split that the flags have, and one if the answers show no split at all."""
    if why := why_unwitnessed(sample):
        yield FigureCheck(name="split", status=CheckStatus.INCONCLUSIVE, reason=why)
        return
    values = {label for side in (sample, gold) if side for label, count in side.counts.items() if count}
    if gold and len(values) == 1 and (rollout.shares or {}).get(only := values.pop()) != 1:
        reason = (
            f"Every subject on both sides got {short(only)}, so nothing shows that they reached a split. If all should "
            "get it, say so in the plan's weights."
        )
        yield FigureCheck(name="split", status=CheckStatus.INCONCLUSIVE, reason=reason)
        return
    for number, split in enumerate(sample.splits, 1):
        own = _counts_within(sample, sample, number)
        status, more = _judged(rollout, split, own, sample, gold, number)
        reason = f"{own.total():,} of {sample.resolved:,} subjects reach {_named(split)}.{more}"
        yield FigureCheck(name="split", status=status, reason=reason, measured=own.total() / sample.resolved)


def _judged(
    rollout: Rollout, split: SplitFacts, own: Counter[str], sample: Sample, gold: Sample | None, number: int
) -> tuple[CheckStatus, str]:
    golden = _counts_within(gold, sample, number) if gold and gold.answers else Counter()
    if not own or (len(own | golden) == 1 and len(split.shares) != 1):
        return CheckStatus.INCONCLUSIVE, " They did not get different values, so nothing shows that it was evaluated."
    if own.total() == sample.resolved:
        return CheckStatus.HOLDS, ""
    if golden:
        return _compared(rollout, own, golden)
    # Only the shares of all subjects can be compared, and there the others dilute the split.
    gold_size = gold.resolved if gold else math.inf
    for label, share in (split.shares or {label: count / own.total() for label, count in own.items()}).items():
        band = band_for(sample.counts.get(label, 0) / sample.resolved, sample.resolved, gold_size, rollout.band)
        if share * own.total() / sample.resolved <= (band.high - band.low) / 2:
            return CheckStatus.INCONCLUSIVE, " That is too few to tell it from none in the shares of all subjects."
    return CheckStatus.HOLDS, ""


def _compared(rollout: Rollout, own: Counter[str], golden: Counter[str]) -> tuple[CheckStatus, str]:
    """Compares the shares among the subjects that reach the split with those of the same subjects in gold."""
    size, gold_size = own.total(), golden.total()
    is_too_small = False
    for label in sorted(own | golden):
        share, expected = own[label] / size, golden[label] / gold_size
        if sizes_needed(expected, size, gold_size, rollout.band.sigmas):
            is_too_small = True
        elif not band_for(expected, size, gold_size, rollout.band).holds(share):
            return CheckStatus.BROKEN, f" Of those, {percent(share)} get {short(label)}, against {percent(expected)}."
    if is_too_small:
        return CheckStatus.INCONCLUSIVE, " That is too few to tell this rollout from none."
    return CheckStatus.HOLDS, " Their shares match those in gold."


def _counts_within(side: Sample, sample: Sample, number: int) -> Counter[str]:
    """Counts one side's values among the subjects that reach a split of the sample's."""
    assert side.answers and sample.reached
    labels, pairs = list(side.counts), Counter(zip(unpack(sample.reached), unpack(side.answers), strict=False))
    return Counter({labels[at]: count for (split, at), count in pairs.items() if split == number and at != NO_VALUE})


def _named(split: SplitFacts) -> str:
    return f"the split ({split.way})" if split.way else "the split"


def _unreached(split: SplitFacts) -> str:
    return (
        f"No subject reaches {_named(split)}. It reads {', '.join(split.attributes)}: give a population.file with "
        "subjects that do."
    )

"""Scores a provider's samples against gold or the plan's weights."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from tck.core.evidence import Evidence, general_errors
from tck.core.status import CheckStatus
from tck.parity.bands import Band, band_for, displacement_bound, sampling_band, sizes_needed
from tck.parity.plan import Rollout, Sentinel
from tck.parity.result import FigureCheck, RolloutScore, Scorecard, percent, short
from tck.parity.sample import NO_VALUE, PopulationRun, Sample, label_of, unpack
from tck.parity.witness import split_checks

_NOBODY, _EVERYBODY = Band(0, 0), Band(1, 1)


def judge_parity(
    rollouts: Sequence[Rollout], run: PopulationRun, gold: Mapping[str, Sample], *, needs_gold: bool = False
) -> Scorecard:
    """Scores each rollout. `gold` is by flag, and its `answers` are in the order of the run's subjects.

    If there is any gold, or `needs_gold` is set, no flag passes by its weights alone.
    """
    needs_gold = needs_gold or bool(gold)
    scores = [_score(rollout, run, gold.get(rollout.flag), needs_gold) for rollout in rollouts]
    return Scorecard(configuration=run.name, provider=run.provider, subjects=run.size, rollouts=scores)


def evidence_of(sample: Sample) -> Evidence:
    """Counts the subjects with a value. A tenth may have a general error, since a live system has some."""
    return Evidence(sample.resolved, sample.size, "subjects", general_errors(sample.errors), sample.size // 10)


def _score(rollout: Rollout, run: PopulationRun, gold: Sample | None, needs_gold: bool) -> RolloutScore:
    checks = [_evaluated(run)]
    sample = run.samples.get(rollout.flag)
    if sample and checks[0].status is CheckStatus.HOLDS:
        if sample.resolved:
            checks += [*_share_checks(rollout, sample, gold), _resolved(rollout, sample, gold), _unstable(sample)]
            checks += [*split_checks(rollout, sample, gold), *_changed(sample, gold)]
            if needs_gold and not gold and rollout.shares:
                reason = "Gold has nothing for this flag, so no subject was compared with it."
                checks.append(FigureCheck(name="changed", status=CheckStatus.INCONCLUSIVE, reason=reason))
        else:
            reason = f"The flag never resolved ({_errors(sample)}). Check its key and type, and that it is served."
            checks.append(FigureCheck(name="resolved", status=CheckStatus.INCONCLUSIVE, reason=reason))
    for sentinel in rollout.sentinel:
        check = _sentinel(rollout, sentinel, sample, checks)
        doubt = _why_inconclusive(check, sample, gold) if sample and check.status is CheckStatus.HOLDS else None
        if doubt:
            check = check.model_copy(update={"status": CheckStatus.INCONCLUSIVE, "reason": f"{check.reason} {doubt}"})
        checks.append(check)
    resolved = sample.resolved if sample else 0
    if gold:
        return RolloutScore(
            flag=rollout.flag, against="gold", gold_subjects=gold.resolved, checks=checks, resolved=resolved
        )
    return RolloutScore(
        flag=rollout.flag,
        against="weights" if rollout.shares else None,
        gold_subjects=None,
        checks=checks,
        resolved=resolved,
    )


def _evaluated(run: PopulationRun) -> FigureCheck:
    reason = f"{run.evaluated:,} of {run.size:,} subjects were evaluated."
    if run.fault or run.failure:
        status = CheckStatus.BROKEN if run.fault else CheckStatus.INCONCLUSIVE
        reason += f" {run.fault or run.failure} Nothing else was checked."
    else:
        status = CheckStatus.HOLDS if run.evaluated == run.size else CheckStatus.INCONCLUSIVE
    return FigureCheck(
        name="evaluated",
        status=status,
        reason=reason,
        measured=run.evaluated,
        band=Band(run.size, run.size),
        is_obstructed=True,
    )


def _share_checks(rollout: Rollout, sample: Sample, gold: Sample | None) -> Iterator[FigureCheck]:
    shares = _shares(sample)
    expected = _shares(gold) if gold else rollout.shares
    if expected:
        gold_size = gold.resolved if gold else math.inf
        labels = sorted(expected.keys() | shares.keys(), key=lambda label: (-expected.get(label, 0), label))
        checks = [_share(rollout, label, sample, expected.get(label, 0), gold_size) for label in labels]
        yield from checks
        yield _displaced(rollout, checks, sample.resolved, gold_size)
    else:
        why = "no subject has a value for it in gold" if gold else "there is no gold for this flag, and no weights"
        for label in sorted(shares, key=lambda label: (-shares[label], label)):
            reason = f"{percent(shares[label])}, with nothing to compare: {why}."
            yield FigureCheck(
                name="share", status=CheckStatus.INCONCLUSIVE, reason=reason, measured=shares[label], label=label
            )
    if rollout.shares:
        yield _zero_weight(rollout.shares, sample)


def _shares(sample: Sample) -> dict[str, float]:
    resolved = sample.resolved
    return {label: count / resolved for label, count in sample.counts.items() if count}


def _share(rollout: Rollout, label: str, sample: Sample, expected: float, gold_size: float) -> FigureCheck:
    size = sample.resolved
    share = sample.counts.get(label, 0) / size
    band = band_for(expected, size, gold_size, rollout.band)
    reason = f"{percent(share)} against {percent(expected)}"
    if needed := sizes_needed(expected, size, gold_size, rollout.band.sigmas):
        enough, gold_too = needed
        reason += f", in a sample too small to tell this rollout from none. {enough} subjects would do"
        reason += f", with at least as many in gold, which has {gold_size:,}." if gold_too else "."
        return FigureCheck(
            name="share",
            status=CheckStatus.INCONCLUSIVE,
            reason=reason,
            measured=share,
            band=band,
            label=label,
            expected=expected,
            size_needed=enough,
        )
    side = "inside" if band.holds(share) else "outside"
    reason += f", {side} the band from {percent(band.low)} to {percent(band.high)}."
    return FigureCheck(
        name="share",
        status=_status_in(band, share),
        reason=reason,
        measured=share,
        band=band,
        label=label,
        expected=expected,
    )


def _displaced(rollout: Rollout, checks: Sequence[FigureCheck], size: int, gold_size: float) -> FigureCheck:
    values = [(check.measured or 0, check.expected or 0, check.band or _NOBODY) for check in checks]
    displaced = math.fsum(abs(share - expected) for share, expected, _ in values) / 2
    too_small = max(check.size_needed or 0 for check in checks)
    limit = rollout.max_displaced
    if limit is None:
        weight = size / (size + gold_size)
        pooled = (expected + weight * (share - expected) for share, expected, _ in values)
        # The limit is at least the shift that one value's band allows.
        reach = max(max(expected - band.low, band.high - expected) for _, expected, band in values)
        limit = max(reach, displacement_bound(pooled, size, gold_size, rollout.band.sigmas))
    band = Band(0, limit)
    reason = f"{percent(displaced)} of the subjects would have to move to match, and at most {percent(limit)} may."
    if too_small and (band.holds(displaced) or rollout.max_displaced is not None):
        reason += " The sample is too small for that to say much."
        return FigureCheck(
            name="displaced",
            status=CheckStatus.INCONCLUSIVE,
            reason=reason,
            measured=displaced,
            band=band,
            size_needed=too_small,
        )
    return FigureCheck(
        name="displaced", status=_status_in(band, displaced), reason=reason, measured=displaced, band=band
    )


def _zero_weight(weights: Mapping[str, float], sample: Sample) -> FigureCheck:
    strays = {label: count for label, count in sorted(sample.counts.items()) if count and not weights.get(label)}
    served = ", ".join(f"{short(label)} to {count:,}" for label, count in strays.items())
    reason = f"A value without weight was served: {served}." if strays else "No value without weight was served."
    status = CheckStatus.BROKEN if strays else CheckStatus.HOLDS
    return FigureCheck(
        name="zero-weight", status=status, reason=reason, measured=sum(strays.values()) / sample.resolved, band=_NOBODY
    )


def _resolved(rollout: Rollout, sample: Sample, gold: Sample | None) -> FigureCheck:
    share, expected, band = sample.resolved / sample.size, 1.0, _EVERYBODY
    if gold and gold.size > gold.resolved:
        expected = gold.resolved / gold.size
        band = Band(sampling_band(expected, sample.size, gold.size, rollout.band.sigmas).low, 1)
    reason = f"{percent(share)} resolved without error, against {percent(expected)}."
    reason += f" Errors: {_errors(sample)}." if sample.errors else ""
    status = _status_in(band, share)
    if status is CheckStatus.HOLDS and (shortage := _too_few_values(sample, gold)):
        status, reason = CheckStatus.INCONCLUSIVE, f"{reason} {shortage}"
    return FigureCheck(name="resolved", status=status, reason=reason, measured=share, band=band, expected=expected)


def _too_few_values(sample: Sample, gold: Sample | None) -> str | None:
    for side, verb in ((sample, "have a value"), (gold, "have a value in gold")):
        if side and side.resolved and not (evidence := evidence_of(side)).is_enough:
            return evidence.sentence(verb)
    return None


def _unstable(sample: Sample) -> FigureCheck:
    if not sample.asked_again:
        return FigureCheck(name="unstable", status=CheckStatus.INCONCLUSIVE, reason="No subject was asked twice.")
    share = sample.unstable / sample.asked_again
    reason = f"{sample.unstable:,} of {sample.asked_again:,} subjects got another answer when asked again."
    return FigureCheck(name="unstable", status=_status_in(_NOBODY, share), reason=reason, measured=share, band=_NOBODY)


def _changed(sample: Sample, gold: Sample | None) -> Iterator[FigureCheck]:
    """Measures how many subjects get another value. Vendors hash differently, so only a sentinel limits it."""
    if not (gold and gold.answers and sample.answers):
        return
    common, changed = _overlap(sample, gold)
    if common:
        reason = (
            f"{changed:,} of the {common:,} subjects on both sides would change value ({percent(changed / common)})."
        )
        reason += f" The other {sample.size - common:,} were not compared." if common < sample.size else ""
        yield FigureCheck(name="changed", status=CheckStatus.NOT_APPLICABLE, reason=reason, measured=changed / common)
    else:
        yield FigureCheck(
            name="changed",
            status=CheckStatus.NOT_APPLICABLE,
            reason="No subject has a value on both sides, so only shares were compared.",
        )


def _overlap(sample: Sample, gold: Sample) -> tuple[int, int]:
    """Counts the subjects that have a value on both sides, and those of them whose values differ."""
    assert gold.answers and sample.answers
    # Of two generated populations, the smaller is the start of the larger.
    pairs = Counter(zip(unpack(gold.answers), unpack(sample.answers), strict=False))
    before, after = list(gold.counts), list(sample.counts)
    moves = [(before[old] != after[new], count) for (old, new), count in pairs.items() if NO_VALUE not in (old, new)]
    return sum(count for _, count in moves), sum(count for moved, count in moves if moved)


def _why_inconclusive(sentinel: FigureCheck, sample: Sample, gold: Sample | None) -> str | None:
    """Says why a sentinel that holds has too little evidence. It must hold whatever values the general errors hide."""
    if sentinel.name in ("evaluated", "resolved"):
        return None
    assert sentinel.band and sentinel.measured is not None
    size, failed = sample.resolved, general_errors(sample.errors)
    if sentinel.name == "changed" and gold:
        size, _ = _overlap(sample, gold)
        if not (evidence := Evidence(size, sample.size, "subjects")).is_enough:
            return evidence.sentence("have a value on both sides")
        failed = min(failed + general_errors(gold.errors), sample.size - size)
    extremes = ((sentinel.measured * size + hidden) / (size + failed) for hidden in (0, failed))
    if sentinel.name in ("share", "zero-weight", "changed") and not all(map(sentinel.band.holds, extremes)):
        return f"The {failed:,} subjects with a general error could take it past that."
    return _too_few_values(sample, gold)


def _sentinel(
    rollout: Rollout, sentinel: Sentinel, sample: Sample | None, checks: Sequence[FigureCheck]
) -> FigureCheck:
    label = None if sentinel.value is None else label_of(rollout.typed(sentinel.value))
    measured = next((c.measured for c in checks if (c.name, c.label) == (sentinel.figure, label)), None)
    is_count = sentinel.figure == "evaluated"
    spelled = "{:,.0f}".format if is_count else percent
    limits = (("at least", sentinel.floor), ("at most", sentinel.ceiling))
    wanted = " and ".join(f"{words} {spelled(limit)}" for words, limit in limits if limit is not None)
    note = f" {sentinel.note}" if sentinel.note else ""
    if measured is None:
        # A value that nobody expected or got may be a typo, and a ceiling on it could never fail.
        why = "The figure could not be measured"
        why = (
            "The value is in neither the weights, gold nor the answers" if label and sample and sample.resolved else why
        )
        reason = f"{why}. It must be {wanted}.{note}"
        return FigureCheck(
            name=sentinel.figure, status=CheckStatus.INCONCLUSIVE, reason=reason, label=label, is_sentinel=True
        )
    most = max(measured, sentinel.floor or 0) if is_count else 1
    band = Band(sentinel.floor or 0, most if sentinel.ceiling is None else sentinel.ceiling)
    reason = f"It is {spelled(measured)}, and must be {wanted}.{note}"
    return FigureCheck(
        name=sentinel.figure,
        status=_status_in(band, measured),
        reason=reason,
        measured=measured,
        band=band,
        label=label,
        is_sentinel=True,
    )


def _status_in(band: Band, measured: float) -> CheckStatus:
    return CheckStatus.HOLDS if band.holds(measured) else CheckStatus.BROKEN


def _errors(sample: Sample) -> str:
    commonest = sorted(sample.errors.items(), key=lambda item: (-item[1], item[0]))[:5]
    return ", ".join(f"{count:,} {code}" for code, count in commonest)

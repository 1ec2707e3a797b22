"""Scores a provider's samples against gold or the plan's weights. The same samples always get the same scorecard."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from tck.core.evidence import Evidence, Verdict, general_errors
from tck.parity.bands import Band, band_for, displacement_bound, sampling_band, sizes_needed
from tck.parity.plan import Rollout, Sentinel
from tck.parity.sample import NO_VALUE, Sample, label_of, unpack
from tck.parity.scorecard import FigureCheck, RolloutScore, Scorecard, Trial, percent, short

_NOBODY, _EVERYBODY = Band(0, 0), Band(1, 1)


def judge_parity(
    rollouts: Sequence[Rollout], trial: Trial, gold: Mapping[str, Sample], *, needs_gold: bool = False
) -> Scorecard:
    """`gold` is by flag. Where it has `answers`, they are in the order of the trial's subjects.

    If there is any gold, or it `needs_gold`, no flag passes by its weights alone.
    """
    needs_gold = needs_gold or bool(gold)
    return Scorecard(trial, [_score(rollout, trial, gold.get(rollout.flag), needs_gold) for rollout in rollouts])


def evidence_of(sample: Sample) -> Evidence:
    """A live system has some general errors, and shares can stand a few."""
    return Evidence(sample.resolved, sample.size, "subjects", general_errors(sample.errors), sample.size // 10)


def _score(rollout: Rollout, trial: Trial, gold: Sample | None, needs_gold: bool) -> RolloutScore:
    checks = [_evaluated(trial)]
    sample = trial.samples.get(rollout.flag)
    if sample and checks[0].verdict is Verdict.PASS:
        if sample.resolved:
            checks += [*_share_checks(rollout, sample, gold), _resolved(rollout, sample, gold), _unstable(sample)]
            checks += _changed(sample, gold)
            if needs_gold and not gold and rollout.shares:
                reason = "Gold has nothing for this flag, so no subject was held against it."
                checks.append(FigureCheck("changed", Verdict.UNTESTED, reason))
        else:
            reason = (
                f"The flag never resolved ({_errors(sample)}). FigureCheck its key and type, and that it is served."
            )
            checks.append(FigureCheck("resolved", Verdict.UNTESTED, reason))
    for sentinel in rollout.sentinel:
        check = _sentinel(rollout, sentinel, sample, checks)
        doubt = _why_unproven(check, sample, gold) if sample and check.verdict is Verdict.PASS else None
        checks.append(replace(check, verdict=Verdict.UNTESTED, reason=f"{check.reason} {doubt}") if doubt else check)
    resolved = sample.resolved if sample else 0
    if gold:
        return RolloutScore(rollout.flag, "gold", gold.resolved, checks, resolved)
    return RolloutScore(rollout.flag, "weights" if rollout.shares else None, None, checks, resolved)


def _evaluated(trial: Trial) -> FigureCheck:
    reason = f"{trial.evaluated:,} of {trial.size:,} subjects were evaluated."
    if trial.fault or trial.failure:
        verdict = Verdict.BLOCK if trial.fault else Verdict.INCONCLUSIVE
        reason += f" {trial.fault or trial.failure} Nothing else was checked."
    else:
        verdict = Verdict.PASS if trial.evaluated == trial.size else Verdict.INCONCLUSIVE
    return FigureCheck("evaluated", verdict, reason, trial.evaluated, Band(trial.size, trial.size))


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
            yield FigureCheck("share", Verdict.UNTESTED, reason, shares[label], label=label)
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
        return FigureCheck("share", Verdict.UNTESTED, reason, share, band, label, expected, size_needed=enough)
    side = "inside" if band.holds(share) else "outside"
    reason += f", {side} the band from {percent(band.low)} to {percent(band.high)}."
    return FigureCheck("share", _verdict(band, share), reason, share, band, label, expected)


def _displaced(rollout: Rollout, checks: Sequence[FigureCheck], size: int, gold_size: float) -> FigureCheck:
    values = [(check.measured or 0, check.expected or 0, check.band or _NOBODY) for check in checks]
    displaced = math.fsum(abs(share - expected) for share, expected, _ in values) / 2
    too_small = max(check.size_needed or 0 for check in checks)
    limit = rollout.max_displaced
    if limit is None:
        weight = size / (size + gold_size)
        pooled = (expected + weight * (share - expected) for share, expected, _ in values)
        # What one value's band allows must not be forbidden here.
        reach = max(max(expected - band.low, band.high - expected) for _, expected, band in values)
        limit = max(reach, displacement_bound(pooled, size, gold_size, rollout.band.sigmas))
    band = Band(0, limit)
    reason = f"{percent(displaced)} of the subjects would have to move to match, and at most {percent(limit)} may."
    if too_small and (band.holds(displaced) or rollout.max_displaced is not None):
        reason += " The sample is too small for that to say much."
        return FigureCheck("displaced", Verdict.UNTESTED, reason, displaced, band, size_needed=too_small)
    return FigureCheck("displaced", _verdict(band, displaced), reason, displaced, band)


def _zero_weight(weights: Mapping[str, float], sample: Sample) -> FigureCheck:
    strays = {label: count for label, count in sorted(sample.counts.items()) if count and not weights.get(label)}
    served = ", ".join(f"{short(label)} to {count:,}" for label, count in strays.items())
    reason = f"A value without weight was served: {served}." if strays else "No value without weight was served."
    verdict = Verdict.BLOCK if strays else Verdict.PASS
    return FigureCheck("zero-weight", verdict, reason, sum(strays.values()) / sample.resolved, _NOBODY)


def _resolved(rollout: Rollout, sample: Sample, gold: Sample | None) -> FigureCheck:
    share, expected, band = sample.resolved / sample.size, 1.0, _EVERYBODY
    if gold and gold.size > gold.resolved:
        expected = gold.resolved / gold.size
        band = Band(sampling_band(expected, sample.size, gold.size, rollout.band.sigmas).low, 1)
    reason = f"{percent(share)} resolved without error, against {percent(expected)}."
    reason += f" Errors: {_errors(sample)}." if sample.errors else ""
    verdict = _verdict(band, share)
    if verdict is Verdict.PASS and (shortage := _too_few_values(sample, gold)):
        verdict, reason = Verdict.UNTESTED, f"{reason} {shortage}"
    return FigureCheck("resolved", verdict, reason, share, band, expected=expected)


def _too_few_values(sample: Sample, gold: Sample | None) -> str | None:
    for side, verb in ((sample, "have a value"), (gold, "have a value in gold")):
        if side and side.resolved and not (evidence := evidence_of(side)).is_enough:
            return evidence.sentence(verb)
    return None


def _unstable(sample: Sample) -> FigureCheck:
    if not sample.asked_again:
        return FigureCheck("unstable", Verdict.UNTESTED, "No subject was asked twice.")
    share = sample.unstable / sample.asked_again
    reason = f"{sample.unstable:,} of {sample.asked_again:,} subjects got another answer when asked again."
    return FigureCheck("unstable", _verdict(_NOBODY, share), reason, share, _NOBODY)


def _changed(sample: Sample, gold: Sample | None) -> Iterator[FigureCheck]:
    """Vendors hash differently, so this has no limit unless a sentinel sets one."""
    if not (gold and gold.answers and sample.answers):
        return
    common, changed = _overlap(sample, gold)
    if common:
        reason = (
            f"{changed:,} of the {common:,} subjects on both sides would change value ({percent(changed / common)})."
        )
        reason += f" The other {sample.size - common:,} were not compared." if common < sample.size else ""
        yield FigureCheck("changed", None, reason, changed / common)
    else:
        yield FigureCheck("changed", None, "No subject has a value on both sides, so only shares were compared.")


def _overlap(sample: Sample, gold: Sample) -> tuple[int, int]:
    """The subjects that have a value on both sides, and those of them whose values differ."""
    assert gold.answers and sample.answers
    # Of two generated populations, the smaller is the start of the larger.
    pairs = Counter(zip(unpack(gold.answers), unpack(sample.answers), strict=False))
    before, after = list(gold.counts), list(sample.counts)
    moves = [(before[old] != after[new], count) for (old, new), count in pairs.items() if NO_VALUE not in (old, new)]
    return sum(count for _, count in moves), sum(count for moved, count in moves if moved)


def _why_unproven(sentinel: FigureCheck, sample: Sample, gold: Sample | None) -> str | None:
    """Why a sentinel that holds rests on too little. It must hold whatever a general error stands for."""
    if sentinel.figure in ("evaluated", "resolved"):
        return None
    assert sentinel.band and sentinel.measured is not None
    size, failed = sample.resolved, general_errors(sample.errors)
    if sentinel.figure == "changed" and gold:
        size, _ = _overlap(sample, gold)
        if not (evidence := Evidence(size, sample.size, "subjects")).is_enough:
            return evidence.sentence("have a value on both sides")
        failed = min(failed + general_errors(gold.errors), sample.size - size)
    extremes = ((sentinel.measured * size + hidden) / (size + failed) for hidden in (0, failed))
    if sentinel.figure in ("share", "zero-weight", "changed") and not all(map(sentinel.band.holds, extremes)):
        return f"The {failed:,} subjects with a general error could take it past that."
    return _too_few_values(sample, gold)


def _sentinel(
    rollout: Rollout, sentinel: Sentinel, sample: Sample | None, checks: Sequence[FigureCheck]
) -> FigureCheck:
    label = None if sentinel.value is None else label_of(rollout.typed(sentinel.value))
    measured = next((c.measured for c in checks if (c.figure, c.label) == (sentinel.figure, label)), None)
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
        return FigureCheck(sentinel.figure, Verdict.UNTESTED, reason, label=label, is_sentinel=True)
    most = max(measured, sentinel.floor or 0) if is_count else 1
    band = Band(sentinel.floor or 0, most if sentinel.ceiling is None else sentinel.ceiling)
    reason = f"It is {spelled(measured)}, and must be {wanted}.{note}"
    return FigureCheck(sentinel.figure, _verdict(band, measured), reason, measured, band, label, is_sentinel=True)


def _verdict(band: Band, measured: float) -> Verdict:
    return Verdict.PASS if band.holds(measured) else Verdict.BLOCK


def _errors(sample: Sample) -> str:
    commonest = sorted(sample.errors.items(), key=lambda item: (-item[1], item[0]))[:5]
    return ", ".join(f"{count:,} {code}" for code, count in commonest)

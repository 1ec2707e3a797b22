import math
import random
from bisect import bisect
from collections import Counter
from dataclasses import replace
from itertools import accumulate

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tck.parity.bands import sampling_band, sizes_needed
from tck.parity.judge import judge_parity
from tck.parity.result import percent
from tck.parity.sample import NO_VALUE, PopulationRun, label_of, pack

from support.gates import rollout, score, served

NINETY_TEN = {"off": 90, "on": 10}
ON = 'share of "on"'


@pytest.mark.parametrize(("on", "verdict"), [(879, "BLOCK"), (880, "PASS"), (1120, "PASS"), (1121, "BLOCK")])
def test_a_band_on_weights_is_four_standard_deviations(on, verdict):
    assert score(served(off=10_000 - on, on=on), weights=NINETY_TEN).verdict == verdict


def test_a_band_on_gold_allows_for_the_error_of_both_samples():
    candidate = served(off=8850, on=1150)
    assert score(candidate, weights=NINETY_TEN).verdict == "BLOCK"
    assert score(candidate, served(off=9000, on=1000)).verdict == "PASS"
    assert score(candidate, served(off=9_000_000, on=1_000_000)).verdict == "BLOCK"


@given(st.floats(0.05, 0.95), st.integers(1000, 10**7), st.integers(1000, 10**7))
def test_the_edges_of_a_band_are_where_the_two_proportion_z_test_gives_four(expected, size, gold_size):
    for edge in sampling_band(expected, size, gold_size, 4):
        pooled = (edge * size + expected * gold_size) / (size + gold_size)
        deviation = math.sqrt(pooled * (1 - pooled) * (1 / size + 1 / gold_size))
        assert abs(edge - expected) / deviation == pytest.approx(4)


@pytest.mark.parametrize(
    ("band", "verdict"),
    [
        ({"absolute": 0.05}, "PASS"),
        ({"absolute": 0.049}, "BLOCK"),
        ({"relative": 0.5}, "PASS"),
        ({"relative": 0.4}, "BLOCK"),
        ({"absolute": 0.001, "relative": 0.5}, "PASS"),
        ({"absolute": 0.05, "relative": 0.001}, "PASS"),
        ({"ratio": [0.9, 1.5]}, "PASS"),
        ({"ratio": [0.9, 1.4]}, "BLOCK"),
        ({"ratio": [0.95, 1.5]}, "BLOCK"),
    ],
)
def test_a_band_can_be_set(band, verdict):
    assert score(served(off=8500, on=1500), weights=NINETY_TEN, band=band).verdict == verdict


def test_many_small_shifts_add_up_to_a_block():
    weights = {f"v{n}": 1 for n in range(20)}
    shifted = served(**{value: 500 + (80 if n % 2 else -80) for n, value in enumerate(weights)})
    assert score(shifted, weights=weights).named("BLOCK") == {"displaced"}
    assert score(shifted, weights=weights, max_displaced=0.08).verdict == "PASS"


@pytest.mark.parametrize("weights", [NINETY_TEN, NINETY_TEN | {"beta": 0}])
@pytest.mark.parametrize("gold", [None, served(off=9000, on=1000)])
def test_a_value_without_weight_blocks_if_one_subject_gets_it(weights, gold):
    scored = score(served(off=8999, on=1000, beta=1), gold, weights=weights, band={"absolute": 0.05})
    assert scored.named("BLOCK") == {"zero-weight"}


def test_errors_may_be_no_commoner_than_in_gold():
    assert score(served(1, off=9000, on=1000), weights=NINETY_TEN).named("BLOCK") == {"resolved"}
    gold = served(500, off=9000, on=1000)
    assert score(served(520, off=9000, on=1000), gold).verdict == "PASS"
    assert score(served(800, off=9000, on=1000), gold).named("BLOCK") == {"resolved"}


def test_another_answer_the_second_time_blocks():
    sample = replace(served(off=9000, on=1000), asked_again=10_000, unstable=1)
    assert score(sample, weights=NINETY_TEN).named("BLOCK") == {"unstable"}


def test_subjects_who_change_value_are_counted_and_only_a_sentinel_limits_them():
    gold = replace(served(off=900, on=100), answers=pack(bytes([0] * 900 + [1] * 99 + [NO_VALUE])))
    sample = replace(served(on=100, off=900), answers=pack(bytes([0] * 100 + [1] * 900)))
    scored = score(sample, gold)
    assert (scored.verdict, scored.checks["changed"].measured) == ("PASS", 199 / 999)
    assert score(sample, gold, sentinel=[{"figure": "changed", "ceiling": 0.1}]).verdict == "BLOCK"


@pytest.mark.parametrize(
    ("sentinel", "verdict"),
    [
        ({"figure": "share", "value": "on", "floor": 0.1, "ceiling": 0.1}, "PASS"),
        ({"figure": "share", "value": "on", "floor": 0.101}, "BLOCK"),
        ({"figure": "share", "value": "onn", "ceiling": 0.5}, "UNTESTED"),
        ({"figure": "evaluated", "floor": 10_000}, "PASS"),
        ({"figure": "evaluated", "floor": 10_001}, "BLOCK"),
        ({"figure": "displaced", "ceiling": 0.001}, "PASS"),
        ({"figure": "resolved", "floor": 0.999}, "PASS"),
        ({"figure": "changed", "ceiling": 0.5}, "UNTESTED"),
    ],
)
def test_a_sentinel_is_a_floor_or_ceiling_on_a_figure_that_was_measured(sentinel, verdict):
    assert score(served(off=9000, on=1000), weights=NINETY_TEN, sentinel=[sentinel]).verdict == verdict


@pytest.mark.parametrize("band", [{}, {"absolute": 0.2}])
def test_a_sample_too_small_to_tell_a_rollout_from_none_is_untested(band):
    scored = score(served(off=144), weights=NINETY_TEN, band=band)
    assert (scored.verdict, scored.checks[ON].size_needed) == ("UNTESTED", 145)
    assert score(served(off=145), weights=NINETY_TEN).verdict == "BLOCK"


def test_gold_that_is_too_small_is_untested_however_large_the_population():
    scored = score(served(off=900_000, on=100_000), served(off=90, on=10))
    assert scored.verdict == "UNTESTED"
    assert "289 subjects would do, with at least as many in gold, which has 100" in scored.checks[ON].reason
    assert score(served(on=1000), served(on=3)).verdict == "UNTESTED"


def test_a_small_sample_still_blocks_what_chance_cannot_explain():
    assert score(served(on=100), weights=NINETY_TEN).named("BLOCK") == {"displaced"}


@given(st.floats(1e-4, 1 - 1e-4), st.integers(1, 500), st.integers(1, 10**6) | st.just(math.inf))
def test_the_size_that_would_do_does(share, size, gold_size):
    if needed := sizes_needed(share, size, gold_size, 4):
        size, gold_size = needed[0], needed[0] if needed[1] else gold_size
    assert sizes_needed(share, size, gold_size, 4) is None
    band = sampling_band(share, size, gold_size, 4)
    assert band.low > 0 and band.high < 1


@pytest.mark.parametrize(
    ("sample", "gold", "weights", "reason"),
    [
        (served(off=9000, on=1000), None, None, "no gold for this flag, and no weights"),
        (served(10_000), None, NINETY_TEN, "The flag never resolved (10,000 GENERAL)"),
        (served(off=9000, on=1000), served(10_000), None, "no subject has a value for it in gold"),
    ],
)
def test_what_was_not_compared_is_untested(sample, gold, weights, reason):
    scored = score(sample, gold, weights=weights)
    assert scored.verdict == "UNTESTED"
    assert reason in scored.checks[min(scored.named("UNTESTED"))].reason


@pytest.mark.parametrize(
    ("cause", "verdict"), [({"fault": "It hung."}, "BLOCK"), ({"failure": "It died."}, "INCONCLUSIVE")]
)
def test_an_unfinished_run_never_passes(cause, verdict):
    assert (
        judge_parity([rollout(weights=NINETY_TEN)], PopulationRun("t", 1000, 1000, {}, **cause), {}).verdict == verdict
    )


def test_labels_are_equal_just_when_values_are():
    assert label_of({"a": [10.0], "b": 1}) == label_of({"b": 1, "a": [10]})
    assert len({label_of(value) for value in (True, 1, "1", 1.5, [1], [True])}) == 6
    first, second = (label_of(f"https://example.com/x?token=secret{n}") for n in (1, 2))
    assert first != second and "secret" not in first + second


def test_one_subject_in_millions_is_not_rounded_away():
    assert [percent(share) for share in (0, 1e-7, 0.1, 1 - 1e-7, 1)] == ["0%", "0.00001%", "10%", "99.99999%", "100%"]


def binomial(size, share):
    """The probability of each count."""
    log_p, log_q, lgamma = math.log(share), math.log1p(-share), math.lgamma
    return [
        math.exp(lgamma(size + 1) - lgamma(k + 1) - lgamma(size - k + 1) + k * log_p + (size - k) * log_q)
        for k in range(size + 1)
    ]


@pytest.mark.parametrize("with_gold", [False, True])
def test_a_seeded_simulation_confirms_the_false_alarm_rate_of_the_docs(with_gold):
    """6 in 100,000 for a 90/10 rollout on 10,000 subjects. A million runs expect 63, give or take 8."""
    cumulative, chance, plan = (
        list(accumulate(binomial(10_000, 0.1))),
        random.Random(8).random,
        rollout(weights=NINETY_TEN),
    )

    def draw():
        return bisect(cumulative, chance())

    runs = Counter((draw(), draw() if with_gold else None) for _ in range(1_000_000))
    alarms = 0
    for (on, gold_on), count in runs.items():
        gold = gold_on and served(off=10_000 - gold_on, on=gold_on)
        alarms += count * (score(served(off=10_000 - on, on=on), gold, plan).verdict != "PASS")
    assert 39 <= alarms <= 87


@pytest.mark.parametrize("share", [0.5, 0.1, 0.01, 0.001])
def test_the_false_alarm_rate_at_the_smallest_sizes_is_under_that_of_the_docs(share):
    """3 in 10,000 for each value, summed exactly."""
    least, _ = sizes_needed(share, 1, math.inf, 4)
    for size in (least, int(least * 1.03), int(least * 1.5)):
        band = sampling_band(share, size, math.inf, 4)
        assert sum(p for count, p in enumerate(binomial(size, share)) if not band.holds(count / size)) < 3e-4

"""How the two judges' time grows with their input. Linear growth gives 1."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import tck
from benchmarks.harness import ROOT, Figure, side_by_side, timed
from tck.comparison.command import compare
from tck.core.answers import Answer, FlagQuestion
from tck.equivalence.cases import Capture, CapturedCase, CapturedFixture, CaseReply, Fixture, FixtureCase, StackFacts
from tck.equivalence.judge import judge_equivalence
from tck.report.report import Report

CASES = 1000


def multiplied(report: Report, times: int, *, renamed: bool) -> Report:
    """Each copy of a scenario gets steps of its own. `renamed` ones can be paired only by those."""
    results = []
    for copy in range(times):
        for result in report.results:
            first, *rest = result.scenario.steps
            steps = (replace(first, text=f"{first.text} {copy}"), *rest)
            id = f"{result.id}-{copy}" + "-renamed" * (renamed and copy % 2)
            results.append(replace(result, scenario=replace(result.scenario, id=id, steps=steps)))
    return replace(report, results=tuple(results))


def comparison(left: Report, right: Report, times: int) -> Callable[[], object]:
    return partial(compare, multiplied(left, times, renamed=False), multiplied(right, times, renamed=True))


def equivalence(times: int) -> Callable[[], object]:
    """One case in ten differs."""
    cases = [
        FixtureCase(f"case-{n}", FlagQuestion(f"flag-{n % 300}", "integer", 0), None, "digest")
        for n in range(CASES * times)
    ]

    def capture(name: str, modulus: int) -> Capture:
        answers = (Answer(value=n % 10 % modulus, reason="STATIC") for n in range(len(cases)))
        held = {c.id: CapturedCase(c.flag, c.digest, CaseReply(a, True)) for c, a in zip(cases, answers, strict=True)}
        return Capture(StackFacts.unknown(name), {"fixture": CapturedFixture(held)})

    return partial(judge_equivalence, [Fixture("fixture", None, cases)], [capture("left", 10), capture("right", 9)])


def figures() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        targets = [ROOT / "examples" / name for name in ("in_memory.py", "flagd_file.py")]
        left, right = (run.report for run in tck.run(targets, suite="core", report_dir=Path(scratch)).runs)
    for name, work in (("compare", partial(comparison, left, right)), ("equivalence", equivalence)):
        small = work(1)
        for times in (10, 100):
            ours, base = partial(timed, work(times)), lambda small=small, times=times: timed(small) * times
            yield side_by_side(f"Judging {name} at {times} times the size, against linear", ours, base, 2, rounds=3)

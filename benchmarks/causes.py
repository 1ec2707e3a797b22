"""python -m benchmarks.causes: into how many causes do the failures of one defect fall, and those of two?

It also checks that a report's reader finds the harm that the run found, and finds it again if the record is edited.
"""

from __future__ import annotations

import argparse
import itertools
import json
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from benchmarks import blind_defects
from benchmarks.harness import Figure
from tck.core.failure import Failure, most_harmful
from tck.core.harm import Harm
from tck.core.symptoms import Symptom
from tck.report.attempt import Attempt, AttemptResult
from tck.report.causes import causes_of
from tck.report.protocol import Status
from tck.report.reassessing import reassessed
from tck.report.report import Outcome, ScenarioResult, StepResult
from tck.suite import jobs
from tck.suite.loading import load_suite
from tck.suite.mutating import Subject, TrialPool

# The failed scenarios of each defect.
Failed = Mapping[str, Sequence[ScenarioResult]]

_SETS = {
    "reference": {"files": [], "with_ours": True},
    "blind": {"files": [blind_defects.__file__], "with_ours": False},
}
_SCOPE = {"suite": "full", "steps": [], "extensions": None, "with_observations": True}


def collect(chosen: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """Runs the suite on each defect, and returns its failed attempts as JSON, by scenario."""
    with TrialPool() as pool:
        subjects = [
            Subject(name, jobs.try_defect, {**_SCOPE, **chosen, "name": name}, may_fail=True)
            for name in pool.ask(jobs.list_defects, **chosen)
        ]
        pool.run(subjects)
    return {
        subject.name: {
            id: attempts[-1].attempt.to_json()
            for id, attempts in subject.attempts.items()
            if attempts[-1].result is AttemptResult.KNOWN
        }
        for subject in subjects
    }


def _as_results(collected: Mapping[str, Mapping[str, Any]]) -> Failed:
    scenarios = {scenario.id: scenario for scenario in load_suite("full").scenarios}

    def result(id: str, attempt: Attempt) -> ScenarioResult:
        scenario = scenarios[id]
        steps = tuple(
            StepResult(step, None if step else "hook", record.status, record.message, 0, tuple(record.observations))
            for step, record in zip([None, *scenario.steps, None], attempt.steps, strict=True)
        )
        return ScenarioResult(
            scenario, Status.FAILED, Outcome.FAILED, steps, level=scenario.level, failures=attempt.failures
        )

    return {name: [result(id, Attempt.from_json(a)) for id, a in own.items()] for name, own in collected.items() if own}


def _of_pairs(failed: Failed) -> Counter[int]:
    """Counts the causes of each two unrelated defects: each has one cause, and they share no scenario or symptom."""
    traits = {
        name: {result.id for result in own} | {failure.symptom for result in own for failure in result.failures}
        for name, own in failed.items()
        if len(causes_of(own)) == 1
    }
    pairs = (pair for pair in itertools.combinations(traits, 2) if traits[pair[0]].isdisjoint(traits[pair[1]]))
    return Counter(len(causes_of([*failed[one], *failed[other]])) for one, other in pairs)


def _misread(result: ScenarioResult) -> bool:
    flags = load_suite("full").flags_for(result.scenario)
    honest = reassessed(result, result.failures, flags, "python", is_typed=True)
    edited = reassessed(result, [Failure(Symptom.DETAIL_VARIES, Harm.SIGNAL)], flags, "python", is_typed=True)
    worst = most_harmful(edited)
    return tuple(honest) != result.failures or worst is None or worst.harm is not result.harm


def figures(folder: Path | None = None, *, verbose: bool = False) -> Iterator[Figure]:
    for name, chosen in _SETS.items():
        saved = folder and folder / f"{name}.json"
        collected = json.loads(saved.read_text()) if saved and saved.exists() else collect(chosen)
        if saved:
            saved.write_text(json.dumps(collected))
        failed = _as_results(collected)
        causes = {defect: causes_of(own) for defect, own in failed.items()}
        split = [defect for defect, own in causes.items() if len(own) > 1]
        results = [result for own in failed.values() for result in own]
        misread = [result.id for result in results if _misread(result)]
        if verbose:
            print(*(f"{one}: {' | '.join(cause.text for cause in causes[one])}" for one in split), *misread, sep="\n")
        pairs, most = _of_pairs(failed), max(map(len, causes.values()))
        others = pairs.total() - pairs[2]
        yield Figure(
            f"{name} defects with several causes", len(split) / len(failed), 0.1, f"{len(split)} of {len(failed)}"
        )
        yield Figure(f"most causes of a {name} defect", most, 3, max(causes, key=lambda defect: len(causes[defect])))
        detail = f"{others} of {pairs.total()}"
        # The blind defects are few, and only show whether the grouping is overfitted.
        limit = 0.01 if chosen["with_ours"] else math.inf
        yield Figure(f"{name} pairs without two causes", others / pairs.total(), limit, detail)
        yield Figure(f"{name} failures that the reader judges otherwise", len(misread), 0, f"of {len(results)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, help="save the failures here, or use those that were saved")
    if folder := parser.parse_args().folder:
        folder.mkdir(parents=True, exist_ok=True)
    for figure in figures(folder, verbose=True):
        print(f"{figure.value:.3g} (at most {figure.limit:g})  {figure.name}: {figure.detail}", flush=True)


if __name__ == "__main__":
    main()

"""Measures how many of a part's faults are caught, and remembers the catches in its results.json."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed

from corpus import trials
from corpus.adoptions import adoption_file, base_files
from corpus.parts import Part


def measure(part: Part, names: Sequence[str], *, explore: bool, jobs: int, verbose: bool) -> bool:
    """Prints the rate. Returns False if a set-up error kept a defect from being tried."""
    path = part.folder / "results.json"
    results = json.loads(path.read_text(encoding="utf-8")) if path.exists() else {}
    targets = {name: adoption_file(part, name) for name in names}

    def attempt(name: str) -> trials.Trial:
        if explore:
            return trials.explore(targets[name])
        return trials.try_suite(targets[name], results.get(name, {}).get("scenario"))

    statuses: dict[str, int] = {}
    with ThreadPoolExecutor(jobs) as threads:
        futures = {threads.submit(attempt, name): name for name in names}
        for future in as_completed(futures):
            name, trial = futures[future], future.result()
            statuses[name] = trial.status
            scenario = next(iter(trial.with_outcome("failed")), None) if trial.is_catch else None
            found = {"explore": trial.status} if explore else {"run": trial.status, "scenario": scenario}
            results[name] = results.get(name, {}) | found
            path.write_text(json.dumps(results, indent=1, sort_keys=True) + "\n", encoding="utf-8")
            if verbose:
                verdict = {0: "missed", 1: "caught"}.get(trial.status, f"exit {trial.status} {trial.error}")
                print(f"{name}: {verdict}{f' by {scenario}' if scenario else ''}", flush=True)
    _summarise(part, statuses, "`tck explore`" if explore else "The suite")
    return 2 not in statuses.values()


def _summarise(part: Part, statuses: dict[str, int], subject: str) -> None:
    tried = [fix for fix in part.fixes if fix.reenactment in statuses]
    remaining = Counter(fix.kind for fix in tried if statuses[fix.reenactment] != 1)
    caught, exits = len(tried) - remaining.total(), Counter(statuses.values())
    print(
        f"{subject} catches the faults of {caught} of {len(tried)} commits ({caught / len(tried):.0%}): "
        f"{exits[1]} of {len(statuses)} re-enactments."
    )
    if remaining:
        print("Not caught, by kind:", _counts(remaining))
    if others := Counter(f"exit {status}" for status in statuses.values() if status not in (0, 1)):
        print("Re-enactments without a verdict, counted as not caught:", _counts(others))
    unobservable = Counter(fix.why_not for fix in part.fixes if not fix.observable)
    print(f"Not observable, {unobservable.total()} of the part's {len(part.fixes)} commits:", _counts(unobservable))


def _counts(counter: Counter[str]) -> str:
    return ", ".join(f"{name} {count}" for name, count in counter.most_common())


def check_bases(part: Part, jobs: int) -> bool:
    """Returns whether every correct provider passes the suite when it is adopted as its defects are."""
    targets = base_files(part)
    with ThreadPoolExecutor(jobs) as threads:
        results = dict(zip(targets, threads.map(trials.run_all, targets.values()), strict=True))
    for name, trial in results.items():
        print(f"{name}: exit {trial.status}", *trial.with_outcome("failed"), trial.error)
    return not any(trial.status for trial in results.values())

"""Replays real pairs of releases, the last before a fix and the first after it, and records the results."""

from __future__ import annotations

import csv
import subprocess
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

from pydantic import BaseModel, ConfigDict

from corpus import ROOT, trials
from corpus.releases import Registry, release_adoption

TABLE = ROOT / "corpus/pairs.csv"


class Pair(BaseModel):
    """A row of pairs.csv. Lists are separated by spaces."""

    model_config = ConfigDict(extra="forbid")

    name: str
    commit: str
    registry: Registry
    package: str
    before: str
    after: str
    # Other packages to install with both releases.
    beside: str
    mode: Literal["ofrep", "rpc", "in-process"]
    # Globs of the scenarios that concern this fault. A release also fixes other things, which must not count.
    scenarios: str
    # If the old release has another fault that fails them too: a part of that failure's message.
    unrelated: str
    result: Literal["caught", "missed", "error", ""]
    caught_by: str

    def is_unrelated(self, message: str) -> bool:
        return bool(self.unrelated) and self.unrelated in message


def read_pairs() -> list[Pair]:
    with TABLE.open(encoding="utf-8", newline="") as file:
        return [Pair.model_validate(row) for row in csv.DictReader(file)]


def replay(names: Sequence[str], *, jobs: int, verbose: bool) -> bool:
    """Prints the rate. Returns False if a pair could not be installed or run."""
    pairs = read_pairs()
    chosen = [pair for pair in pairs if not names or pair.name in names]
    targets = {}
    for pair in chosen:  # In turn, since pairs share releases.
        try:
            targets[pair.name] = [
                release_adoption(pair.registry, pair.package, version, pair.beside.split(), pair.mode)
                for version in (pair.before, pair.after)
            ]
        except subprocess.CalledProcessError as error:
            pair.result, pair.caught_by = "error", ""
            print(f"{pair.name}: a release cannot be installed\n{error.stderr[-1000:]}")

    def attempt(pair: Pair) -> None:
        old, new = targets[pair.name]
        before = trials.run_matching(old, pair.scenarios.split())
        failed = [id for id in before.with_outcome("failed") if not pair.is_unrelated(before.scenarios[id][1])]
        after = trials.run_only(new, failed) if failed else before
        fixed = [id for id in failed if id in after.with_outcome("passed")]
        is_broken = 2 in (before.status, after.status)
        pair.result = "error" if is_broken else "caught" if fixed else "missed"
        pair.caught_by = fixed[0] if pair.result == "caught" else ""
        lines = [
            f"{pair.name}: {pair.result}. {len(failed)} failed before the fix, and {len(fixed)} of them pass after."
        ]
        lines += [before.error or after.error] if is_broken else []
        lines += [f"{id}\n{before.scenarios[id][1]}" for id in fixed] if verbose else []
        print("\n".join(lines), flush=True)

    with ThreadPoolExecutor(jobs) as threads:
        list(threads.map(attempt, [pair for pair in chosen if pair.name in targets]))
    with TABLE.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(Pair.model_fields), lineterminator="\n")
        writer.writeheader()
        writer.writerows(pair.model_dump() for pair in pairs)
    results = [pair.result for pair in chosen]
    print(f"The suite catches {results.count('caught')} of {len(results)} pairs.")
    return "error" not in results

"""`tck suite mutate`: run a suite on each defective provider, in as many workers as there are processors."""

from __future__ import annotations

import os
import threading
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from tck.core.errors import SetupError
from tck.judges.suite.mutation import Mutation, Trial, judge_mutation
from tck.operations.suite import Scope
from tck.output.progress import UNWATCHED, Meter
from tck.suite.loading import load_suite
from tck.worker.pool import Crew, must_survive

_TASK = "mutate"


def mutate(
    scope: Scope,
    files: Sequence[str] = (),
    *,
    with_ours: bool = True,
    meter: Meter = UNWATCHED,
) -> Mutation:
    if not files and not with_ours:
        raise SetupError("--own-defects-only leaves nothing to try.", "Name a file with --defects.")
    scenarios = scope.scenarios()
    # The scenarios that come with the tool have their defects, and need not catch anyone else's.
    proven = set() if with_ours else {scenario.fingerprint for scenario in load_suite("full").scenarios}
    chosen = {"files": files, "with_ours": with_ours}
    own = threading.local()
    with Crew() as crew:

        def ask(job: str, **arguments: Any) -> Any:
            if not hasattr(own, "worker"):
                own.worker = crew.hire("tck.reference")
            with must_survive(f"The defect {arguments['name']}" if "name" in arguments else "tck.reference"):
                return own.worker.call(f"tck.reference.trials:{job}", **arguments)

        def trials(job: str, **arguments: Any) -> list[Trial]:
            found = [Trial(**trial) for trial in ask(job, **arguments, **asdict(scope))]
            meter.advance(_TASK)
            return found

        # One more than there are processors: some defects only wait.
        threads = crew.threads((os.cpu_count() or 1) + 1)
        defects = threads.submit(ask, "list_defects", **chosen).result()
        meter.add(_TASK, len(defects) + 2)
        correct = [threads.submit(trials, "try_correct", networked=networked) for networked in (False, True)]
        tried = {
            (d["name"], d["summary"]): threads.submit(trials, "try_defect", name=d["name"], **chosen) for d in defects
        }
        return judge_mutation(
            [scenario.id for scenario in scenarios],
            [trial for future in correct for trial in future.result()],
            {defect: future.result() for defect, future in tried.items()},
            frozenset(scenario.id for scenario in scenarios if scenario.fingerprint in proven),
        )

"""The search on one adoption: generate, run, and when something fails, shrink it and see that it repeats."""

from __future__ import annotations

import contextlib
import itertools
import time
from collections import Counter, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from tck.conformance.stalls import MachineStalls
from tck.core.errors import Exit, SetupError
from tck.core.evidence import Evidence
from tck.exploration import jobs, machine
from tck.exploration.actions import Action, Ask
from tck.exploration.runner import Runner
from tck.exploration.script import Script
from tck.exploration.shrinking import Case, OutOfTime, shrink
from tck.exploration.steering import DELETION, Sighting, Steering
from tck.exploration.terms import Terms
from tck.exploration.writing import write
from tck.files.documents import canonical_flags
from tck.report.attempt import AttemptResult
from tck.report.outcome import outcome_of
from tck.report.report import Outcome
from tck.worker.pool import WorkerPool, must_survive

# A known deviation's scenario is expected to fail, so its waits need only let what is on its way arrive.
_WAIT_OF_A_DEVIATION = 0.3
# A quarter of the default time for a whole search.
_SHRINK_SECONDS = 6
# How many scenarios are kept, for a fault that builds up over them.
_RECENT = 12


@dataclass(frozen=True)
class Finding:
    script: Script
    sighting: Sighting


@dataclass
class Exploration:
    """`counts` are of the scenarios that passed. Those that were `passed_over` met a known deviation, or a backend
    that would not take their flags. `doubts` are the messages of unsteady failures."""

    name: str
    counts: Counter[str] = field(default_factory=Counter)
    passed_over: int = 0
    avoided: dict[str, list[str]] = field(default_factory=dict)
    finding: Finding | None = None
    doubts: list[str] = field(default_factory=list)
    seconds: float = 0

    @property
    def evidence(self) -> Evidence:
        passed = self.counts["scenarios"]
        return Evidence(passed, passed + self.passed_over, "scenarios")

    @property
    def exit_code(self) -> Exit:
        if self.finding:
            return Exit.PROBLEM
        return Exit.HOLDS if self.evidence.is_enough and not self.doubts else Exit.INCONCLUSIVE


def explore(
    target: str, seed: int, examples: int | None, seconds: float | None, note: Callable[[str], None]
) -> list[Exploration]:
    """The target's adoptions share the time, one after another."""
    began, found = time.monotonic(), []
    with WorkerPool() as pool, MachineStalls() as stalls:
        first = pool.spawn(target)
        with must_survive(target):
            variables = first.call(jobs.list_adoptions)
        for position, variable in enumerate(variables):
            now = time.monotonic()
            deadline = seconds and now + max(seconds - (now - began), seconds / len(variables) / 2) / (
                len(variables) - position
            )
            with contextlib.closing(Runner(pool, stalls, target, variable, None if position else first)) as runner:
                found.append(_Search(runner, note).run(seed, examples, deadline))
    return found


class _Search:
    def __init__(self, runner: Runner, note: Callable[[str], None]) -> None:
        self._began = time.monotonic()
        self._runner, self._note, self._steering = runner, note, Steering()
        facts = runner.open()
        self._result = Exploration(facts["name"])
        self._terms = Terms(
            frozenset(facts["declared"]) - self._learn_deviations(facts["scale"]),
            facts["backend"],
            facts["language"],
            facts["can_change"],
            facts["is_quick"],
            frozenset(facts["base"]),
            canonical_flags().without(facts["missing_flags"]),
        )
        self._recent: deque[Sequence[Action]] = deque(maxlen=_RECENT)
        self._refusal: SetupError | None = None

    def _learn_deviations(self, scale: float) -> set[str]:
        """Returns the capabilities of those that did not show this time."""
        with must_survive(f"{self._result.name}: running the scenarios of its known deviations"):
            known = self._runner.call(jobs.run_deviations, short=_WAIT_OF_A_DEVIATION * scale)
        for deviation in known["deviations"]:
            for failure in deviation["failures"]:
                self._steering.learn(self._runner.sighting(failure), deviation["summary"])
            if deviation["withholds"]:
                self._result.avoided[deviation["summary"]] = [deviation["withholds"]]
        for traits, why in known["unserved"]:
            self._steering.avoid(frozenset(traits), why)
        if any(deviation["failures"] for deviation in known["deviations"]):
            self._runner.close()  # What went wrong there may have left something behind.
        return {deviation["withholds"] for deviation in known["deviations"]}

    def run(self, seed: int, examples: int | None, deadline: float | None) -> Exploration:
        result = self._result
        self._note(f"{result.name}: exploring with seed {seed}")
        generated = machine.scenarios(self._terms, seed)
        cases = (Case(tuple(actions), self._terms.declared) for actions in itertools.islice(generated, examples))
        ready: deque[tuple[Case, Script]] = deque()

        def prepare() -> None:
            """The next scenario is written while the worker runs this one."""
            ready.extend((case, self._write(case)) for case in itertools.islice(cases, not ready))

        prepare()
        while ready and not result.finding:
            case, script = ready.popleft()
            avoided = list(self._steering.avoided)
            is_passed_over = self._try(case, script, prepare)
            is_late = deadline is not None and time.monotonic() > deadline
            if list(self._steering.avoided) != avoided and not (is_late and result.counts):
                # It gets another try, around what has been learnt.
                ready = deque((one, self._write(one)) for one in (case, *(later for later, _ in ready)))
            else:
                result.passed_over += is_passed_over and list(self._steering.avoided) == avoided
                self._recent.append(case.actions)
                if is_late:
                    break
        self._runner.call(jobs.close_backend)
        if self._refusal and not (result.counts or result.finding):
            raise self._refusal
        for traits, why in self._steering.avoided.items():
            result.avoided.setdefault(why, []).append(" with ".join(sorted(traits)))
        result.seconds = time.monotonic() - self._began
        return result

    def _try(self, case: Case, script: Script, meanwhile: Callable[[], None]) -> bool:
        """Returns whether it could not be judged."""
        if not script.counts["answers"]:
            meanwhile()
            return True
        try:
            sighting = self._runner.run(script, meanwhile)
        except SetupError as error:
            if not _is_a_refusal(error) or self._terms.backend == "model":
                raise
            self._refusal = error
            self._runner.close()
            return True
        if sighting:
            return self._look_into(case, script, sighting)
        self._result.counts += script.counts + Counter(scenarios=1)
        return False

    def _write(self, case: Case) -> Script:
        return write(case.actions, replace(self._terms, declared=case.declared), self._steering)

    def _look_into(self, case: Case, script: Script, first: Sighting) -> bool:
        """Shrinks a failure and repeats it alone. Returns whether it could not be judged."""
        self._note(f"{self._result.name}: a scenario failed, and is being shrunk")
        whole = _up_to(first, case, script)
        small, seen = self._shrink(whole, first, lambda script: self._runner.run(script, is_shrinking=True))
        if self._is_known(seen):
            return True
        # In a used process, a scenario may fail only because of what went before it.
        longer = replace(case, actions=(*itertools.chain.from_iterable(self._recent), *whole.actions))
        results = [first.attempt.result()]
        for candidate in [small, whole, longer][: 3 if self._recent and first.failure.wait is None else 2]:
            again = self._runner.run_alone(self._write(candidate))
            result = again.attempt.result() if again else AttemptResult.PASSED
            if again and result is AttemptResult.FAILED:
                return self._report(candidate, again, is_small=candidate is small)
            results += [result] if candidate is whole else []
        outcome = outcome_of(results)
        if outcome is Outcome.PASSED:
            self._result.counts += self._write(whole).counts + Counter(scenarios=1)
        elif outcome is not Outcome.NOT_TESTED:
            self._result.doubts.append(first.message)
        return outcome is Outcome.NOT_TESTED

    def _report(self, case: Case, sighting: Sighting, *, is_small: bool) -> bool:
        """Makes a finding of a failure that repeated, unless it is a known deviation's. Returns whether it is."""
        if not is_small and sighting.failure.wait is None:
            case, sighting = self._shrink(case, sighting, self._runner.run_alone)
        if self._is_known(sighting):
            return True
        if DELETION in sighting.traits and self._terms.backend == "vendor":
            self._runner.call(jobs.check_that_flags_go)
        self._result.finding = Finding(self._write(case), sighting)
        return False

    def _is_known(self, sighting: Sighting) -> bool:
        if summary := self._steering.deviation_behind(sighting):
            self._steering.avoid(sighting.traits, summary)
        return summary is not None

    def _shrink(self, case: Case, first: Sighting, run: Callable[[Script], Sighting | None]) -> tuple[Case, Sighting]:
        deadline, outcomes, latest = time.monotonic() + _SHRINK_SECONDS, {}, first

        def attempt(candidate: Case) -> Case | None:
            nonlocal latest
            if time.monotonic() > deadline:
                raise OutOfTime
            script = self._write(candidate)
            if (text := script.gherkin("")) not in outcomes:
                try:
                    outcomes[text] = run(script) if script.lines else None
                except SetupError as error:
                    if not _is_a_refusal(error):
                        raise
                    outcomes[text] = None
            # A wrong answer must not shrink into a timeout that was shortened.
            if (found := outcomes[text]) is None or (found.attempt.timed_out and not first.attempt.timed_out):
                return None
            latest = found
            return _up_to(found, candidate, script)

        return shrink(case, attempt), latest


def _is_a_refusal(error: SetupError) -> bool:
    return error.message in ("The backend's seed failed.", "The backend's change failed.")


def _up_to(sighting: Sighting, case: Case, script: Script) -> Case:
    """The case without what comes after the step that failed, or after the last question about its flag."""
    attempt = sighting.attempt
    if not attempt.failed_step or attempt.failed_step == len(attempt.steps) - 1:
        return case
    *earlier, last = case.actions[: script.sources[attempt.failed_step - 1] + 1]
    if isinstance(last, Ask) and last.rounds == 1:
        asked = [number for number, request in enumerate(last.requests) if request == attempt.failures[0].request]
        last = replace(last, requests=last.requests[: asked[-1] + 1]) if asked else last
    return replace(case, actions=(*earlier, last))

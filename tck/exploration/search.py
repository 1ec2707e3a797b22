"""The search on one adoption: generate, run, and when something fails, shrink it and see that it repeats."""

from __future__ import annotations

import contextlib
import itertools
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from tck.core.errors import Exit, SetupError
from tck.core.evidence import Evidence
from tck.core.harm import Harm
from tck.exploration import jobs, machine
from tck.exploration.actions import Action, Ask
from tck.exploration.shrinking import Case, OutOfTime, shrink
from tck.exploration.steering import DELETION, Failure, Steering
from tck.exploration.terms import Terms
from tck.exploration.writing import Script, write
from tck.files.documents import canonical_flags
from tck.worker.pool import Worker, WorkerDied, must_survive

# The least that a wait is given in the search and in shrinking, and a call in both. A confirmation gives full time.
_SEARCH_WAIT, _SHRINK_WAIT, _CALL_SECONDS = 1.5, 0.02, 3
_SHRINK_SECONDS = 6
_CONFIRMATIONS = 3
# How many scenarios are kept, for a fault that builds up over them.
_RECENT = 12


@dataclass(frozen=True)
class Finding:
    script: Script
    failure: Failure


@dataclass
class Exploration:
    """`counts` are of the scenarios that passed. Those that were `passed_over` met a known deviation, or a backend
    that would not take their flags. `doubts` are failures that did not repeat."""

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
        return Exit.HOLDS if self.evidence.is_enough and not self.doubts else Exit.CANNOT_TELL


class Runner:
    """One worker at a time, as two may not share a backend. A new one has nothing left from earlier scenarios."""

    def __init__(self, target: str, variable: str, worker: Worker | None = None) -> None:
        self.call_seconds: float | None = _CALL_SECONDS
        self._target, self._variable, self._worker = target, variable, worker
        self._facts: dict[str, Any] | None = None
        self._longest_wait = 0.0

    def open(self, *, in_full: bool = False) -> dict[str, Any]:
        if self._facts is None:
            self._worker = self._worker or Worker(self._target)
            with must_survive(self._target):
                seconds = None if in_full else self.call_seconds
                self._facts = self._worker.call(jobs.open_backend, variable=self._variable, call_seconds=seconds)
        return self._facts

    def close(self) -> None:
        worker, self._worker, self._facts = self._worker, None, None
        if worker:
            worker.close()

    def call(self, job: Callable[..., Any], **arguments: Any) -> Any:
        self.open()
        assert self._worker
        return self._worker.call(job, **arguments)

    def run(self, script: Script, wait: float | None, meanwhile: Callable[[], object] = lambda: None) -> Failure | None:
        """With no `wait`, it has all the time that the adoption allows."""
        scale, text = self.open()["scale"], f"Feature: Explored\n{script.gherkin('Generated')}"
        assert self._worker
        self._worker.start(jobs.run_gherkin, text=text, at_least=wait and wait * scale, longest=self._longest_wait)
        meanwhile()
        try:
            result = self._worker.finish()
        except WorkerDied as death:
            self.close()
            return Failure(f"The process {death.how}.", Harm.CRASH, ("it ends the process",))
        self._longest_wait = result["longest"]
        return result["failure"] and _failure(result["failure"])

    def run_afresh(self, script: Script, wait: float | None = None) -> Failure | None:
        self.close()
        self.open(in_full=wait is None)
        return self.run(script, wait)


def _failure(data: dict[str, Any]) -> Failure:
    typed = {"harm": Harm(data["harm"]), "symptoms": tuple(data["symptoms"]), "traits": frozenset(data["traits"])}
    return Failure(**data | typed)


def explore(
    target: str, seed: int, examples: int | None, seconds: float | None, note: Callable[[str], None]
) -> list[Exploration]:
    """The target's adoptions share the time, one after another."""
    began, found = time.monotonic(), []
    with Worker(target) as first:
        with must_survive(target):
            variables = first.call(jobs.list_adoptions)
        for position, variable in enumerate(variables):
            now = time.monotonic()
            deadline = seconds and now + max(seconds - (now - began), seconds / len(variables) / 2) / (
                len(variables) - position
            )
            with contextlib.closing(Runner(target, variable, None if position else first)) as runner:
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

    def _learn_deviations(self, scale: float) -> set[str]:
        """Returns the capabilities of those that did not show this time."""
        with must_survive(f"{self._result.name}: running the scenarios of its known deviations"):
            known = self._runner.call(jobs.run_deviations, at_least=0.3 * scale)
        for deviation in known["deviations"]:
            for failure in deviation["failures"]:
                self._steering.learn(_failure(failure), deviation["summary"])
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
        for case, script, failure in self._outcomes(cases):
            if failure:
                self._look_into(case, script, failure)
            elif script.counts["answers"]:
                result.counts += script.counts + Counter(scenarios=1)
            self._recent.append(case.actions)
            if result.finding or (deadline and time.monotonic() > deadline):
                break
        self._runner.call(jobs.close_backend)
        for traits, why in self._steering.avoided.items():
            result.avoided.setdefault(why, []).append(" with ".join(sorted(traits)))
        result.seconds = time.monotonic() - self._began
        return result

    def _outcomes(self, cases: Iterator[Case]) -> Iterator[tuple[Case, Script, Failure | None]]:
        """The next scenario is written while the worker runs this one."""
        ready: list[tuple[Case, Script]] = []

        def prepare() -> None:
            ready.extend((case, self._write(case)) for case in itertools.islice(cases, 1))

        prepare()
        while ready:
            case, script = ready.pop()
            try:
                failure = self._runner.run(script, _SEARCH_WAIT, prepare)
            except SetupError as error:
                if not _is_a_refusal(error) or not self._result.counts:
                    raise
                self._result.passed_over += 1
                self._runner.close()
                script, failure = Script(), None
            yield case, script, failure
            if failure:  # There may be more to steer around now.
                ready[:] = [(case, self._write(case)) for case, _ in ready]

    def _write(self, case: Case) -> Script:
        return write(case.actions, replace(self._terms, declared=case.declared), self._steering)

    def _look_into(self, case: Case, script: Script, failure: Failure) -> None:
        self._note(f"{self._result.name}: a scenario failed, and is being shrunk")
        whole = _up_to(failure, case, script)
        small, seen = self._shrink(whole, failure, self._runner.run)
        if self._is_known(seen):
            return
        # In a used process, a smaller one may fail only because of what went before it.
        longer = replace(case, actions=(*itertools.chain.from_iterable(self._recent), *whole.actions))
        for candidate in (small, whole, *([] if failure.ran_out else [longer])):
            if confirmed := self._confirm(candidate, may_be_a_race=not failure.ran_out and candidate is not longer):
                if candidate is not small and not confirmed.ran_out:
                    candidate, confirmed = self._shrink(candidate, confirmed, lambda s, _: self._runner.run_afresh(s))
                if not self._is_known(confirmed):
                    if DELETION in confirmed.traits and self._terms.backend == "vendor":
                        self._runner.call(jobs.check_that_flags_go)
                    self._result.finding = Finding(self._write(candidate), confirmed)
                return
        if failure.ran_out:  # It is only slower than the search had hoped.
            self._runner.call_seconds = None
            self._result.counts += self._write(whole).counts + Counter(scenarios=1)
        else:
            self._result.doubts.append(failure.message)

    def _confirm(self, case: Case, *, may_be_a_race: bool) -> Failure | None:
        script = self._write(case)
        failure = self._runner.run_afresh(script)
        for _ in range(_CONFIRMATIONS - 1 if may_be_a_race and "@concurrency" in script.tags else 0):
            failure = failure or self._runner.run_afresh(script)
        return failure

    def _is_known(self, failure: Failure) -> bool:
        if summary := self._steering.deviation_behind(failure):
            self._steering.avoid(failure.traits, summary)
            self._result.passed_over += 1
        return summary is not None

    def _shrink(
        self, case: Case, failure: Failure, run: Callable[[Script, float], Failure | None]
    ) -> tuple[Case, Failure]:
        deadline, outcomes, latest = time.monotonic() + _SHRINK_SECONDS, {}, failure

        def attempt(candidate: Case) -> Case | None:
            nonlocal latest
            if time.monotonic() > deadline:
                raise OutOfTime
            script = self._write(candidate)
            if (text := script.gherkin("")) not in outcomes:
                try:
                    outcomes[text] = run(script, _SHRINK_WAIT) if script.lines else None
                except SetupError as error:
                    if not _is_a_refusal(error):
                        raise
                    outcomes[text] = None
            # A wrong answer must not shrink into a wait that was merely cut short.
            if (found := outcomes[text]) is None or (found.ran_out and not failure.ran_out):
                return None
            latest = found
            return _up_to(found, candidate, script)

        return shrink(case, attempt), latest


def _is_a_refusal(error: SetupError) -> bool:
    return error.message in ("The backend's seed failed.", "The backend's change failed.")


def _up_to(failure: Failure, case: Case, script: Script) -> Case:
    """Without what comes after the step that failed, or after the last question about its flag."""
    if failure.step is None:
        return case
    *earlier, last = case.actions[: script.sources[failure.step] + 1]
    if isinstance(last, Ask) and last.rounds == 1:
        asked = [number for number, request in enumerate(last.requests) if str(request) == failure.request]
        last = replace(last, requests=last.requests[: asked[-1] + 1]) if asked else last
    return replace(case, actions=(*earlier, last))

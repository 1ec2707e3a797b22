"""Searches each adoption for a failure: it runs generated scenarios, and shrinks and repeats one that fails."""

from __future__ import annotations

import contextlib
import itertools
import math
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import replace

from tck.conformance.repeats import JudgedAttempt, next_repeat
from tck.conformance.stalls import MachineStalls
from tck.core.errors import FlagsRefused
from tck.core.harm import Cover
from tck.exploration import jobs, stories
from tck.exploration.actions import Case, Verb
from tck.exploration.profile import Profile
from tck.exploration.result import Avoided, Exploration, ExploreResult, FoundFailure, Tried, UnsteadyFailure
from tck.exploration.runner import Runner
from tck.exploration.shrinking import shrink
from tck.exploration.steering import Steering, TracedAttempt
from tck.exploration.writing import Script, write
from tck.files.documents import canonical_flags
from tck.output.document import one_line
from tck.report.attempt import Attempt, AttemptResult
from tck.report.outcome import outcome_of
from tck.report.report import Outcome
from tck.suite.traits import DELETION, Trait
from tck.worker.pool import WorkerPool, must_survive

# A known deviation's scenario is expected to time out. This is long enough for an event that is already on its way.
_DEVIATION_TIMEOUT = 0.3
# A quarter of the default time for a whole search.
_SHRINK_SECONDS = 6


def explore(
    target: str, seed: int, examples: int | None, seconds: float | None, note: Callable[[str], None]
) -> ExploreResult:
    """Searches each of the target's adoptions in turn. They share the time."""
    began, found, seconds = time.monotonic(), [], seconds or math.inf
    with WorkerPool() as pool, MachineStalls() as stalls:
        first = pool.spawn(target)
        with must_survive(target):
            variables = first.call(jobs.list_adoptions)
        for position, variable in enumerate(variables):
            now = time.monotonic()
            share = max(seconds - (now - began), seconds / len(variables) / 2) / (len(variables) - position)
            with contextlib.closing(Runner(pool, stalls, target, variable, None if position else first)) as runner:
                found.append(_Search(runner, seed, note).run(examples, now, now + share))
    return ExploreResult(seed=seed, adoptions=found)


class _Search:
    def __init__(self, runner: Runner, seed: int, note: Callable[[str], None]) -> None:
        self._runner, self._seed, self._note, self._steering = runner, seed, note, Steering()
        facts, self._name = runner.facts, runner.facts["name"]
        # The parts of the `Exploration`.
        self._tried: Counter[str] = Counter()
        self._failure: FoundFailure | None = None
        self._unsteady: list[UnsteadyFailure] = []
        self._repeated: list[str] = []
        self._unexplained: list[str] = []
        self._not_tested: dict[str, None] = {}
        self._avoided: dict[str, list[str]] = defaultdict(list)
        declared = frozenset(facts["declared"]) - self._learn_deviations()
        self._profile = Profile(
            declared, **facts["profile"], canonical=canonical_flags().without(facts["missing_flags"])
        )

    def _learn_deviations(self) -> set[str]:
        """Runs the scenarios that deviations name, and steers around them. Returns the capabilities to leave out."""
        with must_survive(f"{self._name}: running the scenarios of its known deviations"):
            known = self._runner.call(jobs.run_deviations, timeout=_DEVIATION_TIMEOUT * self._runner.facts["scale"])
        for deviation in known["deviations"]:
            for reply in deviation["failures"]:
                self._runner.close()  # The failure may have left threads or state behind.
                failed = self._runner.read_attempt(reply)
                self._steering.learn(failed, deviation["summary"])
                # A timeout shows nothing here, since it was shortened.
                covers = [Cover.of(**cover) for cover in reply["covers"]]
                if failed.attempt.result(covers) is AttemptResult.FAILED and not failed.attempt.timed_out:
                    what = f"{reply['id']} does harm ({failed.failure.harm}) that its deviation does not excuse"
                    self._unexplained.append(f"{what}:\n{failed.message}")
            # If it did not show this time, its traits are unknown. Its whole capability and its symptoms stand in.
            if (unshown := deviation["unshown"]) and unshown["capability"]:
                self._avoided[deviation["summary"]].append(unshown["capability"])
            if unshown and unshown["symptoms"]:
                self._steering.unshown.append((Cover.of(unshown["harm"], unshown["symptoms"]), deviation["summary"]))
        for traits, why in known["unserved"]:
            self._steering.avoid(frozenset(Trait(*trait) for trait in traits), why)
        return {tag for tags in self._avoided.values() for tag in tags}

    def run(self, examples: int | None, began: float, deadline: float) -> Exploration:
        self._note(f"{self._name}: exploring with seed {self._seed}")
        passed_over, refusal = 0, None
        for case in itertools.islice(stories.cases(self._profile, self._seed), examples):
            avoided, is_judged = None, False
            try:
                # A case that meets a known deviation is tried again, without the traits that are then avoided.
                while avoided != self._steering.avoided and not (
                    avoided and self._tried and time.monotonic() > deadline
                ):
                    avoided = dict(self._steering.avoided)
                    is_judged = self._try(case)
            except FlagsRefused as refused:
                refusal = refused
            passed_over += not is_judged
            if self._failure or time.monotonic() > deadline:
                break
        self._unexplained += [f"After the last scenario: {message}" for message in self._runner.finish()]
        if refusal and not (self._tried or self._failure or self._unsteady or self._unexplained):
            raise refusal
        for traits, why in self._steering.avoided.items():
            self._avoided[why].append(" with ".join(sorted(trait.text for trait in traits)))
        return Exploration(
            name=self._name,
            seconds=round(time.monotonic() - began, 1),
            tried=Tried(**self._tried),
            passed_over=passed_over,
            avoided=[Avoided(because=why, what=what) for why, what in self._avoided.items()],
            failure=self._failure,
            unsteady=self._unsteady,
            repeated=self._repeated,
            unexplained=self._unexplained,
            not_tested=list(self._not_tested),
        )

    def _write(self, case: Case) -> Script:
        return write(case, self._profile, self._steering)

    def _try(self, case: Case) -> bool:
        """Runs a case. Returns False if it could not be judged, or met a known deviation."""
        if not (script := self._write(case)).counts["answers"]:
            return False
        first = self._runner.run(script)
        if first.attempt.failures:
            return self._investigate(_up_to(first.attempt, case, script), first)
        if first.attempt.lacks_a_witness:
            self._not_tested[first.attempt.message or ""] = None
            return False
        self._tried += script.counts + Counter(scenarios=1)
        return True

    def _investigate(self, case: Case, first: TracedAttempt) -> bool:
        """Looks for a case that shows a failure in a new process. Returns False if it is a known deviation's."""
        self._note(f"{self._name}: a scenario failed, and is being shrunk")
        if _has_failed(first):
            small, shrunk = self._shrink(case, first, lambda script: self._runner.run(script, is_shrinking=True))
            if self._is_known(shrunk):
                return False
            if small is not case and _has_failed(again := self._runner.run_alone(self._write(small))):
                return self._report(small, again)
        # The whole case is repeated in a new process, as often as `tck run` would.
        attempts, script = [first], self._write(case)
        self._runner.close()
        while next_repeat(
            ["a generated scenario"],
            [[JudgedAttempt(one.attempt, one.attempt.result(), is_alone=one is not first) for one in attempts]],
        ):
            attempts.append(self._runner.run(script))
        match outcome_of(one.attempt.result() for one in attempts):
            case Outcome.FAILED if attempts[-1].failure.wait:  # A new process for each timeout would be too slow.
                return self._report(case, attempts[-1])
            case Outcome.FAILED:
                return self._report(*self._shrink(case, attempts[-1], self._runner.run_alone))
            case Outcome.PASSED:
                self._repeated.append(first.message)
                self._tried += script.counts + Counter(scenarios=1)
            case _:
                messages = [one.message if one.attempt.failures else None for one in attempts]
                self._unsteady.append(UnsteadyFailure(attempts=messages))
        return True

    def _report(self, case: Case, failed: TracedAttempt) -> bool:
        """Makes a repeated failure the result of the search. Returns False if it is a known deviation's."""
        if self._is_known(failed):
            return False
        if DELETION in failed.traits and self._profile.backend == "vendor":
            self._runner.call(jobs.check_flag_removal)
        comments = "".join(f"  # {one_line(line)}\n" for line in failed.message.splitlines()[:3])
        scenario = f"\n{comments}{self._write(case).gherkin(f'Found on {self._name} with seed {self._seed}')}"
        harm, symptom = failed.failure.harm, failed.failure.text
        self._failure = FoundFailure(message=failed.message, harm=harm, symptom=symptom, scenario=scenario)
        return True

    def _is_known(self, failed: TracedAttempt) -> bool:
        """Whether a deviation explains the failure. If so, its traits are avoided from now on."""
        if summary := self._steering.deviation_behind(failed):
            self._steering.avoid(failed.traits, summary)
        return summary is not None

    def _shrink(
        self, case: Case, first: TracedAttempt, run: Callable[[Script], TracedAttempt]
    ) -> tuple[Case, TracedAttempt]:
        """Returns the smallest case that still fails, and its attempt."""
        deadline, latest = time.monotonic() + _SHRINK_SECONDS, first
        attempts: dict[str, TracedAttempt] = {}

        def attempt(candidate: Case) -> Case | None:
            nonlocal latest
            script = self._write(candidate)
            if (text := script.gherkin("")) not in attempts and script.lines:
                with contextlib.suppress(FlagsRefused):
                    attempts[text] = run(script)
            if (found := attempts.get(text)) is None or not _has_failed(found):
                return None
            # A milder failure, or a shortened timeout, would hide the first one.
            if found.failure.harm.rank > first.failure.harm.rank or found.attempt.timed_out > first.attempt.timed_out:
                return None
            latest = found
            return _up_to(found.attempt, candidate, script)

        return shrink(case, attempt, lambda: time.monotonic() < deadline), latest


def _has_failed(one: TracedAttempt) -> bool:
    return one.attempt.result() is AttemptResult.FAILED


def _up_to(attempt: Attempt, case: Case, script: Script) -> Case:
    """Cuts the case after the step that failed. In a table of requests, it cuts after the request that failed."""
    if not attempt.failed_step or attempt.failed_step == len(attempt.steps) - 1:
        return case
    actions = list(case.actions[: script.sources[attempt.failed_step - 1]])
    if actions and (last := actions[-1]).verb is Verb.ASK and last.times == 1:
        asked = [number for number, request in enumerate(last.requests) if request == attempt.failures[0].request]
        actions[-1] = replace(last, requests=last.requests[: asked[-1] + 1]) if asked else last
    return replace(case, actions=tuple(actions))

"""Searches one adoption for a failure: it generates scenarios, runs them, and shrinks and repeats one that fails."""

from __future__ import annotations

import contextlib
import itertools
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Sequence
from dataclasses import replace

from tck.conformance.repeats import JudgedAttempt, next_repeat
from tck.conformance.stalls import MachineStalls
from tck.core.errors import SetupError
from tck.core.harm import Cover
from tck.exploration import jobs, series
from tck.exploration.actions import Action, Ask
from tck.exploration.profile import Profile
from tck.exploration.result import Avoided, Exploration, ExploreResult, FoundFailure, Tried, UnsteadyFailure
from tck.exploration.runner import Runner
from tck.exploration.script import Script
from tck.exploration.shrinking import Case, OutOfTime, shrink
from tck.exploration.steering import Steering, TracedAttempt
from tck.exploration.writing import write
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
# Recent scenarios are replayed for a fault that builds up over several. With more text than this, the joined scenario
# could exceed the size limit of a feature file.
_RECENT_CHARACTERS = 1_500_000


def explore(
    target: str, seed: int, examples: int | None, seconds: float | None, note: Callable[[str], None]
) -> ExploreResult:
    """Searches each of the target's adoptions in turn. They share the time."""
    began, found = time.monotonic(), []
    with WorkerPool() as pool, MachineStalls() as stalls:
        first = pool.spawn(target)
        with must_survive(target):
            variables = first.call(jobs.list_adoptions)
        for position, variable in enumerate(variables):
            now, deadline = time.monotonic(), None
            if seconds:
                left = max(seconds - (now - began), seconds / len(variables) / 2)
                deadline = now + left / (len(variables) - position)
            with contextlib.closing(Runner(pool, stalls, target, variable, None if position else first)) as runner:
                found.append(_Search(runner, seed, note).run(examples, deadline))
    return ExploreResult(seed=seed, adoptions=found)


class _Search:
    def __init__(self, runner: Runner, seed: int, note: Callable[[str], None]) -> None:
        self._began = time.monotonic()
        self._runner, self._seed, self._note, self._steering = runner, seed, note, Steering()
        # The actions of recent scenarios, each with the length of its text.
        self._recent: deque[tuple[Sequence[Action], int]] = deque()
        # The parts of the `Exploration`.
        self._tried: Counter[str] = Counter()
        self._passed_over = 0
        self._failure: FoundFailure | None = None
        self._unsteady: list[UnsteadyFailure] = []
        self._repeated: list[str] = []
        self._unexplained: list[str] = []
        self._not_tested: dict[str, None] = {}
        # The capability of each deviation whose scenarios passed this time, by the deviation's summary.
        self._withheld: dict[str, str] = {}
        facts = runner.open()
        self._name = facts["name"]
        self._learn_deviations(facts["scale"])
        self._profile = Profile(
            frozenset(facts["declared"]) - set(self._withheld.values()),
            facts["backend"],
            facts["language"],
            facts["can_change"],
            facts["is_in_process"],
            frozenset(facts["base"]),
            canonical_flags().without(facts["missing_flags"]),
            frozenset(facts["driver_lacks"]),
        )

    def _learn_deviations(self, scale: float) -> None:
        """Runs the scenarios that deviations name, and steers around their failures and the backend's missing flags."""
        with must_survive(f"{self._name}: running the scenarios of its known deviations"):
            known = self._runner.call(jobs.run_deviations, timeout=_DEVIATION_TIMEOUT * scale)
        for deviation in known["deviations"]:
            for reply in deviation["failures"]:
                failed = self._runner.read_attempt(reply)
                self._steering.learn(failed, deviation["summary"])
                # A timeout shows nothing here, since it was shortened.
                covers = [Cover.of(**cover) for cover in reply["covers"]]
                if failed.attempt.result(covers) is AttemptResult.FAILED and not failed.attempt.timed_out:
                    what = f"{reply['id']} does harm ({failed.failure.harm}) that its deviation does not excuse"
                    self._unexplained.append(f"{what}:\n{failed.message}")
            if deviation["withholds"]:
                self._withheld[deviation["summary"]] = deviation["withholds"]
        for traits, why in known["unserved"]:
            self._steering.avoid(frozenset(Trait(*trait) for trait in traits), why)
        if any(deviation["failures"] for deviation in known["deviations"]):
            self._runner.close()  # Those failures may have left threads or state behind.

    def run(self, examples: int | None, deadline: float | None) -> Exploration:
        self._note(f"{self._name}: exploring with seed {self._seed}")
        generated = series.scenarios(self._profile, self._seed)
        cases = (Case(tuple(actions), self._profile.declared) for actions in itertools.islice(generated, examples))
        ready: deque[tuple[Case, Script]] = deque()

        def prepare() -> None:
            """Writes the next scenario while the worker runs this one."""
            ready.extend((case, self._write(case)) for case in itertools.islice(cases, not ready))

        prepare()
        while ready and not self._failure:
            case, script = ready.popleft()
            avoided = list(self._steering.avoided)
            is_judged = self._try(case, script, prepare)
            has_learnt = list(self._steering.avoided) != avoided
            is_late = deadline is not None and time.monotonic() > deadline
            if has_learnt and not (is_late and self._tried):
                # The same case is tried again, without the traits that are now avoided.
                ready = deque((one, self._write(one)) for one in (case, *(later for later, _ in ready)))
            else:
                self._passed_over += not (is_judged or has_learnt)
                self._remember(case, script)
                if is_late:
                    break
        self._unexplained += [f"After the last scenario: {message}" for message in self._runner.finish()]
        if self._runner.refusal and not (self._tried or self._failure or self._unsteady or self._unexplained):
            raise SetupError(**self._runner.refusal)
        return self._result()

    def _remember(self, case: Case, script: Script) -> None:
        self._recent.append((case.actions, sum(map(len, script.lines))))
        while sum(size for _, size in self._recent) > _RECENT_CHARACTERS:
            self._recent.popleft()

    def _result(self) -> Exploration:
        avoided = defaultdict(list, {summary: [tag] for summary, tag in self._withheld.items()})
        for traits, why in self._steering.avoided.items():
            avoided[why].append(" with ".join(sorted(trait.text for trait in traits)))
        return Exploration(
            name=self._name,
            seconds=round(time.monotonic() - self._began, 1),
            tried=Tried(**self._tried),
            passed_over=self._passed_over,
            avoided=[Avoided(because=why, what=what) for why, what in avoided.items()],
            failure=self._failure,
            unsteady=self._unsteady,
            repeated=self._repeated,
            unexplained=self._unexplained,
            not_tested=list(self._not_tested),
        )

    def _write(self, case: Case) -> Script:
        return write(case.actions, replace(self._profile, declared=case.declared), self._steering)

    def _try(self, case: Case, script: Script, meanwhile: Callable[[], None]) -> bool:
        """Runs a scenario. Returns False if it could not be judged, or met a deviation."""
        if not script.counts["answers"]:
            meanwhile()
            return False
        if (first := self._runner.run(script, meanwhile)) is None:
            return False
        if first.attempt.failures:
            return self._investigate(_up_to(first.attempt, case, script), first)
        if first.attempt.lacks_a_witness:
            self._not_tested[first.attempt.message or ""] = None
            return False
        self._tried += script.counts + Counter(scenarios=1)
        return True

    def _investigate(self, case: Case, first: TracedAttempt) -> bool:
        """Looks for a scenario that shows a failure in a new process. Returns False if it is a known deviation's."""
        self._note(f"{self._name}: a scenario failed, and is being shrunk")
        if _has_failed(first):
            small, shrunk = self._shrink(case, first, lambda script: self._runner.run(script, is_shrinking=True))
            if self._is_known(shrunk):
                return False
            if small is not case and (again := self._failure_alone(small)):
                return self._report(small, again)
        attempts = self._repeat(case, first)
        outcome = outcome_of(one.attempt.result() for one in attempts)
        if outcome is Outcome.FAILED:
            return self._report(*self._shrink_alone(case, attempts[-1]))
        if outcome is Outcome.PASSED:
            self._repeated.append(first.message)
            self._tried += self._write(case).counts + Counter(scenarios=1)
            return True
        # The failure may need the state that earlier scenarios left in the process.
        longer = replace(case, actions=(*(action for actions, _ in self._recent for action in actions), *case.actions))
        if self._recent and first.failure.wait is None and (again := self._failure_alone(longer)):
            return self._report(*self._shrink_alone(longer, again))
        messages = [one.message if one.attempt.failures else None for one in attempts]
        self._unsteady.append(UnsteadyFailure(attempts=messages))
        return True

    def _repeat(self, case: Case, first: TracedAttempt) -> list[TracedAttempt]:
        """Repeats a scenario in a new process, as often as `tck run` would. Returns all its attempts."""
        attempts, script = [first], self._write(case)
        self._runner.close()
        while next_repeat(
            ["a generated scenario"],
            [[JudgedAttempt(one.attempt, one.attempt.result(), is_alone=one is not first) for one in attempts]],
        ):
            if (again := self._runner.run(script)) is None:
                raise SetupError(**self._runner.refusal or {})
            attempts.append(again)
        return attempts

    def _failure_alone(self, case: Case) -> TracedAttempt | None:
        again = self._runner.run_alone(self._write(case))
        return again if again and _has_failed(again) else None

    def _report(self, case: Case, failed: TracedAttempt) -> bool:
        """Makes a repeated failure the result of the search. Returns False if it is a known deviation's."""
        if self._is_known(failed):
            return False
        if DELETION in failed.traits and self._profile.backend == "vendor":
            self._runner.call(jobs.check_flag_removal)
        comments = "".join(f"  # {one_line(line)}\n" for line in failed.message.splitlines()[:3])
        gherkin = self._write(case).gherkin(f"Found on {self._name} with seed {self._seed}")
        self._failure = FoundFailure(
            message=failed.message,
            harm=failed.failure.harm,
            symptom=failed.failure.text,
            scenario=f"\n{comments}{gherkin}",
        )
        return True

    def _is_known(self, failed: TracedAttempt) -> bool:
        """Whether a deviation explains the failure. If so, its traits are avoided from now on."""
        if summary := self._steering.deviation_behind(failed):
            self._steering.avoid(failed.traits, summary)
        return summary is not None

    def _shrink_alone(self, case: Case, first: TracedAttempt) -> tuple[Case, TracedAttempt]:
        """Shrinks with a new process for each candidate. That is too slow for a failure that waits for a timeout."""
        return (case, first) if first.failure.wait else self._shrink(case, first, self._runner.run_alone)

    def _shrink(
        self, case: Case, first: TracedAttempt, run: Callable[[Script], TracedAttempt | None]
    ) -> tuple[Case, TracedAttempt]:
        """Returns the smallest case that still fails, and its attempt."""
        deadline, latest = time.monotonic() + _SHRINK_SECONDS, first
        attempts: dict[str, TracedAttempt | None] = {}

        def attempt(candidate: Case) -> Case | None:
            nonlocal latest
            if time.monotonic() > deadline:
                raise OutOfTime
            script = self._write(candidate)
            if (text := script.gherkin("")) not in attempts:
                attempts[text] = run(script) if script.lines else None
            if (found := attempts[text]) is None or not _can_stand_for(found, first):
                return None
            latest = found
            return _up_to(found.attempt, candidate, script)

        return shrink(case, attempt), latest


def _has_failed(one: TracedAttempt) -> bool:
    return one.attempt.result() is AttemptResult.FAILED


def _can_stand_for(found: TracedAttempt, first: TracedAttempt) -> bool:
    """Whether shrinking may replace the first failure. A milder failure, or a shortened timeout, would hide it."""
    is_new_timeout = found.attempt.timed_out and not first.attempt.timed_out
    return _has_failed(found) and not is_new_timeout and found.failure.harm.rank <= first.failure.harm.rank


def _up_to(attempt: Attempt, case: Case, script: Script) -> Case:
    """Cuts the case after the step that failed. In a table of requests, it cuts after the request that failed."""
    if not attempt.failed_step or attempt.failed_step == len(attempt.steps) - 1:
        return case
    *earlier, last = case.actions[: script.sources[attempt.failed_step - 1] + 1]
    if isinstance(last, Ask) and last.rounds == 1:
        asked = [number for number, request in enumerate(last.requests) if request == attempt.failures[0].request]
        last = replace(last, requests=last.requests[: asked[-1] + 1]) if asked else last
    return replace(case, actions=(*earlier, last))

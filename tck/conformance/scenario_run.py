"""Records one attempt at a scenario: the capability gate, the backend's reset, each step and the release."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from tck.conformance.plan import RunPlan
from tck.conformance.scenario import ScenarioState, WrongAnswers
from tck.conformance.setup_checks import await_flags, check_backend_was_reached, check_setup
from tck.conformance.unseeded import refuse_unseeded_flag
from tck.core.answers import Answer
from tck.core.capabilities import Capability, Need
from tck.core.errors import Hang, Limit, MissingFeatures, NoWitness, OutOfReach, Overloaded, ProviderFault
from tck.core.failure import NOT_TESTED_BECAUSE, SHORTEST_STALL, Failure, Mismatch, Wait
from tck.core.flags import CHANGING_FLAG
from tck.core.harm import Harm
from tck.core.observations import Evaluation, Observation
from tck.core.symptoms import Symptom
from tck.core.values import same
from tck.report.attempt import Attempt, are_known
from tck.report.protocol import Status, StepRecord
from tck.suite.declaration import DeclaredCapabilities
from tck.suite.loading import OUR_SUITES
from tck.suite.scenarios import Scenario, skip_reason
from tck.suite.traits import is_watching
from tck.worker.debugger import DEBUGGER
from tck.worker.reader import FlagReader


@dataclass(frozen=True)
class StepEnd:
    status: Status
    message: str | None = None


PASSED = StepEnd(Status.PASSED)
SKIPPED = StepEnd(Status.SKIPPED)
# A provider with none of these is not expected to serve a change, so no time is spent on waiting for one.
_FOLLOWING = {
    Capability.LIVE_UPDATES,
    Capability.CONFIGURATION_CHANGE,
    Capability.STALE,
    Capability.RECOVERY,
    Capability.BACKEND_FAULTS,
}


def _not_tested(why: str) -> StepEnd:
    # FAILED, so that other tools do not read it as a pass or as a declined capability.
    return StepEnd(Status.FAILED, f"{NOT_TESTED_BECAUSE}{why[:1].lower()}{why[1:]}")


class ScenarioRun:
    """Builds an `Attempt` as a scenario runs. It has a `session` only if the scenario gets through the gate.

    `on_step` is called after the gate and after each step.
    """

    def __init__(
        self,
        plan: RunPlan,
        declaration: DeclaredCapabilities,
        scenario: Scenario,
        on_step: Callable[[ScenarioRun], None] = lambda _: None,
    ) -> None:
        self.plan, self.declaration, self.scenario = plan, declaration, scenario
        self.session: ScenarioState | None = None
        self._on_step = on_step
        self._records: list[StepRecord] = []
        # When each record began and ended, by the monotonic clock.
        self._times: list[tuple[float, float]] = []
        self._failures: list[Failure] = []
        self._wrong_answers: list[Evaluation] = []
        self._timed_out = self._lacks_a_witness = False
        self._beyond: Limit | None = None
        self._recorded = 0
        self._missing = plan.missing(scenario, declaration)
        self._missing_features = plan.missing_features(scenario)
        self._unserved = {} if self._missing or self._missing_features else plan.unserved_flags(scenario)
        self.start_step()

    @property
    def steps_done(self) -> int:
        """The number of finished steps. The gate counts as one."""
        return len(self._records)

    @property
    def has_failed(self) -> bool:
        return bool(self._failures)

    @property
    def goes_on(self) -> bool:
        """Whether the remaining steps run after a failure, to see if one of them shows a worse harm.

        No harm is worse than a wrong value, so after one they run only where a deviation could hide what they show.
        After an exception or a hang there is no provider to ask. Other people's steps may rely on those before them.
        """
        if self.plan.is_search or self._lacks_a_witness or self.plan.options.pdb:
            return False
        harms = {Harm.FALLBACK, Harm.RESOURCE, Harm.SIGNAL}
        if self.plan.options.discover or self.plan.deviations_naming(self.scenario):
            harms.add(Harm.WRONG_VALUE)
        return all(failure.harm in harms for failure in self._failures) and all(
            definition.is_ours for definition in self.plan.definitions_of(self.scenario)
        )

    def admit(self) -> StepEnd:
        """Puts the scenario through the capability gate, and resets the backend for it."""
        try:
            end = self._admitted()
        except NoWitness as missing:
            end = self.give_up(missing)
        self.finish_step(end)
        return end

    def start_step(self) -> None:
        self._step_began = time.time_ns(), time.monotonic()
        if self.session:
            self.session.has_timed_out = False

    def finish_step(self, end: StepEnd) -> None:
        observations = self.session.observations[self._recorded :] if self.session else []
        self._recorded += len(observations)
        self._records.append(StepRecord(end.status, end.message, self._step_began[0], time.time_ns(), observations))
        self._times.append((self._step_began[1], time.monotonic()))
        if self.session and len(self._records) <= len(self.scenario.steps) + 1:
            self._on_step(self)
        self.start_step()

    def skip_remaining_steps(self) -> None:
        """Records the steps after a failed one as skipped, since behave reports nothing for them."""
        while len(self._records) <= len(self.scenario.steps):
            self.finish_step(SKIPPED)

    def fail(self, error: BaseException, message: str, status: Status = Status.FAILED) -> StepEnd:
        """Records the failure of a step or hook. Raises SetupError if the backend is broken."""
        failure = Failure.of(Symptom.UNCLASSIFIED, said=message.rpartition("\n")[2])
        if isinstance(error, ProviderFault) and self.session:
            steps = self.scenario.steps[len(self._records) - 1 :]
            failure = self.session.diagnose(error, steps[0].text if steps else "")
        if isinstance(error, WrongAnswers):
            self._wrong_answers = self._wrong_answers or [answer for answer, _ in error.mismatches]
        wait, stack = self._wait_behind(error, failure), self.plan.stack
        if wait is None:
            stack.control.confirm()
        else:
            wait = wait.with_stall("backend", stack.control.stalled_seconds(wait.began, wait.ended))
            wait = wait.with_stall("start-up", stack.harness.startup_seconds(wait.began, wait.ended))
        if all((failure.text, failure.harm) != (earlier.text, earlier.harm) for earlier in self._failures):
            self._failures.append(replace(failure, wait=wait))
        self._timed_out |= bool(self.session and self.session.has_timed_out)
        return StepEnd(status, message)

    def give_up(self, missing: NoWitness) -> StepEnd:
        """Records that a step had no witness. Raises SetupError if the backend is broken."""
        self.plan.stack.control.confirm()
        self._lacks_a_witness = True
        if isinstance(missing, OutOfReach):
            self._beyond = missing.limit
        if isinstance(missing, MissingFeatures):
            self._missing_features = missing.features
        if isinstance(missing, Overloaded):
            began, ended = self._step_began[1], time.monotonic()
            wait = Wait(began, ended).with_stall("machine", ended - began)
            self._failures.append(Failure.of(Symptom.UNCLASSIFIED, said=missing.message, wait=wait))
        return _not_tested("\n".join(filter(None, [missing.message, missing.hint])))

    def debug(self, error: BaseException | None) -> None:
        """Opens the debugger for `--pdb`, before the provider is shut down."""
        options = self.plan.options
        is_expected = options.expect_deviations and are_known(self._failures, self.plan.covers(self.scenario))
        if options.pdb and not is_expected and isinstance(error, (Mismatch, WrongAnswers)):
            answer, mismatch = error.mismatches[0] if isinstance(error, WrongAnswers) else (None, error)
            self.plan.stack.harness.debug(
                f"{self.scenario.id}\n{mismatch}", mismatch.frames, answer.request if answer else None
            )

    def release(self) -> StepEnd:
        """Shuts the provider down. Raises SetupError if a wrong answer turns out to be the set-up's fault."""
        if self.session is None:
            return SKIPPED
        ends = [] if self.has_failed or self._lacks_a_witness else self._last_witness(self.session)
        if (answer := self.session.implausible) and not self.has_failed:
            ends.append(
                self.fail(answer, f"The steps passed, but this answer was wrong, and a second try was not:\n{answer}")
            )
        try:
            self.session.finish()
        except ProviderFault as fault:
            ends.append(self.fail(fault, str(fault)))
        finally:
            DEBUGGER.raise_refusal()
        while self.plan.stack.unreported_faults:
            stray = self.plan.stack.unreported_faults.pop(0)
            ends.append(self.fail(stray, f"While the backend was checked before this scenario:\n{stray}"))
        if self.has_failed and not self._has_served_a_flag(self.session):
            check_backend_was_reached(self.plan.stack)
        if self._wrong_answers and not self.plan.deviations_naming(self.scenario):
            if self.scenario.is_extension:
                refuse_unseeded_flag(self.plan, self.scenario, self._wrong_answers, self.attempt().failed_step or 0)
            check_setup(self.plan.stack, self._wrong_answers, self.plan.suite.extra_flags, self.scenario)
        return ends[0] if ends else PASSED

    def attempt(self) -> Attempt:
        facts = {
            "missingCapabilities": list(self._missing),
            "missingFlags": list(self._unserved),
            "missingFeatures": self._missing_features,
        } | ({"beyond": self._beyond} if self._beyond else {})
        return Attempt(
            tuple(self._records), tuple(self._failures), facts, self._timed_out, lacks_a_witness=self._lacks_a_witness
        )

    def _admitted(self) -> StepEnd:
        stack, declaration = self.plan.stack, self.declaration
        if self._missing:
            return StepEnd(Status.SKIPPED, skip_reason(self._missing, declaration.inexpressible, declaration.left_out))
        stack.harness.require(*self._missing_features)
        if self._unserved:
            flags = "; ".join(f"{key} ({why})" for key, why in self._unserved.items())
            return _not_tested(f"The backend lacks {flags}")
        stack.harness.scenario = self.scenario.id
        if stack.identity.ports is None and stack.control.has_limits(in_bulk=stack.harness.runtime().is_client_side):
            self._seed()
            stack.identity.ports = FlagReader(stack).ports_in_use()
        refresh_seconds = self._refresh_seconds()
        if Capability.CLEAN_SHUTDOWN in self.scenario.tags:  # These look at what is left running.
            stack.isolate()
        self._seed()
        self.session = stack.session(ScenarioState)
        self.session.waits, self.session.base_context = self.plan.waits, stack.base_context
        # A longer hold could run into the provider's own timeout.
        self.session.hold_seconds = SHORTEST_STALL if Capability.SELF_SIGNALLING in self.scenario.tags else 0
        self.session.witnesses.are_required = not self.plan.is_search
        self.session.witnesses.refresh_seconds = refresh_seconds
        self.session.witnesses.is_silent = stack.identity.is_silent
        # Other people's scenarios ask only what they say, and their steps may change the backend without our knowing.
        self.session.checks_every_answer = self.scenario.origin in OUR_SUITES["full"]
        return PASSED

    def _seed(self) -> None:
        self.plan.stack.control.seed(self.plan.suite.flags_for(self.scenario))
        await_flags(self.plan.stack)

    def _refresh_seconds(self) -> float | None:
        """Returns how long the provider takes to serve a change. The first scenario that watches it measures that."""
        plan, stack = self.plan, self.plan.stack
        # If the backend counts requests, the measurement also tells a slow poller from one that ignores what it gets.
        may_time_out = Need.FAULTS in stack.control.abilities and not _FOLLOWING.isdisjoint(self.scenario.tags)
        if plan.is_search or not (
            may_time_out or any(is_watching(one.function) for one in plan.definitions_of(self.scenario))
        ):
            return None
        can_change = Need.CHANGE in stack.control.abilities and not plan.change_problem
        if stack.identity.refresh_seconds is None and can_change and self.declaration.declared & _FOLLOWING:
            self._seed()
            if CHANGING_FLAG in stack.control.flags:
                seconds = plan.waits.limit(stack.timeouts.event)
                stack.identity.refresh_seconds = FlagReader(stack).seconds_to_serve_a_change(seconds)
        return None if stack.identity.refresh_seconds == math.inf else stack.identity.refresh_seconds

    def _wait_behind(self, error: BaseException, failure: Failure) -> Wait | None:
        """Returns the times of the step that had a timeout or a general error. Any other failure gives None."""
        this_step = Wait(self._step_began[1], time.monotonic())
        if self.session is None:
            return None
        if isinstance(error, Hang) or self.session.has_timed_out:
            return this_step
        if failure.symptom in (Symptom.CALL_RAISES, Symptom.SLOW_CALL, Symptom.EVENT_LOOP_HELD):
            culprit: Observation | None = self.session.last
        elif isinstance(error, WrongAnswers) and all(Answer.of(a).backend_failure for a, _ in error.mismatches):
            culprit = error.mismatches[0][0]
        else:
            return None
        steps = zip(self._records, self._times, strict=True)
        return next((Wait(*times) for step, times in steps if any(o is culprit for o in step.observations)), this_step)

    def _last_witness(self, session: ScenarioState) -> list[StepEnd]:
        """Requires the delivery of a fault that no step has lifted."""
        try:
            session.witnesses.end_fault()
        except NoWitness as missing:
            return [self.give_up(missing)]
        except ProviderFault as fault:
            return [self.fail(fault, str(fault))]
        return []

    @staticmethod
    def _has_served_a_flag(session: ScenarioState) -> bool:
        answers = (seen for seen in session.observations if isinstance(seen, Evaluation))
        return any(not (one.error_code or one.raised or same(one.value, one.request.default)) for one in answers)

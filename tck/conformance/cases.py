"""What happens before and after each scenario: the gate, a reset backend, and the provider's release."""

from __future__ import annotations

import time
from dataclasses import asdict, dataclass
from typing import Any

from tck.backends.process import Embedded
from tck.backends.protocol import Fault
from tck.conformance.plan import RunPlan
from tck.conformance.promises import check_removal
from tck.conformance.scenario import ScenarioState, WrongAnswers
from tck.conformance.trials import is_general_error
from tck.core.capabilities import Capability
from tck.core.diagnosis import is_a_miss
from tck.core.errors import Mismatch, ProviderFault, SetupError
from tck.core.harm import Diagnosis, Harm
from tck.core.observations import Context, Evaluation
from tck.report.protocol import Status, StepRecord
from tck.suite.declaration import Declaration
from tck.suite.scenarios import Scenario, skip_reason
from tck.worker.debugger import DEBUGGER
from tck.worker.reader import FlagReader

_MAX_ATTEMPTS = 3
_LONG_WAIT_SECONDS = 1
_UNLISTED_REASON = "the reply had the reason DEFAULT, which OFREP's document does not list"


@dataclass(frozen=True)
class Result:
    status: Status
    message: str | None = None


PASSED = Result(Status.PASSED)
SKIPPED = Result(Status.SKIPPED)
_CANCELLED = Result(Status.SKIPPED, "The run stopped at its first failure.")


class TestCase:
    """One attempt at a scenario. It has a session only if it gets through the gate.

    `doubt` is set if it failed while the backend may not have been serving. Then another attempt takes its place.
    """

    def __init__(
        self, plan: RunPlan, declaration: Declaration, scenario: Scenario, earlier: TestCase | None = None
    ) -> None:
        self.doubt: str | None = None
        self._attempt: int = earlier._attempt + 1 if earlier else 1
        self._repeated_because = earlier.doubt if earlier else None
        # When a backend whose health we cannot see has had its time to come back, counted from the first failure.
        self._backend_due: float | None = earlier._backend_due if earlier else None
        self._began = time.monotonic()
        self.scenario = scenario
        self.session: ScenarioState | None = None
        self.diagnosis: Diagnosis | None = None
        self._wrong_answers: list[Evaluation] = []
        self._has_listed_reasons: bool = bool(
            earlier and (earlier._has_listed_reasons or earlier.doubt == _UNLISTED_REASON)
        )
        # Those of the gate, of each step and of the release, as far as it has come.
        self.records: list[StepRecord] = []
        self._step_began, self._recorded = time.time_ns(), 0
        self.plan, self.declaration = plan, declaration
        self._missing = plan.missing(scenario, declaration)
        self._unserved = {} if self._missing else plan.unserved_flags(scenario)

    def admit(self, *, is_cancelled: bool = False) -> Result:
        """Put the scenario through the gate, and reset the backend for it."""
        self.finish_step(result := _CANCELLED if is_cancelled else self._admitted())
        return result

    def start_step(self) -> None:
        self._step_began = time.time_ns()

    def finish_step(self, result: Result) -> None:
        observations = self.session.observations[self._recorded :] if self.session else []
        self._recorded += len(observations)
        self.records.append(StepRecord(result.status, result.message, self._step_began, time.time_ns(), observations))
        self.start_step()

    def skip_remaining_steps(self) -> None:
        """behave gives no result for the steps after one that fails."""
        while len(self.records) <= len(self.scenario.steps):
            self.finish_step(SKIPPED)

    def _admitted(self) -> Result:
        stack, declaration = self.plan.stack, self.declaration
        if self._missing:
            return Result(Status.SKIPPED, skip_reason(self._missing, declaration.inexpressible, declaration.left_out))
        if self._unserved:
            # FAILED, so that no other reader takes it for a pass or for the provider's choice.
            flags = "; ".join(f"{key} ({why})" for key, why in self._unserved.items())
            return Result(Status.FAILED, f"Not tested, through no fault of the provider's: the backend lacks {flags}")
        if Capability.CLEAN_SHUTDOWN in self.scenario.tags:  # These look at what is left running.
            stack.isolate()
        stack.control.seed(self.plan.suite.flags_for(self.scenario))
        if self._has_listed_reasons:
            stack.control.inject(Fault("listed-reasons"))
        elif self._repeated_because and self._restarts_to_reset:
            FlagReader(stack).await_changing_value()
        self.session = stack.session(ScenarioState)
        self.session.patience = self.plan.patience
        self.plan.patience.begin(self.scenario, stack.identity.implements)
        self._began = time.monotonic()
        return PASSED

    def failure(self, error: BaseException, message: str) -> Result:
        """The result of a step or hook that raised. Raises SetupError if the provider was within its rights."""
        found = Diagnosis(Harm.UNKNOWN, (message.rpartition("\n")[2],))
        if isinstance(error, ProviderFault) and self.session:
            found = self.session.diagnose(error)
        if isinstance(error, WrongAnswers):
            self._wrong_answers = [answer for answer, _ in error.mismatches]
            self._refuse_missing_context()
        if self.diagnosis is None or found.harm.rank < self.diagnosis.harm.rank:
            self.diagnosis = found
        return Result(Status.FAILED, message)

    @property
    def fails_the_run(self) -> bool:
        if self.diagnosis is None:
            return False
        return not (self.plan.options.expect_deviations and self.plan.excuses(self.scenario, self.diagnosis.harm))

    def debug(self, error: BaseException | None) -> None:
        """For `--pdb`, while the provider is still there."""
        if (
            self.plan.options.pdb
            and self.fails_the_run
            and not self.doubt
            and isinstance(error, (Mismatch, WrongAnswers))
        ):
            answer, mismatch = error.mismatches[0] if isinstance(error, WrongAnswers) else (None, error)
            self.plan.stack.harness.debug(
                f"{self.scenario.id}\n{mismatch}", mismatch.frames, answer.request if answer else None
            )

    def _refuse_missing_context(self) -> None:
        stack = self.plan.stack
        if (stack.base_context and stack.base_context.targeting_key) or self.plan.deviations_naming(self.scenario):
            return
        for answer in self._wrong_answers:
            if (
                answer.error_code == "TARGETING_KEY_MISSING"
                and (answer.request.context or Context()).targeting_key is None
            ):
                raise SetupError(
                    f"{stack.adoption.name}: the provider needs a targeting key, as it may, and was given none.",
                    'Add context=EvaluationContext("provider-tck") to the Adoption, '
                    "with `from openfeature.evaluation_context import EvaluationContext`.",
                )

    def check_backend(self) -> None:
        """At a failure, before it goes on record. Raises SetupError if the backend is broken."""
        was_serving = self.plan.stack.control.was_serving(self._began)
        if was_serving is False:
            self.doubt = "the backend stood still"
            if self._attempt == _MAX_ATTEMPTS:
                message = f"The backend stood still in each of {_MAX_ATTEMPTS} attempts at {self.scenario.id}."
                raise SetupError(message, "This is not the provider's fault. Is the machine overloaded?")
        elif self._attempt == 1 and self._may_have_refused_the_reason():
            self.doubt = _UNLISTED_REASON
        elif self._attempt == 1 and self._restarts_to_reset and self._met("FLAG_NOT_FOUND"):
            self.doubt = "the testbed may have answered /start before it served its flags"
        elif was_serving is None and self._met_timeout_or_general_error():
            self._backend_due = self._backend_due or time.monotonic() + self.plan.stack.control.patience
            if self._attempt == 1 or (self._attempt < _MAX_ATTEMPTS and time.monotonic() < self._backend_due):
                self.doubt = "the backend may not have been serving"
            elif self._attempt == _MAX_ATTEMPTS:
                self.plan.stack.control.vain_waits += 1

    def await_backend(self) -> None:
        """Before the next attempt. The second comes as soon as the ports answer, and the last when time is up."""
        self.plan.stack.control.await_replies()
        if self._attempt > 1 and self._backend_due:
            time.sleep(max(0, self._backend_due - time.monotonic()))

    def _met(self, error_code: str) -> bool:
        flags = self.plan.stack.control.flags
        return any(answer.error_code == error_code and answer.request.flag in flags for answer in self._wrong_answers)

    @property
    def _restarts_to_reset(self) -> bool:
        testbed = self.plan.stack.control.testbed
        return testbed is not None and "flags" not in testbed.additions and not testbed.has_reset

    def _may_have_refused_the_reason(self) -> bool:
        """Our server sends DEFAULT where no rule matches, as flagd does. A provider may keep to the document."""
        control = self.plan.stack.control
        if not isinstance(control.backend, Embedded) or Capability.STANDARD_REASONS in self.scenario.tags:
            return False
        return any(
            (answer.error_code or answer.raised) and is_a_miss(answer.request, control.flags)
            for answer in self._wrong_answers
        )

    def _met_timeout_or_general_error(self) -> bool:
        timeouts = self.plan.stack.timeouts
        if time.monotonic() - self._began >= min(_LONG_WAIT_SECONDS, timeouts.call, timeouts.event, timeouts.ready):
            return True
        return any(map(is_general_error, self.session.observations if self.session else ()))

    def release(self) -> Result:
        if self.session is None:
            return SKIPPED
        try:
            self.session.finish()
        except ProviderFault as fault:
            return self.failure(fault, str(fault))
        finally:
            DEBUGGER.raise_refusal()
        self._check_removal()
        self.plan.patience.end(self.scenario, has_passed=self.diagnosis is None)
        return PASSED

    def _check_removal(self) -> None:
        """If a flag was served after the backend had been told to drop it."""
        flags, ours = self.plan.stack.control.flags, self.plan.suite.extra_flags
        served = {answer.request.flag for answer in self._wrong_answers if not answer.error_code}
        if any(key in ours and key not in flags for key in served) and not self.plan.deviations_naming(self.scenario):
            check_removal(self.plan.stack)

    def facts(self) -> dict[str, Any]:
        facts = {
            "id": self.scenario.id,
            "fingerprint": self.scenario.fingerprint,
            "level": self.scenario.level,
            "missingCapabilities": list(self._missing),
            "missingFlags": list(self._unserved),
            "repeatedBecause": self._repeated_because,
            "baseContextAdded": self._base_context_changed_a_question(),
        }
        if self.diagnosis:
            facts |= asdict(self.diagnosis)
        return {name: fact for name, fact in facts.items() if fact}

    def _base_context_changed_a_question(self) -> bool:
        """Whether the scenario meant to ask without a context, or without a targeting key, and could not."""
        base = self.plan.stack.base_context
        if base is None or self.session is None:
            return False
        contexts = [o.request.context for o in self.session.observations if isinstance(o, Evaluation)]
        return any(c is None or (c.targeting_key is None and base.targeting_key is not None) for c in contexts)

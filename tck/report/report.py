"""A report as every judge and renderer sees it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from tck.core.answers import Answer
from tck.core.capabilities import CLIENT_ONLY, Capability
from tck.core.evidence import Evidence, is_answer, is_evidence
from tck.core.failure import Failure
from tck.core.harm import Harm
from tck.core.observations import Call, Evaluation, Observation
from tck.core.symptoms import Symptom
from tck.report.attachments import AttemptFacts, RunFacts
from tck.report.envelope import Envelope, Provenance
from tck.report.protocol import Status
from tck.suite.requirements import Level
from tck.suite.scenarios import Scenario, Step

MANDATORY = "mandatory"
# A call that ends so leaves no observation.
_NEVER_RETURNED = frozenset({Symptom.HANG, Symptom.PROCESS_ENDS, Symptom.INTERRUPTED})


class Outcome(StrEnum):
    """What a scenario's status means, given the declaration, the deviations and the set-up."""

    PASSED = "passed"
    FAILED = "failed"
    KNOWN_DEVIATION = "known deviation"
    UNSTEADY = "unsteady"  # It failed, and then did not when it was repeated alone. That is neither a pass nor a proof.
    NOT_TESTED = "not tested"
    DECLINED = "declined"
    INEXPRESSIBLE = "inexpressible"
    SKIPPED = "skipped"  # For no reason that the declaration gives. Only an extension may be.

    @property
    def is_failure(self) -> bool:
        return self in (Outcome.FAILED, Outcome.KNOWN_DEVIATION)

    @property
    def ran(self) -> bool:
        return self in (Outcome.PASSED, Outcome.UNSTEADY) or self.is_failure


class Gap(StrEnum):
    """Why there is no outcome to show."""

    NOT_EXAMINED = "declared, not examined"
    NOT_IN_SUITE = "not in that suite"
    NO_RESULTS = "no results"


State = Outcome | Gap

# A capability is shown with the first of these that any of its scenarios has.
DECISIVE = (Outcome.FAILED, Outcome.KNOWN_DEVIATION, Outcome.UNSTEADY, Outcome.NOT_TESTED, Outcome.PASSED)
BY_CONCERN = (*DECISIVE, *(outcome for outcome in Outcome if outcome not in DECISIVE))


@dataclass(frozen=True, slots=True)
class StepResult:
    """The result of a step, or of the hook of that name. With neither, it is that of the whole scenario."""

    step: Step | None
    hook: str | None
    status: Status
    message: str | None
    seconds: float
    observations: tuple[Observation, ...]


@dataclass(frozen=True, slots=True)
class ScenarioResult:
    """What became of a scenario.

    `missing` are its undeclared capabilities, and `deviations` are positions in the envelope's list.
    `stream_line` is where the stream has its decisive result, or else its start.
    """

    scenario: Scenario
    status: Status
    outcome: Outcome
    steps: tuple[StepResult, ...]
    missing: tuple[str, ...] = ()
    deviations: tuple[int, ...] = ()
    base_context_added: bool = False
    stream_line: int = field(default=1, compare=False)
    # Why an attempt that failed was not held against the provider.
    repeated_because: str | None = field(default=None, compare=False)
    level: Level = Level.UNKNOWN
    # Those of the attempt that is shown.
    failures: tuple[Failure, ...] = field(default=(), compare=False)
    # Empty unless it was repeated.
    attempts: tuple[AttemptFacts, ...] = field(default=(), compare=False)

    @property
    def id(self) -> str:
        return self.scenario.id

    @property
    def failure(self) -> Failure | None:
        """The most harmful one."""
        return min(self.failures, key=lambda failure: failure.harm.rank, default=None)

    @property
    def harm(self) -> Harm | None:
        """None unless it failed."""
        return self.failure.harm if self.failure and self.outcome.is_failure else None

    @property
    def is_coarse(self) -> bool:
        """Its report has one result for all of it, and none for its steps."""
        return any(step.step is None and step.hook is None for step in self.steps)

    @property
    def decisive_step(self) -> StepResult | None:
        """The first step or hook that has the scenario's status. None if the scenario passed."""
        return next((step for step in self.steps if step.status is self.status is not Status.PASSED), None)

    @property
    def message(self) -> str | None:
        """Why it failed or was skipped."""
        return step.message if (step := self.decisive_step) else None

    @property
    def observations(self) -> tuple[Observation, ...]:
        return tuple(observation for step in self.steps for observation in step.observations)


@dataclass(frozen=True)
class Report:
    """An envelope with its results. `inexpressible` has the capabilities that the language rules out, and why."""

    envelope: Envelope
    results: tuple[ScenarioResult, ...]
    facts: RunFacts | None
    inexpressible: Mapping[str, str]

    @property
    def name(self) -> str:
        return self.envelope.name

    @property
    def is_client_side(self) -> bool:
        """By the stream's word, which is under the digest. Only another tool's run is taken at its declaration."""
        return is_client_side(self.envelope, self.facts)

    @property
    def language(self) -> str:
        """As it is shown."""
        return self.envelope.provider.language + ", client-side" * self.is_client_side

    @property
    def unsteady(self) -> list[ScenarioResult]:
        return [result for result in self.results if result.outcome is Outcome.UNSTEADY]

    @property
    def purl(self) -> str | None:
        """The URL of the provider's package, if the stream names one."""
        return self.facts.tested.purl if self.facts and self.facts.tested else None

    @property
    def backend_version(self) -> str | None:
        return self.facts.tested.backend_version if self.facts and self.facts.tested else None

    def provenance(self) -> dict[str, str]:
        """What was tested, where and when, by label. Only the first two are under the digest."""
        run = self.envelope.provenance or Provenance()
        facts = {
            "package": self.purl,
            "backend version": self.backend_version,
            "run": run.run_url,
            "commit": run.commit,
            "time": run.timestamp,
            "attestation": run.attestation,
        }
        return {label: text for label, text in facts.items() if text}

    def by_capability(self) -> dict[str, list[ScenarioResult]]:
        """The mandatory scenarios, those of each capability, then the extensions. One with two tags is under both.

        A client-side scenario is under its own tags alone, so that the others mean the same in both paradigms.
        """
        groups: dict[str, list[ScenarioResult]] = {}
        for result in self.results:
            scenario = result.scenario
            tags = [tag for tag in scenario.tags if tag in CLIENT_ONLY] or scenario.tags
            for group in (scenario.origin,) if scenario.is_extension else tags or (MANDATORY,):
                groups.setdefault(group, []).append(result)
        return dict(sorted(groups.items(), key=lambda item: (item[0] != MANDATORY, item[0])))


def is_client_side(envelope: Envelope, facts: RunFacts | None) -> bool:
    return facts.paradigm == "client" if facts else Capability.CLIENT_SIDE in envelope.declaration.declared


def tally(results: Iterable[ScenarioResult]) -> Counter[Outcome]:
    return Counter(result.outcome for result in results)


def was_gated(steps: Sequence[StepResult]) -> bool:
    """Whether a scenario was skipped before any of its steps ran. Some runners still mark a later one undefined."""
    first = next((step.status for step in steps if step.status is not Status.PASSED), None)
    ran = (Status.PASSED, Status.PENDING, Status.FAILED)
    return first is Status.SKIPPED and not any(step.step and step.status in ran for step in steps)


def failed_unanswered(result: ScenarioResult) -> bool:
    """Whether a scenario failed for want of an answer, and not by a wrong one. One that passes may expect an error."""
    if not result.outcome.is_failure:
        return False
    calls = [seen for seen in result.observations if isinstance(seen, (Evaluation, Call))]
    return (
        bool(result.failure and result.failure.symptom in _NEVER_RETURNED)
        or bool(calls and calls[-1].raised)
        or any(isinstance(call, Evaluation) and not is_answer(Answer.of(call)) for call in calls)
    )


def is_answered(result: ScenarioResult) -> bool:
    """It passed, or it failed by a wrong answer that was no error."""
    has_errors = any(isinstance(seen, Evaluation) and not is_evidence(Answer.of(seen)) for seen in result.observations)
    return result.outcome is Outcome.PASSED or (
        result.outcome.is_failure and not has_errors and not failed_unanswered(result)
    )


def evidence_of_run(results: Sequence[ScenarioResult]) -> Evidence:
    """How many of the scenarios that the declaration admits got answers from the provider."""
    wanted = [result for result in results if result.outcome not in (Outcome.DECLINED, Outcome.INEXPRESSIBLE)]
    return Evidence(sum(map(is_answered, wanted)), len(wanted), "scenarios")

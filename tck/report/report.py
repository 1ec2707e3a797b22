"""Defines a Report and its scenario results, as every judge and renderer uses them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

from tck.core.answers import Answer
from tck.core.capabilities import CLIENT_ONLY, Capability
from tck.core.errors import Limit
from tck.core.evidence import Evidence, is_answer, is_evidence
from tck.core.failure import Failure, most_harmful
from tck.core.harm import NOT_TESTED, Cover, Harm
from tck.core.observations import Call, Evaluation, Observation
from tck.core.symptoms import Symptom
from tck.report.attachments import AttemptFacts, RunFacts
from tck.report.envelope import Envelope, Provenance
from tck.report.protocol import Status
from tck.suite.contradictions import is_contradicted
from tck.suite.requirements import Level, cited_at
from tck.suite.scenarios import Scenario, Step
from tck.suite.situations import Situation
from tck.suite.slices import Traits

MANDATORY = "mandatory"
# A call that ends in one of these ways leaves no observation.
_NEVER_RETURNED = frozenset({Symptom.HANG, Symptom.PROCESS_ENDS, Symptom.INTERRUPTED})


class Outcome(StrEnum):
    """How a scenario ended. `outcome.py` decides it from the attempts, and `reading.py` for a skipped scenario."""

    PASSED = "passed"
    FAILED = "failed"
    KNOWN_DEVIATION = "known deviation"
    UNSTEADY = "unsteady"  # Its attempts disagree. Usually it failed, and then passed when it was repeated alone.
    NOT_TESTED = "not tested"  # The set-up cannot ask it, the backend lacks a flag, or a step has no witness.
    DECLINED = "declined"  # One of its capabilities is not declared.
    INEXPRESSIBLE = "inexpressible"  # The language or SDK cannot express one of its capabilities.
    SKIPPED = "skipped"  # It skipped itself, which only an extension may do.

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
    """The result of one scenario.

    `missing` are its undeclared capabilities, and `deviations` are indexes in the envelope's list. `stream_line` is the
    line of its deciding result, or else of its start.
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
    excused_because: str | None = field(default=None, compare=False)
    level: Level = Level.UNKNOWN
    situation: Situation = Situation.UNKNOWN
    # The failures of the attempt that the stream shows as the test case.
    failures: tuple[Failure, ...] = field(default=(), compare=False)
    # Empty unless it was repeated.
    attempts: tuple[AttemptFacts, ...] = field(default=(), compare=False)
    # False if `failures` were inferred from a message, because the report has none.
    has_typed_failures: bool = field(default=True, compare=False)
    # Today's scenario with the same id and steps.
    twin: Scenario | None = field(default=None, compare=False)
    # If it was not tested because the set-up can never ask it: the part at fault, and the features that a driver lacks.
    beyond: Limit | None = None
    missing_features: tuple[str, ...] = ()

    @property
    def grounds(self) -> Scenario:
        """The scenario whose `Spec:` and `Quality:` lines it is judged by: today's, if the steps are unchanged."""
        return self.twin or self.scenario

    @property
    def id(self) -> str:
        return self.scenario.id

    @property
    def traits(self) -> Traits:
        """What a slice selects it by."""
        return Traits.of(self.scenario)._replace(
            level=self.level, situation=self.situation, is_declared=not self.missing
        )

    @property
    def failure(self) -> Failure | None:
        """The most harmful failure."""
        return most_harmful(self.failures)

    @property
    def harm(self) -> Harm | None:
        """The worst harm, or None if the outcome is not a failure."""
        return self.failure.harm if self.failure and self.outcome.is_failure else None

    @property
    def contradicted(self) -> tuple[str, ...]:
        """The requirements that its failures contradict. A known deviation does so like any other.

        Only those that give the scenario its level count, since it asks more than any stronger one that it cites.
        """
        cited = cited_at(self.level, self.grounds.requirements) if self.outcome.is_failure else []
        return tuple(n for n in cited if not self.has_typed_failures or is_contradicted(n, self.failures))

    @property
    def failure_level(self) -> Level:
        """The level of what its failure breaks. UNKNOWN if the failure left a MUST or a SHOULD undecided."""
        return self.level if self.contradicted or self.level is Level.QUALITY else Level.UNKNOWN

    @property
    def breaks_a_must(self) -> bool:
        return self.failure_level is Level.MUST

    @property
    def is_coarse(self) -> bool:
        """Whether the report has one result for the whole scenario, and none for its steps."""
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

    @property
    def unexamined(self) -> tuple[str, ...]:
        """What a pass could not see, of all that the provider may have left running."""
        calls = (seen for seen in self.observations if isinstance(seen, Call) and self.outcome is Outcome.PASSED)
        return tuple(dict.fromkeys(kind for call in calls for kind in call.unexamined))


@dataclass(frozen=True)
class Report:
    """An envelope with its results. `inexpressible` has the capabilities that the language rules out, and why.

    For a run of our own suites, `absent` are the scenarios of today's full suite that apply to the provider and that
    the report lacks, because it is of a smaller or older suite, or was filtered.
    """

    envelope: Envelope
    results: tuple[ScenarioResult, ...]
    facts: RunFacts | None
    inexpressible: Mapping[str, str]
    absent: tuple[Scenario, ...] = ()
    # When the run began, if its stream says so. The digest covers this, unlike the envelope's timestamp.
    ran_at: datetime | None = field(default=None, compare=False)

    @property
    def name(self) -> str:
        return self.envelope.name

    @property
    def is_client_side(self) -> bool:
        """Whether the provider is client-side. Our stream says so; for another tool's report, the declaration does."""
        return is_client_side(self.envelope, self.facts)

    @property
    def language(self) -> str:
        """The language, as it is displayed."""
        return self.envelope.provider.language + ", client-side" * self.is_client_side

    @property
    def unsteady(self) -> list[ScenarioResult]:
        return [result for result in self.results if result.outcome is Outcome.UNSTEADY]

    def beyond(self, *limits: Limit) -> list[ScenarioResult]:
        """Returns the scenarios that were not tested because one of these can never ask them."""
        return [result for result in self.results if result.beyond in limits]

    @property
    def untested(self) -> list[ScenarioResult]:
        """The scenarios that were not tested although the set-up may be able to ask them."""
        return [r for r in self.results if r.outcome is Outcome.NOT_TESTED and not r.beyond]

    @property
    def purl(self) -> str | None:
        """The URL of the provider's package, if the stream names one."""
        return self.facts.tested.purl if self.facts and self.facts.tested else None

    @property
    def backend_version(self) -> str | None:
        return self.facts.tested.backend_version if self.facts and self.facts.tested else None

    def covers(self, result: ScenarioResult) -> list[Cover]:
        """Returns what each deviation that names the scenario excuses."""
        return [self.facts.deviations[position].cover for position in result.deviations] if self.facts else []

    def is_unexpectedly_untested(self, result: ScenarioResult) -> bool:
        """Whether the scenario was not tested, and neither the set-up nor a deviation says that it cannot be."""
        is_expected = any(cover.has_symptom(NOT_TESTED) for cover in self.covers(result))
        return result.outcome is Outcome.NOT_TESTED and not (is_expected or result.beyond)

    def provenance(self) -> dict[str, str]:
        """Returns what was tested, where and when, by label. The digest covers only the first two entries."""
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
        """Groups the results: mandatory ones, then each capability, then extensions.

        A scenario with two tags is in both groups.
        """
        groups: dict[str, list[ScenarioResult]] = {}
        for result in self.results:
            for group in self._groups_of(result.scenario):
                groups.setdefault(group, []).append(result)
        return dict(sorted(groups.items(), key=lambda item: (item[0] != MANDATORY, item[0])))

    def absent_by_capability(self) -> Counter[str]:
        return Counter(group for scenario in self.absent for group in self._groups_of(scenario))

    def _groups_of(self, scenario: Scenario) -> Sequence[str]:
        if scenario.is_extension:
            return [scenario.origin]
        # A client-side scenario says nothing about the other capabilities of a server-side provider.
        client_only = [] if self.is_client_side else [tag for tag in scenario.tags if tag in CLIENT_ONLY]
        return client_only or scenario.tags or [MANDATORY]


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
    """Whether a scenario failed because no answer came, and not because an answer was wrong."""
    if not result.outcome.is_failure:
        return False
    calls = [seen for seen in result.observations if isinstance(seen, (Evaluation, Call))]
    return (
        bool(result.failure and result.failure.symptom in _NEVER_RETURNED)
        or bool(calls and calls[-1].raised)
        or any(isinstance(call, Evaluation) and not is_answer(Answer.of(call)) for call in calls)
    )


def is_answered(result: ScenarioResult) -> bool:
    """Whether the scenario passed, or failed with a wrong answer that was not an error."""
    has_errors = any(isinstance(seen, Evaluation) and not is_evidence(Answer.of(seen)) for seen in result.observations)
    return result.outcome is Outcome.PASSED or (
        result.outcome.is_failure and not has_errors and not failed_unanswered(result)
    )


def evidence_of_run(results: Sequence[ScenarioResult]) -> Evidence:
    """Counts how many of the declared scenarios got answers from the provider."""
    wanted = [result for result in results if result.outcome not in (Outcome.DECLINED, Outcome.INEXPRESSIBLE)]
    # A small driver is meant to ask little. An SDK or a backend that rules out half the questions is no fit.
    wanted = [result for result in wanted if result.beyond is not Limit.DRIVER]
    return Evidence(sum(map(is_answered, wanted)), len(wanted), "scenarios")

"""Freezes a report as a baseline, which leaves out everything that differs from one run to the next."""

from __future__ import annotations

import json
from collections.abc import Container
from dataclasses import replace
from typing import Literal, cast, get_args

from pydantic import Field

from tck.core.harm import Harm
from tck.core.observations import Call, Evaluation
from tck.core.values import FLAG_TYPES, FlagType
from tck.files.models import StrictModel
from tck.files.results import is_none
from tck.release_gate import lines
from tck.release_gate.older_baselines import response_in
from tck.report.attachments import OptionalText
from tck.report.report import Outcome, Report, ScenarioResult, failed_unanswered, is_answered
from tck.suite.scenarios import digest
from tck.suite.slices import requested_types

# A scenario that an intermittent deviation covers is "intermittent" whether it passed this time or not. Only a
# report can have an "unsteady" one, since `tck baseline` refuses it.
FrozenOutcome = Literal[
    "passed",
    "intermittent",
    "known deviation",
    "failed",
    "unsteady",
    "not tested",
    "declined",
    "inexpressible",
    "skipped",
]
FROZEN_OUTCOMES: tuple[FrozenOutcome, ...] = get_args(FrozenOutcome)
FrozenHarm = Literal["wrong-value", "crash", "fallback", "resource", "signal"]

_UNMEASURED = "Step durations are no benchmark: they include the backend, the suite and whatever else the machine did."


class Component(StrictModel):
    name: str
    version: OptionalText = Field(default=None, exclude_if=is_none)


class ProviderComponent(Component):
    language: str


class SuiteContent(StrictModel):
    digest: str = Field(description="Covers the scenarios' ids, steps and tags, and the flags. Comments are not in it.")
    flags: str = Field(description="Covers the flags alone.")


class Manifest(StrictModel):
    provider: ProviderComponent
    configuration: OptionalText = Field(default=None, exclude_if=is_none)
    sdk: Component
    tck: Component
    suite: SuiteContent
    declared: list[str]


class Cost(StrictModel):
    status: Literal["unmeasured"]
    reason: str


class FrozenScenario(StrictModel):
    outcome: FrozenOutcome
    harm: FrozenHarm | None = Field(
        default=None, description="Of a failure, or the most that an intermittent one may do."
    )
    crashes: bool = Field(default=False, description="It also hung or crashed, though its harm is wrong-value.")
    response: lines.Response | None = Field(
        default=None,
        description="Of a failure: a wrong answer, a specific error, or none (a general error, an exception or a "
        "hang). It is unknown if nothing was observed. Older baselines lack it.",
    )
    out_of_reach: bool = Field(default=False, description="The driver, the SDK or the backend can never ask it.")
    observations: list[str] = Field(default=[])
    feature: str
    tags: list[str] = Field(default=[])
    spec: list[str] = Field(default=[])
    types: list[FlagType] = Field(default=[])
    fingerprint: str = Field(description="Changes when the steps do.")

    @property
    def ran(self) -> bool:
        """Whether it has a result that can be compared."""
        return self.outcome in ("passed", "known deviation", "failed")

    @property
    def is_declared(self) -> bool:
        return self.outcome not in ("declined", "inexpressible") and not self.out_of_reach

    @property
    def is_answered(self) -> bool:
        """Whether it passed, or failed by a wrong answer that was not an error."""
        return self.outcome == "passed" or (self.ran and self.failed_with == "wrong")

    @property
    def failed_with(self) -> lines.Response:
        return self.response or response_in(self.observations)

    @property
    def has_crash(self) -> bool:
        return self.crashes or self.harm == "crash"


class Baseline(StrictModel):
    """The file that `tck baseline` writes."""

    version: Literal[1]
    manifest: Manifest
    cost: Cost
    scenarios: dict[str, FrozenScenario] = Field(min_length=1, description="By scenario id.")

    @property
    def is_intact(self) -> bool:
        """False if a merge or an edit has lost a scenario, or brought one in."""
        return self.manifest.suite.digest == _content_digest(self.scenarios, self.manifest.suite.flags)

    def without(self, ids: Container[str]) -> Baseline:
        """Returns the baseline as if its suite had never had these scenarios."""
        scenarios = {id: frozen for id, frozen in self.scenarios.items() if id not in ids}
        flags = self.manifest.suite.flags
        suite = SuiteContent(digest=_content_digest(scenarios, flags), flags=flags)
        return self.model_copy(
            update={"scenarios": scenarios, "manifest": self.manifest.model_copy(update={"suite": suite})}
        )

    def to_text(self) -> str:
        """Returns JSON with one line for each scenario, so that a diff names those that changed."""
        data = self.model_dump(exclude_defaults=True)
        blocks = [f'  "version": {data.pop("version")}']
        for name, members in data.items():
            rows = (f"    {_json(key)}: {_json(member)}" for key, member in members.items())
            blocks.append(f'  "{name}": {{\n' + ",\n".join(rows) + "\n  }")
        return "{\n" + ",\n".join(blocks) + "\n}\n"


def freeze(report: Report) -> Baseline:
    envelope, facts = report.envelope, report.facts
    # Exact copies of a scenario share an id, and pass only if all of them do.
    scenarios = dict(sorted(((result.id, _frozen(report, result)) for result in report.results), key=_worst_last))
    # Another tool's report has no digest of the flags. Its revision at least changes when they do.
    flags = (facts and facts.flags_digest) or f"as of {envelope.tck.spec_revision}"
    provider = envelope.provider
    manifest = Manifest(
        provider=ProviderComponent(name=provider.name, version=provider.version, language=provider.language),
        configuration=provider.configuration,
        sdk=Component(name=envelope.sdk.name, version=envelope.sdk.version),
        tck=Component(name=envelope.tck.implementation, version=envelope.tck.version),
        suite=SuiteContent(digest=_content_digest(scenarios, flags), flags=flags),
        declared=sorted(set(envelope.declaration.declared)),
    )
    return Baseline(
        version=1, manifest=manifest, cost=Cost(status="unmeasured", reason=_UNMEASURED), scenarios=scenarios
    )


def _frozen(report: Report, result: ScenarioResult) -> FrozenScenario:
    scenario = result.scenario
    outcome, harm = _frozen_outcome(report, result)
    has_failed = outcome in ("known deviation", "failed")
    result = _without_incidental_observations(result)
    steady = result.observations if has_failed or outcome == "passed" else ()
    types = set(requested_types(scenario))
    types |= {seen.request.type for seen in steady if isinstance(seen, Evaluation)}
    return FrozenScenario(
        outcome=outcome,
        harm=None if harm in (None, Harm.UNKNOWN) else cast(FrozenHarm, str(harm)),
        crashes=has_failed and harm is not Harm.CRASH and any(each.harm is Harm.CRASH for each in result.failures),
        response=_response(result) if has_failed else None,
        out_of_reach=bool(result.beyond),
        observations=lines.behaviour(steady),
        feature=scenario.uri.removesuffix(".feature"),
        tags=list(scenario.tags),
        spec=sorted(set(scenario.requirements)),
        types=[type for type in FLAG_TYPES if type in types],
        fingerprint=scenario.fingerprint,
    )


def _without_incidental_observations(result: ScenarioResult) -> ScenarioResult:
    steps = (replace(s, observations=tuple(o for o in s.observations if not o.incidental)) for s in result.steps)
    return replace(result, steps=tuple(steps))


def _response(failure: ScenarioResult) -> lines.Response:
    if failed_unanswered(failure):
        return "none"
    if all(isinstance(seen, Call) and not seen.has_steady_result for seen in failure.observations):
        return "unknown"
    return "wrong" if is_answered(failure) else "error"


def _frozen_outcome(report: Report, result: ScenarioResult) -> tuple[FrozenOutcome, Harm | None]:
    deviations = [report.facts.deviations[position] for position in result.deviations] if report.facts else []
    limits = [deviation.harm for deviation in deviations if deviation.intermittent]
    if limits and result.outcome in (Outcome.PASSED, Outcome.KNOWN_DEVIATION):
        return "intermittent", Harm.worst(filter(None, limits)) if all(limits) else None
    return result.outcome.value, result.harm


def _worst_last(item: tuple[str, FrozenScenario]) -> tuple[str, int, list[str]]:
    id, frozen = item
    return id, FROZEN_OUTCOMES.index(frozen.outcome), frozen.observations


def _content_digest(scenarios: dict[str, FrozenScenario], flags: str) -> str:
    return digest([{id: [frozen.fingerprint, frozen.tags] for id, frozen in scenarios.items()}, flags], 16)


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)

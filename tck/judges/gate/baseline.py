"""A report without anything that differs from one run to the next."""

from __future__ import annotations

import json
import re
from typing import Annotated, Literal, get_args

from pydantic import Field

from tck.core.answers import GENERAL_ERRORS
from tck.core.observations import Evaluation
from tck.core.values import FLAG_TYPES, FlagType
from tck.files.models import StrictModel
from tck.judges.gate.behaviour import behaviour
from tck.report.report import Report, ScenarioResult
from tck.suite.scenarios import digest

# A scenario that an intermittent deviation covers is "intermittent" whether it passed this time or not.
State = Literal[
    "passed", "intermittent", "known deviation", "failed", "not tested", "declined", "inexpressible", "skipped"
]
STATES: tuple[State, ...] = get_args(State)

_UNMEASURED = "Step durations are no benchmark: they include the backend, the suite and whatever else the machine did."
_REQUESTED_TYPE = re.compile(rf"\b({'|'.join(FLAG_TYPES)})-flag with key\b", re.IGNORECASE)
# In the lines that `behaviour` writes.
_ANSWER = re.compile(r" = |^\w+ event")
_NO_ANSWER = re.compile(
    rf" raised(, error \S+)?( \(\d+ times\))?$| = .*, (error ({'|'.join(GENERAL_ERRORS)})\b|reason ERROR(?!, error ))"
)


class Component(StrictModel):
    name: str
    version: str | None = None


class Provider(Component):
    language: str


class SuiteContent(StrictModel):
    """`digest` covers ids, steps, tags and flags. `flags` covers the flags alone."""

    digest: str
    flags: str


class Manifest(StrictModel):
    provider: Provider
    configuration: str | None = None
    sdk: Component
    tck: Component
    suite: SuiteContent
    declared: list[str]


class Cost(StrictModel):
    status: Literal["unmeasured"]
    reason: str


class Entry(StrictModel):
    outcome: State
    observations: list[str] = Field(default=[])
    feature: str
    tags: list[str] = Field(default=[])
    spec: list[str] = Field(default=[])
    types: list[FlagType] = Field(default=[])
    fingerprint: str

    @property
    def ran(self) -> bool:
        """With a result that can be compared."""
        return self.outcome in ("passed", "known deviation", "failed")

    @property
    def is_answered(self) -> bool:
        """It passed, or its observations show that it failed by a wrong answer and not for want of one."""
        is_wrong = self.ran and any(map(_ANSWER.search, self.observations)) and not self.has_general_error
        return self.outcome == "passed" or is_wrong

    @property
    def has_general_error(self) -> bool:
        return any(map(_NO_ANSWER.search, self.observations))


class Baseline(StrictModel):
    version: Literal[1]
    manifest: Manifest
    cost: Cost
    scenarios: Annotated[dict[str, Entry], Field(min_length=1)]

    @property
    def is_intact(self) -> bool:
        """False if a merge or an edit has lost a scenario, or brought one in."""
        return self.manifest.suite.digest == _content_digest(self.scenarios, self.manifest.suite.flags)

    def to_text(self) -> str:
        """JSON with a line for each scenario, so that a diff names those that changed."""
        data = self.model_dump(exclude_defaults=True)
        blocks = [f'  "version": {data.pop("version")}']
        for name, members in data.items():
            lines = (f"    {_json(key)}: {_json(member)}" for key, member in members.items())
            blocks.append(f'  "{name}": {{\n' + ",\n".join(lines) + "\n  }")
        return "{\n" + ",\n".join(blocks) + "\n}\n"


def freeze(report: Report) -> Baseline:
    envelope, facts = report.envelope, report.facts
    scenarios: dict[str, Entry] = {}
    # Exact copies of a scenario share an id, and pass only if all of them do.
    for id, entry in sorted(((result.id, _entry(report, result)) for result in report.results), key=_worst_last):
        scenarios[id] = entry
    # Another tool's report has no digest of the flags. Its revision at least changes when they do.
    flags = (facts and facts.flags_digest) or f"as of {envelope.tck.spec_revision}"
    provider = envelope.provider
    manifest = Manifest(
        provider=Provider(name=provider.name, version=provider.version, language=provider.language),
        configuration=provider.configuration,
        sdk=Component(name=envelope.sdk.name, version=envelope.sdk.version),
        tck=Component(name=envelope.tck.implementation, version=envelope.tck.version),
        suite=SuiteContent(digest=_content_digest(scenarios, flags), flags=flags),
        declared=sorted(set(envelope.declaration.declared)),
    )
    return Baseline(
        version=1, manifest=manifest, cost=Cost(status="unmeasured", reason=_UNMEASURED), scenarios=scenarios
    )


def _entry(report: Report, result: ScenarioResult) -> Entry:
    scenario = result.scenario
    outcome = _state(report, result)
    is_comparable = result.outcome.ran and outcome != "intermittent"
    steady = [seen for seen in result.observations if is_comparable and not seen.incidental]
    types = {name.lower() for step in scenario.steps for name in _REQUESTED_TYPE.findall(step.text)}
    types |= {seen.request.type for seen in steady if isinstance(seen, Evaluation)}
    return Entry(
        outcome=outcome,
        observations=behaviour(steady),
        feature=scenario.uri.removesuffix(".feature"),
        tags=list(scenario.tags),
        spec=sorted(set(scenario.requirements)),
        types=[type for type in FLAG_TYPES if type in types],
        fingerprint=scenario.fingerprint,
    )


def _state(report: Report, result: ScenarioResult) -> State:
    deviations = report.facts.deviations if report.facts else ()
    if result.outcome.ran and any(deviations[position].intermittent for position in result.deviations):
        return "intermittent"
    return result.outcome.value


def _worst_last(item: tuple[str, Entry]) -> tuple[str, int, list[str]]:
    id, entry = item
    return id, STATES.index(entry.outcome), entry.observations


def _content_digest(scenarios: dict[str, Entry], flags: str) -> str:
    return digest([{id: [entry.fingerprint, entry.tags] for id, entry in scenarios.items()}, flags], 16)


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)

"""A baseline: a report without anything that differs from one run to the next."""

from __future__ import annotations

import json
import re
from collections.abc import Container, Iterable
from itertools import groupby
from typing import Any, Literal, cast, get_args

from pydantic import Field

from tck.core.answers import GENERAL_ERRORS
from tck.core.harm import Harm
from tck.core.observations import Call, Evaluation, Event, Observation
from tck.core.redaction import HIDDEN, REDACTED
from tck.core.values import FLAG_TYPES, FlagType, Opaque, encode
from tck.files.models import StrictModel
from tck.report.attachments import OptionalText
from tck.report.report import Outcome, Report, ScenarioResult
from tck.suite.scenarios import digest
from tck.suite.slices import requested_types

# A scenario that an intermittent deviation covers is "intermittent" whether it passed this time or not.
FrozenOutcome = Literal[
    "passed", "intermittent", "known deviation", "failed", "not tested", "declined", "inexpressible", "skipped"
]
FROZEN_OUTCOMES: tuple[FrozenOutcome, ...] = get_args(FrozenOutcome)
FrozenHarm = Literal["wrong-value", "crash", "fallback", "resource", "signal"]

_MAX_LINES = 8
_MAX_VALUE = 60
_UNMEASURED = "Step durations are no benchmark: they include the backend, the suite and whatever else the machine did."
# In the lines that `behaviour` writes.
_ANSWER = re.compile(r" = |^\w+ event")
_ERROR = re.compile(r" = .*, error ")
_NO_ANSWER = re.compile(
    rf" raised(, error \S+)?( \(\d+ times\))?$| = .*, (error ({'|'.join(GENERAL_ERRORS)})\b|reason ERROR(?!, error ))"
)


class Component(StrictModel):
    name: str
    version: OptionalText = None


class ProviderComponent(Component):
    language: str


class SuiteContent(StrictModel):
    digest: str = Field(description="Covers the scenarios' ids, steps and tags, and the flags. Comments are not in it.")
    flags: str = Field(description="Covers the flags alone.")


class Manifest(StrictModel):
    provider: ProviderComponent
    configuration: OptionalText = None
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
    def is_answered(self) -> bool:
        """It passed, or its observations show that it failed by a wrong answer that was no error."""
        return self.outcome == "passed" or (self.has_reply and not any(map(_ERROR.search, self.observations)))

    @property
    def has_reply(self) -> bool:
        """Its observations show a value or a specific error, where a hang would leave nothing."""
        return self.ran and any(map(_ANSWER.search, self.observations)) and not self.has_general_error

    @property
    def ends_with_an_error(self) -> bool:
        return bool(self.observations and _ERROR.search(self.observations[-1]))

    @property
    def has_general_error(self) -> bool:
        return any(map(_NO_ANSWER.search, self.observations))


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
        """As if its suite had never had these scenarios."""
        scenarios = {id: frozen for id, frozen in self.scenarios.items() if id not in ids}
        flags = self.manifest.suite.flags
        suite = SuiteContent(digest=_content_digest(scenarios, flags), flags=flags)
        return self.model_copy(
            update={"scenarios": scenarios, "manifest": self.manifest.model_copy(update={"suite": suite})}
        )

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
    is_comparable = result.outcome.ran and outcome != "intermittent"
    steady = [seen for seen in result.observations if is_comparable and not seen.incidental]
    types = set(requested_types(scenario))
    types |= {seen.request.type for seen in steady if isinstance(seen, Evaluation)}
    return FrozenScenario(
        outcome=outcome,
        harm=None if harm in (None, Harm.UNKNOWN) else cast(FrozenHarm, str(harm)),
        observations=behaviour(steady),
        feature=scenario.uri.removesuffix(".feature"),
        tags=list(scenario.tags),
        spec=sorted(set(scenario.requirements)),
        types=[type for type in FLAG_TYPES if type in types],
        fingerprint=scenario.fingerprint,
    )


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


def behaviour(observations: Iterable[Observation]) -> list[str]:
    """Observations as the lines that baselines store. Another spelling would show as a change to every user."""
    lines = []
    for line, repeats in groupby(map(_line, observations)):
        count = sum(1 for _ in repeats)
        lines.append(line if count == 1 else f"{line} ({count} times)")
    rest = lines[_MAX_LINES:]
    return lines if len(rest) < 2 else [*lines[:_MAX_LINES], f"and {len(rest)} more #{digest(rest, 8)}"]


def is_partly_hidden(lines: Iterable[str]) -> bool:
    return any(REDACTED in line or _value(Opaque(HIDDEN, "")) in line for line in lines)


def _line(seen: Observation) -> str:
    if isinstance(seen, Evaluation):
        return _evaluation(seen)
    return _event(seen) if isinstance(seen, Event) else _call(seen)


def _evaluation(seen: Evaluation) -> str:
    asked = f"{seen.request.type} {seen.request.flag}"
    if seen.raised:
        return f"{asked} raised"
    return f"{asked} = {_value(seen.value)}" + _details(
        variant=seen.variant,
        reason=seen.reason,
        error=seen.error_code,
        message="present" if seen.error_message else None,
        # Its values may be times, hosts and request ids.
        metadata=_names(seen.metadata),
        altered=_names(list(seen.altered)),
    )


def _event(seen: Event) -> str:
    return f"{seen.kind} event" + _details(flags=_names(seen.flags_changed), error=seen.error_code)


def _call(seen: Call) -> str:
    if seen.raised:
        return f"{seen.name} raised" + _details(error=seen.error_code)
    return f"{seen.name} = {_value(seen.result)}" if seen.has_steady_result else f"{seen.name} returned"


def _details(**details: Any) -> str:
    return "".join(
        f", {name} {_short(detail) if isinstance(detail, str) and detail else _value(detail)}"
        for name, detail in details.items()
        if detail is not None
    )


def _names(collection: Any) -> str | None:
    if not isinstance(collection, (dict, list)):
        return None if collection is None else "malformed"
    return "+".join(sorted(name if isinstance(name, str) else _value(name) for name in collection)) or None


def _value(value: Any) -> str:
    """True, 1 and 1.0 stay distinct. Single quotes need no escapes in the file."""
    text = json.dumps(value, sort_keys=True, ensure_ascii=False, separators=(",", ":"), default=_unusual)
    return _short(text if "'" in text else text.replace('"', "'"))


def _unusual(value: Any) -> Any:
    if not isinstance(value, Opaque):
        return encode(value)
    # What was too long to record has a digest, which is as steady as the value.
    _, mark, value_digest = value.text.partition(" #")
    return {"$opaque": value.type if value.is_recorded else f"{value.type}{mark}{value_digest}"}


def _short(text: str) -> str:
    return text if len(text) <= _MAX_VALUE else f"{text[: _MAX_VALUE - 10]}…#{digest(text, 8)}"

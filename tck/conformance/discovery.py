"""Drafts an adoption's capabilities and known deviations from a run that tried every capability."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Self

from pydantic import Field, SkipValidation
from pydantic.json_schema import SkipJsonSchema

from tck.conformance.discovery_rules import RULES, Always, AnyPasses, HasMember, IsObserved
from tck.conformance.publishing import AdoptionRun
from tck.core.capabilities import CLIENT_ONLY, DECLARABLE
from tck.core.errors import Exit
from tck.core.harm import Harm
from tck.core.redaction import shortened
from tck.core.symptoms import Symptom
from tck.files.models import JsonModel, JsonOutput
from tck.report.causes import causes_of
from tck.report.report import Outcome, ScenarioResult, evidence_of_run

_CAVEATS = {
    "@lifecycle": "keep it only if initialisation reaches a backend",
    "@tracking": "keep it only if track() delivers events",
}
# A summary quotes a request and an answer, and should fit on about two lines.
_MAX_QUOTED = 100
# If this share of the mandatory scenarios fails, evaluation itself is broken, and the other failures mean nothing.
_BROKEN_SHARE = 0.9


class LeftOut(JsonModel):
    capability: str
    reason: str


class DraftDeviation(JsonModel):
    summary: str
    scenarios: list[str]
    harm: Harm = Harm.UNKNOWN
    intermittent: bool = False


class Draft(JsonModel):
    """What to declare for one adoption."""

    name: str
    exit: Exit
    error: str | None
    capabilities: list[str]
    left_out: list[LeftOut]
    deviations: list[DraftDeviation]
    source: str | None = Field(description="The arguments to paste into the adoption. Null if there is no draft.")
    # For the text output: why there is no draft, and the failures that prevent one.
    why_none: SkipJsonSchema[str] = Field(default="", exclude=True)
    blocking: SkipJsonSchema[SkipValidation[Sequence[Any]]] = Field(default=(), exclude=True)

    @classmethod
    def none(cls, run: AdoptionRun, why: str = "", blocking: Sequence[ScenarioResult] = ()) -> Self:
        exit, error = (run.exit_code, str(run.error)) if run.error else (Exit.INCONCLUSIVE, None)
        empty: Any = {"capabilities": [], "left_out": [], "deviations": [], "source": None}
        return cls(name=run.name, exit=exit, error=error, **empty, why_none=why, blocking=blocking)


class DiscoverOutput(JsonOutput):
    """`tck run --discover --format json`."""

    exit: Exit
    adoptions: list[Draft]

    @classmethod
    def of(cls, drafts: list[Draft]) -> Self:
        return cls(exit=Exit.worst(draft.exit for draft in drafts), adoptions=drafts)


def draft_for(run: AdoptionRun) -> Draft:
    if (report := run.report) is None:
        return Draft.none(run)
    ran = [result for result in report.results if result.outcome.ran]
    own = [result for result in ran if not result.scenario.is_extension]
    mandatory = [result for result in own if not result.scenario.tags]
    if len(failed := [result for result in mandatory if result.outcome.is_failure]) > _BROKEN_SHARE * len(mandatory):
        return Draft.none(run, "nearly every mandatory scenario fails.", failed)

    tags = sorted({tag for result in own for tag in result.scenario.tags})
    missing = _missing_capabilities(tags, own, run.implements)
    admitted = [result for result in report.results if missing.keys().isdisjoint(result.scenario.tags)]
    counted = [result for result in admitted if not result.scenario.is_extension]
    if not (evidence := evidence_of_run(counted)).is_enough:
        return Draft.none(run, evidence.sentence("had answers"), [r for r in counted if r.outcome.is_failure])

    untried = {**report.inexpressible, **(report.facts.left_out if report.facts else {})}
    untried = {tag: why for tag, why in untried.items() if report.is_client_side or tag not in CLIENT_ONLY}
    capabilities = [tag for tag in tags if tag not in missing]
    deviations = _deviations([result for result in admitted if result.outcome.ran])
    return Draft(
        name=run.name,
        exit=Exit.INCONCLUSIVE if any(deviation.intermittent for deviation in deviations) else Exit.HOLDS,
        error=None,
        capabilities=capabilities,
        left_out=[LeftOut(capability=tag, reason=why) for tag, why in sorted((missing | untried).items())],
        deviations=deviations,
        source=_as_arguments(capabilities, deviations),
    )


def _missing_capabilities(
    tags: Sequence[str], results: Sequence[ScenarioResult], implements: Sequence[str] | None
) -> dict[str, str]:
    """Returns the capabilities to leave out, each with the reason. No crash is left out with them."""
    missing = {tag: reason for tag in tags if (reason := _why_missing(tag, results, implements))}
    for tag in tags:
        if tag in DECLARABLE and (required := DECLARABLE[tag].requires) in missing:
            missing[tag] = f"it builds on {required}"
    for cause in causes_of(results):
        if _is_crash(cause.failures[0]) and all(missing.keys() & set(f.scenario.tags) for f in cause.failures):
            simplest = min(cause.failures, key=lambda failure: len(missing.keys() & set(failure.scenario.tags)))
            missing = {tag: why for tag, why in missing.items() if tag not in simplest.scenario.tags}
    return missing


def _why_missing(tag: str, results: Sequence[ScenarioResult], implements: Sequence[str] | None) -> str | None:
    """Applies the capability's rule. `implements` are the provider's optional members, if its driver lists them."""
    match RULES.get(tag):
        case Always():
            return None
        case IsObserved(test, otherwise):
            return None if any(test(seen) for result in results for seen in result.observations) else otherwise
        case HasMember(member, in_words) if implements is not None:
            return None if member in implements else f"it has no {in_words} of its own"
        case AnyPasses(pattern) if deciding := [r for r in results if r.scenario.is_named_by(pattern)]:
            needed = 1
        case _:
            deciding = _simplest(tag, results)
            needed = len(deciding) // 2 + 1
    failures = [result for result in deciding if result.outcome.is_failure]
    if len(deciding) - len(failures) >= needed or 2 * sum(map(_is_crash, failures)) > len(failures):
        return None
    return f"{len(failures)} of the {len(deciding)} scenarios that show it failed, as in: {_evidence_of(failures[0])}"


def _simplest(tag: str, results: Sequence[ScenarioResult]) -> list[ScenarioResult]:
    """Returns the capability's scenarios that need the fewest other capabilities."""
    tag_sets = {frozenset(result.scenario.tags) for result in results if tag in result.scenario.tags}
    simplest = {tags for tags in tag_sets if not any(other < tags for other in tag_sets)}
    return [result for result in results if frozenset(result.scenario.tags) in simplest]


def _is_crash(failure: ScenarioResult) -> bool:
    """Whether it is an exception or a hang, including an exception that the client turned into GENERAL."""
    errors = (Symptom.GENERAL_ERROR, Symptom.BACKEND_FAILURE_RAISED)
    return failure.harm is Harm.CRASH or bool(failure.failure and failure.failure.symptom in errors)


def _deviations(would_run: Sequence[ScenarioResult]) -> list[DraftDeviation]:
    """Drafts a deviation for each cause, and another for its hangs and crashes. Unsteady ones are intermittent."""
    rows = Counter(map(_outline, would_run))

    def draft(text: str, failures: Sequence[ScenarioResult], harm: Harm, *, intermittent: bool) -> DraftDeviation:
        # An outline stands for its rows if all of them that ran are among the failures.
        failed = Counter(map(_outline, failures))
        ids = (_outline(f) if failed[_outline(f)] == rows[_outline(f)] else f.id for f in failures)
        summary = f"{text[:1].upper()}{text[1:].removesuffix('.')}. As in: {_evidence_of(failures[0])}"
        return DraftDeviation(summary=summary, scenarios=sorted(set(ids)), harm=harm, intermittent=intermittent)

    def drafts(results: Sequence[ScenarioResult], *, intermittent: bool) -> Iterator[DraftDeviation]:
        for cause in causes_of(results):
            yield draft(cause.text, cause.failures, cause.harm, intermittent=intermittent)
            crashed = [result for result in cause.failures if any(f.harm is Harm.CRASH for f in result.failures)]
            if crashed and cause.harm is not Harm.CRASH:
                crash = next(failure for failure in crashed[0].failures if failure.harm is Harm.CRASH)
                yield draft(crash.text, crashed, Harm.CRASH, intermittent=intermittent)

    unsteady = [replace(result, outcome=Outcome.FAILED) for result in would_run if result.outcome is Outcome.UNSTEADY]
    return [*drafts(would_run, intermittent=False), *drafts(unsteady, intermittent=True)]


def _outline(result: ScenarioResult) -> str:
    """Returns the id without its Examples row."""
    return "/".join(result.id.split("/")[: result.scenario.uri.count("/") + 2])


def _evidence_of(result: ScenarioResult) -> str:
    if not ((failure := result.failure) and failure.observed):
        return result.scenario.name
    asked = shortened(failure.asked or f"expected {failure.expected}", _MAX_QUOTED)
    place = f"; it differs at {failure.place}" if failure.place else ""
    return f"{asked} → {shortened(failure.observed, _MAX_QUOTED)}{place}"


def _as_arguments(capabilities: Sequence[str], deviations: Sequence[DraftDeviation]) -> str:
    lines = [f'    "{tag}",' + (f"  # {_CAVEATS[tag]}" if tag in _CAVEATS else "") for tag in capabilities]
    lines = ["capabilities={", *lines, "},"] if lines else ["capabilities=set(),"]
    if deviations:
        lines.append("known_deviations=[")
        for deviation in deviations:
            lines += [
                "    KnownDeviation(",
                f"        {json.dumps(deviation.summary, ensure_ascii=False)},",
                *[f'        harm="{deviation.harm}",'] * (deviation.harm is not Harm.UNKNOWN),
                *["        intermittent=True,"] * deviation.intermittent,
                "        scenarios=[",
            ]
            lines += [*(f'            "{id}",' for id in deviation.scenarios), "        ],", "    ),"]
        lines.append("],")
    return "\n".join(lines)

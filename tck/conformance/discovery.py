"""From a run that tried everything: the declaration and the deviations that the evidence supports."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tck.core.capabilities import DECLARABLE, Capability
from tck.core.errors import Exit
from tck.core.evidence import Evidence
from tck.core.observations import Event
from tck.report.causes import causes_of
from tck.report.report import Outcome, Report, ScenarioResult, evidence_of_run

# A provider that does nothing at all about these passes their scenarios.
_ONLY_THE_AUTHOR_KNOWS = {
    "@clean-shutdown": "only threads are watched, so keep it only if shutdown closes all else too",
    "@lifecycle": "keep it only if initialisation reaches a backend",
    "@tracking": "keep it only if track() delivers events",
}
# Most scenarios of these pass without the capability, so one of them decides.
_DECISIVE = {
    "@targeting": "core/targeting/the-matching-key-is-a-hit",
    "@unavailable": "core/lifecycle/a-dead-backend-is-reported-promptly",
}


@dataclass(frozen=True)
class DraftDeviation:
    summary: str
    scenarios: tuple[str, ...]


@dataclass(frozen=True)
class Discovery:
    """`declared` maps each supported capability to a caveat or None, and `rejected` the others to the reason."""

    declared: Mapping[str, str | None]
    rejected: Mapping[str, str]
    deviations: Sequence[DraftDeviation]
    # Where no mandatory evaluation works, nothing can be learnt about the rest.
    broken: Sequence[ScenarioResult] = ()
    # Of the run that the draft would give, if that is too little to go by.
    too_little: Evidence | None = None

    @property
    def exit_code(self) -> Exit:
        return Exit.CANNOT_TELL if self.broken or self.too_little else Exit.HOLDS


def discover(report: Report) -> Discovery:
    ran = [result for result in report.results if result.outcome.ran]
    own = [result for result in ran if not result.scenario.is_extension]
    mandatory = [result for result in own if not result.scenario.tags]
    if len(failed := [result for result in mandatory if result.outcome.is_failure]) > 0.9 * len(mandatory):
        return Discovery({}, {}, (), failed)

    tags = sorted({tag for result in own for tag in result.scenario.tags})
    rejected = {tag: reason for tag in tags if (reason := _objection(tag, own))}
    for tag in tags:
        if tag in DECLARABLE and (required := DECLARABLE[tag].requires) in rejected:
            rejected[tag] = f"it builds on {required}"
    declared = {tag: _ONLY_THE_AUTHOR_KNOWS.get(tag) for tag in tags if tag not in rejected}
    untried = {**report.inexpressible, **(report.facts.left_out if report.facts else {})}
    would_run = [result for result in ran if not rejected.keys() & set(result.scenario.tags)]
    admitted = [
        r for r in report.results if not r.scenario.is_extension and rejected.keys().isdisjoint(r.scenario.tags)
    ]
    if not (evidence := evidence_of_run(admitted)).is_enough:
        return Discovery({}, {}, (), [result for result in admitted if result.outcome.is_failure], evidence)
    return Discovery(declared, dict(sorted((rejected | untried).items())), _deviations(would_run))


def _objection(tag: str, results: Sequence[ScenarioResult]) -> str | None:
    """A capability is supported if most of the scenarios that need the least beside it pass."""
    if tag == Capability.EVENTS:
        emits = any(isinstance(o, Event) and o.source == "provider" for result in results for o in result.observations)
        return None if emits else "it emitted no event"
    for result in results:
        if result.id == _DECISIVE.get(tag) and result.outcome.is_failure:
            return f"it failed {result.id} ({_detail(result)})"
    tag_sets = {frozenset(result.scenario.tags) for result in results if tag in result.scenario.tags}
    plainest = {tags for tags in tag_sets if not any(other < tags for other in tag_sets)}
    evidence = [result for result in results if frozenset(result.scenario.tags) in plainest]
    failures = [result for result in evidence if result.outcome.is_failure]
    if 2 * len(failures) < len(evidence):
        return None
    example = f"{failures[0].id} ({_detail(failures[0])})"
    return f"{len(failures)} of its {len(evidence)} plainest scenarios failed, such as {example}"


def _deviations(would_run: Sequence[ScenarioResult]) -> list[DraftDeviation]:
    """One for each root cause. What has no cause in common is gathered by outline."""
    groups: dict[object, list[ScenarioResult]] = {}
    for cause in causes_of(would_run):
        groups[cause.text] = list(cause.failures)
    passing = {_outline(result) for result in would_run if result.outcome is Outcome.PASSED}
    homes: dict[str, set[object]] = {}
    for key, group in groups.items():
        for result in group:
            homes.setdefault(_outline(result), set()).add(key)
    whole = {outline for outline, keys in homes.items() if len(keys) == 1 and outline not in passing}
    return [
        DraftDeviation(
            _summary(group[0]), tuple(dict.fromkeys(_outline(r) if _outline(r) in whole else r.id for r in group))
        )
        for group in groups.values()
    ]


def _outline(result: ScenarioResult) -> str:
    """The id without its Examples row."""
    return "/".join(result.id.split("/")[: result.scenario.uri.count("/") + 2])


def _summary(result: ScenarioResult) -> str:
    return f"Fails '{result.scenario.name}': {_detail(result)}"


def _detail(result: ScenarioResult) -> str:
    found = re.search(r"^expected: (.*)\nobserved: (.*)", result.message or "", re.MULTILINE)
    if found is None:
        return _brief((result.message or "it failed").splitlines()[-1])
    return f"expected {_brief(found[1])}; got {_brief(found[2])}"


def _brief(text: str) -> str:
    """Structures are long, and say little."""
    text = re.sub(r"\{.*\}|\{.*…|\[.{20,}\]", "a structure", text)
    return text if len(text) <= 90 else f"{text[:89]}…"

"""From a run that tried everything: the declaration and the deviations that the evidence supports."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from tck.conformance.signs import MEMBERS, PROOFS
from tck.core.capabilities import CLIENT_ONLY, DECLARABLE, Capability
from tck.core.errors import Exit
from tck.core.evidence import Evidence
from tck.core.harm import Harm
from tck.core.observations import Call, Event
from tck.core.redaction import shortened
from tck.core.symptoms import Symptom
from tck.report.causes import causes_of
from tck.report.report import Outcome, Report, ScenarioResult, evidence_of_run

_CAVEATS = {
    "@lifecycle": "keep it only if initialisation reaches a backend",
    "@tracking": "keep it only if track() delivers events",
}
# These take nothing to implement, so a failure is a defect.
_OWED_BY_ALL = frozenset(
    {"@backend-faults", "@clean-exit", "@concurrency", "@isolation", "@malformed-flags", "@special-keys"}
)
_MAX_EVIDENCE = 100


@dataclass(frozen=True)
class DraftDeviation:
    summary: str
    harm: Harm
    scenarios: tuple[str, ...]
    intermittent: bool = False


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
        is_unsteady = any(deviation.intermittent for deviation in self.deviations)
        return Exit.INCONCLUSIVE if self.broken or self.too_little or is_unsteady else Exit.HOLDS


def discover(report: Report, implements: Sequence[str] | None = None) -> Discovery:
    """`implements` are the provider's optional members, if its driver names them."""
    ran = [result for result in report.results if result.outcome.ran]
    own = [result for result in ran if not result.scenario.is_extension]
    mandatory = [result for result in own if not result.scenario.tags]
    if len(failed := [result for result in mandatory if result.outcome.is_failure]) > 0.9 * len(mandatory):
        return Discovery({}, {}, (), failed)

    tags = sorted({tag for result in own for tag in result.scenario.tags})
    rejected = {tag: reason for tag in tags if (reason := _objection(tag, own, implements))}
    for tag in tags:
        if tag in DECLARABLE and (required := DECLARABLE[tag].requires) in rejected:
            rejected[tag] = f"it builds on {required}"
    for cause in causes_of(own):  # A crash stays on record, whichever capabilities that takes.
        if _is_crash(cause.failures[0]) and all(rejected.keys() & set(f.scenario.tags) for f in cause.failures):
            plainest = min(cause.failures, key=lambda failure: len(rejected.keys() & set(failure.scenario.tags)))
            rejected = {tag: why for tag, why in rejected.items() if tag not in plainest.scenario.tags}
    declared = {tag: _CAVEATS.get(tag) for tag in tags if tag not in rejected}
    untried = {**report.inexpressible, **(report.facts.left_out if report.facts else {})}
    if not report.is_client_side:
        untried = {tag: why for tag, why in untried.items() if tag not in CLIENT_ONLY}
    would_run = [result for result in ran if not rejected.keys() & set(result.scenario.tags)]
    admitted = [
        r for r in report.results if not r.scenario.is_extension and rejected.keys().isdisjoint(r.scenario.tags)
    ]
    if not (evidence := evidence_of_run(admitted)).is_enough:
        return Discovery({}, {}, (), [result for result in admitted if result.outcome.is_failure], evidence)
    return Discovery(declared, dict(sorted((rejected | untried).items())), _deviations(would_run))


def _objection(tag: str, results: Sequence[ScenarioResult], implements: Sequence[str] | None) -> str | None:
    """Why the provider does not seem to implement the capability. What it implements and gets wrong is no objection."""
    observations = (seen for result in results for seen in result.observations)
    if tag == Capability.EVENTS:
        return (
            None if any(isinstance(o, Event) and o.source == "provider" for o in observations) else "it emits no event"
        )
    if tag == Capability.HOOKS:
        has_hooks = any(isinstance(o, Call) and o.name == "hooks" and (o.result or o.raised) for o in observations)
        return None if has_hooks else "it has no hooks"
    if tag in MEMBERS and implements is not None:
        missing = "asynchronous resolvers" if tag == Capability.ASYNC else MEMBERS[tag]
        return None if MEMBERS[tag] in implements else f"it has no {missing} of its own"
    if tag in _OWED_BY_ALL or tag in CLIENT_ONLY:
        return None
    proofs = [result for result in results if tag in PROOFS and result.scenario.is_named_by(PROOFS[tag])]
    evidence = proofs or _plainest(tag, results)
    failures = [result for result in evidence if result.outcome.is_failure]
    is_supported = len(failures) < len(evidence) if proofs else 2 * len(failures) < len(evidence)
    if is_supported or 2 * sum(map(_is_crash, failures)) > len(failures):
        return None
    return f"{len(failures)} of the {len(evidence)} scenarios that show it failed, as in: {_evidence_of(failures[0])}"


def _plainest(tag: str, results: Sequence[ScenarioResult]) -> list[ScenarioResult]:
    """The capability's scenarios that need the least beside it."""
    tag_sets = {frozenset(result.scenario.tags) for result in results if tag in result.scenario.tags}
    plainest = {tags for tags in tag_sets if not any(other < tags for other in tag_sets)}
    return [result for result in results if frozenset(result.scenario.tags) in plainest]


def _is_crash(failure: ScenarioResult) -> bool:
    """An exception or a hang, also one that the client turned into GENERAL."""
    errors = (Symptom.GENERAL_ERROR, Symptom.BACKEND_FAILURE_RAISED)
    return failure.harm is Harm.CRASH or bool(failure.failure and failure.failure.symptom in errors)


def _deviations(would_run: Sequence[ScenarioResult]) -> list[DraftDeviation]:
    """One for each cause, and another for its hangs and crashes. An unsteady scenario's is intermittent."""
    rows = Counter(map(_outline, would_run))

    def draft(text: str, failures: Sequence[ScenarioResult], harm: Harm, *, intermittent: bool) -> DraftDeviation:
        # An outline stands for its rows if all of them that ran are among the failures.
        failed = Counter(map(_outline, failures))
        ids = (_outline(f) if failed[_outline(f)] == rows[_outline(f)] else f.id for f in failures)
        summary = f"{text[0].upper()}{text[1:].removesuffix('.')}. As in: {_evidence_of(failures[0])}"
        return DraftDeviation(summary, harm, tuple(sorted(set(ids))), intermittent)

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
    """The id without its Examples row."""
    return "/".join(result.id.split("/")[: result.scenario.uri.count("/") + 2])


def _evidence_of(result: ScenarioResult) -> str:
    if not ((failure := result.failure) and failure.observed):
        return result.scenario.name
    asked = shortened(failure.asked or f"expected {failure.expected}", _MAX_EVIDENCE)
    place = f"; it differs at {failure.place}" if failure.place else ""
    return f"{asked} → {shortened(failure.observed, _MAX_EVIDENCE)}{place}"

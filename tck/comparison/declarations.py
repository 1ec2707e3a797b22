"""Compares what two envelopes say: capabilities, deviations and set-up."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from tck.comparison.findings import SIDES, Entity, Finding, Side, leftover_findings, other
from tck.comparison.pairing import grouped
from tck.core.capabilities import DECLARABLE
from tck.core.privacy import without_urls
from tck.report.report import Report

_NO_CAPABILITY = "general"


def gaps_between(left: Report, right: Report) -> dict[str, Side]:
    """The capabilities that only one side declares, with the side that does not."""
    ones, others = (set(report.envelope.declaration.declared) for report in (left, right))
    return {tag: "right" if tag in ones else "left" for tag in sorted(ones ^ others)}


def capability_finding(tag: str, side: Side, report: Report, skips: Sequence[Entity]) -> Finding:
    """`report` is that of the `side` which lacks the capability."""
    limit = _limit_of_scope(tag, report)
    skipped = f" It skips {len(skips)} of the scenarios that the {other(side)} side ran." if skips else ""
    return Finding(
        category="capability",
        type="scope-gap" if limit else "capability-gap",
        key=tag,
        identity=(side,),
        message=f"The {side} side cannot be asked about {tag}, which is not the provider's gap: {limit}.{skipped}"
        if limit
        else f"Only the {other(side)} side declares {tag}, and the {side} side does not.{skipped}",
        left={"declared": side != "left"},
        right={"declared": side != "right"},
        covers=(("capability", tag), *skips),
    )


def _limit_of_scope(tag: str, report: Report) -> str | None:
    """Why the capability was out of the run's reach, if it was. One that builds on another shares its fate."""
    capability = DECLARABLE.get(tag)
    if tag in report.inexpressible:
        return without_urls(report.inexpressible[tag]).rstrip(".")
    if not any(tag in result.scenario.tags for result in report.results):
        return "its suite has no scenario for it"
    if capability is None:
        return None
    left_out = report.facts.left_out.get(tag) if report.facts else None
    if capability.need and left_out and capability.need.value in left_out:
        return left_out
    required = capability.requires
    return _limit_of_scope(required, report) if required and required in report.inexpressible else None


def deviation_findings(left: Report, right: Report) -> tuple[list[Finding], int]:
    """The findings, and the number of deviations. Their links are ids, and may differ."""
    ones, others = (
        Counter(
            (d.capability or _NO_CAPABILITY, without_urls(d.summary)) for d in report.envelope.known_deviations or ()
        )
        for report in (left, right)
    )
    # An absent list is silence, where an empty one is a claim.
    silent = next((s for s, r in zip(SIDES, (left, right), strict=True) if r.envelope.known_deviations is None), None)
    findings: list[Finding] = []
    groups = grouped((ones - others).elements(), (others - ones).elements(), lambda deviation: deviation[0])
    for capability, sides in groups.items():
        summaries = ([summary for _, summary in side] for side in sides)
        found = leftover_findings("deviation", capability, *summaries)
        findings += (_unanswered(finding, silent) for finding in found) if silent else found
    return findings, (ones & others).total() + len(findings)


def _unanswered(finding: Finding, silent: Side) -> Finding:
    return Finding(
        category="deviation",
        type="unknown",
        key=finding.key,
        identity=finding.identity,
        message=f"The {other(silent)} side knows of a deviation, and the {silent} side says nothing about deviations.",
        left=finding.left,
        right=finding.right,
        covers=finding.covers,
    )


def setup_of(report: Report) -> dict[str, Any]:
    envelope = report.envelope
    return {
        "language": envelope.provider.language,
        "sdk": without_urls(f"{envelope.sdk.name} {envelope.sdk.version}"),
        "control-path": envelope.backend.control_api,
        "suite-revision": envelope.tck.spec_revision,
        "tck": without_urls(f"{envelope.tck.implementation} {envelope.tck.version}"),
        "base-context-keys": sorted(report.facts.base_context_keys) if report.facts else [],
    }


def setup_findings(left: Mapping[str, Any], right: Mapping[str, Any]) -> Iterator[Finding]:
    for name in left:
        if left[name] != right[name]:
            yield Finding(
                category="setup",
                type="different",
                key=name,
                message=f"The set-ups differ in {name}. That is information, and no difference between providers.",
                left={name: left[name]},
                right={name: right[name]},
                covers=(("setup", name),),
            )

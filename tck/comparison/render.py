"""What `tck compare` prints. `tck equivalence` shows findings, the summary and allow-list entries the same way."""

from __future__ import annotations

import glob
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeInt, WithJsonSchema
from pydantic.json_schema import SkipJsonSchema

from tck.comparison.allowances import ALLOWABLE_FIELDS, UnusedEntry
from tck.comparison.causes import Difference, differences_of
from tck.comparison.findings import SIDES, Category, DiffVerdict, Finding, FindingType, Severity, Side, SideEvidence
from tck.comparison.judge import Comparison
from tck.core.errors import Exit
from tck.core.harm import Harm
from tck.core.privacy import without_urls
from tck.core.values import decode, show
from tck.files.models import JsonModel, JsonOutput
from tck.output.document import Block, Document, Heading, Items, Line, Table, Tone, Verbatim, counted
from tck.report.problems import some_of
from tck.suite.requirements import Level

TONES: dict[DiffVerdict, Tone] = {
    DiffVerdict.DIVERGENT: "bad",
    DiffVerdict.UNKNOWN: "doubt",
    DiffVerdict.ALLOWED: "good",
    DiffVerdict.INFORMATION: "quiet",
    DiffVerdict.EQUIVALENT: "good",
}

_MAX_SHOWN = 50
_MAX_PINNED_FOR_A_CAUSE = 3
_MIN_FOR_A_FIELD_ENTRY = 3
# To allow any value at all is never suggested.
_OFFERED_BY_FIELD = frozenset(ALLOWABLE_FIELDS) - {"value", "errorCode"}
_NEEDS_ESCAPES = re.compile("['\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


ComparisonExit = Annotated[Exit, WithJsonSchema({"enum": [Exit.HOLDS, Exit.PROBLEM, Exit.CANNOT_TELL]})]
_EvidenceJson = Annotated[
    dict[str, Any] | None,
    Field(description="One side's fields, or null where the thing does not exist. Values are encoded as in reports."),
]


def _verdict_but(never: DiffVerdict) -> WithJsonSchema:
    return WithJsonSchema({"enum": [verdict for verdict in DiffVerdict if verdict is not never]})


class FailureJson(JsonModel):
    side: Side
    level: Level
    harm: Harm
    cause: str


class FindingJson(JsonModel):
    id: str = Field(pattern="^[a-z]+:[a-z-]+:[^: ]+:[0-9a-f]+$")
    category: Category
    type: Literal[FindingType, "conflict"] = Field(description="conflict is reserved, and never emitted.")
    severity: Severity
    confidence: Literal["deterministic"]
    verdict: Annotated[DiffVerdict, _verdict_but(DiffVerdict.EQUIVALENT)]
    message: str
    flag: str | None
    fields: list[str] = Field(description="Those that differ.")
    stacks: SkipJsonSchema[Sequence[str]] = ()  # Only `tck equivalence` has them, in this place.
    left: _EvidenceJson
    right: _EvidenceJson
    rationales: list[str] = Field(description="Of the entries that allow it.")
    allow_entry: str | None = Field(description="TOML to paste, if it is divergent.")
    failures: list[FailureJson] = Field([], description="Only where a side failed the finding's scenario.")

    @classmethod
    def of(cls, finding: Finding) -> Self:
        names = cls.model_fields.keys() - {"confidence", "allow_entry", "failures"}
        members = {name: getattr(finding, name) for name in names if name != "stacks" or finding.stacks}
        if finding.failures:
            members["failures"] = [FailureJson(**failure._asdict()) for failure in finding.failures]
        entry = _pinned_entry(finding) if finding.verdict is DiffVerdict.DIVERGENT else None
        return cls(confidence="deterministic", allow_entry=entry, **members)


class SeverityCounts(JsonModel):
    medium: NonNegativeInt
    low: NonNegativeInt
    info: NonNegativeInt


class VerdictCounts(JsonModel):
    divergent: NonNegativeInt
    unknown: NonNegativeInt
    allowed: NonNegativeInt
    information: NonNegativeInt
    equivalent: NonNegativeInt


class CategoryCounts(JsonModel):
    capability: VerdictCounts
    scenario: VerdictCounts
    case: VerdictCounts
    deviation: VerdictCounts
    setup: VerdictCounts


class SummaryJson(JsonModel, from_attributes=True):
    findings: SeverityCounts
    entities: CategoryCounts


class UnusedEntryJson(JsonModel):
    number: int = Field(ge=1)
    entry: str
    why: str

    @classmethod
    def of(cls, unused: UnusedEntry) -> Self:
        return cls(number=unused.number, entry=str(unused.entry), why=unused.why)


class SideJson(JsonModel):
    name: str
    provider: str
    version: str | None
    language: str
    fully_checked: bool
    purl: str | None = Field(None, description="The URL of the provider's package, if the stream names one.")


class ScenarioCounts(JsonModel):
    compared: NonNegativeInt = Field(description="Those that both sides ran.")
    skipped_by_both: NonNegativeInt
    tested_by_neither: list[str]


class CauseJson(JsonModel):
    cause: str
    verdict: Annotated[DiffVerdict, _verdict_but(DiffVerdict.EQUIVALENT)]
    harm: Harm | None = Field(description="The worst, if the cause is a failure.")
    level: Level | None = Field(description="The firmest, if the cause is a failure.")
    flags: list[str]
    findings: list[str] = Field(description="Their ids. A finding with several causes is under each.")


class CompareOutput(JsonOutput):
    """`tck compare --format json`."""

    exit: ComparisonExit
    verdict: Annotated[DiffVerdict, _verdict_but(DiffVerdict.INFORMATION)]
    message: str
    left: SideJson
    right: SideJson
    outcomes_only: bool
    scenarios: ScenarioCounts
    notes: list[str]
    summary: SummaryJson
    findings: list[FindingJson]
    unused_allowances: list[UnusedEntryJson]
    causes: list[CauseJson] = Field([], description="Gravest first.")


def comparison_json(comparison: Comparison) -> CompareOutput:
    return CompareOutput(
        exit=comparison.exit_code,
        verdict=comparison.verdict,
        message=_conclusion(comparison),
        left=_side(comparison, "left"),
        right=_side(comparison, "right"),
        outcomes_only=comparison.outcomes_only,
        scenarios=ScenarioCounts(
            compared=comparison.compared,
            skipped_by_both=comparison.skipped_by_both,
            tested_by_neither=list(comparison.untested),
        ),
        notes=list(_notes(comparison)),
        summary=SummaryJson.model_validate(comparison.summary),
        findings=list(map(FindingJson.of, comparison.findings)),
        unused_allowances=list(map(UnusedEntryJson.of, comparison.unused)),
        causes=list(map(_cause_json, differences_of(comparison.findings))),
    )


def comparison_document(comparison: Comparison) -> Document:
    left, right = _side(comparison, "left"), _side(comparison, "right")
    differences = differences_of(comparison.findings)
    return [
        Heading(f"{left.name} against {right.name}"),
        Items([f"left: {_described(left)}", f"right: {_described(right)}"]),
        *_difference_blocks(differences),
        *allow_list_blocks(differences, comparison.unused),
        Heading("Summary", 2),
        Table(
            ["Category", *DiffVerdict],
            [[name, *counts.values()] for name, counts in comparison.summary.entities.items()],
        ),
        *(Line(note, "doubt") for note in _notes(comparison)),
        Line(_conclusion(comparison), "bad" if comparison.unused else TONES[comparison.verdict]),
    ]


def _difference_blocks(differences: Sequence[Difference]) -> Iterator[Block]:
    """Each cause with one example. Only what is proven and not allowed is never cut."""
    for verdict in DiffVerdict:
        found = [difference for difference in differences if difference.verdict is verdict]
        limit = len(found) if verdict is DiffVerdict.DIVERGENT else _MAX_SHOWN
        for difference in found[:limit]:
            example = _example_of(difference)
            lines = list(details(example))
            if difference.text == example.message:
                count = f" ({len(difference.findings):,} times)" * (len(difference.findings) > 1)
                yield Line(f"{verdict}: {example.message}{count}", TONES[verdict])
            else:
                yield Line(f"{verdict}: {difference.text}: {_extent(difference)}", TONES[verdict])
                lines.insert(0, example.message)
            yield Verbatim("\n".join(lines))
        if len(found) > limit:
            yield Line(f"… and {len(found) - limit:,} more that are {verdict}. The JSON has them all.", "quiet")


def _example_of(difference: Difference) -> Finding:
    def severity(finding: Finding) -> list[tuple[int, int]]:
        return sorted((failure.harm.rank, list(Level).index(failure.level)) for failure in finding.failures)

    return min(difference.findings, key=severity)


def _grade(difference: Difference) -> tuple[Harm, Level] | None:
    """If its cause is a failure."""
    failures = [failure for f in difference.findings if "scenario" in f.fields for failure in f.failures]
    return (Harm.worst(f.harm for f in failures), Level.firmest(f.level for f in failures)) if failures else None


def _flags_of(difference: Difference) -> list[str]:
    return sorted({finding.flag for finding in difference.findings if finding.flag is not None})


def _extent(difference: Difference) -> str:
    scenarios = {entity for f in difference.findings for entity in f.covers if entity[0] == "scenario"}
    parts = [*map(str, _grade(difference) or ()), counted(len(scenarios), "scenario")]
    return ", ".join(parts) + (f" ({some_of(flags)})" if (flags := _flags_of(difference)) else "")


def _cause_json(difference: Difference) -> CauseJson:
    harm, level = _grade(difference) or (None, None)
    return CauseJson(
        cause=difference.text,
        verdict=difference.verdict,
        harm=harm,
        level=level,
        flags=_flags_of(difference),
        findings=[finding.id for finding in difference.findings],
    )


def allow_list_blocks(differences: Sequence[Difference], unused: Sequence[UnusedEntry]) -> Iterator[Block]:
    if unused:
        yield Heading("Unused entries of the allow list", 2)
        yield Items([f"Entry {entry.number}, {entry.entry}: {entry.why}." for entry in unused])
    divergent = [difference for difference in differences if difference.verdict is DiffVerdict.DIVERGENT]
    if divergent:
        yield Heading("To accept a difference", 2)
        yield Line("Paste its entry into the file that you give as --allow, and write a rationale.")
        yield Verbatim("\n".join(_offers(divergent)).rstrip())


def unused_clause(unused: Sequence[UnusedEntry]) -> str:
    return f" The allow list has {len(unused)} unused {'entry' if len(unused) == 1 else 'entries'}." if unused else ""


def _offers(differences: Sequence[Difference]) -> Iterator[str]:
    """Where one field alone differs for a flag again and again, one entry stands for them all.

    A cause with many findings of any other kind gets the entry of its first.
    """

    def kind(finding: Finding) -> tuple[str, frozenset[str]] | None:
        fields = frozenset(finding.fields) - finding.allowed_fields
        return (finding.flag, fields) if finding.flag is not None and fields and fields <= _OFFERED_BY_FIELD else None

    findings = {finding.id: finding for difference in differences for finding in difference.findings}
    counts = Counter(map(kind, findings.values()))
    common = {found for found, count in counts.items() if found and count >= _MIN_FOR_A_FIELD_ENTRY}
    by_field = sorted({(field, flag) for flag, fields in common for field in fields})
    for field, flag in by_field[:_MAX_SHOWN]:
        yield _entry(field=field, flags=glob.escape(flag))
    pinned: dict[str, Finding] = {}
    for difference in differences:
        rest = [finding for finding in difference.findings if kind(finding) not in common]
        pinned |= {finding.id: finding for finding in (rest if len(rest) <= _MAX_PINNED_FOR_A_CAUSE else rest[:1])}
    offered = list(pinned.values())[:_MAX_SHOWN]
    yield from map(_pinned_entry, offered)
    if len(by_field) > _MAX_SHOWN or len(offered) + sum(counts[found] for found in common) < len(findings):
        yield "# The JSON has an allowEntry for every other finding."


def _pinned_entry(finding: Finding) -> str:
    left, right = (json.dumps(side, ensure_ascii=False) for side in (finding.left, finding.right))
    return _entry(finding=finding.id, left=_readable(left), right=_readable(right))


def _readable(text: str) -> str:
    """JSON in which whatever could not stand between TOML's single quotes, or be printed, is escaped."""
    return _NEEDS_ESCAPES.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def _entry(**members: str) -> str:
    lines = (f"{name} = {_quoted(text)}\n" for name, text in members.items())
    return f'[[allow]]\n{"".join(lines)}rationale = ""\n'


def _quoted(text: str) -> str:
    if '"' in text and not _NEEDS_ESCAPES.search(text):
        return f"'{text}'"
    return _readable(json.dumps(text, ensure_ascii=False))


def details(finding: Finding) -> Iterator[str]:
    yield finding.id
    labels = finding.stacks or SIDES
    sides = (finding.left or finding.right,) if len(labels) == 1 else (finding.left, finding.right)
    width = max(map(len, labels)) + 1
    for label, side in zip(labels, sides, strict=True):
        yield f"{label + ':':<{width}} {_evidence(side)}"
    yield from (f"the {f.side} side failed: harm {f.harm}, level {f.level}" for f in finding.failures)
    yield from [f"flags: {', '.join(finding.flags)}"] * bool(finding.flags)
    yield from (f"allowed because: {rationale}" for rationale in finding.rationales)


def _evidence(evidence: SideEvidence) -> str:
    if evidence is None:
        return "(nothing)"
    return ", ".join(
        f"{name} {'absent' if held is None else show(decode(held), 400)}" for name, held in evidence.items()
    )


def _side(comparison: Comparison, side: Side) -> SideJson:
    envelope = comparison.left if side == "left" else comparison.right
    provider = envelope.provider
    return SideJson(
        name=without_urls(envelope.name),
        provider=without_urls(provider.name),
        version=provider.version and without_urls(provider.version),
        language=provider.language,
        fully_checked=side not in comparison.not_fully_checked,
        purl=comparison.purls[SIDES.index(side)],
    )


def _described(side: SideJson) -> str:
    return f"{side.provider} {side.version or ''}".rstrip() + f" ({side.purl or side.language})"


def _notes(comparison: Comparison) -> Iterator[str]:
    for side in comparison.not_fully_checked:
        yield f"The {side} report could not be fully checked. `tck verify` says why."
    for side in comparison.superseded:
        yield f"The {side} report is not the latest result: a newer run did not finish."
    if comparison.may_lack_scenarios:
        yield "Both reports may lack the same scenarios. It takes one that `tck verify` accepts."
    if comparison.suites_differ:
        yield "The suites differ. To compare scenario by scenario, run both sides with the same --suite DIR."
    if untested := comparison.untested:
        scope = counted(len(untested), "scenario")
        yield f"Neither side could test {scope}, which is no provider's fault: {_listed(untested)}"
    if unanswered := comparison.unanswered:
        yield (
            f"A general error, a hang or a skip may hide a difference in {counted(len(unanswered), 'scenario')}. "
            f"If such a failure is expected, declare it as a known deviation: {_listed(unanswered)}"
        )


def _listed(ids: Sequence[str]) -> str:
    return ", ".join(ids[:5]) + ", …" * (len(ids) > 5)


def _conclusion(comparison: Comparison) -> str:
    verdicts = [finding.verdict for finding in comparison.findings]
    scope = counted(comparison.compared, "scenario")
    if comparison.verdict is DiffVerdict.DIVERGENT:
        proven = counted(verdicts.count(DiffVerdict.DIVERGENT), "proven difference")
        causes = sum(found.verdict is DiffVerdict.DIVERGENT for found in differences_of(comparison.findings))
        text = f"Divergent: {proven}, with {counted(causes, 'cause')}; both sides ran {scope}."
    elif comparison.verdict is DiffVerdict.UNKNOWN:
        text = f"Cannot tell: nothing is proven to diverge, but not all could be compared; both sides ran {scope}."
    else:
        allowed = verdicts.count(DiffVerdict.ALLOWED)
        text = f"Found no difference in {scope}" + (f" but the {allowed:,} allowed." if allowed else ".")
    text += f" {comparison.evidence.sentence()}"
    text += " Only outcomes were compared." if comparison.outcomes_only else ""
    text += f" Both sides skipped {comparison.skipped_by_both:,} more." if comparison.skipped_by_both else ""
    return text + unused_clause(comparison.unused)

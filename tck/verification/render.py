"""What `tck verify` prints."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Annotated, Literal

from pydantic import Field, WithJsonSchema

from tck.core.errors import Exit
from tck.core.harm import Harm
from tck.files.models import JsonModel, JsonOutput
from tck.output.document import EXIT_TONES, Block, Document, Heading, Items, Line, counted, shortened
from tck.report.causes import Assessment, assess, causes_of
from tck.report.envelope import Provenance
from tck.report.problems import Code, Problem, clipped, some_of
from tck.report.report import Report, tally
from tck.report.summary import (
    AssessmentJson,
    OutcomeCounts,
    capability_table,
    headline,
    identity,
    outcome_counts,
    totals,
)
from tck.suite.ledger import retired
from tck.suite.requirements import Level
from tck.verification.acceptance import Acceptance, Kind, Shortfall
from tck.verification.judge import Verification
from tck.verification.policy import Waiver
from tck.verification.verifying import Unusable

_Soundness = Literal["sound", "unsound", "cannot tell"]
_Fulfilment = Literal["met", "not met", "cannot tell"]

_VERDICTS: dict[Exit, _Soundness] = {Exit.HOLDS: "sound", Exit.PROBLEM: "unsound", Exit.CANNOT_TELL: "cannot tell"}
_REQUIREMENTS: dict[Exit, _Fulfilment] = {Exit.HOLDS: "met", Exit.PROBLEM: "not met", Exit.CANNOT_TELL: "cannot tell"}
_MARKS = {Exit.HOLDS: "✓", Exit.PROBLEM: "✗", Exit.CANNOT_TELL: "?"}
_MAX_NAME = 120


class ProblemJson(JsonModel):
    code: Code
    proven: bool = Field(description="False if something could not be checked.")
    file: str = Field(description="The envelope or the stream.")
    line: int = Field(ge=1)
    message: str
    hint: str | None


class ProvenanceJson(JsonModel):
    purl: str | None = Field(description="The URL of the provider's package. It and the next are under the digest.")
    backend_version: str | None
    run_url: str | None = Field(description="It and the rest are the envelope's word.")
    commit: str | None
    timestamp: str | None
    attestation: str | None


class ShortfallJson(JsonModel):
    kind: Kind
    proven: bool = Field(description="False if it cannot be told.")
    slice: str | None = Field(description="That of the rule. Null for a package or a suite.")
    message: str = Field(description="For a failure, its cause.")
    harm: Harm | None
    level: Level | None
    scenarios: list[str]


class WaiverJson(JsonModel):
    number: int = Field(ge=1)
    reason: str
    until: str
    ended: bool
    scenarios: list[str] = Field(description="The failures that it excuses, or would if it had not ended.")


class PolicyJson(JsonModel):
    verdict: _Fulfilment
    reason: str = Field(description="The worst cause, as the text has it.")
    shortfalls: list[ShortfallJson] = Field(description="Worst first.")
    waivers: list[WaiverJson] = Field(description="Those that are for this provider.")


class CheckedJson(JsonModel):
    path: str
    verdict: _Soundness = Field(description="Of the report itself, whatever was required.")
    exit: Annotated[Exit, WithJsonSchema({"enum": [0, 1, 3]})]
    name: str
    suite: str | None = Field(description="The release that the sources were recognised as.")
    tally: OutcomeCounts | None = Field(description="Null if the results were not read.")
    unexamined: list[str] = Field(description="Declared, but none of the suite's scenarios for it ran.")
    required: list[str]
    requirements: _Fulfilment | None = Field(description="Null without --require.")
    problems: list[ProblemJson]
    notes: list[str]
    headline: str | None = Field(None, description="Its MUSTs and causes in a sentence. Null unless it is sound.")
    assessment: AssessmentJson | None = Field(None, description="Null unless it is sound.")
    provenance: ProvenanceJson | None = Field(None, description="Null if the results were not read.")
    policy: PolicyJson | None = Field(None, description="Null without --policy.")


class ErrorJson(JsonModel):
    message: str
    hint: str | None


class UnusableJson(JsonModel):
    path: str
    verdict: Literal["unusable"]
    exit: Literal[Exit.UNUSABLE]
    error: ErrorJson


class VerifyOutput(JsonOutput):
    """`tck verify --format json`.

    One entry for each report, in the order given.
    """

    exit: Exit
    reports: list[CheckedJson | UnusableJson]


def verify_document(checked: Sequence[Verification | Unusable]) -> Document:
    blocks = [block for one in checked if isinstance(one, Verification) for block in _report(one)]
    if len(checked) > 1:
        counts = Counter(_VERDICTS[one.soundness] if isinstance(one, Verification) else "unusable" for one in checked)
        parts = [f"{counts[verdict]} {verdict}" for verdict in (*_VERDICTS.values(), "unusable") if counts[verdict]]
        if unmet := sum(isinstance(one, Verification) and one.requirements is Exit.PROBLEM for one in checked):
            parts.append(f"{unmet} short of the requirements")
        worst = Exit.worst(one.exit_code for one in checked)
        required = any(isinstance(one, Verification) and one.required for one in checked)
        blocks += [Heading(counted(len(checked), "report")), *(_verdict_lines(checked) if required else ())]
        blocks.append(Line(", ".join(parts), EXIT_TONES[worst]))
    return blocks


def policy_document(checked: Sequence[Verification | Unusable]) -> Document:
    """A line for each report. A single one also gets all its shortfalls."""
    blocks: list[Block] = []
    if len(checked) == 1 and isinstance(one := checked[0], Verification) and one.acceptance:
        blocks += _report(one, with_table=False)
        if shortfalls := one.acceptance.shortfalls:
            items = [_shortfall(found, with_scenarios=True) for found in shortfalls]
            blocks += [Heading("Short of the policy, worst first", 2), Items(items)]
    if waivers := list(_waiver_notes(checked)):
        blocks += [Heading("Waivers", 2), Items(waivers)]
    blocks += [Heading(counted(len(checked), "report")), *_verdict_lines(checked)]
    meeting = [name for name, one in zip(_names(checked), checked, strict=True) if one.exit_code is Exit.HOLDS]
    text = f"The policy is met by {len(meeting):,} of {len(checked):,}" + ": " * bool(meeting) + ", ".join(meeting)
    return [*blocks, Line(f"{text}.", EXIT_TONES[Exit.worst(one.exit_code for one in checked)])]


def _names(checked: Sequence[Verification | Unusable]) -> list[str]:
    """A path stands for a name that is lacking or shared."""
    uses = Counter(one.name for one in checked if isinstance(one, Verification))
    return [one.name if isinstance(one, Verification) and uses[one.name] == 1 else str(one.path) for one in checked]


def _verdict_lines(checked: Sequence[Verification | Unusable]) -> Iterator[Line]:
    for name, one in zip(_names(checked), checked, strict=True):
        if isinstance(one, Unusable):
            yield Line(f"✗ {shortened(name, _MAX_NAME)}: unusable. {one.error.message}", "bad")
        else:
            verdict = "unsound" if one.soundness is Exit.PROBLEM else _REQUIREMENTS[one.exit_code]
            text = f"{_MARKS[one.exit_code]} {shortened(name, _MAX_NAME)}: {verdict}. {_worst_cause(one)}"
            yield Line(text, EXIT_TONES[one.exit_code])


def _worst_cause(one: Verification) -> str:
    """Of the verdict. For a report that is accepted, it is the worst that is accepted with it."""
    shortfalls = one.acceptance.shortfalls if one.acceptance else ()
    of_report = [problem for problem in one.problems if not problem.is_about_requirement]
    required = [problem for problem in one.problems if problem.is_about_requirement]
    reasons = [
        *((problem.is_proven, f"{problem.code}: {problem.message}") for problem in of_report),
        *((shortfall.is_proven, _shortfall(shortfall)) for shortfall in shortfalls),
        *((problem.is_proven, problem.message) for problem in required),
    ]
    if reasons:
        _, worst = max(reasons, key=lambda reason: reason[0])
        return worst + (f" And {len(reasons) - 1:,} more." if len(reasons) > 1 else "")
    if not (causes := causes_of(one.report.results) if one.report else ()):
        return "Nothing failed."
    ids, acceptance = {failure.id for failure in causes[0].failures}, one.acceptance or Acceptance(())
    is_waived = any(ids.intersection(waived) for _, waived in acceptance.waivers)
    how = "waived" if is_waived else "tolerated" if ids & acceptance.covered else "outside the rules"
    return f"Its worst cause is {how}: {causes[0].text} ({causes[0].harm}, {causes[0].level})."


def _shortfall(shortfall: Shortfall, *, with_scenarios: bool = False) -> str:
    facts = [
        f"{name} unknown" if grade == "unknown" else str(grade)
        for name, grade in (("harm", shortfall.harm), ("level", shortfall.level))
        if grade
    ]
    if shortfall.scenarios:
        named = f": {some_of(shortfall.scenarios)}" if with_scenarios else ""
        facts.append(counted(len(shortfall.scenarios), "scenario") + named)
    text = f"{shortened(shortfall.slice or shortfall.kind, 60)}: {clipped(shortfall.message)}"
    return f"{text} ({', '.join(facts)})." if facts else f"{text}."


def _waiver_notes(checked: Sequence[Verification | Unusable]) -> Iterator[str]:
    uses: dict[Waiver, list[str]] = defaultdict(list)
    for name, one in zip(_names(checked), checked, strict=True):
        for waiver, ids in one.acceptance.waivers if isinstance(one, Verification) and one.acceptance else ():
            uses[waiver] += [f"{counted(len(ids), 'failure')} of {name}"] * bool(ids)
    for waiver in sorted(uses, key=lambda waiver: waiver.number):
        what = ", ".join(uses[waiver]) or "nothing in these reports"
        state = f"ended on {waiver.until}. It excused {what}" if waiver.has_ended else f"excuses {what}"
        yield f"#{waiver.number} {state}{'' if waiver.has_ended else f', until {waiver.until}'}: {waiver.reason}"
        for pattern in waiver.scenarios:
            if successor := retired().get(pattern):
                yield f"#{waiver.number} names {pattern}, which is retired. Newer reports have {successor} for it."


def _report(one: Verification, *, with_table: bool = True) -> Iterator[Block]:
    is_unsound = one.soundness is Exit.PROBLEM
    yield from identity(one.report) if one.report else [Heading(one.name)]
    if assessment := _assessment(one):
        yield headline(assessment)
    if with_table and one.report and one.report.results and not is_unsound:
        yield from capability_table(one.report)
    of_report = [problem for problem in one.problems if not problem.is_about_requirement]
    yield from _problems(one, "Problems", [problem for problem in of_report if problem.is_proven])
    yield from _problems(one, "Could not be checked", [problem for problem in of_report if not problem.is_proven])
    yield from _problems(one, "Requirements", [problem for problem in one.problems if problem.is_about_requirement])
    if notes := [*(f"{tag} is declared, not examined." for tag in one.unexamined if not is_unsound), *one.notes]:
        yield Heading("Notes", 2)
        yield Items(notes)
    yield Line(_conclusion(one, sum(problem.is_proven for problem in of_report)), EXIT_TONES[one.soundness])
    if one.requirements is not None:
        yield Line(
            f"Required {', '.join(one.required)}: {_REQUIREMENTS[one.requirements]}.", EXIT_TONES[one.requirements]
        )


def _assessment(one: Verification) -> Assessment | None:
    return assess(one.report.results) if one.report and one.soundness is Exit.HOLDS else None


def _problems(one: Verification, title: str, problems: Sequence[Problem]) -> Iterator[Block]:
    if problems:
        yield Heading(title, 2)
        yield Items([f"{one.file_of(p)}:{p.line}: {p.code}: {p.message} {p.hint or ''}".rstrip() for p in problems])


def _conclusion(one: Verification, proven: int) -> str:
    if proven:
        return f"✗ {one.path} is unsound: {counted(proven, 'problem')}. Its results cannot be relied on."
    results = totals(one.report.results) if one.report else "no results were read"
    if one.soundness is Exit.HOLDS:
        return f"✓ {one.path} is sound, and a whole run of {one.suite}: {results}."
    return f"? Cannot tell whether {one.path} is sound: {results}."


def verify_json(checked: Sequence[Verification | Unusable]) -> VerifyOutput:
    return VerifyOutput(exit=Exit.worst(one.exit_code for one in checked), reports=list(map(_report_json, checked)))


def _report_json(one: Verification | Unusable) -> CheckedJson | UnusableJson:
    if isinstance(one, Unusable):
        error = ErrorJson(message=one.error.message, hint=one.error.hint)
        return UnusableJson(path=str(one.path), verdict="unusable", exit=Exit.UNUSABLE, error=error)
    assessment = _assessment(one)
    return CheckedJson(
        path=str(one.path),
        verdict=_VERDICTS[one.soundness],
        exit=one.exit_code,
        name=one.name,
        suite=one.suite,
        tally=outcome_counts(tally(one.report.results)) if one.report else None,
        unexamined=list(one.unexamined),
        required=list(one.required),
        requirements=None if one.requirements is None else _REQUIREMENTS[one.requirements],
        problems=[
            ProblemJson(
                code=p.code, proven=p.is_proven, file=str(one.file_of(p)), line=p.line, message=p.message, hint=p.hint
            )
            for p in one.problems
        ],
        notes=list(one.notes),
        headline=headline(assessment).text if assessment else None,
        assessment=AssessmentJson.of(assessment) if assessment else None,
        provenance=_provenance_json(one.report) if one.report else None,
        policy=_policy_json(one),
    )


def _provenance_json(report: Report) -> ProvenanceJson:
    run = dict(report.envelope.provenance or Provenance())
    return ProvenanceJson(purl=report.purl, backend_version=report.backend_version, **run)


def _policy_json(one: Verification) -> PolicyJson | None:
    if one.acceptance is None or one.policy is None:
        return None
    return PolicyJson(
        verdict=_REQUIREMENTS[one.policy],
        reason=_worst_cause(one),
        shortfalls=[
            ShortfallJson(
                kind=s.kind,
                proven=s.is_proven,
                slice=s.slice,
                message=s.message,
                harm=s.harm,
                level=s.level,
                scenarios=list(s.scenarios),
            )
            for s in one.acceptance.shortfalls
        ],
        waivers=[
            WaiverJson(number=w.number, reason=w.reason, until=w.until, ended=w.has_ended, scenarios=list(ids))
            for w, ids in one.acceptance.waivers
        ],
    )

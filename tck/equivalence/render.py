"""The text of `tck capture` and `tck equivalence`."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from tck.comparison.allowances import UnusedEntry
from tck.comparison.causes import Difference
from tck.comparison.entries import flag_entry
from tck.comparison.findings import DiffVerdict, SideEvidence
from tck.comparison.render import TONES, allow_list_blocks, details
from tck.core.values import decode, show
from tck.equivalence.cases import OBSTACLES, MissingAttribute, StackFacts
from tck.equivalence.result import BranchCoverage, CaptureResult, Equivalence, FlagCause, FlagCoverage
from tck.output.document import EXIT_TONES, Block, Document, Heading, Items, Line, Table, Verbatim, counted
from tck.output.publishing import published_document
from tck.report.problems import some_of

_VALUE_CHANGES = "Changes of value"
_MAX_SHOWN = 50  # A few screens of text. The JSON has the rest.
_ONLY = {"absent": "is absent", "wrong-type": "has the wrong type"}


def capture_document(result: CaptureResult) -> Document:
    name, asked = result.stack.name, result.answered
    blocks: list[Block] = [
        Line(f"{counted(count, 'case')} not asked: {name} {OBSTACLES[obstacle]}.", "doubt")
        for obstacle, count in result.unanswered.items()
    ]
    if not asked:
        return [*blocks, Line("Nothing was answered, so nothing was written.", "doubt")]
    blocks = [*_coverage_blocks(result.coverage, result.missing_attributes), *blocks]
    if defaults := asked - result.resolved:
        blocks.append(Line(f"{counted(defaults, 'case')} gave an error or only the code default.", "doubt"))
    captured = f"Captured {counted(asked, 'case')} of {name} in {result.file}."
    done = captured if result.file else "The earlier file was left as it is."
    blocks.append(Line(f"{done} {result.evidence.sentence('had answers')}", EXIT_TONES[result.exit_code]))
    return published_document(blocks)


def equivalence_document(result: Equivalence) -> Document:
    first, *others = (stack.name for stack in result.stacks)
    blocks: list[Block] = [Heading(f"{first} against {', '.join(others)}"), Items(list(map(_described, result.stacks)))]
    for title, causes in groupby(result.causes, _section_of):
        blocks += [Heading(title, 2), *(_cause_line(cause, result) for cause in causes)]
    if unknown := [(judged.fixture, f) for judged in result.verdicts for f in judged.findings if f.type == "unknown"]:
        blocks.append(Heading("Not compared", 2))
    for fixture, finding in unknown:
        blocks += [Line(f"? {fixture}: {finding.message}", "doubt"), Verbatim("\n".join(details(finding.published())))]
    rows: list[list[str | int | Line]] = [
        [judged.fixture, Line(judged.verdict.word, TONES[judged.verdict]), judged.cases, len(judged.findings)]
        for judged in result.verdicts
    ]
    changed = sorted({cause.flag for cause in result.causes if _section_of(cause) == _VALUE_CHANGES})
    blocks += [
        *_coverage_blocks(result.coverage, result.missing_attributes),
        *allow_list_blocks([_published(cause) for cause in result.causes], list(map(_without_digest, result.unused))),
        *_gap_offers(result.coverage),
        Heading("Summary", 2),
        Table(["Fixture", "Verdict", "Cases", "Findings"], rows),
        *[Line(f"The value changes for {counted(len(changed), 'flag')}: {some_of(changed)}.", "bad")] * bool(changed),
        *(Line(note, "doubt") for note in result.notes),
        Line(result.message, "bad" if result.unused else TONES[result.verdict]),
    ]
    return published_document(blocks)


def _published(cause: FlagCause) -> Difference:
    """Returns the cause's findings as they may be published: the example first, and not in the order of digests."""
    first = cause.example.public_id
    findings = sorted((one.published() for one in cause.difference.findings), key=lambda one: (one.id != first, one.id))
    return cause.difference.model_copy(update={"findings": tuple(findings)})


def _without_digest(unused: UnusedEntry) -> UnusedEntry:
    """Cuts the id of a finding about a user's row before its digest. The entry's number still identifies it."""
    start, at, _ = unused.entry.partition("@")
    return unused.model_copy(update={"entry": f"{start}/…"}) if at else unused


def _coverage_blocks(coverage: Sequence[FlagCoverage], missing: Sequence[MissingAttribute]) -> Iterator[Block]:
    ruled = sorted((flag for flag in coverage if flag.branches), key=lambda flag: (not flag.gaps, flag.flag))
    if not ruled:
        return
    yield Heading("Coverage of the rules", 2)
    yield Table(["Flag", "Branches reached", "Variants served"], list(map(_coverage_row, ruled[:_MAX_SHOWN])))
    if rest := ruled[_MAX_SHOWN:]:
        with_gaps = sum(bool(flag.gaps) for flag in rest)
        yield Line(
            f"… and {counted(len(rest), 'more flag')}, {with_gaps:,} with a gap. The JSON has them all.", "quiet"
        )
    for status in ("gap", "accepted", "unreachable"):
        found = [(f.flag, branch) for f in ruled if f.is_compared for branch in f.branches if branch.status == status]
        yield from (_branch_line(*pair) for pair in found[:_MAX_SHOWN])
        if len(found) > _MAX_SHOWN:
            yield Line(f"… and {len(found) - _MAX_SHOWN:,} more like these. The JSON has them all.", "quiet")
    for operator in sorted({operator for flag in ruled for operator in flag.unsolved}):
        flags = some_of([flag.flag for flag in ruled if operator in flag.unsolved])
        yield Line(f"We cannot solve {operator}, so its boundaries were not sought in {flags}.", "doubt")
    yield from map(_missing_line, missing)


def _coverage_row(flag: FlagCoverage) -> list[str | int | Line]:
    counts = Counter(branch.status for branch in flag.branches)
    branches = f"{counts['reached']} of {len(flag.branches) - counts['unreachable']}"
    branches += f", and {counts['unreachable']} unreachable" if counts["unreachable"] else ""
    unserved = [name for name, is_served in flag.variants.items() if not is_served]
    variants = f"{len(flag.variants) - len(unserved)} of {len(flag.variants)}"
    tone = TONES[DiffVerdict.INCONCLUSIVE if flag.gaps else DiffVerdict.EQUIVALENT]
    return [flag.flag, Line(branches, tone), variants + (f", not {some_of(unserved)}" if unserved else "")]


def _branch_line(flag: str, branch: BranchCoverage) -> Line:
    text = f"{flag}: {branch.branch}. {branch.why}"
    if branch.status == "gap":
        return Line(f"? {text}", "doubt")
    because = "".join(f" Accepted because: {rationale}" for rationale in branch.rationales)
    return Line(f"✓ {text}{because}", "good") if because else Line(f"· {text}", "quiet")


def _missing_line(missing: MissingAttribute) -> Line:
    text = f"No column of {missing.file} gives the attribute {missing.attribute}."
    if missing.nearest:
        pair = json.dumps(f"{missing.nearest}={missing.attribute}", ensure_ascii=False)
        text += f' The nearest is {show(missing.nearest)}: map it with --column {pair}, or with "columns" in a cross.'
    return Line(text, "doubt")


def _gap_offers(coverage: Sequence[FlagCoverage]) -> Iterator[Block]:
    entries = [flag_entry("gap", gap.id, flag.flag) for flag in coverage if flag.is_compared for gap in flag.gaps]
    if entries:
        yield Heading("To close or accept a gap", 2)
        yield Line("Add a context that reaches it. Or paste its entry into the --allow file, and write a rationale.")
        yield Verbatim("\n".join(entries[:_MAX_SHOWN]).rstrip())


def _section_of(cause: FlagCause) -> str:
    if cause.verdict is DiffVerdict.ALLOWED:
        return "Allowed"
    return _VALUE_CHANGES if cause.changes_value else "Other differences"


def _cause_line(cause: FlagCause, result: Equivalence) -> Line:
    difference, example = cause.difference, cause.example.published()
    scope = [cause.fixture] * (len(result.verdicts) > 1) + [" → ".join(example.stacks)] * (len(result.stacks) > 2)
    subject = cause.flag + (f" ({', '.join(scope)})" if scope else "")
    count = f"{len(difference.findings):,} of {counted(cause.asked, 'context')}"
    if cause.users and (cause.context is not None or cause.users < cause.contexts):
        count += f", {cause.users:,} of them from your file"
    if cause.only_kinds:
        count += f", all where an attribute {' or '.join(_ONLY[kind] for kind in sorted(cause.only_kinds))}"
    where = f"At {cause.place}" if cause.context is None else f"With {show(cause.context, 1000)}"
    left, right = (_shown(side, difference.fields[0]) for side in (example.left, example.right))
    is_allowed = difference.verdict is DiffVerdict.ALLOWED
    why = "".join(f" Allowed because: {rationale}" for rationale in example.rationales) if is_allowed else ""
    text = f"{subject}: {difference.text}, in {count}. {where}: {left} → {right}.{why}"
    return Line(f"{'✓' if is_allowed else '✗'} {text}", TONES[difference.verdict])


def _shown(evidence: SideEvidence, field: str) -> str:
    held = (evidence or {}).get(field)
    return "none" if held is None else show(decode(held), 200)


def _described(stack: StackFacts) -> str:
    provider = " ".join(filter(None, [stack.provider, stack.version]))
    return f"{stack.name}: {provider or 'no name'} ({stack.language}, {stack.sdk})" if stack.sdk else stack.name

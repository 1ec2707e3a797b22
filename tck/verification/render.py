"""The text of `tck verify`."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from tck.core.errors import Exit
from tck.output.document import EXIT_TONES, Block, Document, Heading, Items, Line, counted, shortened
from tck.report.assessment import assess
from tck.report.headline import headline
from tck.report.problems import Problem
from tck.report.summary import capability_table, identity, totals, unsteady
from tck.suite.ledger import retired
from tck.verification.policy import Waiver
from tck.verification.result import FULFILMENT_WORDS, SOUNDNESS_WORDS, Unusable, Verification, VerifyResult

_MARKS = {Exit.HOLDS: "✓", Exit.PROBLEM: "✗", Exit.INCONCLUSIVE: "?"}
_MAX_NAME = 120  # A name comes from an untrusted file, and should not take more than one line.


def verify_document(result: VerifyResult) -> Document:
    checked = result.reports
    blocks = [block for one in checked if isinstance(one, Verification) for block in _report(one)]
    if len(checked) > 1:
        counts = Counter(
            SOUNDNESS_WORDS[one.soundness] if isinstance(one, Verification) else "unusable" for one in checked
        )
        parts = [
            f"{counts[verdict]} {verdict}" for verdict in (*SOUNDNESS_WORDS.values(), "unusable") if counts[verdict]
        ]
        if unmet := sum(isinstance(one, Verification) and one.requirements is Exit.PROBLEM for one in checked):
            parts.append(f"{unmet} short of the requirements")
        if with_unsteady := sum(isinstance(one, Verification) and bool(one.unsteady) for one in checked):
            parts.append(f"{with_unsteady} with unsteady scenarios")
        worst = Exit.worst(one.exit_code for one in checked)
        required = any(isinstance(one, Verification) and one.required for one in checked)
        blocks += [Heading(counted(len(checked), "report")), *(_verdict_lines(checked) if required else ())]
        blocks.append(Line(", ".join(parts), EXIT_TONES[worst]))
    return blocks


def policy_document(result: VerifyResult) -> Document:
    """Shows one line for each report. A single report also gets all its shortfalls."""
    checked = result.reports
    blocks: list[Block] = []
    if len(checked) == 1 and isinstance(one := checked[0], Verification) and one.acceptance:
        blocks += _report(one, with_table=False)
        if rules := one.acceptance.rules:
            blocks += [Heading("Rules", 2), Items([rule.sentence() for rule in rules])]
        if shortfalls := one.acceptance.shortfalls:
            items = [found.sentence(with_scenarios=True) for found in shortfalls]
            blocks += [Heading("Short of the policy, worst first", 2), Items(items)]
    if waivers := list(_waiver_notes(checked)):
        blocks += [Heading("Waivers", 2), Items(waivers)]
    blocks += [Heading(counted(len(checked), "report")), *_verdict_lines(checked)]
    meeting = [name for name, one in zip(_names(checked), checked, strict=True) if one.exit_code is Exit.HOLDS]
    text = f"The policy is met by {len(meeting):,} of {len(checked):,}" + ": " * bool(meeting) + ", ".join(meeting)
    missing = [
        Line(f"✗ {package}: the policy requires a report of it, and there is none.", "bad")
        for package in result.packages_without_a_report
    ]
    lacking = f" {counted(len(missing), 'required package')} had no report." * bool(missing)
    return [*blocks, *missing, Line(f"{text}.{lacking}", EXIT_TONES[result.exit_code])]


def _names(checked: Sequence[Verification | Unusable]) -> list[str]:
    """Returns each report's name, or its path if the name is missing or shared."""
    uses = Counter(one.name for one in checked if isinstance(one, Verification))
    return [one.name if isinstance(one, Verification) and uses[one.name] == 1 else str(one.path) for one in checked]


def _verdict_lines(checked: Sequence[Verification | Unusable]) -> Iterator[Line]:
    for name, one in zip(_names(checked), checked, strict=True):
        if isinstance(one, Unusable):
            yield Line(f"✗ {shortened(name, _MAX_NAME)}: unusable. {one.error.message}", "bad")
        else:
            verdict = "unsound" if one.soundness is Exit.PROBLEM else FULFILMENT_WORDS[one.exit_code]
            text = f"{_MARKS[one.exit_code]} {shortened(name, _MAX_NAME)}: {verdict}. {one.worst_cause}"
            yield Line(text, EXIT_TONES[one.exit_code])


def _waiver_notes(checked: Sequence[Verification | Unusable]) -> Iterator[str]:
    uses: dict[Waiver, list[str]] = defaultdict(list)
    for name, one in zip(_names(checked), checked, strict=True):
        for use in one.acceptance.waivers if isinstance(one, Verification) and one.acceptance else ():
            crashes = f" (a hang or a crash in {len(use.crashes):,})" * bool(use.crashes)
            uses[use.waiver] += [f"{counted(len(use.scenarios), 'failure')} of {name}{crashes}"] * bool(use.scenarios)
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
    if one.sound_report:
        yield headline(assess(one.sound_report))
    if with_table and one.report and one.report.results and not is_unsound:
        yield from capability_table(one.report)
    if one.report and not is_unsound:
        yield from unsteady(one.report)
    of_report = [problem for problem in one.problems if not problem.is_about_requirement]
    yield from _problems(one, "Problems", [problem for problem in of_report if problem.is_proven])
    yield from _problems(one, "Could not be checked", [problem for problem in of_report if not problem.is_proven])
    yield from _problems(one, "Requirements", [problem for problem in one.problems if problem.is_about_requirement])
    if notes := [*(f"{tag} is declared, not examined." for tag in one.unexamined if not is_unsound), *one.notes]:
        yield Heading("Notes", 2)
        yield Items(notes)
    yield _conclusion(one, sum(problem.is_proven for problem in of_report))
    if one.requirements is not None:
        yield Line(
            f"Required {', '.join(one.required)}: {FULFILMENT_WORDS[one.requirements]}.", EXIT_TONES[one.requirements]
        )


def _problems(one: Verification, title: str, problems: Sequence[Problem]) -> Iterator[Block]:
    if problems:
        yield Heading(title, 2)
        yield Items([f"{one.file_of(p)}:{p.line}: {p.code}: {p.message} {p.hint or ''}".rstrip() for p in problems])


def _conclusion(one: Verification, proven: int) -> Line:
    if proven:
        return Line(f"✗ {one.path} is unsound: {counted(proven, 'problem')}. Its results cannot be relied on.", "bad")
    results = totals(one.report.results) if one.report else "no results were read"
    if one.soundness is not Exit.HOLDS:
        return Line(f"? Inconclusive: {one.path} could not be fully checked: {results}.", "doubt")
    if one.unsteady:
        return Line(f"? Inconclusive: {one.path} is sound, but has unsteady scenarios: {results}.", "doubt")
    return Line(f"✓ {one.path} is sound, and a whole run of {one.suite}: {results}.", "good")

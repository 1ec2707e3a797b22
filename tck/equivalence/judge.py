"""Compares the stacks' answers to the fixtures, for `tck equivalence`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from tck.comparison.allowances import Allowance, AllowList, summarise
from tck.comparison.fields import Comparer, evidence
from tck.comparison.findings import DiffVerdict, Entity, in_order
from tck.comparison.older_captures import without_false_echoes
from tck.core.answers import NO_ANSWER, Answer
from tck.core.evidence import is_answer
from tck.core.privacy import has_address
from tck.equivalence.cases import OBSTACLES, Capture, CapturedFixture, CaseReply, Fixture, FixtureCase, StackFacts
from tck.equivalence.causes import flag_causes, shown_context
from tck.equivalence.coverage import Witnesses
from tck.equivalence.result import Equivalence, FixtureVerdict, FlagCause, FlagCoverage, StackFinding

_WHY_UNANSWERED = OBSTACLES | {
    "not-captured": "is a saved capture that does not have them, so capture it again",
    "outdated": "is a saved capture, and the cases or their flags have changed since, so capture it again",
}
_WHY_IN_DOUBT = {
    "hidden": "values are hidden, and a hidden value is never equal to another",
    "no-answer": "neither stack answered in time",
    "general-error": "both stacks gave a general error or raised, which says nothing about the flag",
}


@dataclass(frozen=True)
class _Side:
    """One stack's answers to a fixture, and its cases without an answer, grouped by the reason."""

    position: int
    stack: StackFacts
    answers: dict[str, CaseReply]
    unanswered: dict[str, list[FixtureCase]]

    @property
    def identity(self) -> tuple[str, ...]:
        """The stack's part of a finding's id. The first two go by position, so that renaming them keeps ids."""
        return (self.stack.name,) if self.position > 1 else ()


@dataclass(frozen=True)
class Strictness:
    """Says which differences count."""

    values_only: bool = False
    exact_reasons: bool = False

    def counted(self, answer: Answer) -> dict[str, Any]:
        """Returns the fields to compare. A static flag that comes from a cache is still the same flag."""
        if self.values_only:
            return {"outcome": answer.outcome, "value": answer.value, "errorCode": answer.error_code}
        is_cached = answer.reason == "CACHED" and not self.exact_reasons
        return (answer._replace(reason="STATIC") if is_cached else answer).by_field()


_BY_DEFAULT = Strictness()


def judge_equivalence(
    fixtures: Sequence[Fixture],
    captures: Sequence[Capture],
    allowances: Sequence[Allowance] = (),
    strictness: Strictness = _BY_DEFAULT,
) -> Equivalence:
    """Compares each stack with the first that answered, and checks that the cases reached every branch."""
    allow_list, witnesses = AllowList(allowances), Witnesses()
    findings: dict[str, tuple[StackFinding, ...]] = {}
    answered: dict[str, int] = {}
    causes: list[FlagCause] = []
    for fixture in fixtures:
        sides = [_side_of(position, capture, fixture) for position, capture in enumerate(captures)]
        found = [allow_list.applied_to(finding) for side in sides for finding in _unanswered(fixture, side)]
        answering = [side for side in sides if side.answers]
        for right in answering[1:]:
            found += _compared(fixture, answering[0], right, strictness, allow_list)
        findings[fixture.name] = judged = in_order(found)
        answered[fixture.name] = _count_answered(fixture, sides, judged)
        causes += flag_causes(fixture, judged)
        witnesses.add(fixture, [side.answers for side in sides], _uncompared(judged))
    coverage = witnesses.coverage(allow_list.accepting)
    verdicts = [
        FixtureVerdict(
            fixture=fixture.name,
            cases=len(fixture.cases),
            findings=findings[fixture.name],
            answered=answered[fixture.name],
            coverage=[flag for flag in coverage if flag.fixture == fixture.name],
        )
        for fixture in fixtures
    ]
    return Equivalence(
        stacks=[capture.stack for capture in captures],
        verdicts=verdicts,
        summary=summarise(list(chain(*findings.values())), {"case": sum(verdict.cases for verdict in verdicts)}),
        unused=allow_list.unused(),
        causes=sorted(causes, key=lambda cause: cause.sort_key),
        values_only=strictness.values_only,
        missing_attributes=[missing for fixture in fixtures for missing in fixture.missing],
    )


def _uncompared(findings: Sequence[StackFinding]) -> set[Entity]:
    return {entity for finding in findings if finding.verdict is DiffVerdict.INCONCLUSIVE for entity in finding.covers}


def _side_of(position: int, capture: Capture, fixture: Fixture) -> _Side:
    held = capture.fixtures.get(fixture.name, CapturedFixture())
    side = _Side(position, capture.stack, {}, defaultdict(list))
    for case in fixture.cases:
        captured = held.cases.get(case.id)
        if captured is None:
            side.unanswered[held.obstacle or "not-captured"].append(case)
        elif captured.digest != case.digest:
            side.unanswered["outdated"].append(case)
        elif captured.reply.obstacle:
            side.unanswered[captured.reply.obstacle].append(case)
        else:
            side.answers[case.id] = captured.reply
    return side


def coverage_of(fixtures: Sequence[Fixture], capture: Capture) -> list[FlagCoverage]:
    """Says which branches one stack's answers reached."""
    witnesses = Witnesses()
    for fixture in fixtures:
        witnesses.add(fixture, [_side_of(0, capture, fixture).answers])
    return witnesses.coverage()


def _count_answered(fixture: Fixture, sides: Sequence[_Side], findings: Sequence[StackFinding]) -> int:
    failed = [case for side in sides for case in fixture.cases if not case.is_answered_by(side.answers.get(case.id))]
    return len(fixture.cases) - len({*_entities(fixture, failed), *_uncompared(findings)})


def _failed(reply: CaseReply | None) -> bool:
    return bool(reply and reply.answer and not is_answer(reply.answer))


def _unanswered(fixture: Fixture, side: _Side) -> Iterator[StackFinding]:
    for why, cases in side.unanswered.items():
        facts = {"obstacle": why, "flags": sorted({case.flag for case in cases})}
        yield StackFinding(
            category="case",
            type="unknown",
            key=f"{fixture.name}/{why}",
            identity=(side.position == 0, *side.identity),
            message=f"{_some_cases_were(cases, fixture)} not compared: {side.stack.name} {_WHY_UNANSWERED[why]}.",
            left=facts if side.position == 0 else None,
            right=None if side.position == 0 else facts,
            stacks=(side.stack.name,),
            flags=_flags_of(cases),
            covers=_entities(fixture, cases),
        )


def _compared(
    fixture: Fixture, left: _Side, right: _Side, strictness: Strictness, allow_list: AllowList
) -> Iterator[StackFinding]:
    comparer = Comparer(left.stack.one_number_type or right.stack.one_number_type)
    doubts: dict[str, list[FixtureCase]] = defaultdict(list)
    unresolved: dict[str, list[FixtureCase]] = defaultdict(list)
    failed: list[FixtureCase] = []
    resolved = set()
    equal: set[tuple[int, int]] = set()
    for position, case in enumerate(fixture.cases, 1):
        one, another = left.answers.get(case.id), right.answers.get(case.id)
        if not (one and one.answer and another and another.answer):
            continue
        if one.resolved or another.resolved:
            resolved.add(case.flag)
        elif not case.expects_default:
            unresolved[case.flag].append(case)
        # Cases share their replies, and most pairs are equal whatever the context.
        if (pair := (id(one), id(another))) in equal:
            continue
        answers = _restored(one.answer, case), _restored(another.answer, case)
        names, in_doubt = comparer.compare(strictness.counted(answers[0]), strictness.counted(answers[1]), case.context)
        finding = _difference(fixture, position, names, (left, right), answers) if names else None
        if allow_list:
            # An entry also applies, and is not unused, if it is for fields that do not count in this run.
            every, _ = comparer.compare(answers[0].by_field(), answers[1].by_field(), case.context)
            whole = every != names and allow_list.applied_to(
                _difference(fixture, position, every, (left, right), answers)
            )
            finding = finding and (whole if whole and whole.rationales else allow_list.applied_to(finding))
        if finding:
            yield finding
        if in_doubt or one.answer.outcome == another.answer.outcome == NO_ANSWER:
            doubts["hidden" if in_doubt else "no-answer"].append(case)
        elif _failed(one) and _failed(another) and not _is_expected(case, one.answer, another.answer):
            failed.append(case)
        elif not _failed(one) and repr(one) == repr(another) and "[context." not in repr(one):
            equal.add(pair)
    never_resolved = unresolved.keys() - resolved
    # A flag that never resolved has one finding for all its cases.
    if failed := [case for case in failed if case.expects_default or case.flag not in never_resolved]:
        doubts["general-error"] = failed
    for why, cases in doubts.items():
        message = f"{_some_cases_were(cases, fixture)} not fully compared: {_WHY_IN_DOUBT[why]}."
        yield allow_list.applied_to(_doubt(fixture, why, message, cases, (left, right)))
    for flag in never_resolved:
        message = (
            f"Neither stack resolved the flag {flag}, so only code defaults were compared. Check its key and type, "
            'or mark its cases with "expectsDefault": true.'
        )
        yield allow_list.applied_to(
            _doubt(fixture, f"unresolved/{flag}", message, unresolved[flag], (left, right), flag)
        )


def _restored(answer: Answer, case: FixtureCase) -> Answer:
    if "[context." not in repr(answer):
        return answer
    return Answer._make(without_false_echoes(answer.by_field(), case.context).values())


def _is_expected(case: FixtureCase, *answers: Answer) -> bool:
    """Whether the errors are expected. Some providers have no better code than GENERAL for a missing flag."""
    return case.expects_default and all(answer.backend_failure in ("GENERAL", None) for answer in answers)


def _difference(
    fixture: Fixture,
    position: int,
    names: tuple[str, ...],
    sides: tuple[_Side, _Side],
    answers: tuple[Answer, Answer],
) -> StackFinding:
    case = fixture.cases[position - 1]
    left, right = (evidence(answer.by_field(), names) for answer in answers)
    what = f"{case.flag} for the context at {case.source}" if case.source else f"{case.id} (flag {case.flag})"
    return StackFinding(
        category="case",
        type="different",
        key=f"{fixture.name}/{case.id}",
        identity=(fixture.name, *sides[1].identity),
        message=f"The answers to {what} differ.",
        left=left,
        right=right,
        fields=names,
        flag=case.flag,
        stacks=tuple(side.stack.name for side in sides),
        covers=_entities(fixture, [case]),
        asked_with=case.context,
        context_kind=case.kind,
        context=shown_context(case.context, fixture.rules[case.flag])
        if case.kind and case.context is not None
        else None,
        public_key=_public_key(fixture, case, position),
    )


def _public_key(fixture: Fixture, case: FixtureCase, position: int) -> str | None:
    """Names a case by its line or position, if its id has a digest of a user's context or an address."""
    if case.source:
        file, _, line = case.source.rpartition(":")
        return f"{fixture.name}/{case.flag}/{file}#{line}"
    return f"{fixture.name}/case#{position}" if has_address(case.id) else None


def _doubt(
    fixture: Fixture,
    key: str,
    message: str,
    cases: list[FixtureCase],
    sides: tuple[_Side, _Side],
    flag: str | None = None,
) -> StackFinding:
    """Reports cases that could not be compared, with the first one's answers as evidence."""
    answers = (side.answers[cases[0].id].answer or Answer() for side in sides)
    left, right = (evidence(answer.by_field(), ("outcome", "value", "errorCode")) for answer in answers)
    return StackFinding(
        category="case",
        type="unknown",
        key=f"{fixture.name}/{key}",
        identity=sides[1].identity,
        message=message,
        left=left,
        right=right,
        flag=flag,
        flags=() if flag else _flags_of(cases),
        stacks=tuple(side.stack.name for side in sides),
        covers=_entities(fixture, cases),
    )


def _flags_of(cases: Sequence[FixtureCase]) -> tuple[str, ...]:
    return tuple(sorted({case.flag for case in cases}))


def _entities(fixture: Fixture, cases: Sequence[FixtureCase]) -> tuple[Entity, ...]:
    return tuple(("case", (fixture.name, case.id)) for case in cases)


def _some_cases_were(cases: Sequence[FixtureCase], fixture: Fixture) -> str:
    return f"{len(cases):,} of {len(fixture.cases):,} cases {'was' if len(cases) == 1 else 'were'}"

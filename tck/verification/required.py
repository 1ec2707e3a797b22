"""Checks `--require`, as a policy of one rule that tolerates no failure, and reports its shortfalls as problems."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from tck.core.capabilities import DECLARABLE, RESERVED
from tck.core.errors import SetupError, suggest
from tck.report.causes import causes_of
from tck.report.problems import Code, Problem, some_of
from tck.report.report import MANDATORY, Outcome, Report, ScenarioResult
from tck.suite.slices import Slice
from tck.verification.acceptance import judge_rule
from tck.verification.envelope_file import EnvelopeFile
from tck.verification.policy import PolicyRule

_DECLARED = ("declaration", "declared")


def required_tags(words: Iterable[str]) -> tuple[str, ...]:
    """Normalises the values of `--require`. The @ may be left out, since it is special in PowerShell."""
    stripped = (str(word).strip() for word in words)
    return tuple(dict.fromkeys(word if word == MANDATORY else "@" + word.removeprefix("@") for word in stripped))


def check_required(report: Report, required: Sequence[str], file: EnvelopeFile) -> Iterator[Problem]:
    if not required:
        return
    _refuse_unknown_tags(report, required)
    wanted = frozenset(required) - {MANDATORY}
    rule = PolicyRule(Slice("", lambda it: not it.tags or not wanted.isdisjoint(it.tags), wanted), None, None)
    (covered, *_), shortfalls = judge_rule(rule, (), report, causes_of(report.results))
    asked = {tag for r in covered if r.outcome.ran or r.outcome is Outcome.NOT_TESTED for tag in _tags_of(r)}
    # A capability of which nothing ran gets one problem for all its scenarios.
    never_asked = [tag for tag in required if tag not in asked]
    for tag in never_asked:
        yield file.problem(Code.REQUIRED_NOT_RUN, _DECLARED, f"No {tag} scenario ran: {_why_not_run(report, tag)}.")
    for shortfall in shortfalls:
        if shortfall.name != "not-asked":
            yield from (_problem_of(result, wanted) for result in shortfall.results)
        elif ids := [result.id for result in shortfall.results if set(never_asked).isdisjoint(_tags_of(result))]:
            yield file.problem(Code.REQUIRED_NOT_RUN, _DECLARED, f"{some_of(ids)} did not run: {shortfall.reason}.")


def _refuse_unknown_tags(report: Report, required: Sequence[str]) -> None:
    groups = report.by_capability()
    for tag in required:
        if tag in RESERVED and tag not in groups:
            raise SetupError(f"--require {tag}: it is reserved, and no scenario of this report carries it.")
        if tag not in (MANDATORY, *DECLARABLE, *groups, *report.envelope.declaration.declared):
            known = {MANDATORY, *DECLARABLE, *(group for group in groups if group.startswith("@"))}
            raise SetupError(f"--require {tag}: there is no such capability.{suggest(tag, known)}")


def _tags_of(result: ScenarioResult) -> Sequence[str]:
    return result.scenario.tags or (MANDATORY,)


def _problem_of(result: ScenarioResult, wanted: frozenset[str]) -> Problem:
    """Reports a covered scenario that was not tested, or that failed."""
    subject = f"{result.id} ({', '.join(sorted(wanted.intersection(result.scenario.tags))) or MANDATORY})"
    if result.outcome is Outcome.NOT_TESTED:
        hint = "`tck show` says why. Ask for a run that tests it."
        return Problem(Code.REQUIRED_NOT_TESTED, f"{subject} was not tested.", result.stream_line, hint)
    known = ", as a known deviation says" * (result.outcome is Outcome.KNOWN_DEVIATION)
    return Problem(Code.REQUIRED_FAILED, f"{subject} failed{known}.", result.stream_line)


def _why_not_run(report: Report, tag: str) -> str:
    if tag not in report.by_capability():
        return "the report's suite has none"
    if tag in report.inexpressible:
        return report.inexpressible[tag]
    if tag == MANDATORY:
        return "all were skipped"
    return "it is declared, not examined" if tag in report.envelope.declaration.declared else "it is not declared"

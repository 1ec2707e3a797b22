"""Does the evidence bear out the declaration, and what the consumer requires?"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from tck.core.capabilities import DECLARABLE, RESERVED
from tck.core.errors import SetupError, suggest
from tck.report.problems import Code, Problem
from tck.report.report import MANDATORY, Outcome, Report, was_gated
from tck.suite.scenarios import Scenario, missing_capabilities
from tck.verification.envelope_file import EnvelopeFile

_DECLARED = ("declaration", "declared")


def check_declaration(report: Report, scenarios: Iterable[Scenario], file: EnvelopeFile) -> Iterator[Problem]:
    carried = {tag for scenario in scenarios for tag in scenario.tags}
    for position, tag in enumerate(report.envelope.declaration.declared):
        place = (*_DECLARED, position)
        if tag in report.inexpressible:
            message = f"{tag} is declared, but it cannot be: {report.inexpressible[tag]}."
            yield file.problem(Code.INEXPRESSIBLE_DECLARED, place, message)
        elif tag not in carried:
            yield file.problem(Code.DECLARED_WITHOUT_SCENARIO, place, f"{tag} is declared, but no scenario carries it.")


def check_gate(report: Report) -> Iterator[Problem]:
    declared = frozenset(report.envelope.declaration.declared)
    suite_results = [result for result in report.results if not result.scenario.is_extension]
    suite_tags = {tag for result in suite_results for tag in result.scenario.tags}
    gaps = {frozenset(result.missing) for result in suite_results if result.missing}
    for result in report.results:
        missing = result.missing
        if result.scenario.is_extension:
            # A run leaves out a tag that admitted no suite scenario. Had these admitted one, they would be declared.
            omitted = missing_capabilities(result.scenario, declared, suite_tags)
            missing = omitted if omitted and any(gap.issubset(omitted) for gap in gaps) else ()
        elif result.outcome is Outcome.SKIPPED and report.inexpressible.keys().isdisjoint(result.scenario.tags):
            why = f"it needs only {', '.join(result.scenario.tags)}" if result.scenario.tags else "it is mandatory"
            message = f"{result.id} was skipped, and the declaration does not explain it: {why}."
            yield Problem(Code.SKIP_UNEXPLAINED, message, result.stream_line)
        if missing and not was_gated(result.steps):
            message = f"{result.id} ran, but the declaration lacks {', '.join(missing)}."
            yield Problem(Code.UNDECLARED_RAN, message, result.stream_line)


def unexamined(report: Report) -> tuple[str, ...]:
    """An adopter's own scenario is no evidence for a capability."""
    examined = {tag for r in report.results if r.outcome.ran and not r.scenario.is_extension for tag in r.scenario.tags}
    return tuple(sorted(set(report.envelope.declaration.declared) - examined))


def required_tags(words: Iterable[str]) -> tuple[str, ...]:
    """The @ may be left out, as PowerShell makes one do."""
    stripped = (str(word).strip() for word in words)
    tags = tuple(dict.fromkeys(word if word == MANDATORY else "@" + word.removeprefix("@") for word in stripped))
    for tag in RESERVED.intersection(tags):
        raise SetupError(f"--require {tag}: it is reserved, and no scenario carries it.")
    return tags


def check_required(report: Report, required: Sequence[str], file: EnvelopeFile) -> Iterator[Problem]:
    """A known deviation is still a failure, and nothing that a report says about itself can make a pass."""
    groups = report.by_capability()
    wanted = {MANDATORY, *required} if required else set()
    for tag in required:
        if tag not in (MANDATORY, *DECLARABLE, *groups, *report.envelope.declaration.declared):
            known = {MANDATORY, *DECLARABLE, *(group for group in groups if group.startswith("@"))}
            raise SetupError(f"--require {tag}: there is no such capability.{suggest(tag, known)}")
        if not any(result.outcome.ran or result.outcome is Outcome.NOT_TESTED for result in groups.get(tag, ())):
            why = _why_not_run(report, tag) if tag in groups else "the report's suite has none"
            yield file.problem(Code.REQUIRED_NOT_RUN, _DECLARED, f"No {tag} scenario ran: {why}.")
    for result in report.results:
        demanded = ", ".join(sorted(wanted.intersection(result.scenario.tags or (MANDATORY,))))
        if result.scenario.is_extension or not demanded:
            continue
        if result.outcome.is_failure:
            known_deviation = ", as a known deviation says" * (result.outcome is Outcome.KNOWN_DEVIATION)
            yield Problem(
                Code.REQUIRED_FAILED, f"{result.id} ({demanded}) failed{known_deviation}.", result.stream_line
            )
        elif result.outcome is Outcome.NOT_TESTED:
            message = f"{result.id} ({demanded}) was not tested, because the backend lacks a flag."
            yield Problem(Code.REQUIRED_NOT_TESTED, message, result.stream_line, "Ask for a run with that flag.")


def _why_not_run(report: Report, tag: str) -> str:
    if tag in report.inexpressible:
        return report.inexpressible[tag]
    if tag == MANDATORY:
        return "all were skipped"
    return "it is declared, not examined" if tag in report.envelope.declaration.declared else "it is not declared"

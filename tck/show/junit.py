"""Renders reports as JUnit XML, with a test suite for each.

A JUnit reader shows green unless it finds a failure or an error, so everything inconclusive is written as an error.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from tck.core.failure import NOT_TESTED_BECAUSE
from tck.output.document import one_line, printable
from tck.report.report import Outcome, Report
from tck.report.summary import attempts_in_words, unexamined_note
from tck.show.render import headline, marked_label, reasons_for_status, status_sentence, suite_of
from tck.show.result import ReportStatus, ShownReport, ShownReports, ShownScenario

_ELEMENTS = {
    Outcome.FAILED: "failure",
    Outcome.KNOWN_DEVIATION: "failure",
    Outcome.UNSTEADY: "error",
    Outcome.NOT_TESTED: "error",
    Outcome.DECLINED: "skipped",
    Outcome.INEXPRESSIBLE: "skipped",
    Outcome.SKIPPED: "skipped",
}


def to_junit(all_shown: ShownReports) -> str:
    root = Element("testsuites", name="provider-tck")
    root.extend([_suite(shown) for shown in all_shown.reports])
    _count(root)
    del root.attrib["skipped"]  # JUnit's schema has it only on a single suite.
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _suite(shown: ShownReport) -> Element:
    suite = Element("testsuite", name=one_line(marked_label(shown)))
    properties = SubElement(suite, "properties")
    for key, value in _properties(shown):
        SubElement(properties, "property", name=key, value=one_line(value))
    report = shown.report
    if shown.status is not ReportStatus.VERIFIED:
        element = "failure" if shown.status is ReportStatus.UNSOUND else "error"
        _mark(
            _case(suite, "verification"),
            element,
            shown.status,
            status_sentence(shown),
            "\n".join(reasons_for_status(shown)),
        )
    elif report and not any(r.outcome.ran and not r.scenario.is_extension for r in report.results):
        _mark(_case(suite, "verification"), "error", "nothing examined", "No scenario of the suite ran.")
    if report:
        for scenario in shown.scenarios:
            _scenario(suite, scenario, report, is_trusted=shown.status is not ReportStatus.UNSOUND)
    _count(suite)
    return suite


def _properties(shown: ShownReport) -> Iterator[tuple[str, str]]:
    yield from (("verification", shown.status), ("suite", suite_of(shown)))
    if envelope := shown.verification.envelope:
        yield "provider", f"{envelope.provider.name} {envelope.provider.version or ''}".rstrip()
        yield "language", envelope.provider.language
        yield "sdk", f"{envelope.sdk.name} {envelope.sdk.version}"
        yield "declared", " ".join(envelope.declaration.declared)
    if shown.report:
        yield "assessment", headline(shown).text
        yield from shown.report.provenance().items()
        if note := unexamined_note(shown.report):
            yield "not examined", note
    if shown.verification.unexamined:
        yield "declared, not examined", " ".join(shown.verification.unexamined)


def _scenario(suite: Element, scenario: ShownScenario, report: Report, *, is_trusted: bool) -> None:
    result = scenario.result
    case = _case(suite, result.id, sum(step.seconds for step in result.steps))
    if result.outcome is not Outcome.PASSED:
        known = report.envelope.known_deviations or ()
        reason = "; ".join(known[n].summary for n in result.deviations if result.outcome is Outcome.KNOWN_DEVIATION)
        reason = reason or ", ".join((result.message or result.status.name).splitlines())
        _mark(
            case,
            "skipped" if result.beyond else _ELEMENTS[result.outcome],
            result.outcome,
            reason if reason.startswith(NOT_TESTED_BECAUSE) else f"{result.outcome}: {reason}",
            _steps_and_message(scenario),
        )
    elif not is_trusted:
        _mark(case, "skipped", ReportStatus.UNSOUND, "It claims to have passed, in a report that failed verification.")


def _steps_and_message(scenario: ShownScenario) -> str:
    """Returns the steps up to the one that failed or skipped, its message, and any attempts."""
    result = scenario.result
    lines = [result.scenario.name]
    if result.is_coarse:
        lines += [f"  {step.keyword} {step.text}" for step in result.scenario.steps]
    for step in result.steps:
        if step.step:
            lines.append(f"  {step.step.keyword} {step.step.text}")
        if step is result.decisive_step:
            break
    graded = (
        [f"level: {scenario.result.failure_level}", f"harm: {scenario.harm}", f"cause: {scenario.cause}"]
        if scenario.harm
        else []
    )
    return "\n".join([*lines, result.message or result.status.name, *graded, attempts_in_words(result)]).rstrip()


def _case(suite: Element, name: str, seconds: float = 0) -> Element:
    return SubElement(suite, "testcase", classname=suite.attrib["name"], name=one_line(name), time=f"{seconds:.3f}")


def _mark(case: Element, element: str, kind: str, message: str, text: str = "") -> None:
    SubElement(case, element, type=str(kind), message=one_line(message)).text = printable(text)


def _count(parent: Element) -> None:
    found = Counter(element.tag for element in parent.iter())
    for attribute, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        parent.set(attribute, str(found[tag]))
    parent.set("time", f"{sum(float(case.attrib['time']) for case in parent.iter('testcase')):.3f}")

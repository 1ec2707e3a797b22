from dataclasses import replace

from tck.report.report import Gap, Outcome
from tck.show.matrix import line_up
from tck.show.render import headline
from tck.show.result import ShownReport
from tck.suite.requirements import Level

from support.showing import DEVIATING, FAILED, UNSTEADY, showing


def report(kind):
    return showing(kind).reports[0].verification.report


def cells(matrix, name):
    return next(group.cells for group in matrix.groups if group.name == name)


def states(matrix, key):
    return [cell.state for cell in next(row for row in matrix.rows if row.key == key).cells]


def test_a_scenario_has_one_row_with_each_reports_outcome():
    matrix = line_up([report("clean"), report("flawed"), report("java"), None])
    assert states(matrix, FAILED) == [Outcome.PASSED, Outcome.FAILED, Gap.NOT_IN_SUITE, Gap.NO_RESULTS]
    assert states(matrix, DEVIATING)[1] is Outcome.KNOWN_DEVIATION
    assert len(matrix.rows) == len(report("clean").results) + len(report("java").results)


def test_a_capability_stands_as_its_most_worrying_scenario_does():
    matrix = line_up([report("clean"), report("flawed"), report("java"), None])
    assert matrix.groups[0].name == "mandatory"
    assert [cell.state for cell in cells(matrix, "mandatory")] == ["passed", "failed", "passed", "no results"]
    assert [cell.state for cell in cells(matrix, "@large-integers")][:3] == ["passed", "not tested", "inexpressible"]


def test_declined_withheld_and_unexamined_capabilities_differ():
    matrix = line_up([report("flawed")])
    found = {tag: cells(matrix, tag)[0] for tag in ("@events", "@numeric-coercion", "@stale")}
    assert {tag: (cell.state, cell.withheld) for tag, cell in found.items()} == {
        "@events": (Outcome.DECLINED, False),
        "@numeric-coercion": (Outcome.DECLINED, True),
        "@stale": (Gap.NOT_EXAMINED, False),
    }


def test_a_capability_that_a_suite_lacks_is_not_declined():
    whole = report("clean")
    smaller = replace(whole, results=tuple(r for r in whole.results if "@object" not in r.scenario.tags))
    assert [cell.state for cell in cells(line_up([whole, smaller]), "@object")] == ["passed", "not in that suite"]


def test_different_questions_under_one_id_do_not_share_a_row():
    old = report("clean")
    changed = [replace(r, scenario=replace(r.scenario, fingerprint="new")) for r in old.results if r.id == FAILED]
    matrix = line_up([old, replace(old, results=tuple(changed))])
    assert states(matrix, FAILED) == [Outcome.PASSED, Gap.NOT_IN_SUITE]
    assert states(matrix, f"{FAILED}~2") == [Gap.NOT_IN_SUITE, Outcome.PASSED]


def test_an_unsteady_scenario_of_any_level_keeps_the_headline_from_being_green():
    [shown] = showing("unsteady").reports
    results = tuple(replace(r, level=Level.SHOULD) if r.id == UNSTEADY else r for r in shown.report.results)
    verification = shown.verification.model_copy(update={"report": replace(shown.report, results=results)})
    lowered = ShownReport(label="lowered", verification=verification)
    assert (lowered.assessment.meets_every_must, headline(lowered).tone) == (True, "doubt")


def test_a_passing_copy_does_not_hide_a_failure():
    [failed], [passed] = ([r for r in report(kind).results if r.id == FAILED] for kind in ("flawed", "clean"))
    matrix = line_up([replace(report("flawed"), results=(failed, passed))])
    assert [[cell.state for cell in row.cells] for row in matrix.rows] == [[Outcome.FAILED], [Outcome.PASSED]]

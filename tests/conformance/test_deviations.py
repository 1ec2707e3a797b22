import pytest

from support.adoptions import adoption, run_one, suite_folder

WRONG_STRING = """
class Provider(ReferenceProvider):
    def convert(self, value, type):
        return "wrong" if type == "string" else value
"""


@pytest.mark.parametrize(
    ("deviation", "expect", "exit", "said"),
    [
        ('scenarios=["gherkin/two/string"]', False, 1, None),
        ('scenarios=["gherkin/two/string"]', True, 0, None),
        ('scenarios=["gherkin/*/s*", "core/errors/*", "*/empty-list"]', True, 0, None),
        ("", True, 1, None),
        ('scenarios=["gherkin/two"]', True, 1, "gherkin/two/boolean, which now passes"),
        ('scenarios=["gherkin/two"], intermittent=True', True, 0, None),
        ('scenarios=["gherkin/two/string", "gherkin/two/bolean"]', True, 1, "Did you mean gherkin/two/boolean?"),
        ('scenarios=["gherkin/two/string", "cor/errors/*"]', True, 1, "matches no scenario"),
    ],
)
def test_only_exactly_the_expected_failures_exit_0(tmp_path, deviation, expect, exit, said):
    target = adoption(tmp_path, WRONG_STRING, known_deviations=f'[KnownDeviation("Wrong text", {deviation})]')
    run = run_one(target, suite=suite_folder(tmp_path), expect_deviations=expect)
    assert run.exit_code == exit
    assert [said in problem for problem in run.verdict.outdated] == ([True] if said else [])
    assert [result.status.name for result in run.report.results] == ["PASSED", "FAILED"]

"""An extension that names a flag which the suite does not seed."""

import pytest

from support import write
from support.adoptions import adoption, outcomes, run_one
from support.commands import invoke

SILENT = """
from openfeature.flag_evaluation import FlagResolutionDetails
class Provider(ReferenceProvider):
    def resolve_string_details(self, flag_key, default_value, evaluation_context=None):
        return FlagResolutionDetails(default_value)
"""
OWN_FLAG = """
from openfeature.flag_evaluation import FlagResolutionDetails
class Provider(ReferenceProvider):
    def resolve_string_details(self, flag_key, default_value, evaluation_context=None):
        return FlagResolutionDetails("blue")
"""
VALUE = 'Then the resolved details value should be "{}"'.format
NOT_FOUND = 'Then the error-code should be "FLAG_NOT_FOUND"'


def asking(key):
    return f'Given a String-flag with key "{key}" and a default value "grey"\nWhen the flag was evaluated with details'


def run_extension(folder, code, *steps):
    write(folder / "mine/colour.feature", "\n".join(["Feature: F", "Scenario: S", "Given a stable provider", *steps]))
    write(folder / "mine/steps.py", 'from behave import given\n@given("my flags")\ndef mine(context): pass')
    return run_one(adoption(folder, code, extensions='"mine"'), suite="core", partial=True, only=["extensions/*"])


@pytest.mark.parametrize("code", ["", SILENT], ids=["correct", "silent"])
def test_it_is_a_mistake_in_the_scenario(tmp_path, code):
    run = run_extension(tmp_path, code, asking("strng-flag"), VALUE("hi"))
    assert run.exit_code == 2
    assert "colour.feature:4: nobody seeds the flag strng-flag" in str(run.error) and "mean string-flag" in str(
        run.error
    )


def test_expecting_one_flag_to_be_missing_does_not_cover_another(tmp_path):
    run = run_extension(tmp_path, "", asking("gone"), NOT_FOUND, asking("colour"), VALUE("blue"))
    assert run.exit_code == 2 and "nobody seeds the flag colour" in str(run.error)
    found = invoke("suite", "check", tmp_path / "mine", "--format", "json").json["remarks"]
    assert [remark["line"] for remark in found if remark["code"] == "missing-flag"] == [7]


@pytest.mark.parametrize(
    ("code", "steps", "outcome"),
    [
        ("", [asking("colour"), VALUE("grey"), NOT_FOUND], "passed"),
        ("", [asking("colour"), VALUE("grey")], "passed"),
        (SILENT, [asking("colour"), NOT_FOUND], "failed"),
        (SILENT, [asking("colour"), 'Then the reason should be "ERROR"'], "failed"),
        (OWN_FLAG, [asking("colour"), VALUE("blue")], "passed"),
        (OWN_FLAG, [asking("colour"), VALUE("red")], "failed"),
        ("", ["Given my flags", asking("colour"), VALUE("blue")], "failed"),
    ],
    ids=range(7),
)
def test_it_is_judged_if_the_flag_is_meant_to_be_missing_or_may_come_from_elsewhere(tmp_path, code, steps, outcome):
    assert list(outcomes(run_extension(tmp_path, code, *steps)).values()) == [outcome]

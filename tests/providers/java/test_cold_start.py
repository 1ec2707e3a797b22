"""A deadline that a provider misses is excused only if the JVM was measured to be loading classes."""

import pytest

from support.adoptions import outcomes, run_one, suite_folder
from support.languages import flawed_target


@pytest.mark.parametrize(
    ("flaw", "first"), [("MissesItsFirstDeadlineWhileLoadingClasses", "passed"), ("MissesItsFirstDeadline", "failed")]
)
def test_the_first_evaluation_of_each_jvm_fails(tmp_path, flaw, first):
    run = run_one(flawed_target(tmp_path, "java", flaw), suite=suite_folder(tmp_path))
    assert list(outcomes(run).values()) == [first, "passed"]
    assert ("starting up" in (run.report.results[0].excused_because or "")) is (first == "passed")

"""A deadline that a provider misses is excused only if the JVM was measured to be loading classes."""

import pytest

from support import write
from support.adoptions import outcomes, run_one, suite_folder
from support.drivers import target
from support.languages import correct_driver


@pytest.mark.parametrize(
    ("flaw", "first"), [("MissesItsFirstDeadlineWhileLoadingClasses", "passed"), ("MissesItsFirstDeadline", "failed")]
)
def test_the_first_evaluation_of_each_jvm_fails(tmp_path, flaw, first):
    driver = correct_driver("java", write(tmp_path / "flaw", flaw))
    run = run_one(target(tmp_path, cold=driver), suite=suite_folder(tmp_path))
    assert list(outcomes(run).values()) == [first, "passed"]

"""Releases of one published provider fail where their bugs are, and stop failing where each was fixed."""

import pytest

import tck

from support import EXAMPLES, ROOT, require, write
from support.adoptions import failures, run_one

ABSENT_METADATA = "extended/faults/what-is-optional-or-unknown-in-a-reply-makes-no-difference/no_metadata"
ABSENT_VALUE = "extended/faults/a-reply-without-a-value-means-the-code-default"
ERROR_PAGE = "extended/faults/an-error-page-is-the-backends-failure-and-passes/500"
ABSENT_VARIANT = "extended/faults/what-is-optional-or-unknown-in-a-reply-makes-no-difference/no_variant"
SOUND = "extended/faults/a-reply-that-is-no-use-ends-in-an-error-code-and-passes/a_broken_body"

FACTORY = """
from openfeature.contrib.provider.ofrep import OFREPProvider
provider = lambda endpoint: OFREPProvider(endpoint.url("ofrep"))
"""
ADOPTION = """
from tck import Adoption, Driver, KnownDeviation
from tck.backends import Embedded
# The deviation saves a repeat of each failure in a new process.
known = [KnownDeviation("Its bugs", scenarios=["extended/faults"], intermittent=True)]
ofrep = Adoption("ofrep", Embedded(), Driver.python({python!r}, "factory.py:provider"), known_deviations=known)
"""


@pytest.mark.parametrize(
    ("environment", "version", "failing"),
    [
        (".venvs/ofrep-0.1.1", "0.1.1", {ABSENT_METADATA, ABSENT_VALUE, ERROR_PAGE, ABSENT_VARIANT}),
        (".venvs/ofrep-0.2.0", "0.2.0", {ABSENT_VALUE, ERROR_PAGE, ABSENT_VARIANT}),
        (".venv", "0.3.0", {ABSENT_VARIANT}),
    ],
)
def test_each_ofrep_release_fails_only_where_its_bugs_are(tmp_path, environment, version, failing):
    python = ROOT / environment / "bin/python"
    require(python.exists(), environment)
    write(tmp_path / "factory.py", FACTORY)
    target = write(tmp_path / "conformance.py", ADOPTION.format(python=str(python)))
    run = run_one(target, partial=True, only=[ABSENT_METADATA, ABSENT_VALUE, ERROR_PAGE, ABSENT_VARIANT, SOUND])
    assert (run.report.envelope.provider.version, set(failures(run))) == (version, failing)


def test_without_its_base_context_launchdarkly_is_not_blamed_for_needing_a_targeting_key(tmp_path):
    source = (EXAMPLES / "launchdarkly.py").read_text().replace('context=EvaluationContext("provider-tck"),', "")
    source = source.replace('declaration="', f'declaration="{EXAMPLES}/')
    run = run_one(write(tmp_path / "bare.py", source), partial=True, only="core/targeting/no-context-is-a-miss")
    assert run.report is None
    assert "needs a targeting key, which the spec allows" in str(run.error)


def test_the_in_process_examples_fail_exactly_where_they_say_so():
    targets = [EXAMPLES / f"{name}.py" for name in ("in_memory", "env_var", "flagd_file")]
    result = tck.run(targets, suite="core", expect_deviations=True, jobs=2)
    assert result.exit_code == 0
    assert {run.name: (run.report.envelope.provider.version, len(failures(run))) for run in result.runs} == {
        "in-memory": ("0.10.0", 6),
        "env-var": ("0.1.1", 12),
        "flagd-file": ("0.6.1", 4),  # Two are of its extensions.
    }

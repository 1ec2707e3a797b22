"""An error that nobody expected is no evidence, whatever its code."""

import json
from pathlib import Path

import pytest

from support import write
from support.adoptions import adoption
from support.commands import invoke

ERRING = """
from openfeature.exception import ErrorCode, OpenFeatureError
class Provider(ReferenceProvider):
    def resolve(self, type, key, default, context):
        if os.environ.get("CODE") and not (context and context.targeting_key == "user-0"):
            raise OpenFeatureError(ErrorCode[os.environ["CODE"]], "a proxy's page")
        return super().resolve(type, key, default, context)
"""


@pytest.fixture(params=["PARSE_ERROR", "FLAG_NOT_FOUND"], autouse=True)
def erring(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CODE", request.param)
    adoption(tmp_path, ERRING, capabilities="()")


@pytest.mark.parametrize(("expects_default", "status"), [(False, 3), (True, 0)])
def test_equivalence_and_capture_count_it_only_where_it_was_expected(expects_default, status):
    question = {"flag": "string-flag", "type": "string", "default": "none", "expectsDefault": expects_default}
    cases = [{"id": n, "context": {"targetingKey": f"user-{n}"}, **question} for n in range(10)]
    fixtures = ("--fixtures", write(Path("fixture.json"), json.dumps({"cases": cases})))
    assert invoke("equivalence", "conformance.py", "conformance.py", *fixtures, "--out", "out").code == status
    assert invoke("capture", "conformance.py", *fixtures, "-o", "capture.json").code == status


def test_compare_and_gate_cannot_tell():
    for folder in ("before", "after"):
        assert invoke("run", "conformance.py", "--suite", "core", "--report-dir", folder).code == 1
    assert invoke("baseline", "before/mine.json", "-o", "baseline.json").code == 0
    write(Path("budget.toml"), 'calibrated = true\n[[rule]]\nslice = "all"\nmax_regressions = 0\n')
    assert invoke("compare", "before/mine.json", "after/mine.json").code == 3
    assert invoke("gate", "after/mine.json", "--baseline", "baseline.json", "--budget", "budget.toml").code == 3

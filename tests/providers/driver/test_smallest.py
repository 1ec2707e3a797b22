"""The manual's smallest driver gets a green run of what it can ask, and all else is put down to it."""

import json
import re
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from tck.core.adoption import Driver
from tck.core.errors import MissingFeatures
from tck.core.failure import NOT_TESTED_BECAUSE
from tck.core.observations import Context, Request
from tck.core.values import instant
from tck.report.assessment import assess
from tck.suite.loading import load_suite
from tck.suite.needs import features_needed
from tck.verification.verifying import verify

from support import ROOT, write
from support.adoptions import run_one
from support.commands import invoke
from support.drivers import begin, harness_for, target
from support.reports import Forgery
from support.schemas import conforming
from support.verifying import edit_attachment, stop_at_gate

PAGE = re.search(r"```python\n(# driver.py\n.*?)```", (ROOT / "docs/protocols.md").read_text(), re.DOTALL)[1]
OFREP = 'OFREPProvider(request["endpoint"]["urls"]["ofrep"], timeout=2)'
# The provider is the reference, and the module is its backend.
REFERENCE = """
from tck.providers.driver.protocol import flags_from_json
from tck.reference.provider import ReferenceProvider, Store

store = Store()
make = lambda: ReferenceProvider(store)
HANDLERS |= {{
    "hello": lambda request: hello(request) | {{"exports": ["seed", "stop", "start"], "features": {features}}},
    "seed": lambda request: store.seed(flags_from_json(request)),
    "stop": lambda request: store.stop(),
    "start": lambda request: store.start(),
}}
{more}
for line in sys.stdin:"""
DROPPING = """
def drop(request):
    global provider
    api.clear_providers()
    del provider

HANDLERS["shutdown"] = drop
"""


def smallest(folder, more="", features=()):
    text = PAGE.replace(OFREP, "make()").replace("from openfeature.contrib.provider.ofrep import OFREPProvider", "")
    text = text.replace("for line in sys.stdin:", REFERENCE.format(features=list(features), more=more))
    return Driver([sys.executable, str(write(folder / "driver.py", text))])


@pytest.fixture(scope="module")
def core(tmp_path_factory):
    """A run of the core suite, and its report's path."""
    folder = tmp_path_factory.mktemp("smallest")
    done = invoke("run", target(folder, small=smallest(folder)), "--suite", "core", "--report-dir", folder)
    return done, folder / "small.json"


def test_the_full_suite_is_green_and_asks_what_driver_check_says(tmp_path):
    conformance = target(tmp_path, small=smallest(tmp_path))
    run = run_one(conformance)
    results, stopped = run.report.results, run.report.beyond("driver")
    assert run.exit_code == 0 and not run.report.untested and not any(r.outcome.is_failure for r in results)
    assert not any(result.observations for result in stopped), "A step is missing from tck/suite/needs.py."
    # Only Java has interrupts, so elsewhere an interrupted caller is an ordinary one.
    assert [r.id for r in results if r.outcome.ran and features_needed(r.scenario) - {"interrupted"}] == []
    assert {"@events", "@hooks", "@clean-shutdown"}.isdisjoint(run.report.envelope.declaration.declared)
    assert assess(run.report).meets_every_must

    [driver] = conforming(invoke("driver", "check", conformance, "--format", "json").json, "driver-check")["drivers"]
    reach = driver["reach"]
    assert (driver["exit"], driver["features"]["working"]) == (0, ["core"])
    assert reach["total"] - reach["admitted"] == len(stopped) == sum(step["scenarios"] for step in reach["next"])
    assert reach["admitted"] == sum(result.outcome in ("passed", "declined") for result in results)


def test_every_view_says_that_the_driver_is_why(core):
    done, report = core
    count = sum(scenario["outcome"] == "not tested" for scenario in scenarios_of(report))
    assert done.code == 0 and count and invoke("verify", report).code == 0
    for text in (done.out, invoke("show", report).out, invoke("show", report, "--format", "html").out):
        assert f"its driver cannot ask {count}" in text and "its driver lacks features: " in " ".join(text.split())
    junit = ElementTree.fromstring(invoke("show", report, "--format", "junit").out)
    assert (junit.get("errors"), junit.get("failures"), junit[0].get("skipped")) == ("0", "0", str(count))
    assert "(no name)" not in report.read_text()


def scenarios_of(report):
    return invoke("show", report, "--format", "json").json["reports"][0]["scenarios"]


@pytest.mark.parametrize("required", ["mandatory", "@events"])
def test_what_was_not_asked_meets_no_requirement(core, required):
    done = invoke("verify", core[1], "--require", required)
    assert done.code != 0 and "was not tested" in done.out


@pytest.mark.parametrize(("slice", "is_met"), [("@object", True), ("@stale", False), ("level:must", False)])
def test_a_policy_is_met_only_by_what_was_asked(core, tmp_path, slice, is_met):
    policy = write(tmp_path / "policy.toml", f'suites = ["core"]\n[[rule]]\nslice = "{slice}"\n')
    done = invoke("verify", core[1], "--policy", policy)
    assert (done.code == 0, "its driver lacks" in done.out) == (is_met, not is_met), done


def test_its_reports_can_be_gated_and_compared(core):
    assert invoke("gate", core[1], "--baseline", core[1], "--no-regressions").code == 0
    assert invoke("compare", core[1], core[1]).code == 0


def test_a_report_cannot_put_down_to_the_driver_what_needs_no_feature(core, tmp_path):
    forged = Forgery.of(core[1])
    case = forged.cases("core/evaluation/a-flag-resolves-to-its-value")[0]
    stop_at_gate(forged, case)
    case.results[0]["message"] = f"{NOT_TESTED_BECAUSE}the driver cannot report events."
    facts = next(one for one in case.all("attachment") if "scenario" in one["mediaType"])
    edit_attachment(facts, lacksAWitness=True, missingFeatures=["events"])
    report = verify(forged.save(tmp_path)).report
    assert len(report.untested) == 1 and assess(report).meets_every_must is None


def test_discovery_writes_no_deviation_and_claims_nothing_that_it_cannot_see(tmp_path):
    conformance = target(tmp_path, small=f"{smallest(tmp_path)!r}, declaration='small.toml'")
    done = invoke("run", conformance, "--suite", "core", "--discover", "--write", "--format", "json")
    [draft] = done.json["adoptions"]
    reasons = {one["capability"]: one["reason"] for one in draft["leftOut"]}
    assert (done.code, draft["deviations"]) == (0, []) and "@targeting" in draft["capabilities"]
    assert all("the driver lacks" in reasons[tag] for tag in ("@events", "@lifecycle"))
    assert run_one(conformance, suite="core").exit_code == 0


def test_a_wrong_provider_still_fails_and_a_hang_is_timed_by_the_parent(tmp_path):
    wrong = """
class Wrong(ReferenceProvider):
    def resolve(self, type, key, *more):
        __import__("time").sleep(60 * (key == "string-zero-flag"))
        return super().resolve(type, "wrong-flag", *more)
make = lambda: Wrong(store)"""
    conformance = target(tmp_path, small=f"{smallest(tmp_path, wrong)!r}, timeouts=Timeouts(call=1)")
    run = run_one(conformance, partial=True, only=["core/evaluation/a-flag-resolves-*/string*"])
    assert run.exit_code == 1 and {"wrong-value", "crash"} <= {result.harm for result in run.report.results}


def test_a_provider_that_was_dropped_is_never_called_again(tmp_path):
    conformance = target(tmp_path, small=smallest(tmp_path, DROPPING, ["drop"]))
    run = run_one(conformance, suite="core")
    found = {result.id.rpartition("/")[2]: result for result in run.report.results}
    assert run.exit_code == 0 and found["shutdown-ends-promptly-without-a-backend"].outcome == "passed"
    assert found["a-second-shutdown-is-harmless"].missing_features == ("shutdown",)
    with harness_for(smallest(tmp_path, DROPPING, ["drop"])) as harness:
        assert begin(harness, tmp_path).shutdown().seconds > 0
        with pytest.raises(MissingFeatures, match="after its shutdown"):
            harness.evaluate([Request("string-flag", "string", "")])


def test_values_are_plain_json_both_ways_and_come_one_at_a_time(tmp_path):
    echoing = """
HANDLERS["evaluate"] = lambda request: [
    {"value": 10, "variant": json.dumps(request["requests"]), "metadata": {"$a": 1.0}}
]"""
    with harness_for(smallest(tmp_path, echoing)) as harness:
        request = Request("any", "float", 7.0, Context(None, {"price": {"$float": 2.0}}))
        first, second = begin(harness, tmp_path).evaluate([request, Request("any", "integer", 7)])
        [sent] = json.loads(first.variant)
        assert repr([sent["default"], sent["context"]]) == "[7.0, {'attributes': {'price': {'$float': 2.0}}}]"
        assert repr([first.value, second.value, first.metadata]) == "[10.0, 10, {'$a': 1.0}]"
        for value in (instant("2024-01-01"), [float("inf")], 2**53):
            with pytest.raises(MissingFeatures, match="tagged"):
                harness.evaluate([Request("any", "string", "", Context(None, {"odd": value}))])


@pytest.mark.parametrize(("language", "outcome"), [("kotlin", "not tested"), ("ruby", "passed")])
def test_an_interruption_is_needed_only_where_the_language_has_them(tmp_path, language, outcome):
    driver = smallest(tmp_path, f"greet = hello\nhello = lambda request: greet(request) | {{'language': {language!r}}}")
    [scenario] = [one for one in load_suite("full").scenarios if features_needed(one) == {"interrupted"}]
    [result] = run_one(target(tmp_path, small=driver), partial=True, only=[scenario.id]).report.results
    assert result.outcome == outcome


def test_pytest_skips_what_the_driver_cannot_ask(tmp_path):
    conformance = target(tmp_path, small=smallest(tmp_path))
    write(
        tmp_path / "test_it.py",
        f"import tck.pytest\ntest_it = tck.pytest.scenarios({str(conformance)!r}, suite='core')",
    )
    done = subprocess.run([sys.executable, "-m", "pytest", "-rs"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0 and "the driver cannot read the provider's name" in done.stdout, done.stdout


def test_explore_generates_only_what_the_driver_can_ask(tmp_path):
    done = invoke(
        "explore", target(tmp_path, small=smallest(tmp_path)), "--seed", "1", "--examples", "6", "--format", "json"
    )
    [found] = conforming(done.json, "explore")["adoptions"]
    assert (done.code, found["notTested"]) == (0, [])

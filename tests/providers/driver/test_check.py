"""`tck driver check`, on our drivers and on drivers that are wrong on purpose."""

import pytest

from tck.providers.driver.check.command import check_drivers

from support.commands import invoke
from support.drivers import node_provider, python_provider, tampered, target
from support.schemas import conforming

MISTAKES = """
value, result = request.get("value"), reply.get("result")
if op == "hello": result |= {"requests": result.pop("features")}
if op in ("metadata", "version", "endLoop", "swap"): reply["result"] = 7
if op == "echo":
    if value is False: reply["result"] = 0
    if value == {"$float": "10.0"}: reply["result"] = 10
    if value == 2**53 - 1: reply["result"] = float(value + 1)
    if isinstance(value, dict) and "$datetime" in value: reply["result"] = value["$datetime"]
    if value == {"none": None}: reply["result"] = {}
    if isinstance(value, str) and len(value) > 65536: sys.exit("token too long")
    if "fromALaterRelease" in request: reply = {"id": request["id"], "error": {"message": "unknown field"}}
if op == "from-a-later-release": reply = {"id": request["id"], "result": None}
if op == "events": reply["result"] = [event | {"sequence": 1} for event in result]
if op == "evaluate":
    if len(result) == 50: result.reverse()
    if len(result) == 2: result.pop()
    if len(result) == 5: result[3]["value"] = 7
    if request["requests"][0]["style"] == "in-loop": result.pop()
if op in ("hooks", "watch"): reply = {"id": request["id"], "error": {"message": "not implemented"}}
if op in ("track", "leaks"): del result["result"]
"""


def outcomes(driver):
    return {check["id"]: check["outcome"] for check in driver.model_dump(by_alias=True)["checks"]}


def check(driver):
    [verdict] = check_drivers((), driver.argv).drivers
    return verdict


def test_our_own_drivers_keep_the_protocol(tmp_path):
    conformance = target(tmp_path, js=node_provider(tmp_path), py=python_provider(tmp_path), other="lambda: None")
    done = invoke("driver", "check", conformance, "--format", "json")
    conforming(done.json, "driver-check")
    assert (done.code, done.json["exit"]) == (0, 0)
    assert [
        (driver["name"], driver["language"], [c["id"] for c in driver["checks"] if c["outcome"] != "kept"])
        for driver in done.json["drivers"]
    ] == [
        ("js", "javascript", ["whole-floats", "unknown-request", "event-loop"]),
        ("py", "python", ["unknown-request"]),
    ]
    assert all(driver["reach"]["admitted"] == driver["reach"]["total"] for driver in done.json["drivers"])


def test_each_mistake_breaks_its_check(tmp_path):
    verdict = check(tampered(tmp_path, MISTAKES))
    assert verdict.exit_code == 1
    assert {id for id, outcome in outcomes(verdict).items() if outcome != "broken"} == {"handshake", "end-of-input"}
    assert "hooks" in verdict.features.broken and ["hooks"] in [step.features for step in verdict.reach.next]
    assert next(found.stderr for found in verdict.checks if found.name == "text") == "token too long"


def test_a_driver_must_keep_its_events_and_forget_them_with_the_provider(tmp_path):
    mistake = """
    if op == "register": registered = True
    if op == "events" and "registered" in vars() and request["start"] == 0:
        reply["result"] = reply["result"] or [{"kind": "ready", "source": "sdk", "sequence": 0}]
        asked = vars().get("asked", 0) + 1
        reply["result"][0]["kind"] = "ready" if asked % 2 else "stale"
    """
    found = outcomes(check(tampered(tmp_path, mistake)))
    assert {id for id, outcome in found.items() if outcome != "kept"} == {"events", "fresh-start", "unknown-request"}


def test_what_the_provider_may_have_caused_is_unclear_and_never_passes(tmp_path):
    members = """
    def resolve(self, *given): return FlagResolutionDetails("whatever")
    def track(self, *given): os._exit(1)
    """
    driver = python_provider(tmp_path, members, "import os\nfrom openfeature.flag_evaluation import *")
    done = invoke("driver", "check", target(tmp_path, odd=driver))
    assert done.code == 3
    assert "inconclusive, since its provider" in done.out
    assert "broken" not in done.out


def test_a_program_that_does_not_greet_breaks_the_protocol_and_shows_its_stderr():
    done = invoke("driver", "check", "--", "sh", "-c", "echo no main class >&2; exit 4")
    assert done.code == 1
    assert "exited with status 4" in done.out
    assert "no main class" in done.out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "Name either targets or a program"),
        (("tck.reference",), "no adoption whose provider is a Driver"),
        (("--", "no-such-driver"), "no-such-driver is not on PATH"),
        (("--", "echo", '{"id": 1, "error": {"message": "No SDK here."}}'), "No SDK here."),
    ],
)
def test_what_cannot_be_checked_is_a_set_up_error(arguments, message):
    done = invoke("driver", "check", *arguments)
    assert done.code == 2
    assert message in done.err

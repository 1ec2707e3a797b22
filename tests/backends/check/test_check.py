from dataclasses import replace

import pytest
from openfeature.contrib.provider.ofrep import OFREPProvider

from tck.backends import Embedded, Http
from tck.backends.check.jobs import ControlProbe
from tck.backends.check.judge import judge_backend
from tck.backends.check.promises import judge_promises
from tck.backends.check.record import BackendRecord
from tck.core.status import CheckStatus

from support import write
from support.commands import invoke
from support.schemas import conforming
from support.testbeds import CANONICAL, adoption, changing_value, opened


def check(target):
    done = invoke("backend", "check", target, "--format", "json")
    assert done.code != 2, done.err
    conforming(done.json, "backend-check")
    assert done.json["exit"] == done.code
    return done


def verdicts(backend, unless="holds"):
    return {f["id"]: f["verdict"] for f in backend["promises"] + backend["flags"] if f["verdict"] != unless}


def reader(port):
    def read():
        provider = OFREPProvider(f"http://127.0.0.1:{port}")
        provider.session.trust_env = False
        try:
            return provider.resolve_string_details("changing-flag", "").value
        except Exception:
            return None

    return read


def change_problems(backend, port):
    backend._tck_testbed.starts_when_opened = False
    with opened(backend):
        verdict = judge_backend(
            "", BackendRecord(ControlProbe(backend._tck_testbed, reader(port)).run()), CANONICAL, (), {}
        )
    return {claim.name for claim in verdict.promises if claim.status is CheckStatus.BROKEN}


def test_both_reference_backends_keep_every_promise_and_serve_every_flag():
    done = check("tck.reference")
    in_process, networked = done.json["backends"]
    assert (done.code, verdicts(in_process), verdicts(networked)) == (0, {}, {})
    assert [claim["id"] for claim in networked["flags"]] == [*CANONICAL, "missing-flag"]
    assert (len(in_process["promises"]), len(networked["promises"])) == (0, 13)


@pytest.mark.parametrize(
    ("quirks", "broken"),
    [
        ("lacks/reset lacks/healthz", set()),
        ("ignores/stop any-config", {"stop", "unknown-configuration"}),
        ("lingers ignores/change", {"stop", "change"}),
        ("restarts fails/reset", {"change", "reset"}),
        ("forgets", {"start-reseeds"}),
        ("ignores/reset", {"reset"}),
        ("fails/stop ignores/restart", {"stop", "stop-again", "restart"}),
    ],
)
def test_each_change_problem_is_found_and_no_other(stock, quirks, broken):
    testbed = stock(*quirks.split())
    assert change_problems(Http(testbed.url, {"ofrep": testbed.port}), testbed.port) == broken


def test_flags_that_are_missing_or_wrong_are_named_with_a_line_to_paste(tmp_path, stock):
    testbed = stock("lacks/float-flag", "lacks/wrong-flag", "mistakes/string-flag", "mistakes/huge-integer-flag")
    backend = f"Http({testbed.url!r}, {{'ofrep': {testbed.port}}}, missing_flags={{'wrong-flag': 'known'}})"
    done = invoke("backend", "check", adoption(tmp_path, backend))
    broken, unclear = done.out.partition("Broken\n")[2].split("Inconclusive\n")
    assert done.code == 1
    assert "float-flag: It is not found" in broken
    assert 'string-flag: Expected "hi"' in broken
    assert "@large-integers is not declared" in unclear
    assert 'missing_flags={"wrong-flag": "known", "float-flag": "the testbed does not serve it"}' in done.out


def test_a_provider_that_reads_nothing_proves_nothing_against_the_testbed(tmp_path, stock):
    testbed = stock()
    target = adoption(tmp_path, f"Http({testbed.url!r}, {{'ofrep': {testbed.port}}})", 'OFREPProvider("no-url")')
    done = invoke("backend", "check", target, "--format", "json", env={"TCK_TIMEOUT_SCALE": "0.3"})
    found = verdicts(done.json["backends"][0])
    assert (done.code, found["flags"], found["change"]) == (3, "cannot tell", "cannot tell")


def test_a_url_alone_cannot_tell_unless_an_answer_is_wrong(stock):
    testbed = stock()
    done = check(testbed.url.replace("//", "//robot:hunter2@"))
    assert (done.code, done.json["backends"][0]["name"], changing_value(testbed.port)) == (3, testbed.url, "foo")
    done = check(stock("fails/start").url)
    assert (done.code, verdicts(done.json["backends"][0])["start"]) == (1, "broken")


def test_an_unmanaged_backend_is_never_touched(tmp_path):
    target = write(
        tmp_path / "live.py",
        """
        from tck import Adoption
        from tck.backends import Unmanaged
        live = Adoption(name="live", backend=Unmanaged(), provider=lambda endpoint: None)
        """,
    )
    done = invoke("backend", "check", target)
    assert (done.code, "never controlled" in done.err) == (2, True)


@pytest.fixture(scope="module")
def sound_calls():
    """What a probe sees of a testbed that has the additions and keeps every promise."""
    backend = Embedded()
    backend._tck_testbed.starts_when_opened = False
    with opened(backend):
        return ControlProbe(backend._tck_testbed, reader(backend.ports()["ofrep"])).run()


@pytest.mark.parametrize(
    ("call", "seen", "broken", "said"),
    [
        ("first start later", {"closed": ["flagd-rpc"]}, "start", "Port flagd-rpc takes no connections"),
        ("start after stop", {"closed": ["ofrep"]}, "start-after-stop", "port ofrep took no connections"),
        ("start after upload", {"value": "foo"}, "additions-flags", 'read "foo". Expected "uploaded"'),
        ("fault", {"value": "foo"}, "additions-fault", "should have been a 500"),
        ("fault lifted", {"value": None}, "additions-fault", "When the fault was lifted"),
        ("traffic after", {"requests": None}, "additions-traffic", "no whole number"),
        ("traffic after", {"requests": 0}, "additions-traffic", "the count went from"),
    ],
)
def test_one_wrong_observation_breaks_its_own_promise(sound_calls, call, seen, broken, said):
    claims = judge_promises(BackendRecord(sound_calls | {call: replace(sound_calls[call], **seen)}))
    [claim] = [claim for claim in claims if claim.status is not CheckStatus.HOLDS]
    assert (claim.name, claim.status, said in claim.reason) == (broken, CheckStatus.BROKEN, True)

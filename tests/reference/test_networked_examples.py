"""The published providers, on real sockets, show exactly the defects that their examples admit."""

import json
import os

import pytest

from support import EXAMPLES, require_node
from support.reports import real_run
from support.servers import skip_without_relay

STALE = "core/events/an-outage-makes-the-provider-stale-until-it-ends"
CHANGE = "core/events/a-change-is-announced-and-then-served"


@pytest.mark.parametrize(
    ("target", "defect", "passes"),
    [
        ("tck.reference:networked", None, [STALE, CHANGE]),
        ("ofrep.py", "core/errors/the-wrong-type-is-a-mismatch/boolean-flag,Integer,7", []),
        ("ofrep_fast_feature.py", "core/errors/the-wrong-type-is-a-mismatch/boolean-flag,Integer,7", []),
        ("flagd_rpc.py", "core/lifecycle/the-provider-works-again-after-a-shutdown", [STALE, CHANGE]),
        ("flagd_in_process.py", "core/errors/the-wrong-type-is-a-mismatch/boolean-flag,Float,7.5", [STALE, CHANGE]),
        ("launchdarkly.py", None, []),
    ],
)
def test_an_example_fails_only_where_it_says_so(target, defect, passes):
    done, envelope = real_run(str(EXAMPLES / target) if target.endswith(".py") else target)
    outcomes = {scenario["id"]: scenario["outcome"] for scenario in done.json["runs"][0]["scenarios"]}
    assert done.code == 0, done.out
    if defect:
        assert outcomes[defect] == "known deviation"
    else:
        assert set(outcomes.values()) == ({"passed", "declined"} if target == "launchdarkly.py" else {"passed"})
    assert [id for id in passes if outcomes[id] != "passed"] == []
    backend = json.loads(envelope.read_bytes())["backend"]
    is_on_flagd = target.startswith("flagd_") and os.environ.get("FLAGD")
    is_embedded = not is_on_flagd and target not in ("ofrep_fast_feature.py", "launchdarkly.py")
    assert ("not flagd" in backend["description"]) == is_embedded


@pytest.mark.parametrize(("target", "failures"), [("ofrep_relay.py", 2), ("js_ofrep_relay.py", 0)])
def test_an_example_on_the_relay_fails_only_where_it_says_so_and_the_report_names_the_relay(target, failures):
    skip_without_relay()
    if target.startswith("js_"):
        require_node(EXAMPLES / "javascript")
    done, envelope = real_run(str(EXAMPLES / target))
    assert done.code == 0, done.out
    assert [scenario["outcome"] for scenario in done.json["runs"][0]["scenarios"]].count("known deviation") == failures
    assert json.loads(envelope.read_bytes())["backend"]["description"] == "GO Feature Flag's relay proxy v1.55.2"

"""The published providers, on real sockets, show exactly the defects that their examples admit."""

import json

import pytest

from support import EXAMPLES
from support.reports import real_run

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
        ("launchdarkly.py", "core/numbers/a-fraction-is-not-an-integer", []),
    ],
)
def test_an_example_fails_only_where_it_says_so(target, defect, passes):
    done, envelope = real_run(str(EXAMPLES / target) if target.endswith(".py") else target)
    outcomes = {scenario["id"]: scenario["outcome"] for scenario in done.json["runs"][0]["scenarios"]}
    assert done.code == 0, done.out
    assert outcomes[defect] == "known deviation" if defect else set(outcomes.values()) == {"passed"}
    assert [id for id in passes if outcomes[id] != "passed"] == []
    backend = json.loads(envelope.read_bytes())["backend"]
    assert ("not flagd" in backend["description"]) == (target not in ("ofrep_fast_feature.py", "launchdarkly.py"))

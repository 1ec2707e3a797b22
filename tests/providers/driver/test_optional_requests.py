"""Two providers at once behind a driver, and a driver that has none of the optional requests."""

from support.adoptions import outcomes, run_one
from support.drivers import node_provider, tampered, target

ONLY = {"partial": True, "only": ["extended/instances", "extended/exit", "extended/async/*second-event-loop"]}

TWO = {"partial": True, "only": ["extended/instances/the-newer-one-outlives-*", "extended/instances/*-a-change-itself"]}


def test_a_driver_that_lists_none_is_sent_none_and_its_provider_has_declined_nothing(tmp_path):
    change = 'assert op not in ("swap", "blockers", "endLoop")\nif op == "hello": del reply["result"]["requests"]'
    found = outcomes(run_one(target(tmp_path, old=repr(tampered(tmp_path, change))), **ONLY))
    assert {outcome for id, outcome in found.items() if "/async/" not in id} == {"inexpressible"}
    assert [outcome for id, outcome in found.items() if "/async/" in id] == ["passed"]


def test_state_that_javascript_instances_share_is_seen(tmp_path):
    members = """
    async initialize(...given) { closed = false; return super.initialize(...given); }
    async onClose() { closed = true; return super.onClose(); }
    async resolveStringEvaluation(...given) {
      if (closed) throw new Error("closed");
      return super.resolveStringEvaluation(...given);
    }
    """
    found = outcomes(run_one(target(tmp_path, shared=repr(node_provider(tmp_path, members, "let closed;"))), **TWO))
    assert found["extended/instances/the-newer-one-outlives-the-older"] == "failed"
    assert found["extended/instances/the-newer-one-announces-a-change-itself"] == "passed"

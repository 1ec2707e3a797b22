"""Two providers at once behind a driver."""

from support.adoptions import outcomes, run_one
from support.drivers import node_provider, target

TWO = {"partial": True, "only": ["extended/instances/the-newer-one-outlives-*", "extended/instances/*-a-change-itself"]}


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

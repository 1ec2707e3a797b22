"""GO Feature Flag's web provider, in a browser. Its server evaluates, and announces changes on a WebSocket."""

from openfeature.evaluation_context import EvaluationContext

from tck import Adoption, Driver, Timeouts
from tck.backends import HttpStub, Stream, evaluate


def announcement(flags, changed):
    if changed is None:
        return []
    updated = {key: {} for key in changed if key in flags}
    return [{"updated": updated, "deleted": {key: {} for key in changed if key not in flags}}]


def state(answer):
    return {
        "value": answer.value,
        "variationType": answer.variant or "",
        "reason": answer.reason,
        "metadata": answer.metadata,
    }


def render(flags, request):
    if request.path == "/ws/v1/flag/change":
        return Stream(announcement)
    if request.path == "/v1/allflags":
        user = request.json()["evaluationContext"]
        answers = evaluate(flags, user["custom"] | {"targetingKey": user["key"]})
        return {"flags": {key: state(answer) for key, answer in answers.items()}, "valid": True}
    return {} if request.path == "/v1/data/collector" else None


web_goff = Adoption(
    name="web-goff",
    backend=HttpStub(render),
    provider=Driver.browser("web/goff.mjs"),
    # It needs a targeting key, as a provider may.
    context=EvaluationContext("provider-tck"),
    timeouts=Timeouts(event=3, ready=5),
    declaration="declarations/web-goff.toml",
)

"""The provider's own hooks."""

from collections.abc import Iterator
from typing import Any

from behave import then, use_step_matcher

from tck.conformance.scenario import StepContext
from tck.core.errors import Mismatch
from tck.core.observations import Call

use_step_matcher("cucumber")


_RULE_THAT_PROTECTS = {"context": "4.1.4.1", "hints": "4.5.3"}


@then("the provider's hooks should keep the rules for this flag")
def hooks_keep_the_rules(context: StepContext) -> None:
    """Each stage is called by hand, since the client swallows a hook's errors. Having no hooks is fine."""
    state = context.tck
    call = state.record(state.harness.hooks(state.request))
    if call.raised:
        raise Mismatch("list the provider's hooks", "a list of hooks", f"it raised {call.raised}")
    earlier = state.latest(Call, lambda other: other.name == "hooks" and other is not call)
    if earlier and len(call.result) > len(earlier.result):
        raise Mismatch("list the provider's hooks again", f"{len(earlier.result)}, as before", str(len(call.result)))
    if offences := [offence for hook in call.result for offence in _offences(hook)]:
        raise Mismatch(f"the hooks for {state.request}", "they keep the spec's rules", "; ".join(offences))


def _offences(hook: dict[str, Any]) -> Iterator[str]:
    if not hook["implements"]:
        yield f"{hook['name']} implements no stage (4.3.1)"
    for run in hook["ran"]:
        where = f"{hook['name']}'s {run['stage']} stage"
        if run.get("raised"):
            yield f"{where} raised {run['raised']}"
        if run["stage"] == "before" and run["returned"] not in ("nothing", "context"):
            yield f"{where} returned a {run['returned']}, not a context (4.3.2.1)"
        for part in run["altered"]:
            if (part, run["stage"]) != ("context", "before"):
                yield f"{where} changed the {part} ({_RULE_THAT_PROTECTS.get(part, '4.1.3')})"

"""The provider's own hooks."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from behave import then, use_step_matcher

from tck.conformance.scenario import ScenarioState, StepContext
from tck.core.failure import Mismatch, call_raised
from tck.core.observations import Call
from tck.core.symptoms import Symptom
from tck.suite.traits import HOOKS, with_trait

use_step_matcher("cucumber")


class _Offence(NamedTuple):
    """`requirement` is the MUST that it breaks, if one binds a provider."""

    text: str
    requirement: str | None = None
    symptom: Symptom = Symptom.HOOK_BREAKS_A_RULE
    frames: Sequence[str] = ()

    def __str__(self) -> str:
        return f"{self.text} ({self.requirement})" if self.requirement else self.text


@then("the provider's hooks should meet the spec for this flag")
@with_trait(HOOKS)
def hooks_meet_the_spec(context: StepContext) -> None:
    """Each has a stage, returns what it may, and leaves the key, type, default and hints alone."""
    _refuse(context.tck, [offence for offence in _offences(_run_hooks(context.tck)) if offence.requirement])


@then("the provider's hooks should keep the rules for this flag")
@with_trait(HOOKS)
def hooks_keep_the_rules(context: StepContext) -> None:
    """They meet the spec, do not raise or pile up, and change the context only before. Having no hooks is fine."""
    state = context.tck
    earlier = state.latest(Call, lambda other: other.name == "hooks")
    call = _run_hooks(state)
    if earlier and len(call.result) > len(earlier.result):
        expected, observed = f"{len(earlier.result)}, as before", str(len(call.result))
        raise Mismatch("list the provider's hooks again", expected, observed, Symptom.HOOKS_PILE_UP)
    _refuse(state, list(_offences(call)))


def _run_hooks(state: ScenarioState) -> Call:
    """Each stage is called by hand, since the client swallows a hook's errors."""
    call = state.record(state.harness.hooks(state.request))
    if call.raised:
        raise call_raised("list the provider's hooks", "a list of hooks", call)
    return call


def _refuse(state: ScenarioState, offences: list[_Offence]) -> None:
    if offences:
        worst, observed = min(offences, key=lambda offence: offence.symptom.harm.rank), "; ".join(map(str, offences))
        raise Mismatch(
            f"the hooks for {state.request}",
            "they keep the rules",
            observed,
            worst.symptom,
            said=worst.text,
            frames=worst.frames,
        )


def _offences(call: Call) -> Iterator[_Offence]:
    for hook in call.result:
        if not hook["implements"]:
            yield _Offence(f"{hook['name']} implements no stage", "4.3.1")
        for run in hook["ran"]:
            yield from _offences_of_a_stage(f"{hook['name']}'s {run['stage']} stage", run)


def _offences_of_a_stage(where: str, run: dict[str, Any]) -> Iterator[_Offence]:
    if run.get("raised"):
        # The client gives the default if one of these two raises, and only logs the others.
        symptom = (
            Symptom.HOOK_FAILS_THE_EVALUATION if run["stage"] in ("before", "after") else Symptom.HOOK_BREAKS_A_RULE
        )
        yield _Offence(f"{where} raised {run['raised']}", None, symptom, run.get("frames") or ())
    if run["stage"] == "before" and run["returned"] not in ("nothing", "context"):
        yield _Offence(f"{where} returned a {run['returned']}, not a context", "4.3.2.1")
    for part in run["altered"]:
        if (part, run["stage"]) != ("context", "before"):
            yield _Offence(f"{where} changed the {part}", {"context": None, "hints": "4.5.3"}.get(part, "4.1.3"))

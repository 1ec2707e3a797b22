"""Steps that check the provider's own hooks."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from behave import then, use_step_matcher

from tck.conformance.scenario import ScenarioState, StepContext
from tck.core.failure import Mismatch, call_raised
from tck.core.observations import Call
from tck.core.symptoms import Symptom

use_step_matcher("cucumber")


class _Violation(NamedTuple):
    """A rule that a hook broke. `requirement` is the spec's MUST, if there is one."""

    text: str
    requirement: str | None = None
    symptom: Symptom = Symptom.HOOK_BREAKS_A_RULE
    frames: Sequence[str] = ()

    def __str__(self) -> str:
        return f"{self.text} ({self.requirement})" if self.requirement else self.text


@then("the provider's hooks should meet the spec for this flag")
def hooks_meet_the_spec(context: StepContext) -> None:
    """Checks that each hook has a stage, returns a valid result, and leaves key, type, default and hints alone."""
    _fail_on(context.tck, [violation for violation in _violations(_run_hooks(context.tck)) if violation.requirement])


@then("the provider's hooks should keep the rules for this flag")
def hooks_keep_the_rules(context: StepContext) -> None:
    """Checks that hooks meet the spec, do not raise or accumulate, and change the context only in `before`.

    A provider without hooks passes.
    """
    state = context.tck
    earlier = state.latest(Call, lambda other: other.name == "hooks")
    call = _run_hooks(state)
    if earlier and len(call.result) > len(earlier.result):
        expected, observed = f"{len(earlier.result)}, as before", str(len(call.result))
        raise Mismatch("list the provider's hooks again", expected, observed, Symptom.HOOKS_PILE_UP)
    _fail_on(state, list(_violations(call)))


def _run_hooks(state: ScenarioState) -> Call:
    """Calls each stage directly, since the client hides a hook's errors."""
    call = state.record(state.harness.hooks(state.request))
    if call.raised:
        raise call_raised("list the provider's hooks", "a list of hooks", call)
    return call


def _fail_on(state: ScenarioState, violations: list[_Violation]) -> None:
    if violations:
        worst, observed = (
            min(violations, key=lambda violation: violation.symptom.harm.rank),
            "; ".join(map(str, violations)),
        )
        raise Mismatch(
            f"the hooks for {state.request}",
            "hooks that follow the rules",
            observed,
            worst.symptom,
            subject=worst.requirement or "",
            said=worst.text,
            frames=worst.frames,
        )


def _violations(call: Call) -> Iterator[_Violation]:
    for hook in call.result:
        if not hook["implements"]:
            yield _Violation(f"{hook['name']} implements no stage", "4.3.1")
        for run in hook["ran"]:
            yield from _violations_of_a_stage(f"{hook['name']}'s {run['stage']} stage", run)


def _violations_of_a_stage(where: str, run: dict[str, Any]) -> Iterator[_Violation]:
    if run.get("raised"):
        # The client gives the default if one of these two raises, and only logs the others.
        symptom = (
            Symptom.HOOK_FAILS_THE_EVALUATION if run["stage"] in ("before", "after") else Symptom.HOOK_BREAKS_A_RULE
        )
        yield _Violation(f"{where} raised {run['raised']}", None, symptom, run.get("frames") or ())
    if run["stage"] == "before" and run["returned"] not in ("nothing", "context"):
        yield _Violation(f"{where} returned a {run['returned']}, not a context", "4.3.2.1")
    for part in run["altered"]:
        if (part, run["stage"]) != ("context", "before"):
            yield _Violation(f"{where} changed the {part}", {"context": None, "hints": "4.5.3"}.get(part, "4.1.3"))

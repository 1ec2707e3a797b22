"""The steps of OpenFeature's other suites, for adopters' extensions. Our suite does not use them."""

from typing import Any

from behave import step, then, use_step_matcher

from tck.conformance.scenario import ScenarioState, StepContext, expect, expect_members, history, parsed, rows
from tck.core.failure import Mismatch
from tck.core.observations import Context, EventKind, Request
from tck.core.symptoms import Symptom
from tck.core.values import FlagType, show

use_step_matcher("cucumber")


@step('a/an stable provider with "{}" configuration')
def configured_provider(context: StepContext, name: str) -> None:
    """Starts the testbed with that configuration, for the rest of the scenario, and then a provider."""
    context.tck.control.configure(name)
    context.tck.start_provider()


@then("the {kind} event handler should have been executed with no {kind} event before it")
def await_event_first(context: StepContext, kind: EventKind, forbidden: EventKind) -> None:
    """An event that an earlier step has waited for does not count."""
    state = context.tck
    event = state.await_event(kind, state.timeouts.event)
    if earlier := state.inbox.unconsumed_before(event, forbidden):
        state.rely_on(earlier)
        expected = f"no {forbidden} event before the {kind} event"
        raise Mismatch(None, expected, history(state), Symptom.EVENT_NOT_DUE, forbidden)


# `tck suite check` knows a step that chooses a flag by this name.
@step('a/an {type}-flag with key "{}" and a/an fallback value "{}"')
def choose_flag(context: StepContext, type: FlagType, key: str, default: str) -> None:
    context.tck.request = Request(key, type, parsed(default, type))


@step('a/an context containing a/an key "{}", with type "{type}" and with value "{}"')
def add_attribute(context: StepContext, name: str, type: FlagType, value: str) -> None:
    _add(context.tck, name, parsed(value, type))


@step('a/an context containing a/an key "{}" with null value')
def add_null_attribute(context: StepContext, name: str) -> None:
    _add(context.tck, name, None)


@step('a/an context containing a/an nested property with outer key "{}" and inner key "{}", with value "{}"')
def add_nested_attribute(context: StepContext, outer: str, inner: str, value: str) -> None:
    """Sets a nested attribute to a string. An existing structure keeps its other members."""
    present = (context.tck.context or Context()).attributes.get(outer)
    _add(context.tck, outer, (present if isinstance(present, dict) else {}) | {inner: value})


@then("the resolved metadata should contain")
def metadata_contains(context: StepContext) -> None:
    """Takes a table with the columns key, metadata_type and value. Only the listed members are checked."""
    table = rows(context, "key", "metadata_type", "value")
    wanted = {row["key"]: parsed(row["value"], row["metadata_type"]) for row in table}
    expect_members(context.tck.evaluation, context.tck.evaluation.metadata, wanted, "flag metadata")


@then("the resolved metadata is empty")
def metadata_is_empty(context: StepContext) -> None:
    metadata = context.tck.evaluation.metadata
    expect(
        context.tck.evaluation,
        metadata in (None, {}),
        "no flag metadata",
        Symptom.DETAIL_WRONG,
        "flag metadata",
        observed=f"flag metadata {show(metadata)}",
    )


def _add(state: ScenarioState, name: str, value: Any) -> None:
    state.context = Context(None, {name: value}).over(state.context)

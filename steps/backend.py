"""Steps that change the backend's flags, and stop and start it."""

from behave import step, use_step_matcher

from tck.conformance.scenario import ScenarioState, StepContext, parsed
from tck.core.capabilities import Need
from tck.core.errors import ScenarioError
from tck.core.flags import CHANGING_FLAG, Flag, Rule, bulky_flags
from tck.suite.traits import CHANGE, OUTAGE, with_trait

use_step_matcher("cucumber")


_BURST = 21  # More than a small queue holds, and odd, so that a flag with two variants ends up changed.


@step("the flag was modified")
@with_trait(CHANGE)
def modify(context: StepContext) -> None:
    """Switches `changing-flag` to its other variant."""
    state = context.tck
    state.change_flags(state.control.flags.with_flags([state.flag(CHANGING_FLAG).with_next_variant()]))


@step("the flag was modified many times in a/an row")
@with_trait(CHANGE)
def modify_many_times(context: StepContext) -> None:
    for _ in range(_BURST):
        modify(context)


@step("the bulky flags are added")
@with_trait(CHANGE)
def add_bulky_flags(context: StepContext) -> None:
    """Adds 80 flags with about 80 KB of text, in one change."""
    _require_editable_flags(state := context.tck)
    state.change_flags(state.control.flags.with_flags(bulky_flags()))


@step("every change is undone")
@with_trait(CHANGE)
def undo_changes(context: StepContext) -> None:
    """Restores the flags that the scenario started with. Any testbed can do this during an outage."""
    context.tck.change_flags(context.tck.seeded)


@step('the flag is switched to its variant "{}"')
@with_trait(CHANGE)
def switch_variant(context: StepContext, variant: str) -> None:
    state = context.tck
    if variant not in state.flag().variants:
        raise ScenarioError(f"The flag {state.flag().key} has no variant {variant}.")
    _put(state, state.flag().replace(default_variant=variant))


@step('the value that the flag serves is edited to "{}"')
@with_trait(CHANGE)
def edit_value(context: StepContext, value: str) -> None:
    """Changes the value of the default variant, and keeps its name."""
    flag = context.tck.flag()
    _put(context.tck, flag.replace(variants=flag.variants | {str(flag.default_variant): parsed(value, flag.type)}))


@step('the flags "{}" and "{}" are modified together')
@with_trait(CHANGE)
def modify_two(context: StepContext, *keys: str) -> None:
    state = context.tck
    _require_editable_flags(state)
    state.change_flags(state.control.flags.with_flags(state.flag(key).with_next_variant() for key in keys))


@step("the flag is disabled")
@with_trait(CHANGE)
def disable(context: StepContext) -> None:
    _put(context.tck, context.tck.flag().replace(enabled=False))


@step("the flag is deleted")
@with_trait(CHANGE)
def delete(context: StepContext) -> None:
    state = context.tck
    _require_editable_flags(state)
    state.change_flags(state.control.flags.without([state.flag().key]))


@step('the flag\'s rules are changed to match "{}"')
@with_trait(CHANGE)
def change_rules(context: StepContext, value: str) -> None:
    flag = context.tck.flag()
    _put(context.tck, flag.replace(rules=[Rule(rule.attribute, value, rule.variant) for rule in flag.rules]))


@step('the flag\'s metadata "{}" is changed to "{}"')
@with_trait(CHANGE)
def change_metadata(context: StepContext, key: str, value: str) -> None:
    state = context.tck
    _put(state, state.flag().replace(metadata=state.flag().metadata | {key: value}))


@step("the connection is lost")
@with_trait(OUTAGE)
def lose_connection(context: StepContext) -> None:
    context.tck.circumstances.append("with an outage")
    context.tck.witnesses.begin_outage()
    context.tck.control.stop()


@step("the connection is restored")
def restore_connection(context: StepContext) -> None:
    context.tck.witnesses.end_outage()
    context.tck.control.start()


def _put(state: ScenarioState, flag: Flag) -> None:
    _require_editable_flags(state)
    state.change_flags(state.control.flags.with_flags([flag]))


def _require_editable_flags(state: ScenarioState) -> None:
    if Need.FLAGS not in state.control.abilities:
        raise ScenarioError(f"This backend can change no flag but {CHANGING_FLAG}.")

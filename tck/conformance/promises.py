"""Checks that a backend keeps the promises that scenarios rest on, so that no provider is blamed if it does not."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from tck.core.errors import SetupError
from tck.core.flags import CHANGING_FLAG, FlagSet
from tck.suite.scenarios import Scenario
from tck.worker.reader import FlagReader
from tck.worker.stack import Stack


@dataclass(frozen=True)
class BrokenPromise:
    """About `changing-flag`. The scenarios that it `spoils` are not tested."""

    reason: str
    spoils: Callable[[Scenario], bool]


def check_changes(stack: Stack, flags: FlagSet) -> BrokenPromise | None:
    """Whether a testbed with only the stock calls changes its flag, and undoes that.

    If its reset leaves the change in force, a second /change undoes it from here on.
    """
    control, testbed, reader = stack.control, stack.control.testbed, FlagReader(stack)
    if testbed is None or "flags" in testbed.additions or CHANGING_FLAG not in flags:
        return None
    control.seed(flags)
    if CHANGING_FLAG not in control.flags or (first := reader.await_changing_value()) is None:
        return None  # It is for the scenarios to say why the provider reads nothing.
    control.change(control.flags.with_flags([flags[CHANGING_FLAG].with_next_variant()]))
    if reader.await_changing_value(unlike=first) == first:
        return BrokenPromise("its /change has no effect", _changes_the_flag)
    control.seed(flags)
    original = flags[CHANGING_FLAG].value
    if (after_reset := reader.await_changing_value()) in (original, None) and first == original:
        return None
    testbed.undoes_changes, testbed.serves_the_change = False, after_reset != original
    control.seed(flags)
    if reader.await_changing_value(unlike=None if after_reset == original else after_reset) != original:
        return BrokenPromise("nothing undoes its /change", _changes_the_flag)
    return BrokenPromise("its /start does not undo a /change", _undoes_a_change)


def _changes_the_flag(scenario: Scenario) -> bool:
    return bool(scenario.mentioned([CHANGING_FLAG]))


def _undoes_a_change(scenario: Scenario) -> bool:
    return _changes_the_flag(scenario) and any(step.text == "every change is undone" for step in scenario.steps)


def check_removal(stack: Stack) -> None:
    """Raises SetupError if the adopter's own backend goes on serving a flag that it is no longer given."""
    if stack.control.testbed is None and (call := FlagReader(stack).call_that_keeps_removed_flags()):
        raise SetupError(
            f"{stack.adoption.name}: the backend's {call} does not remove a flag that it is no longer given.",
            "It must replace all flags: delete those that are not in `flags`. This is no fault of the provider's.",
        )

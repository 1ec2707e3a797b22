"""Detects faults of the backend or the adoption that would otherwise be blamed on the provider."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace

from tck.backends.process import Embedded
from tck.backends.protocol import Fault
from tck.core.capabilities import Capability, Need
from tck.core.diagnosis import is_a_miss
from tck.core.errors import SetupError
from tck.core.flags import CHANGING_FLAG, FlagSet
from tck.core.observations import Context, Evaluation, Request
from tck.suite.scenarios import Scenario
from tck.worker.reader import FlagReader
from tck.worker.stack import Stack

# A few of the operating system's time slices. In less, a provider's thread may not get to run at all.
_SHORTEST_TIMEOUT = 0.05


@dataclass(frozen=True)
class ChangeProblem:
    """Why a testbed cannot change or restore `changing-flag`. The scenarios that it `affects` are not tested."""

    reason: str
    affects: Callable[[Scenario], bool]


def check_changes(stack: Stack, flags: FlagSet) -> ChangeProblem | None:
    """Checks that a testbed with only the standard control calls can change its flag and restore it.

    If a reset does not restore the flag, later resets call /change a second time to do so.
    """
    control, testbed, reader = stack.control, stack.control.testbed, FlagReader(stack)
    if testbed is None or "flags" in testbed.additions or CHANGING_FLAG not in flags:
        return None
    control.seed(flags)
    if CHANGING_FLAG not in control.flags or (first := reader.await_changing_value()) is None:
        return None  # The scenarios will report why the provider cannot read the flag.
    control.change(control.flags.with_flags([flags[CHANGING_FLAG].with_next_variant()]))
    if reader.await_changing_value(unlike=first) == first:
        return ChangeProblem("its /change has no effect", _changes_the_flag)
    control.seed(flags)
    original = flags[CHANGING_FLAG].value
    if (after_reset := reader.await_changing_value()) in (original, None) and first == original:
        return None
    testbed.undoes_changes, testbed.serves_the_change = False, after_reset != original
    control.seed(flags)
    if reader.await_changing_value(unlike=None if after_reset == original else after_reset) != original:
        return ChangeProblem("nothing undoes its /change", _changes_the_flag)
    return ChangeProblem("its /start does not undo a /change", _undoes_a_change)


def _changes_the_flag(scenario: Scenario) -> bool:
    return bool(scenario.mentioned([CHANGING_FLAG]))


def _undoes_a_change(scenario: Scenario) -> bool:
    return _changes_the_flag(scenario) and any(step.text == "every change is undone" for step in scenario.steps)


def await_flags(stack: Stack) -> None:
    """Waits until a testbed that restarts for each reset serves its flags. It may answer /start before it does."""
    if stack.control.restarts_to_reset and CHANGING_FLAG in stack.control.flags and stack.identity.reads_flags:
        stack.identity.reads_flags = FlagReader(stack).await_changing_value() is not None


def refuse_short_timeouts(stack: Stack) -> None:
    """Raises SetupError for a time limit in which nothing can be seen. It would pass or fail any provider."""
    for name, seconds in asdict(stack.timeouts).items():
        if seconds < _SHORTEST_TIMEOUT:
            scaled = f", with TCK_TIMEOUT_SCALE={stack.scale:g}," * (stack.scale != 1)
            raise SetupError(
                f"{stack.adoption.name}: Timeouts({name}=){scaled} is {seconds:g} s, too short to see anything.",
                f"Give it at least {_SHORTEST_TIMEOUT:g} s.",
            )


def check_backend_was_reached(stack: Stack) -> None:
    """Raises SetupError if a backend that counts requests gets none from the provider that it understands."""
    if stack.identity.reaches_backend or Need.FAULTS not in stack.control.abilities:
        return
    stack.control.seed(stack.control.flags)
    if not (reader := FlagReader(stack)).reaches_backend():
        stack.control.confirm()
        refused = stack.control.deliveries().refused
        raise SetupError(
            "The provider never reached its backend's flags, so it was not tested.",
            "Check the scheme, the port and the path that the factory gives it, and what a stub answers there.",
            f"The backend saw {'; '.join(refused) or 'no request'}.\nAs for the provider, {reader.problem}.",
        )
    stack.identity.reaches_backend = True


def check_setup(stack: Stack, wrong: Sequence[Evaluation], extra_flags: FlagSet, scenario: Scenario) -> None:
    """Raises SetupError if the adoption or its backend caused these wrong answers."""
    flags = stack.control.flags
    has_a_key = stack.base_context and stack.base_context.targeting_key
    if not has_a_key and any(_lacked_a_targeting_key(stack, answer) for answer in wrong):
        raise SetupError(
            "The provider needs a targeting key, which the spec allows, and was given none.",
            'Add context=EvaluationContext("provider-tck") to the Adoption, '
            "with `from openfeature.evaluation_context import EvaluationContext`.",
        )
    if any(not a.error_code and a.request.flag in extra_flags and a.request.flag not in flags for a in wrong):
        check_removal(stack)
    refused = [a.request for a in wrong if (a.error_code or a.raised) and is_a_miss(a.request, flags)]
    if refused and isinstance(stack.control.backend, Embedded) and Capability.STANDARD_REASONS not in scenario.tags:
        _check_reasons(stack, refused[0])


def _lacked_a_targeting_key(stack: Stack, answer: Evaluation) -> bool:
    """Whether the provider refused to evaluate because the context had no targeting key."""
    context = answer.request.context or Context()
    if context.targeting_key is not None or answer.error_code not in ("TARGETING_KEY_MISSING", "INVALID_CONTEXT"):
        return False
    if answer.error_code == "TARGETING_KEY_MISSING":
        return True
    # INVALID_CONTEXT may also be about an attribute, an absent context, or a fault that has been lifted since. So the
    # same is asked again, with a context that has no key and with one that has.
    with_a_key = replace(answer.request, context=replace(context, targeting_key="provider-tck"))
    again = FlagReader(stack).ask([replace(answer.request, context=context), with_a_key])
    return [one.error_code == answer.error_code for one in again] == [True, False] and not again[1].raised


def check_removal(stack: Stack) -> None:
    """Raises SetupError if the adopter's own backend goes on serving a flag that it is no longer given."""
    if stack.control.testbed is None and (call := FlagReader(stack).call_that_keeps_removed_flags()):
        raise SetupError(
            f"The backend's {call} does not remove a flag that it is no longer given.",
            "It must replace all flags: delete those that are not in `flags`. The provider is not at fault.",
        )


def _check_reasons(stack: Stack, request: Request) -> None:
    """Raises SetupError if the provider refuses the reason DEFAULT, which flagd sends and OFREP's document lacks."""

    def is_answered(fault: Fault | None) -> bool:
        stack.control.inject(fault)
        return any(not (answer.error_code or answer.raised) for answer in FlagReader(stack).ask([request]))

    if not is_answered(None) and is_answered(Fault("listed-reasons")):
        raise SetupError(
            "The provider refuses the reason DEFAULT, which OFREP's document does not list.",
            "That is allowed. Write Embedded(listed_reasons=True), and do not declare @standard-reasons.",
        )

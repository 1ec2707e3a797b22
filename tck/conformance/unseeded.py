"""Detects that an extension failed because it asks for a flag that nobody seeds."""

from __future__ import annotations

from collections.abc import Sequence

from tck.conformance.plan import RunPlan
from tck.core.errors import ScenarioError, suggest
from tck.core.observations import Evaluation
from tck.core.values import same
from tck.suite.calls import unseeded_flags
from tck.suite.definitions import BEHAVE_STEP_TYPES
from tck.suite.scenarios import Scenario


def refuse_unseeded_flag(plan: RunPlan, scenario: Scenario, wrong: Sequence[Evaluation], failed_step: int) -> None:
    """Raises ScenarioError if one of these rejected answers is about a flag that nobody seeds.

    That cannot be known before the run, since the adopter's backend or steps may add flags. `failed_step` counts
    from 1.
    """
    file, pickle = plan.source_of(scenario)
    calls = [
        plan.definitions.bindings(step["text"], BEHAVE_STEP_TYPES[step["type"]])[0].as_call()
        for step in pickle["steps"]
    ]
    testbed = plan.stack.control.testbed
    if any(call.function is None for call in calls[:failed_step]) or (testbed and testbed.configuration):
        return
    flags = plan.stack.control.flags
    not_found = {answer.request.flag for answer in wrong if _shows_no_flag(answer)}
    seeded = {*flags, *plan.suite.flags_for(scenario)}
    for step, key in unseeded_flags(list(zip(scenario.steps, calls, strict=True)), seeded):
        if key in not_found:
            raise ScenarioError(
                f"{file.place(step.line)}: nobody seeds the flag {key}, so no provider can pass.{suggest(key, flags)}",
                'Name one of the suite\'s flags, or seed it with the step "a backend that holds only these flags". '
                "A scenario about a missing flag expects FLAG_NOT_FOUND.",
            )


def _shows_no_flag(answer: Evaluation) -> bool:
    """Whether nothing in the answer shows that the backend has the flag."""
    is_default = not answer.raised and answer.variant is None and same(answer.value, answer.request.default)
    return is_default and answer.error_code != "TYPE_MISMATCH"

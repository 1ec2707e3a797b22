"""Says which features of the driver protocol a scenario needs, from the text of its steps.

A run stops a scenario at the gate with this, a report's reader checks that, and `tck driver check` counts with it. The
driver's harness refuses a request whatever is listed here, so a step that is missing cannot pass unasked.
"""

from __future__ import annotations

import functools
import re

from tck.core.capabilities import Capability
from tck.suite.scenarios import Scenario

_SHUTDOWN = r"the provider is shut down( by an? interrupted caller)?"
_RESTARTING = r"the provider is restarted .*"
_RENEWING = r"one new provider after another .*"
_BUILDING = r"an? (second )?((stable|unavailable) )?provider.*|the application is opened again.*"
_SWAPPING = r"an? second .*provider.*|the other provider takes its turn"
# For each feature, the steps that need it.
_STEPS = {
    "direct": r".* (directly|with minimal arguments|directly and asynchronously)",
    "minimal": r".* with minimal arguments",
    "async": r".* (asynchronously|inside an event loop)",
    "holdsLoop": r"other tasks should get an? turn .*",
    "baseContext": r"an? stable provider that was initialized with that context",
    "together": r"these should each be right, asked all at once .*|.* overlapping rounds",
    "tamper": r"the caller changed the structure .*",
    "altered": r"the (tracking )?arguments should be untouched",
    "tagged": r"the datetime attribute .*|the context also holds a datetime.*|each integer in the structure .*",
    "metadata": r"the provider metadata name .*",
    "version": r"the provider metadata name should be its own",
    "status": r"the client should (be in|not stay) .*|an? [\w-]+ event handler|the remembered value should not pass .*",
    "events": (
        r"an? [\w-]+ event (handler|was fired)|the [\w-]+ event handler should .*|.* should be announced as changed.*"
        r"|the events so far are set aside|there should have been (no|at most one) [\w-]+ event|no change event .*"
        r"|no status should have been announced .*|every event should be complete|the provider itself should .*"
        r"|the change should have been announced in order"
    ),
    "watch": r".* event handler that evaluates the flag|the remembered value should not pass .*",
    "drop": rf"{_SHUTDOWN}|{_RESTARTING}|{_RENEWING}",
    "shutdown": _RESTARTING,
    "initialize": rf"the provider is initialized .*|{_RESTARTING}",
    "leaks": rf"nothing that the provider started should be left running|{_RENEWING}",
    "blockers": r"nothing that the provider started should keep .*",
    "hooks": r"the provider's hooks should .*",
    "track": r".* was tracked .*",
    "swap": _SWAPPING,
    "interrupted": r".* by an? interrupted caller",
    "insecurePage": r".* on an? page that is no secure context",
    "endLoop": r"the event loop has ended",
}
# The steps that call the provider. After a shutdown they need one that leaves the provider in place.
_CALLING = (
    rf"{_SHUTDOWN}|the flag was evaluated .*|the answer should (be right (\d|in the end|or an? error)|stay|go from).*"
    r"|these should each be right.*|the client should be in .*|the provider is initialized .*|.* was tracked .*"
    r"|the change has had time to end|the context (is changed|starts to change)"
)
_MAX_STEP = 1000  # No step of ours is longer, and the patterns are not linear in the length of a stranger's text.


def features_needed(scenario: Scenario) -> frozenset[str]:
    needed = {"dateRules"} if Capability.DATE_RULES in scenario.tags else set()
    is_down = is_other_down = False
    for text in (step.text[:_MAX_STEP] for step in scenario.steps):
        needed |= features_of_step(text)
        if is_down and re.fullmatch(_CALLING, text):
            needed.add("shutdown")
        if re.fullmatch(_SWAPPING, text):
            is_down, is_other_down = is_other_down, is_down
        is_down = bool(re.fullmatch(_SHUTDOWN, text)) or (is_down and not re.fullmatch(_BUILDING, text))
    return frozenset(needed)


@functools.lru_cache(maxsize=4096)  # The full suite has about a thousand distinct steps.
def features_of_step(step: str) -> frozenset[str]:
    return frozenset(feature for feature, pattern in _STEPS.items() if re.fullmatch(pattern, step))

"""Says what our steps check, and what they do to the backend. A report's reader replays a scenario with this.

A run also takes each step's `Demand` from here. Steps are matched by their text, because `tck verify` can check that
against the suite.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TypeVar

from tck.core import values
from tck.core.diagnosis import Demand, ScenarioSoFar
from tck.core.flags import CHANGING_FLAG, Flag, FlagSet, Rule, bulky_flags
from tck.core.symptoms import Symptom

T = TypeVar("T")

_BUILDING = (
    r"an? ((second )?stable|unavailable|second) provider.*|an? provider that .*|the application is opened again.*"
)
_BUILDING_MANY = r"one new provider after another should .*"
# The steps that can reject an evaluation. The first match counts.
_DEMANDS = {
    r'the resolved details value should (be ".*"|have changed)': Demand.STATED_VALUE,
    r"the resolved object value should contain|the remembered value should not .*": Demand.STATED_VALUE,
    r"the answer should be right or an error other than .*": Demand.VALUE_OR_ERROR,
    r"(the|that handler's last) answer should be right or .*": Demand.DETAILS,
    r"the answer should (be right|stay right|go from) ?.*|these should each be right.*": Demand.RIGHT_VALUE,
    r"some later change to the flag should be served|that handler should get the right answer": Demand.RIGHT_VALUE,
    r"each integer in the structure should still be an integer": Demand.RIGHT_VALUE,
    r"the (answer|variant|reason|error-code|error message|flag metadata|wrong type) should .*": Demand.DETAILS,
    r"the resolved metadata .*|there should be an? error code|no exception should have been thrown": Demand.DETAILS,
    r"these answers should pass their checks.*|the flag was evaluated .*": Demand.DETAILS,
    r"each attribute should have reached the backend": Demand.DETAILS,
}
# The mildest symptom that a failure of each step can have. The reader adds it if the stored failures are milder.
# A step is listed if every failure of it is worse than `signal`, or if it can contradict a MUST.
_MILDEST = {
    _BUILDING: Symptom.CALL_RAISES,
    r"the context is changed|that call should not have raised": Symptom.CALL_RAISES,
    r"the provider is restarted again and again": Symptom.CALL_RAISES,
    _BUILDING_MANY: Symptom.LEFT_RUNNING,
    r"other tasks should get a turn .*": Symptom.EVENT_LOOP_HELD,
    r"the provider metadata name should be its own": Symptom.BORROWED_NAME,
    r"each attribute should have reached the backend": Symptom.ATTRIBUTE_NOT_SENT,
    r"the (shutdown should have completed|initialization should have ended) within .*": Symptom.SLOW_CALL,
    r"nothing that the provider started should be left running": Symptom.LEFT_RUNNING,
    r"nothing that the provider started should keep the process from exiting": Symptom.EXIT_BLOCKED,
    r"the provider should pause between its requests": Symptom.RETRIES_WITHOUT_PAUSE,
    r"the provider should make no more requests": Symptom.REQUESTS_AFTER_SHUTDOWN,
    r"the provider metadata name should not be empty": Symptom.NO_NAME,
    r"the error message should be empty": Symptom.MESSAGE_ON_SUCCESS,
    r"the flag metadata should be flat": Symptom.METADATA_NOT_FLAT,
    r"the provider itself should have (emitted|announced) .*": Symptom.START_NOT_SIGNALLED,
    r"the provider itself should announce how the change ended": Symptom.CONTEXT_CHANGE_MISANNOUNCED,
    r"the provider's hooks should meet the spec for this flag": Symptom.HOOK_BREAKS_A_RULE,
    r"every event should be complete": Symptom.EVENT_INCOMPLETE,
    r"the client should be in \w+ state( in the end)?": Symptom.WRONG_STATUS,
}
_CHOICE = re.compile(r'(?:an? \w+-flag with key|the flag) "(.*?)"(?: and an? (?:default|fallback) value ".*")?')
# With one of these faults, the backend's responses still hold the value.
_HARMLESS_FAULT = re.compile(r"unknown fields|no (optional fields|variant|metadata|error details)|.*malformed.*")
_EDITS: dict[str, Callable[..., Flag]] = {
    r'the flag is switched to its variant "(.*)"': lambda flag, name: flag.replace(default_variant=name),
    r'the value that the flag serves is edited to "(.*)"': lambda flag, text: flag.replace(
        variants=flag.variants | {flag.default_variant: values.parse(text, flag.type)}
    ),
    r'the flag\'s rules are changed to match "(.*)"': lambda flag, value: flag.replace(
        rules=[Rule(rule.attribute, value, rule.variant) for rule in flag.rules]
    ),
    r'the flag\'s metadata "(.*?)" is changed to "(.*)"': lambda flag, key, value: flag.replace(
        metadata=flag.metadata | {key: value}
    ),
    r"the flag is disabled": lambda flag: flag.replace(enabled=False),
    r"some later change to the flag should be served": Flag.with_next_variant,
}
_MODIFYING = (
    "the flag was modified",
    "the flag was modified many times in a row",
    "the answer should stay right while another flag changes",
)
# Only `tck explore` reads their tables.
_WITH_FLAGS_OF_THEIR_OWN = re.compile(r"an? backend that holds only these flags|these flags are changed together")
# No step of ours is longer, and the patterns are not linear in the length of a stranger's text.
_MAX_STEP = 1000


def demand_of(step: str) -> Demand | None:
    """Returns what the step demands of an evaluation, or None if it checks none."""
    return _lookup(_DEMANDS, step)


def mildest_symptom_of(step: str) -> Symptom | None:
    return _lookup(_MILDEST, step)


def builds_a_provider(step: str) -> bool:
    return re.fullmatch(f"{_BUILDING}|{_BUILDING_MANY}", step[:_MAX_STEP]) is not None


def changes_a_flag(step: str) -> bool:
    return step in _MODIFYING or _lookup(_EDITS, step) is not None


def _lookup(table: Mapping[str, T], step: str) -> T | None:
    return next((found for pattern, found in table.items() if re.fullmatch(pattern, step[:_MAX_STEP])), None)


class Replay:
    """Follows a scenario's steps. `so_far` is None once the flags are unknown."""

    def __init__(self, flags: FlagSet | None, language: str) -> None:
        self.so_far = None if flags is None else ScenarioSoFar(flags, language=language)
        self._seeded = flags or FlagSet()
        self._chosen = ""
        self._is_stopped = self._is_broken = False

    def take(self, step: str) -> None:
        if self.so_far is None:
            return
        if len(step) > _MAX_STEP or _WITH_FLAGS_OF_THEIR_OWN.fullmatch(step):
            self.so_far = None
            return
        self._follow_the_connection(step)
        so_far = replace(self.so_far, is_backend_failing=self._is_stopped or self._is_broken)
        if builds_a_provider(step):
            so_far = replace(so_far, was_built_in_an_outage=so_far.is_backend_failing)
        try:
            flags = self._changed(step, so_far.flags)
        except (KeyError, ValueError):  # The run would have refused the step.
            self.so_far = None
            return
        if flags is not None:
            so_far = replace(so_far, flags=flags, earlier_flags=(*so_far.earlier_flags, so_far.flags))
        self.so_far = so_far

    def _follow_the_connection(self, step: str) -> None:
        if found := re.fullmatch("the connection is (lost|restored)", step):
            self._is_stopped = found[1] == "lost"
        elif found := re.fullmatch("the backend answers with (.*)", step):
            self._is_broken = not _HARMLESS_FAULT.fullmatch(found[1])
        elif re.fullmatch("an? unavailable provider|the backend answers properly again", step):
            self._is_broken = step.endswith("provider")

    def _changed(self, step: str, flags: FlagSet) -> FlagSet | None:
        """Returns the flags after the step, or None if it leaves them alone."""
        if found := _CHOICE.fullmatch(step):
            self._chosen = found[1]
        if step in _MODIFYING:
            return flags.with_flags([flags[CHANGING_FLAG].with_next_variant()])
        if found := re.fullmatch('the flags "(.*?)" and "(.*)" are modified together', step):
            return flags.with_flags(flags[key].with_next_variant() for key in found.groups())
        for pattern, edit in _EDITS.items():
            if found := re.fullmatch(pattern, step):
                return flags.with_flags([edit(flags[self._chosen], *found.groups())])
        if step == "the bulky flags are added":
            return flags.with_flags(bulky_flags())
        if step == "the flag is deleted":
            return flags.without([self._chosen])
        return self._seeded if step == "every change is undone" else None

"""Works out what a provider owes: which checks apply to an evaluation, and which changes it must announce."""

from __future__ import annotations

from collections.abc import Sequence, Set
from dataclasses import dataclass, field
from typing import Any

from tck.core.diagnosis import expected_for, is_a_miss
from tck.core.flags import Flag, FlagSet
from tck.core.observations import Context, Request
from tck.core.values import same
from tck.exploration.profile import Profile, needs_of_another_type, needs_of_flag, needs_of_request
from tck.exploration.steering import Check
from tck.exploration.tables import DRIVER_FEATURES, Question, to_cell

# The earlier states of each flag. None stands for a flag that did not exist.
_States = dict[str, list[Flag | None]]


@dataclass
class ProviderState:
    """What is known about a provider. It learns of changes and outages after an unknown delay."""

    # What it may still serve.
    old_states: _States = field(default_factory=dict)
    # Flags that changed without a wait for the event. A later event for them might be that earlier one.
    unawaited: set[str] = field(default_factory=set)
    is_running: bool = True
    # Whether it is known to receive changes now.
    is_connected: bool = True
    # Whether it has met an outage or a faulty response. It may then give errors before the right answer.
    had_trouble: bool = False
    has_failed_to_start: bool = False
    is_restarted: bool = False
    # The SDK is not told of a restart, so the status may be that of an earlier outage.
    has_true_status: bool = True
    has_heard_a_change: bool = False
    # The flags at the start of an outage that it has noticed.
    before_outage: FlagSet | None = None
    # Its latest request, and whether a client-side provider is sure to hold that request's context.
    latest: Request | None = None
    has_latest_context: bool = False
    # The names in the context of its initialisation. They would show through a call's context that lacks one.
    initial_names: Set[str] = frozenset()

    def lose_backend(self) -> None:
        self.had_trouble, self.is_connected, self.has_heard_a_change = True, False, False

    def end_outage(self, flags: FlagSet, heard: Sequence[str] = ()) -> None:
        if self.before_outage is not None:
            self.unawaited |= {*self.before_outage.keys_that_differ(flags)} - {*heard}
        self.before_outage = None


class Model:
    def __init__(self, profile: Profile) -> None:
        self._profile, self.flags = profile, FlagSet()
        self._past: _States = {}
        # The kinds of faulty reply so far. After lean ones, a cache may go on giving answers without optional fields.
        self.faults: set[str] = set()

    def new_provider(self, *, is_down: bool) -> ProviderState:
        """Returns a new provider's state. It may serve old flags, since an SDK's instances may share a cache."""
        return ProviderState(
            dict(self._past), is_connected=not is_down, had_trouble=is_down, has_failed_to_start=is_down
        )

    def change(self, provider: ProviderState, flags: FlagSet, heard: Sequence[str], *, is_final: bool) -> None:
        """Notes a change. If its announcement `is_final`, the flags `heard` of may not be served as before."""
        for key in self.flags.keys_that_differ(flags):
            old, states = self.flags.get(key), provider.old_states.get(key, [])
            self._past[key] = [*self._past.get(key, []), old]
            provider.old_states[key] = [*states, old] if key not in heard else [] if is_final else [*states[-1:], old]
            provider.unawaited.update([key] if key not in heard and provider.before_outage is None else [])
        self.flags, provider.has_heard_a_change = flags, bool(heard)

    def due(self, provider: ProviderState, before: FlagSet, after: FlagSet) -> list[str]:
        """Returns the keys that a change event must name: those of the flags whose answers can differ."""
        effect = self._effect_on_a_client if self._profile.is_client_side else self._effect
        keys = (key for key in before.keys_that_differ(after) if key not in provider.unawaited)
        effects = {key: [effect(flags.get(key), provider) for flags in (before, after)] for key in keys}
        is_promised = self._profile.has("@configuration-change")
        return [key for key, pair in effects.items() if is_promised and None not in pair and not same(*pair)]

    def _effect(self, flag: Flag | None, _: ProviderState) -> Any:
        if flag is None or not flag.enabled:
            return [flag is None]
        rules = [[rule.operator, rule.attribute, rule.value, flag.variants[rule.variant]] for rule in flag.rules]
        return [flag.value, rules, flag.metadata]

    def _effect_on_a_client(self, flag: Flag | None, provider: ProviderState) -> Any:
        """Returns the value for the provider's context, which is all that it fetches. None if that is uncertain."""
        if flag is None or not flag.enabled:
            return []
        request = provider.latest if provider.has_latest_context else None
        if flag.rules and not (request and self._profile.decides(flag, request)):
            return None
        value = _served(flag, request.context if request else None)
        return None if isinstance(value, list) else [value]  # A backend may refuse a list.

    def question(
        self, request: Request, provider: ProviderState, avoided: Set[Check]
    ) -> tuple[Question, set[str]] | None:
        """Returns the request with its checks, and the capabilities that they need. None if it is not allowed."""
        profile, flag = self._profile, self.flags.get(request.flag)
        needs = needs_of_request(request) | (needs_of_flag(flag) if flag else set())
        # A provider may raise when it is stopped or its backend is down, so only the client is asked then.
        is_exposed = request.via == "provider" and (provider.had_trouble or not provider.is_running)
        given = request.context.flat() if request.context else {}
        if is_exposed or any(given.get(name) in (None, "") for name in provider.initial_names):
            return None
        if not profile.has(*needs) or not profile.can_ask(request):
            return None
        checks, meanwhile = {"arguments": "@isolation"}, {}
        states = [flag, *dict.fromkeys(provider.old_states.get(request.flag, ()))]
        promised = [self._promise(state, request) for state in states]
        # Such a provider may accept only the reasons that OFREP lists, and a faulty response may have another.
        may_refuse = self.faults and not profile.has("@standard-reasons") and is_a_miss(request, self.flags)
        if provider.is_running and None not in promised and not may_refuse:
            needs = needs.union(*filter(None, promised))
            checks = {"value": "", "form": ""} | self._checks(flag, request) | checks
            if len(states) > 1 or provider.had_trouble:
                answers = [value for state in states for value in _answers(state, request)]
                meanwhile = {to_cell(value): value for value in answers + [None] * provider.had_trouble}
        skipped = {check.name.lower() for check in avoided}
        skipped |= {check for check, feature in DRIVER_FEATURES.items() if feature in profile.driver_lacks}
        checks = {name: tag for name, tag in checks.items() if name not in skipped and (not tag or profile.has(tag))}
        return Question(request, list(checks), list(meanwhile.values())), needs | set(filter(None, checks.values()))

    def _promise(self, flag: Flag | None, request: Request) -> set[str] | None:
        """Returns the capabilities that promise the expected answer for this flag, or None if none does."""
        if flag is None or flag.type == request.type:
            return set() if flag is None or self._profile.decides(flag, request) else None
        needs = needs_of_another_type(_served(flag, request.context), request)
        is_promised = needs is not None and self._profile.has(*needs) and self._profile.decides(flag, request)
        return needs if is_promised and flag.enabled else None

    def _checks(self, flag: Flag | None, request: Request) -> dict[str, str]:
        """Returns each check of a detail that applies, with the capability that promises it."""
        checks, details = {}, {"reason": "@standard-reasons"}
        if flag is None or (flag.type != request.type and expected_for(request, self.flags).is_error):
            # Outside Python an SDK's structure may hold any value.
            if flag and (request.type != "object" or self._profile.language == "python"):
                checks["refusal"] = "@type-checks"
            if not (flag and isinstance(_served(flag, request.context), list)):
                details["code"] = "@standard-errors"
        elif flag.enabled:
            details |= {"variant": "@variants", "metadata": "@flag-metadata"}
            checks |= {"integers": "@integers-in-structures"} if request.type == "object" else {}
        return checks if "lean" in self.faults else checks | details


def _served(flag: Flag, context: Context | None) -> Any:
    rule = flag.matching_rule(context.flat()) if context else None
    return flag.variants[rule.variant] if rule else flag.value


def _answers(flag: Flag | None, request: Request) -> list[Any]:
    """Returns the values that are right for this flag. None stands for an error."""
    due = expected_for(request, FlagSet([flag] if flag else []))
    if due.is_error:
        return [None, _served(flag, request.context)] if flag else [None]  # The type may be left to the client.
    return [due.value, None] if isinstance(due.value, list) else [due.value]

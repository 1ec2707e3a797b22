"""Works out which checks apply to an evaluation, from the declared capabilities and the provider's history."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from tck.core.diagnosis import expected_for, is_a_miss
from tck.core.flags import Flag, FlagSet
from tck.core.observations import Request
from tck.exploration.profile import Profile, needs_of_another_type, needs_of_flag, needs_of_request
from tck.exploration.tables import Question, to_cell


@dataclass
class ProviderState:
    """What is known about one provider. It learns of changes and outages after an unknown delay."""

    # The earlier states of each flag that it may still serve. None stands for a flag that did not exist.
    old_states: dict[str, list[Flag | None]] = field(default_factory=dict)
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
    # Whether the order of its events is still promised.
    is_orderly: bool = True
    # The flags at the start of an outage that it has noticed.
    before_outage: FlagSet | None = None


class Model:
    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        self.flags = FlagSet()
        # After replies without their optional fields, a cache may go on giving answers without them.
        self.had_a_fault = self.had_lean_replies = False

    def question(self, request: Request, provider: ProviderState) -> tuple[Question, set[str]] | None:
        """Returns the request with its checks, and the capabilities that they need. None if it is not allowed."""
        profile, flag = self._profile, self.flags.get(request.flag)
        needs = needs_of_request(request) | (needs_of_flag(flag) if flag else set())
        # A provider may raise when it is stopped or its backend is down, so only the client is asked then.
        is_exposed = request.via == "provider" and (provider.had_trouble or not provider.is_running)
        if is_exposed or not profile.has(*needs) or not profile.can_ask(request):
            return None
        checks = {} if "altered" in profile.driver_lacks else {"arguments": "@isolation"}
        states = [flag, *provider.old_states.get(request.flag, ())]
        promised = [self._promise(state, request) for state in states]
        # Such a provider may accept only the reasons that OFREP lists, and a faulty response may have another.
        may_refuse = self.had_a_fault and not profile.has("@standard-reasons") and is_a_miss(request, self.flags)
        meanwhile: list[Any] = []
        if provider.is_running and None not in promised and not may_refuse:
            needs = needs.union(*filter(None, promised))
            checks = self._checks(flag, request) | checks
            if len(states) > 1 or provider.had_trouble:
                answers = [value for state in states for value in _answers(state, request)] + [
                    None
                ] * provider.had_trouble
                meanwhile = list({to_cell(value): value for value in answers}.values())
        checks = {check: tag for check, tag in checks.items() if not tag or profile.has(tag)}
        return Question(request, list(checks), meanwhile), needs | set(filter(None, checks.values()))

    def _promise(self, flag: Flag | None, request: Request) -> set[str] | None:
        """Returns the capabilities that promise the expected answer for this flag, or None if none does."""
        if flag is None or (flag.type == request.type and not flag.rules):
            return set()
        if not self._profile.decides(flag, request) or (not flag.enabled and flag.type != request.type):
            return None
        needs = set() if flag.type == request.type else needs_of_another_type(_served(flag, request), request)
        return needs if needs is not None and self._profile.has(*needs) else None

    def _checks(self, flag: Flag | None, request: Request) -> dict[str, str]:
        """Returns each check that applies, with the capability that promises it."""
        checks = {"value": ""}
        if flag is None or (flag.type != request.type and expected_for(request, self.flags).is_error):
            # Outside Python an SDK's structure may hold any value.
            if flag and (request.type != "object" or self._profile.language == "python"):
                checks["refusal"] = "@type-checks"
            if not (flag and isinstance(_served(flag, request), list)) and not self.had_lean_replies:
                checks["code"] = "@standard-errors"
        elif flag.enabled and not self.had_lean_replies:
            checks |= {"variant": "@variants", "metadata": "@flag-metadata"}
        if flag and flag.enabled and flag.type == request.type == "object":
            checks |= {} if "tagged" in self._profile.driver_lacks else {"integers": "@integers-in-structures"}
        return checks if self.had_lean_replies else checks | {"reason": "@standard-reasons"}


def _served(flag: Flag, request: Request) -> Any:
    rule = flag.matching_rule(request.context.flat()) if request.context else None
    return flag.variants[rule.variant] if rule else flag.value


def _answers(flag: Flag | None, request: Request) -> list[Any]:
    """Returns the values that are right for this flag. None stands for an error."""
    due = expected_for(request, FlagSet([flag] if flag else []))
    if due.is_error:
        return [None, _served(flag, request)] if flag else [None]  # The type may be left to the client.
    return [due.value, None] if isinstance(due.value, list) else [due.value]

"""What a provider owes in answer to a question, given its capabilities and what has happened to it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from tck.core.diagnosis import expected_for, is_a_miss
from tck.core.flags import Flag, FlagSet
from tck.core.observations import Request
from tck.exploration.tables import Question, to_cell
from tck.exploration.terms import Terms, needs_of_another_type, needs_of_flag, needs_of_request


@dataclass
class Life:
    """What can be known of one provider, which hears of changes and outages in its own time."""

    # The earlier states of each flag that it may still serve. None stands for a flag that did not exist.
    behind: dict[str, list[Flag | None]] = field(default_factory=dict)
    # Flags with a change whose event was not awaited. No later event can be told from that one.
    unsure: set[str] = field(default_factory=set)
    is_running: bool = True
    # Whether it is known to hear of changes now.
    is_connected: bool = True
    # Whether its backend has been in trouble, so that an error may come before any right answer.
    is_shaken: bool = False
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
    def __init__(self, terms: Terms) -> None:
        self._terms = terms
        self.flags = FlagSet()
        # After replies without their optional fields, a cache may go on giving answers without them.
        self.had_a_fault = self.had_lean_replies = False

    def question(self, request: Request, life: Life) -> tuple[Question, set[str]] | None:
        """With the capabilities that it rests on. None if it may not be asked."""
        terms, flag = self._terms, self.flags.get(request.flag)
        needs = needs_of_request(request) | (needs_of_flag(flag) if flag else set())
        # The client turns whatever a provider raises in trouble into an error.
        is_exposed = request.via == "provider" and (life.is_shaken or not life.is_running)
        if is_exposed or not terms.has(*needs) or not terms.can_ask(request):
            return None
        checks = {"arguments": "@isolation"}
        states = [flag, *life.behind.get(request.flag, ())]
        promised = [self._promise(state, request) for state in states]
        # A retry with the reasons that OFREP lists, which such a provider may need, is itself a fault.
        may_refuse = self.had_a_fault and not terms.has("@standard-reasons") and is_a_miss(request, self.flags)
        meanwhile: list[Any] = []
        if life.is_running and None not in promised and not may_refuse:
            needs = needs.union(*filter(None, promised))
            checks = self._checks(flag, request) | checks
            if len(states) > 1 or life.is_shaken:
                answers = [value for state in states for value in _answers(state, request)] + [None] * life.is_shaken
                meanwhile = list({to_cell(value): value for value in answers}.values())
        checks = {check: tag for check, tag in checks.items() if not tag or terms.has(tag)}
        return Question(request, list(checks), meanwhile), needs | set(filter(None, checks.values()))

    def _promise(self, flag: Flag | None, request: Request) -> set[str] | None:
        """The capabilities by which the model's answer is due for a flag in this state, or None if it is not."""
        if flag is None or (flag.type == request.type and not flag.rules):
            return set()
        if not self._terms.decides(flag, request) or (not flag.enabled and flag.type != request.type):
            return None
        needs = set() if flag.type == request.type else needs_of_another_type(_served(flag, request), request)
        return needs if needs is not None and self._terms.has(*needs) else None

    def _checks(self, flag: Flag | None, request: Request) -> dict[str, str]:
        """Each with the capability that promises it."""
        checks = {"value": ""}
        if flag is None or (flag.type != request.type and expected_for(request, self.flags).is_error):
            # Outside Python an SDK's structure may hold any value.
            if flag and (request.type != "object" or self._terms.language == "python"):
                checks["refusal"] = "@type-checks"
            if not (flag and isinstance(_served(flag, request), list)) and not self.had_lean_replies:
                checks["code"] = "@standard-errors"
        elif flag.enabled and not self.had_lean_replies:
            checks |= {"variant": "@variants", "metadata": "@flag-metadata"}
        if flag and flag.enabled and flag.type == request.type == "object":
            checks["integers"] = "@integers-in-structures"
        return checks if self.had_lean_replies else checks | {"reason": "@standard-reasons"}


def _served(flag: Flag, request: Request) -> Any:
    rule = flag.matching_rule(request.context.flat()) if request.context else None
    return flag.variants[rule.variant] if rule else flag.value


def _answers(flag: Flag | None, request: Request) -> list[Any]:
    """The values that are right for a flag in this state, with None for an error."""
    due = expected_for(request, FlagSet([flag] if flag else []))
    if due.is_error:
        return [None, _served(flag, request)] if flag else [None]  # The type may be left to the client.
    return [due.value, None] if isinstance(due.value, list) else [due.value]

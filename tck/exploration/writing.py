"""Writes a case as Gherkin, with the waits and checks that apply. It drops what is undeclared or to be avoided."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from tck.core.capabilities import DECLARABLE
from tck.core.flags import CHANGING_FLAG, Flag, FlagSet
from tck.core.observations import Context, Request
from tck.exploration.actions import Action, Case, Verb
from tck.exploration.model import Model, ProviderState
from tck.exploration.profile import Profile, needs_of_flag, needs_of_request, parts
from tck.exploration.steering import Check, Steering, lasting_traits, traits_of_key, traits_of_request, traits_of_step
from tck.exploration.tables import Row, context_cells, flag_row, question_row, table_lines, to_cell
from tck.suite.needs import features_of_step
from tck.suite.traits import DELETION, FAILED_START, Trait

_ANNOUNCING, _ORDERLY = "@configuration-change", "@orderly-events"
_MAX_DELIVERED = 4000  # Characters. The server records only 64 KB of a request, and escapes make text longer.


@dataclass
class Script:
    """One scenario. `sources` has, for each step, how many of the case's actions it needs."""

    lines: list[str] = field(default_factory=list)
    tags: set[str] = field(default_factory=set)
    sources: list[int] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)

    def gherkin(self, name: str) -> str:
        required = filter(None, (DECLARABLE[tag].requires for tag in self.tags))
        tags = [" ".join(sorted({*self.tags, *required}))] if self.tags else []
        return "".join(f"  {line}\n" for line in (*tags, f"Scenario: {name}", *self.lines))


def write(case: Case, profile: Profile, steering: Steering) -> Script:
    writer = _Writer(replace(profile, declared=frozenset(case.tags)), steering)
    if writer.begin(case.flags):
        for writer.source, action in enumerate(case.actions, 1):
            getattr(writer, action.verb.name.lower())(action)
        writer.check_events()
    return writer.script


class _Writer:
    """Has a method for each `Verb`, of the same name."""

    def __init__(self, profile: Profile, steering: Steering) -> None:
        self.script, self.source = Script(), 0
        self._profile, self._steering, self._model = profile, steering, Model(profile)
        self._history: set[Trait] = set()
        self._keyword = ""
        self._provider = ProviderState()
        # The step that ends the current outage or fault, and whether a provider may report that as an error.
        self._remedy, self._is_down = "", False
        self._has_two = False

    def _may(self, text: str, *tags: str, traits: Iterable[Trait] = ()) -> bool:
        added = {*traits_of_step(text, self._history), *traits}
        can_be_put = features_of_step(text).isdisjoint(self._profile.driver_lacks)
        return can_be_put and self._profile.has(*tags) and self._steering.allows(self._history | added)

    def _step(self, keyword: str, text: str, *tags: str, table: Sequence[Row] = (), counts: str = "") -> bool:
        if not self._may(text, *tags):
            return False
        script = self.script
        script.lines.append(f"  {'And' if keyword == self._keyword else keyword} {text}")
        script.lines += [f"    {line}" for line in table_lines(table)] if table else []
        script.sources.append(self.source)
        script.tags.update(tags)
        script.counts.update([counts] if counts else [])
        self._history |= traits_of_step(text, self._history)
        self._keyword = keyword
        return True

    def _check(self, check: Check, text: str, *tags: str, table: Sequence[Row] = ()) -> bool:
        return self._may(text, traits=[check.trait]) and self._step("Then", text, *tags, table=table)

    def _allowed(self, flags: Iterable[Flag]) -> list[Flag]:
        """Returns the flags that may be seeded, and adds their tags. A mishandled key may hide another flag."""
        allowed = [f for f in flags if self._profile.can_serve(f) and self._steering.allows(traits_of_key(f.key))]
        self.script.tags.update(*map(needs_of_flag, allowed))
        return allowed

    def begin(self, flags: Iterable[Flag]) -> bool:
        if self._profile.backend == "canonical":
            self._model.flags = self._profile.canonical
        elif held := FlagSet(self._allowed(flags)):
            self._model.flags = held
            self._step("Given", "a backend that holds only these flags", table=[flag_row(*f) for f in held.items()])
        return bool(self._model.flags) and self._start()

    def _start(self) -> bool:
        if self._is_down:
            return self._step("Given", "a provider that has tried to start", "@recovery")
        streams = self._step("Given", "a stable provider that opens a stream", "@streaming")
        return streams or self._step("Given", "a stable provider")

    def ask(self, action: Action) -> None:
        self._ask(action, f" in each of {action.times} rounds" if action.times > 1 else "")

    def overlap(self, action: Action) -> None:
        self._ask(action, f" in {action.times} overlapping rounds", "@concurrency")

    def _ask(self, action: Action, rounds: str = "", *tags: str) -> None:
        text, needed, questions = f"these answers should pass their checks{rounds}", set(tags), []
        if not self._may(text, *tags):
            return
        history = self._history | traits_of_step(text)
        for request in action.requests:
            # A known deviation may also show in an earlier state of the flag, which the provider may still serve.
            earlier = [FlagSet([old]) for old in self._provider.old_states.get(request.flag, ()) if old]
            states = [self._model.flags, *earlier] if self._steering.avoided else []
            traits = history.union(*(traits_of_request(request, flags) for flags in states))
            if self._steering.allows(traits):
                avoided = {check for check in Check if not self._steering.allows(traits | {check.trait})}
                if found := self._model.question(request, self._provider, avoided):
                    questions.append(found[0])
                    needed |= found[1]
                    history = history | lasting_traits(request)
        if questions and self._step("Then", text, *needed, table=list(map(question_row, questions))):
            self._history, self._provider.latest = history, questions[-1].request
            self._provider.has_latest_context = not rounds
            self.script.counts["answers"] += action.times * sum("value" in one.checks for one in questions)

    def deliver(self, action: Action) -> None:
        """Checks that attributes reach the backend. Only a provider's first request is sure not to meet a cache."""
        for request in action.requests[:1]:
            # A provider may drop a null, and may read a datetime without a zone in any zone.
            sure = {
                name: value
                for name, value in (request.context or Context()).attributes.items()
                if not any(part is None or (isinstance(part, datetime) and not part.tzinfo) for part, _ in parts(value))
            }
            is_first = not (self._provider.latest or self._remedy) and self._provider.is_running
            if is_first and self._profile.has_known_rules and 2 < len(to_cell(sure)) < _MAX_DELIVERED:
                self._ask(Action(Verb.ASK, (replace(request, context=Context("user-1", sure)),)))
                if self._provider.latest:
                    self._check(Check.DELIVERY, "each attribute should have reached the backend", "@context-delivery")

    def change(self, action: Action) -> None:
        profile, provider, before = self._profile, self._provider, self._model.flags
        after = before.with_flags(self._allowed(action.flags)).without(action.deleted)
        keys = before.keys_that_differ(after)
        if not (keys and profile.can_change) or (profile.backend == "canonical" and keys != [CHANGING_FLAG]):
            return
        # A provider that is still reconnecting must announce the change once it is connected.
        is_returning = provider.is_running and not (
            provider.is_connected or provider.has_failed_to_start or self._is_down
        )
        is_returning &= profile.has("@stale") and not profile.is_client_side
        due = (
            self._model.due(provider, before, after)
            if action.awaited and (provider.is_connected or is_returning)
            else []
        )
        is_calm = not (provider.had_trouble or provider.is_restarted or self._model.faults)
        is_promised = due and is_calm and not profile.has("@live-updates")
        tags = [_ANNOUNCING if is_promised else "@live-updates", *["@recovery"] * provider.had_trouble]
        text, traits = "these flags are changed together", [DELETION] * any(key not in after for key in keys)
        if not self._may(text, *tags, traits=traits):
            return
        if due:
            self._set_events_aside()
        self._history.update(traits)
        self._step("When", text, *tags, table=[flag_row(key, after.get(key)) for key in keys], counts="changes")
        heard = self._await_announcement(due, is_returning=is_returning)
        provider.is_connected |= bool(heard)
        is_alone = len(keys) == len(heard) == 1 and provider.has_heard_a_change and not provider.unawaited
        # A change of context, or the start or end of a fault, may be announced too.
        if is_alone and not (profile.is_client_side or self._model.faults):
            self._check(Check.EXTRA_EVENTS, "there should have been at most one change event", _ORDERLY)
        # After a reconnect, an event may be a late one that says nothing of this change.
        self._model.change(provider, after, heard, is_final=is_calm and profile.has(_ORDERLY))

    def _await_announcement(self, keys: list[str], *, is_returning: bool) -> list[str]:
        proviso, tags = (", unless an event names none", ["@stale"]) if is_returning else ("", [])
        text, table = f"these flags should be announced as changed{proviso}", [{"key": to_cell(key)} for key in keys]
        return keys if keys and self._check(Check.ANNOUNCEMENT, text, _ANNOUNCING, *tags, table=table) else []

    def stop_backend(self, action: Action) -> None:
        provider, text = self._provider, "the connection is lost"
        if self._remedy or not self._may(text, "@recovery"):
            return
        if is_noticed := action.awaited and provider.is_connected and provider.has_true_status:
            self._set_events_aside()
        self._step("When", text, "@recovery", counts="outages")
        self._remedy, self._is_down = "the connection is restored", True
        provider.lose_backend()
        if is_noticed and self._check(Check.STALE, "the client should be in stale state in the end", "@stale"):
            provider.before_outage = self._model.flags

    def fault(self, action: Action) -> None:
        reply = action.reply
        assert reply
        text = f"the backend answers with {reply.text}"
        if not self._remedy and self._step("When", text, *reply.tags, counts="outages"):
            self._remedy, self._is_down = "the backend answers properly again", reply.kind != "lean"
            self._model.faults.add(reply.kind)
            if self._is_down:
                self._provider.lose_backend()
            if self._is_down and action.awaited:
                self._step("When", "a quiet moment has passed")
            if reply.kind == "broken flag" and self._step("Given", "the malformed flag"):
                self._step("When", "the flag was evaluated with details")
                self._provider.latest = None

    def recover(self, _: Action) -> None:
        provider, remedy, before = self._provider, self._remedy, self._provider.before_outage
        if not remedy:
            return
        self._step("When", remedy)
        self._remedy, self._is_down, heard = "", False, []
        # A provider that has not yet noticed the outage is ready too, which shows nothing.
        if before is not None or (provider.has_failed_to_start and provider.has_true_status and provider.is_running):
            is_ready = self._check(
                Check.READY, "the client should be in ready state in the end", "@events", "@recovery"
            )
            provider.is_connected = is_ready and (before is not None or self._profile.has("@unavailable"))
        if before is not None and provider.is_connected and not self._profile.is_client_side:
            due = self._model.due(provider, before, self._model.flags)
            heard = self._await_announcement(due, is_returning=True)
        provider.has_failed_to_start &= not provider.is_connected
        provider.end_outage(self._model.flags, heard)

    def shut_down(self, action: Action) -> None:
        provider, is_interrupted = self._provider, action.is_interrupted and self._profile.has("@clean-shutdown")
        text = "the provider is shut down" + " by an interrupted caller" * is_interrupted
        tags = ["@clean-shutdown"] * (is_interrupted or not (provider.is_running or self._profile.has("@lifecycle")))
        if "shutdown" not in self._profile.driver_lacks and self._may(text, *tags):
            self.check_events()
            self._step("When", text, *tags)
            # After an outage it may never have started, and only @clean-shutdown covers that shutdown.
            if not is_interrupted:
                self._step("Then", "that call should not have raised", *["@clean-shutdown"] * provider.had_trouble)
            if provider.is_running:
                text = "nothing that the provider started should be left running"
                self._check(Check.LEFTOVERS, text, "@clean-shutdown")
            provider.end_outage(self._model.flags)
            provider.is_running = provider.is_connected = False

    def initialize(self, _: Action) -> None:
        provider, is_down, text = self._provider, self._is_down, "the provider is initialized again"
        tags = ["@reinitialization", *["@recovery"] * is_down, *["@live-updates"] * any(provider.old_states.values())]
        if provider.is_running or not self._may(text, *tags, traits=[FAILED_START] * is_down):
            return
        self._history.update([FAILED_START] * is_down)
        self._step("When", text, *tags, counts="restarts")
        provider.is_running = provider.is_restarted = True
        provider.is_connected, provider.has_failed_to_start, provider.has_heard_a_change = not is_down, is_down, False
        provider.has_true_status = not provider.had_trouble or (self._profile.has("@self-signalling") and not is_down)
        if not is_down:
            self._step("Then", "that call should not have raised")
            text = "the provider itself should have emitted ready before its initialization ended"
            self._check(Check.SIGNAL, text, "@self-signalling")
        if self._profile.has(_ORDERLY):
            self._step("When", "the events so far are set aside")

    def replace(self, action: Action) -> None:
        """Starts a new provider. `with_context`, it is initialised with the latest request's context."""
        if self._has_two:
            return
        old, text = self._provider, "a stable provider that was initialized with that context"
        context = old.latest.context if old.latest and old.has_latest_context and not self._is_down else None
        self.check_events()
        has_context = action.with_context and context and self._step("Given", text)
        if has_context or self._start():
            self.script.counts["restarts"] += 1
            self._provider = self._model.new_provider(is_down=self._is_down)
            self._provider.initial_names = context.flat().keys() if context and has_context else set()

    def add_provider(self, action: Action) -> None:
        """Starts a second provider, asks it and shuts it down. An adopter's backend may then reach only that one."""
        first, is_possible = self._provider, self._profile.has_known_rules and not (self._has_two or self._remedy)
        if (
            is_possible
            and not first.initial_names
            and self._step("Given", "a second stable provider", "@multiple-providers")
        ):
            self._has_two, self._provider = True, self._model.new_provider(is_down=False)
            self._ask(action)
            self.shut_down(action)
            self._step("When", "the other provider takes its turn")
            self._provider, first.latest = first, None

    def track(self, action: Action) -> None:
        event = action.event
        assert event
        request = Request("tracked", "string", "", event.context)
        text = f"this event was tracked {'directly' if event.via == 'provider' else 'with details'}"
        details = "" if event.details is None else to_cell(event.details)
        row = {"name": to_cell(event.name), **context_cells(event.context), "details": details}
        is_fair = (
            self._provider.is_running and self._profile.can_ask(request) and self._profile.can_carry(event.details)
        )
        traits = traits_of_request(request, FlagSet([Flag(request.flag, value="text")]))
        tags = ["@tracking", *needs_of_request(request)]
        if is_fair and self._may(text, traits=traits) and self._step("When", text, *tags, table=[row]):
            self._provider.has_latest_context = False
            self._step("Then", "that call should not have raised")
            self._check(Check.ARGUMENTS, "the tracking arguments should be untouched", "@isolation")

    def interrupt(self, _: Action) -> None:
        if self._provider.latest and self._provider.is_running:
            self._step("When", "the flag was evaluated by an interrupted caller", "@concurrency")

    def run_hooks(self, _: Action) -> None:
        if self._provider.latest and self._provider.is_running:
            self._check(Check.HOOKS, "the provider's hooks should keep the rules for this flag", "@hooks")

    def end_event_loop(self, _: Action) -> None:
        self._step("When", "the event loop has ended", "@async")

    def _set_events_aside(self) -> None:
        if self._profile.has(_ANNOUNCING):
            self.check_events()
            self._step("When", "the events so far are set aside")

    def check_events(self) -> None:
        """Adds the checks on the events so far. Call it before they are set aside or lost."""
        if not self._provider.is_running:
            return
        self._check(Check.EVENT_DETAILS, "every event should be complete", _ORDERLY)
        if not self._profile.is_client_side:  # It announces each change of context, and may do so in any way.
            self._check(Check.EXTRA_EVENTS, "no status should have been announced twice in a row", _ORDERLY)
            for kind in () if self._provider.had_trouble else ("stale", "error"):
                self._check(Check.EXTRA_EVENTS, f"there should have been no {kind} event", _ORDERLY)

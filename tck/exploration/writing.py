"""Turns actions into Gherkin. It adds the waits and checks that are due, and drops what would be unfair."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from tck.core.flags import CHANGING_FLAG, TARGETING_KEY, Flag, FlagSet
from tck.core.observations import Context, Request
from tck.core.values import same
from tck.exploration.actions import Action, Ask, Change, Deliver, Do, Fault, Outage, Start, Track
from tck.exploration.model import Life, Model
from tck.exploration.script import Pen, Script
from tck.exploration.steering import (
    DELETION,
    Steering,
    lasting_traits,
    traits_of_request,
    traits_of_step,
)
from tck.exploration.tables import context_cells, flag_row, question_row, to_cell
from tck.exploration.terms import Terms, needs_of_flag, needs_of_request, parts

# Replies that a provider must take like any other.
LEAN_REPLIES = ("unknown fields", "no optional fields", "no variant", "no metadata", "no error details")
_ANNOUNCING = ("@events", "@configuration-change")
_ORDERLY = ("@events", "@orderly-events")
_SET_ASIDE = "the events so far are set aside"


def write(actions: Sequence[Action], terms: Terms, steering: Steering) -> Script:
    writer = _Writer(terms, steering)
    for writer.source, action in enumerate(actions):
        writer.add(action)
    writer.check_events()
    return writer.script


class _Writer(Pen):
    def __init__(self, terms: Terms, steering: Steering) -> None:
        super().__init__(terms, steering)
        self._model = Model(terms)
        # The one that steps talk to comes first.
        self._lives: list[Life] = []
        self._past: dict[str, list[Flag | None]] = {}
        # "outage", or the reply that the backend gives.
        self._trouble: str | None = None
        self._latest: Request | None = None
        self._started_at = 0

    @property
    def _life(self) -> Life:
        return self._lives[0]

    @property
    def _is_down(self) -> bool:
        return self._trouble is not None and self._trouble not in LEAN_REPLIES

    @property
    def _reaches_all(self) -> bool:
        """An adopter's own backend may reach only the provider that was built last."""
        return len(self._lives) == 1 or self._terms.is_exact

    def add(self, action: Action) -> None:
        match action:
            case Start():
                self._start(action)
            case _ if not self._lives:
                pass
            case Ask():
                self._ask(action)
            case Change():
                self._change(action)
            case Outage():
                self._lose_connection(action)
            case Fault():
                self._inject(action)
            case Track():
                self._track(action)
            case Deliver():
                self._deliver(action.request)
            case Do(what):
                {
                    "recover": self._recover,
                    "shut down": self._shut_down,
                    "initialize": self._initialize,
                    "initialize twice": self._initialize_twice,
                    "end the event loop": lambda: self._when("the event loop has ended", "@async"),
                    "replace": self._replace,
                    "run hooks": self._run_hooks,
                    "add a provider": self._add_provider,
                    "take turns": self._take_turns,
                }[what]()

    def _holdable(self, flags: Iterable[Flag]) -> dict[str, Flag]:
        terms = self._terms
        return {flag.key: flag for flag in flags if terms.has(*needs_of_flag(flag)) and terms.can_hold(flag)}

    def _start(self, action: Start) -> None:
        if self._terms.backend == "canonical":
            if self._lives:
                return
            self._model.flags = self._terms.canonical
        else:
            if not (flags := self._holdable(action.flags)):
                return
            if self._lives:
                self._recover()
                self.check_events()
            self._model.flags, self._lives = FlagSet(flags), []
            self._when("a backend that holds only these flags", table=[flag_row(*pair) for pair in flags.items()])
        self._past, self._latest = {}, None
        self._when("a stable provider")
        self._lives, self._started_at = [Life()], self.source

    def _ask(self, action: Ask) -> None:
        text, tags = "these answers should pass their checks", set()
        if action.together:
            text, tags = f"{text} in {action.rounds} overlapping rounds", {"@concurrency"}
        elif action.rounds > 1:
            text = f"{text} in each of {action.rounds} rounds"
        if not self._may(text, *tags):
            return
        history, questions = self._history | traits_of_step(text, self._history), []
        for request in action.requests:
            if self._steering.avoided and not self._steering.allows(
                history | traits_of_request(request, self._model.flags)
            ):
                continue
            if found := self._model.question(request, self._life):
                questions.append(found[0])
                tags |= found[1]
                history |= lasting_traits([request])
        if questions:
            self._history, self._latest = history, questions[-1].request
            self._emit("Then", text, tags, [question_row(question) for question in questions])
            self.script.counts["answers"] += action.rounds * sum("value" in q.checks for q in questions)

    def _change(self, action: Change) -> None:
        terms, life, before = self._terms, self._life, self._model.flags
        after = before.with_flags(self._holdable(action.flags).values()).without(action.deleted)
        keys = before.keys_that_differ(after)
        if (
            not keys
            or not terms.can_change
            or not self._reaches_all
            or (terms.backend == "canonical" and keys != [CHANGING_FLAG])
        ):
            return
        # One that is still on its way back must announce the change when it arrives.
        is_returning = not (self._is_down or life.has_failed_to_start) and life.is_orderly and terms.has("@stale")
        is_heard = (
            action.awaited and life.is_running and (life.is_connected or is_returning) and terms.has(*_ANNOUNCING)
        )
        is_calm = not (life.is_shaken or life.is_restarted)
        tags = ["@live-updates"] if terms.has("@live-updates") or not (is_heard and is_calm) else list(_ANNOUNCING)
        tags += ["@recovery"] * any(one.is_shaken for one in self._lives)
        text, traits = "these flags are changed together", [DELETION] * any(key not in after for key in keys)
        if not self._may(text, *tags, traits=traits):
            return
        if is_heard:
            self._set_events_aside()
        self._history.update(traits)
        self._when(text, *tags, table=[flag_row(key, after.get(key)) for key in keys], counts_as="changes")
        self._model.flags = after
        heard = self._await_announcement(before, is_catching_up=not life.is_connected) if is_heard else []
        if len(keys) == len(heard) == 1 and life.has_heard_a_change and life.is_orderly and not life.unsure:
            self._then("there should have been at most one change event", *_ORDERLY)
        if heard and not life.is_connected:
            life.is_connected = True
            if life.has_true_status:
                self._then("the client should be in ready state in the end", "@events", "@recovery")
        life.has_heard_a_change = bool(heard)
        for key in keys:
            self._past[key] = _plus(self._past.get(key, []), before.get(key))
            for one in self._lives:
                if one is life and key in heard:
                    # A reconnect may bring a late event of its own, which says nothing of this change.
                    one.behind[key] = (
                        [] if is_calm and terms.has(*_ORDERLY) else _plus(one.behind.get(key, [])[-1:], before.get(key))
                    )
                else:
                    one.behind[key] = _plus(one.behind.get(key, []), before.get(key))
                    one.unsure.update([key] if one.before_outage is None else [])

    def _await_announcement(self, before: FlagSet, *, is_catching_up: bool) -> list[str]:
        """Of the changes that any backend would pass on."""
        now, unsure = self._model.flags, self._life.unsure
        keys = [
            k for k in before.keys_that_differ(now) if k not in unsure and not same(_effect(before, k), _effect(now, k))
        ]
        table = [{"key": to_cell(key)} for key in keys]
        text = "these flags should be announced as changed" + ", unless an event names none" * is_catching_up
        return keys if keys and self._then(text, *_ANNOUNCING, *["@stale"] * is_catching_up, table=table) else []

    def _shake(self) -> None:
        for life in self._lives:
            life.is_shaken, life.is_connected, life.has_heard_a_change = True, False, False

    def _lose_connection(self, action: Outage) -> None:
        life, text = self._life, "the connection is lost"
        if self._trouble or not self._reaches_all or not self._may(text, "@recovery"):
            return
        is_noticed = action.awaited and life.is_running and life.is_connected and life.has_true_status
        if is_noticed and self._terms.has(*_ANNOUNCING):
            self._set_events_aside()
        self._when(text, "@recovery", counts_as="outages")
        self._trouble = "outage"
        self._shake()
        if is_noticed and self._then("the client should be in stale state in the end", "@stale"):
            life.before_outage = self._model.flags

    def _inject(self, action: Fault) -> None:
        tag = "@reply-fields" if action.reply in LEAN_REPLIES else "@backend-faults"
        if not self._trouble and self._when(f"the backend answers with {action.reply}", tag, counts_as="outages"):
            self._trouble, self._model.had_a_fault = action.reply, True
            self._model.had_lean_replies |= action.reply in LEAN_REPLIES
            if self._is_down:
                self._shake()
                if action.awaited:
                    self._when("a quiet moment has passed")

    def _recover(self) -> None:
        life, trouble, self._trouble = self._life, self._trouble, None
        if trouble is None:
            return
        self._when("the connection is restored" if trouble == "outage" else "the backend answers properly again")
        if trouble == "outage" and life.is_running and life.has_true_status:
            is_ready = self._then("the client should be in ready state in the end", "@events", "@recovery")
            # A provider that had not yet noticed the outage is ready too.
            has_noticed = life.before_outage is not None or (
                life.has_failed_to_start and self._terms.has("@unavailable")
            )
            life.is_connected = is_ready and has_noticed
            life.has_failed_to_start &= not life.is_connected
        for one in self._lives:
            if one.before_outage is not None:
                is_due = one is life and one.is_connected
                heard = self._await_announcement(one.before_outage, is_catching_up=True) if is_due else []
                one.unsure |= set(one.before_outage.keys_that_differ(self._model.flags)) - set(heard)
                one.before_outage = None

    def _shut_down(self) -> None:
        life = self._life
        tags = [] if life.is_running or self._terms.has("@lifecycle") else ["@clean-shutdown"]
        if self._may("the provider is shut down", *tags):
            self.check_events()
            self._when("the provider is shut down", *tags)
            # How a provider that may never have started shuts down is a question of its own.
            self._then("that call should not have raised", *(["@clean-shutdown"] if life.is_shaken else []))
            if life.is_running:
                self._then("nothing that the provider started should be left running", "@clean-shutdown")
            life.unsure |= set(life.before_outage.keys_that_differ(self._model.flags) if life.before_outage else ())
            life.is_running, life.is_connected, life.before_outage = False, False, None

    def _initialize(self) -> None:
        life, tags = self._life, ["@lifecycle", "@reinitialization", *["@recovery"] * self._is_down]
        tags += ["@live-updates"] * any(life.behind.values())
        if life.is_running or not self._may("", traits=["a failed start"] * self._is_down):
            return
        if not self._when("the provider is initialized again", *tags, counts_as="restarts"):
            return
        life.is_running = life.is_restarted = True
        life.is_connected, life.has_heard_a_change = not self._is_down, False
        life.has_failed_to_start = self._is_down
        life.has_true_status = not life.is_shaken or (self._terms.has("@self-signalling") and not self._is_down)
        if not self._is_down:
            self._then("that call should not have raised")
            self._then(
                "the provider itself should have emitted ready before its initialization ended", "@self-signalling"
            )
        if self._terms.has(*_ORDERLY):
            self._when(_SET_ASIDE)

    def _initialize_twice(self) -> None:
        life, text = self._life, "the provider is initialized with no shutdown before"
        if life.is_running and not life.is_shaken and self._may(text, "@lifecycle", "@live-updates"):
            self.check_events()
            self._when(text, "@lifecycle", "@live-updates")
            # Of its events, nothing is promised from here on.
            life.is_shaken, life.is_connected, life.has_true_status, life.is_orderly = True, False, False, False

    def _deliver(self, request: Request) -> None:
        attributes = request.context.attributes if request.context else {}
        is_first = self.script.sources[-1] == self._started_at
        # A null may be left out, and a datetime without a zone read in any.
        sure = {
            name: value
            for name, value in attributes.items()
            if name != TARGETING_KEY
            and not any(part is None or (isinstance(part, datetime) and not part.tzinfo) for part, _ in parts(value))
        }
        if not sure or len(to_cell(sure)) > 4000 or not self._terms.is_exact or not is_first:
            return
        if self._terms.has("@context-delivery"):
            self._ask(Ask((replace(request, context=Context("user-1", sure)),)))
            if self._latest:
                self._then("each attribute should have reached the backend", "@context-delivery")

    def _new_life(self) -> Life:
        """A vendor's SDK may share what it has fetched among its instances."""
        self._latest = None
        behind = {key: list(states) for key, states in self._past.items()}
        return Life(behind, is_connected=not self._is_down, is_shaken=self._is_down, has_failed_to_start=self._is_down)

    def _replace(self) -> None:
        step = ["a provider that has tried to start", "@recovery"] if self._is_down else ["a stable provider"]
        if len(self._lives) == 1 and self._may(*step):
            self.check_events()
            self._when(*step, counts_as="restarts")
            self._lives = [self._new_life()]

    def _add_provider(self) -> None:
        if (
            len(self._lives) == 1
            and not self._is_down
            and self._when("a second stable provider", "@multiple-providers")
        ):
            self._lives.insert(0, self._new_life())

    def _take_turns(self) -> None:
        if len(self._lives) == 2 and self._when("the other provider takes its turn"):
            self._lives.reverse()
            self._latest = None

    def _track(self, action: Track) -> None:
        request = Request("tracked", "string", "", action.context)
        tags = ["@tracking", *needs_of_request(request)]
        details = "" if action.details is None else to_cell(action.details)
        row = {"name": to_cell(action.name), **context_cells(action.context), "details": details}
        text = f"this event was tracked {'directly' if action.is_direct else 'with details'}"
        is_fair = self._terms.can_ask(request) and self._terms.can_carry(action.details) and self._life.is_running
        traits = traits_of_request(request, FlagSet()) - {"a missing flag"}
        if is_fair and self._may(text, traits=traits) and self._when(text, *tags, table=[row]):
            self._then("that call should not have raised")
            self._then("the tracking arguments should be untouched", "@isolation")

    def _run_hooks(self) -> None:
        if self._latest and self._life.is_running:
            self._then("the provider's hooks should keep the rules for this flag", "@hooks")

    def _set_events_aside(self) -> None:
        self.check_events()
        self._when(_SET_ASIDE)

    def check_events(self) -> None:
        """Before the events so far are set aside or lost."""
        if self._lives and self._life.is_running and self._life.is_orderly:
            self._then("no status should have been announced twice in a row", *_ORDERLY)
            self._then("every event should be complete", *_ORDERLY)
            if not self._life.is_shaken:
                self._then("there should have been no stale event", *_ORDERLY)
                self._then("there should have been no error event", *_ORDERLY)


def _plus(states: list[Flag | None], state: Flag | None) -> list[Flag | None]:
    return [*(other for other in states if other != state), state]


def _effect(flags: FlagSet, key: str) -> Any:
    """All of a flag that an answer can show."""
    if (flag := flags.get(key)) is None or not flag.enabled:
        return None if flag is None else "disabled"
    rules = [[rule.attribute, rule.value, flag.variants[rule.variant]] for rule in flag.rules]
    return [flag.value, rules, flag.metadata]

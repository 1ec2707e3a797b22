"""Writes actions as Gherkin. It adds the waits and checks that apply, and drops actions that the profile forbids."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from tck.core.flags import CHANGING_FLAG, TARGETING_KEY, Flag, FlagSet
from tck.core.observations import Context, Request
from tck.core.values import same
from tck.exploration.actions import Action, Ask, Change, Deliver, Do, FaultyReply, Outage, Start, Track
from tck.exploration.model import Model, ProviderState
from tck.exploration.profile import Profile, needs_of_flag, needs_of_request, parts
from tck.exploration.script import Script, StepWriter
from tck.exploration.steering import (
    MISSING_FLAG,
    Steering,
    lasting_traits,
    traits_of_request,
    traits_of_step,
)
from tck.exploration.tables import context_cells, flag_row, question_row, to_cell
from tck.suite.traits import DELETION, FAILED_START

# Valid responses that lack optional fields or have unknown ones. A provider must accept them.
LEAN_REPLIES = ("unknown fields", "no optional fields", "no variant", "no metadata", "no error details")
_ANNOUNCING = ("@events", "@configuration-change")
_ORDERLY = ("@events", "@orderly-events")
_MAX_DELIVERED = 4000  # Characters. The server records only 64 KB of a request, and escapes make text longer.
_SET_ASIDE = "the events so far are set aside"


def write(actions: Sequence[Action], profile: Profile, steering: Steering) -> Script:
    writer = _Writer(profile, steering)
    for writer.source, action in enumerate(actions):
        writer.add(action)
    writer.check_events()
    return writer.script


class _Writer(StepWriter):
    def __init__(self, profile: Profile, steering: Steering) -> None:
        super().__init__(profile, steering)
        self._model = Model(profile)
        # The first is the one that steps use.
        self._providers: list[ProviderState] = []
        self._past: dict[str, list[Flag | None]] = {}
        # "outage", or the reply that the backend gives.
        self._trouble: str | None = None
        self._latest: Request | None = None
        self._started_at = 0

    @property
    def _provider(self) -> ProviderState:
        return self._providers[0]

    @property
    def _is_down(self) -> bool:
        return self._trouble is not None and self._trouble not in LEAN_REPLIES

    @property
    def _reaches_all(self) -> bool:
        """Whether a change reaches every provider. An adopter's backend may reach only the newest."""
        return len(self._providers) == 1 or self._profile.has_known_rules

    def add(self, action: Action) -> None:
        match action:
            case Start():
                self._start(action)
            case _ if not self._providers:
                pass
            case Ask():
                self._ask(action)
            case Change():
                self._change(action)
            case Outage():
                self._lose_connection(action)
            case FaultyReply():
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

    def _allowed(self, flags: Iterable[Flag]) -> dict[str, Flag]:
        profile = self._profile
        return {flag.key: flag for flag in flags if profile.has(*needs_of_flag(flag)) and profile.can_hold(flag)}

    def _start(self, action: Start) -> None:
        if self._profile.backend == "canonical":
            if self._providers:
                return
            self._model.flags = self._profile.canonical
        else:
            if not (flags := self._allowed(action.flags)):
                return
            if self._providers:
                self._recover()
                self.check_events()
            self._model.flags, self._providers = FlagSet(flags), []
            self._when("a backend that holds only these flags", table=[flag_row(*pair) for pair in flags.items()])
        self._past, self._latest = {}, None
        self._when("a stable provider")
        self._providers, self._started_at = [ProviderState()], self.source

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
            if found := self._model.question(request, self._provider):
                questions.append(found[0])
                tags |= found[1]
                history |= lasting_traits([request])
        if questions:
            self._history, self._latest = history, questions[-1].request
            self._emit("Then", text, tags, [question_row(question) for question in questions])
            self.script.counts["answers"] += action.rounds * sum("value" in q.checks for q in questions)

    def _change(self, action: Change) -> None:
        profile, provider, before = self._profile, self._provider, self._model.flags
        after = before.with_flags(self._allowed(action.flags).values()).without(action.deleted)
        keys = before.keys_that_differ(after)
        if (
            not keys
            or not profile.can_change
            or not self._reaches_all
            or (profile.backend == "canonical" and keys != [CHANGING_FLAG])
        ):
            return
        # A provider that is still reconnecting must announce the change once it is connected.
        is_returning = (
            not (self._is_down or provider.has_failed_to_start) and provider.is_orderly and profile.has("@stale")
        )
        is_heard = (
            action.awaited
            and provider.is_running
            and (provider.is_connected or is_returning)
            and profile.has(*_ANNOUNCING)
        )
        is_calm = not (provider.had_trouble or provider.is_restarted)
        tags = ["@live-updates"] if profile.has("@live-updates") or not (is_heard and is_calm) else list(_ANNOUNCING)
        tags += ["@recovery"] * any(one.had_trouble for one in self._providers)
        text, traits = "these flags are changed together", [DELETION] * any(key not in after for key in keys)
        if not self._may(text, *tags, traits=traits):
            return
        if is_heard:
            self._set_events_aside()
        self._history.update(traits)
        self._when(text, *tags, table=[flag_row(key, after.get(key)) for key in keys], counts_as="changes")
        self._model.flags = after
        heard = self._await_announcement(before, is_catching_up=not provider.is_connected) if is_heard else []
        if (
            len(keys) == len(heard) == 1
            and provider.has_heard_a_change
            and provider.is_orderly
            and not provider.unawaited
        ):
            self._then("there should have been at most one change event", *_ORDERLY)
        if heard and not provider.is_connected:
            provider.is_connected = True
            if provider.has_true_status:
                self._then("the client should be in ready state in the end", "@events", "@recovery")
        provider.has_heard_a_change = bool(heard)
        for key in keys:
            self._past[key] = _plus(self._past.get(key, []), before.get(key))
            for one in self._providers:
                if one is provider and key in heard:
                    # A reconnect may bring a late event of its own, which says nothing of this change.
                    one.old_states[key] = (
                        []
                        if is_calm and profile.has(*_ORDERLY)
                        else _plus(one.old_states.get(key, [])[-1:], before.get(key))
                    )
                else:
                    one.old_states[key] = _plus(one.old_states.get(key, []), before.get(key))
                    one.unawaited.update([key] if one.before_outage is None else [])

    def _await_announcement(self, before: FlagSet, *, is_catching_up: bool) -> list[str]:
        """Adds a wait for the change event, for changes that affect an answer. Returns those flags' keys."""
        now, unawaited = self._model.flags, self._provider.unawaited
        keys = [
            k
            for k in before.keys_that_differ(now)
            if k not in unawaited and not same(_effect(before, k), _effect(now, k))
        ]
        table = [{"key": to_cell(key)} for key in keys]
        text = "these flags should be announced as changed" + ", unless an event names none" * is_catching_up
        return keys if keys and self._then(text, *_ANNOUNCING, *["@stale"] * is_catching_up, table=table) else []

    def _note_trouble(self) -> None:
        for provider in self._providers:
            provider.had_trouble, provider.is_connected, provider.has_heard_a_change = True, False, False

    def _lose_connection(self, action: Outage) -> None:
        provider, text = self._provider, "the connection is lost"
        if self._trouble or not self._reaches_all or not self._may(text, "@recovery"):
            return
        is_noticed = action.awaited and provider.is_running and provider.is_connected and provider.has_true_status
        if is_noticed and self._profile.has(*_ANNOUNCING):
            self._set_events_aside()
        self._when(text, "@recovery", counts_as="outages")
        self._trouble = "outage"
        self._note_trouble()
        if is_noticed and self._then("the client should be in stale state in the end", "@stale"):
            provider.before_outage = self._model.flags

    def _inject(self, action: FaultyReply) -> None:
        tag = "@reply-fields" if action.reply in LEAN_REPLIES else "@backend-faults"
        if not self._trouble and self._when(f"the backend answers with {action.reply}", tag, counts_as="outages"):
            self._trouble, self._model.had_a_fault = action.reply, True
            self._model.had_lean_replies |= action.reply in LEAN_REPLIES
            if self._is_down:
                self._note_trouble()
                if action.awaited:
                    self._when("a quiet moment has passed")

    def _recover(self) -> None:
        provider, trouble, self._trouble = self._provider, self._trouble, None
        if trouble is None:
            return
        self._when("the connection is restored" if trouble == "outage" else "the backend answers properly again")
        if trouble == "outage" and provider.is_running and provider.has_true_status:
            is_ready = self._then("the client should be in ready state in the end", "@events", "@recovery")
            # A provider that had not yet noticed the outage is ready too.
            has_noticed = provider.before_outage is not None or (
                provider.has_failed_to_start and self._profile.has("@unavailable")
            )
            provider.is_connected = is_ready and has_noticed
            provider.has_failed_to_start &= not provider.is_connected
        for one in self._providers:
            if one.before_outage is not None:
                is_due = one is provider and one.is_connected
                heard = self._await_announcement(one.before_outage, is_catching_up=True) if is_due else []
                one.unawaited |= set(one.before_outage.keys_that_differ(self._model.flags)) - set(heard)
                one.before_outage = None

    def _shut_down(self) -> None:
        provider = self._provider
        tags = [] if provider.is_running or self._profile.has("@lifecycle") else ["@clean-shutdown"]
        if "shutdown" not in self._profile.driver_lacks and self._may("the provider is shut down", *tags):
            self.check_events()
            self._when("the provider is shut down", *tags)
            # After an outage it may never have started, and only @clean-shutdown covers that shutdown.
            self._then("that call should not have raised", *(["@clean-shutdown"] if provider.had_trouble else []))
            if provider.is_running:
                self._then("nothing that the provider started should be left running", "@clean-shutdown")
            provider.unawaited |= set(
                provider.before_outage.keys_that_differ(self._model.flags) if provider.before_outage else ()
            )
            provider.is_running, provider.is_connected, provider.before_outage = False, False, None

    def _initialize(self) -> None:
        provider, tags = self._provider, ["@lifecycle", "@reinitialization", *["@recovery"] * self._is_down]
        tags += ["@live-updates"] * any(provider.old_states.values())
        text = "the provider is initialized again"
        if provider.is_running or not self._may(text, traits=[FAILED_START] * self._is_down):
            return
        if not self._when(text, *tags, counts_as="restarts"):
            return
        provider.is_running = provider.is_restarted = True
        provider.is_connected, provider.has_heard_a_change = not self._is_down, False
        provider.has_failed_to_start = self._is_down
        provider.has_true_status = not provider.had_trouble or (
            self._profile.has("@self-signalling") and not self._is_down
        )
        if not self._is_down:
            self._then("that call should not have raised")
            self._then(
                "the provider itself should have emitted ready before its initialization ended", "@self-signalling"
            )
        if self._profile.has(*_ORDERLY):
            self._when(_SET_ASIDE)

    def _initialize_twice(self) -> None:
        provider, text = self._provider, "the provider is initialized with no shutdown before"
        if provider.is_running and not provider.had_trouble and self._may(text, "@lifecycle", "@live-updates"):
            self.check_events()
            self._when(text, "@lifecycle", "@live-updates")
            # No capability promises anything about its events after this.
            provider.had_trouble, provider.is_connected, provider.has_true_status, provider.is_orderly = (
                True,
                False,
                False,
                False,
            )

    def _deliver(self, request: Request) -> None:
        attributes = request.context.attributes if request.context else {}
        is_first = self.script.sources[-1] == self._started_at
        # A provider may drop a null, and may read a datetime without a zone in any zone.
        sure = {
            name: value
            for name, value in attributes.items()
            if name != TARGETING_KEY
            and not any(part is None or (isinstance(part, datetime) and not part.tzinfo) for part, _ in parts(value))
        }
        if not sure or len(to_cell(sure)) > _MAX_DELIVERED or not self._profile.has_known_rules or not is_first:
            return
        if self._profile.has("@context-delivery"):
            self._ask(Ask((replace(request, context=Context("user-1", sure)),)))
            if self._latest:
                self._then("each attribute should have reached the backend", "@context-delivery")

    def _new_provider(self) -> ProviderState:
        """Returns a new provider's state. It may serve old flags, since an SDK's instances may share a cache."""
        self._latest = None
        old_states = {key: list(states) for key, states in self._past.items()}
        return ProviderState(
            old_states, is_connected=not self._is_down, had_trouble=self._is_down, has_failed_to_start=self._is_down
        )

    def _replace(self) -> None:
        step = ["a provider that has tried to start", "@recovery"] if self._is_down else ["a stable provider"]
        if len(self._providers) == 1 and self._may(*step):
            self.check_events()
            self._when(*step, counts_as="restarts")
            self._providers = [self._new_provider()]

    def _add_provider(self) -> None:
        if (
            len(self._providers) == 1
            and not self._is_down
            and self._when("a second stable provider", "@multiple-providers")
        ):
            self._providers.insert(0, self._new_provider())

    def _take_turns(self) -> None:
        if len(self._providers) == 2 and self._when("the other provider takes its turn"):
            self._providers.reverse()
            self._latest = None

    def _track(self, action: Track) -> None:
        request = Request("tracked", "string", "", action.context)
        tags = ["@tracking", *needs_of_request(request)]
        details = "" if action.details is None else to_cell(action.details)
        row = {"name": to_cell(action.name), **context_cells(action.context), "details": details}
        text = f"this event was tracked {'directly' if action.is_direct else 'with details'}"
        is_fair = (
            self._profile.can_ask(request) and self._profile.can_carry(action.details) and self._provider.is_running
        )
        traits = traits_of_request(request, FlagSet()) - {MISSING_FLAG}
        if is_fair and self._may(text, traits=traits) and self._when(text, *tags, table=[row]):
            self._then("that call should not have raised")
            self._then("the tracking arguments should be untouched", "@isolation")

    def _run_hooks(self) -> None:
        if self._latest and self._provider.is_running:
            self._then("the provider's hooks should keep the rules for this flag", "@hooks")

    def _set_events_aside(self) -> None:
        self.check_events()
        self._when(_SET_ASIDE)

    def check_events(self) -> None:
        """Adds the checks on the events so far. Call it before they are set aside or lost."""
        if self._providers and self._provider.is_running and self._provider.is_orderly:
            self._then("no status should have been announced twice in a row", *_ORDERLY)
            self._then("every event should be complete", *_ORDERLY)
            if not self._provider.had_trouble:
                self._then("there should have been no stale event", *_ORDERLY)
                self._then("there should have been no error event", *_ORDERLY)


def _plus(states: list[Flag | None], state: Flag | None) -> list[Flag | None]:
    return [*(other for other in states if other != state), state]


def _effect(flags: FlagSet, key: str) -> Any:
    """Returns the parts of a flag that can affect an answer."""
    if (flag := flags.get(key)) is None or not flag.enabled:
        return None if flag is None else "disabled"
    rules = [[rule.attribute, rule.value, flag.variants[rule.variant]] for rule in flag.rules]
    return [flag.value, rules, flag.metadata]

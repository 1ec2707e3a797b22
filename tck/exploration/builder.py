"""Builds a scenario's actions. It tracks the flags and earlier requests, so that later requests can revisit them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from tck.core.flags import CHANGING_FLAG, TARGETING_KEY, Flag, Rule
from tck.core.observations import Context, Request, Style
from tck.exploration import samples
from tck.exploration.actions import Action, Ask, Change, Do, FaultyReply, Outage, Start, Track
from tck.exploration.generator import RequestGenerator
from tck.exploration.profile import Profile
from tck.exploration.tables import ROUND
from tck.exploration.writing import LEAN_REPLIES

FAULTS = [*(f"status {status}" for status in (400, 401, 403, 404, 408, 429, 500, 502, 503, 504)), "a broken body"]
PLAIN_FLAG = "plain-flag"
CHANGES = ["edit", "undo", "add", "delete", "mixed", "rename", "swap", "many", "clear"]


class ScenarioBuilder:
    def __init__(self, generator: RequestGenerator) -> None:
        self.generator, self.profile = generator, generator.profile
        self.actions: list[Action] = []
        self.flags: dict[str, Flag] = {}
        # Each flag as it was before its latest change.
        self.earlier: dict[str, Flag] = {}
        self.asked: list[Request] = []
        self.is_in_trouble = self.has_two = False

    @property
    def has_own_flags(self) -> bool:
        return self.profile.backend != "canonical"

    @property
    def can_change(self) -> bool:
        return self.profile.follows_changes and (self.has_own_flags or CHANGING_FLAG in self.flags)

    def pick(self) -> Flag:
        return self.generator.random.choice(list((self.flags or self.earlier).values()))

    def ask(self, requests: Sequence[Request]) -> None:
        self.asked += requests
        # While the backend is down, each evaluation may wait for the provider's timeout.
        is_slow = self.is_in_trouble and not self.profile.is_in_process
        self.actions.append(Ask(tuple(self.generator.some(requests, 8) if is_slow else requests)))

    def ask_again(self) -> None:
        self.ask([*self.generator.some(self.asked, 6), *self.generator.sample_requests(self.pick())])

    def apply(self, flags: Sequence[Flag], deleted: Sequence[str] = (), *, awaited: bool = True) -> None:
        """Changes flags, with the same requests before and after. That shows a cache which is not cleared."""
        old = [self.flags[key] for key in (*(flag.key for flag in flags), *deleted) if key in self.flags]
        touched = {flag.key for flag in self.generator.some([*old, *flags], 4)}
        requests = [
            request
            for flag in (*old, *flags)
            if flag.key in touched
            for request in self.generator.sample_requests(flag)
        ]
        requests += self.generator.some([request for request in self.asked if request.flag in touched], 4)
        if self.generator.chance(0.85):
            self.ask(requests)
        self.earlier |= {flag.key: flag for flag in old}
        self.flags = {key: flag for key, flag in self.flags.items() if key not in deleted} | {f.key: f for f in flags}
        self.actions.append(Change(tuple(flags), tuple(deleted), awaited))
        if awaited:
            self.ask([*requests, *self.generator.some(self.asked, 3)])

    def change_one(self, *, awaited: bool = True) -> None:
        flag = self.pick() if self.has_own_flags else self.flags[CHANGING_FLAG]
        self.apply([self.generator.edited(flag) if self.has_own_flags else flag.with_next_variant()], awaited=awaited)

    def change(self, kind: str | None = None) -> None:
        if not self.can_change:
            return
        one, other = self.pick(), self.pick()
        match (kind or self.generator.draw("change", [*CHANGES, "edit", "edit"])) if self.has_own_flags else "edit":
            case "undo" if self.earlier:
                self.apply(self.generator.some(list(self.earlier.values()), 1))
            case "add":
                missing = [request for request in self.asked if request.flag not in self.flags][-1:]
                self.apply(
                    [
                        self.generator.flag(missing[0].flag, missing[0].type)
                        if missing
                        else self.generator.twin_flag(one)
                    ]
                )
            case "delete":
                self.apply([], [one.key])
                if self.generator.chance(0.6):
                    self.apply([one if self.generator.chance(0.5) else self.generator.edited(one)])
            case "mixed":
                self.apply([self.generator.edited(one), self.generator.flag()], [other.key] if other is not one else [])
            case "rename":
                self.apply([one.replace(key=self.generator.twin_flag(one).key)], [one.key])
            case "swap":
                self.apply([one.replace(key=other.key), other.replace(key=one.key)])
            case "many":
                self.apply([flag.with_next_variant() for flag in self.flags.values()])
            case "clear":
                flags = list(self.flags.values())
                self.apply([], list(self.flags))
                self.apply(flags)
            case _:
                self.change_one()

    def begin_trouble(self, *, awaited: bool = True, may_be_a_fault: bool = True) -> None:
        """Starts an outage or faulty responses."""
        is_a_fault = may_be_a_fault and self.profile.has("@backend-faults") and self.generator.chance(0.3)
        self.actions.append(
            FaultyReply(self.generator.draw("fault", [*FAULTS, *LEAN_REPLIES]), awaited)
            if is_a_fault
            else Outage(awaited)
        )
        self.is_in_trouble = True

    def end_trouble(self) -> None:
        self.actions.append(Do("recover"))
        self.is_in_trouble = False

    def start(self, crowd: int = 0) -> None:
        """Starts a provider on a few unusual flags, and `crowd` plain ones."""
        pairs = ({"a": number, "b": number + crowd} for number in range(crowd))
        flags = [self.generator.flag() for _ in range(self.generator.random.randint(3, 6))]
        flags += [self.generator.twin_flag(flag) for flag in self.generator.some(flags, 2)]
        rules = [Rule("plan", "pro", "hit")] if self.profile.has("@context-attributes") else []
        flags.append(Flag(PLAIN_FLAG, None, None, {"miss": "miss", "hit": "hit"}, "miss", rules=rules))
        flags.append(Flag("nested-flag", None, None, {"a": {"list": [{"count": 1}]}, "b": {"list": []}}, "a"))
        flags[:0] = [Flag(f"flag-{pair['a']}", variants=pair, default_variant="a") for pair in pairs]
        self.flags = {flag.key: flag for flag in (flags if self.has_own_flags else self.profile.canonical.values())}
        self.earlier, self.asked = {}, []
        self.actions.append(Start(tuple(self.flags.values())))
        self.ask([request for flag in self.flags.values() for request in self.generator.sample_requests(flag)])

    def end(self) -> list[Action]:
        self.end_trouble()
        self.ask_again()
        return self.actions

    def pick_with_rules(self) -> Flag:
        return self.generator.random.choice([f for f in self.flags.values() if f.rules and f.enabled] or [self.pick()])

    def ask_with_colliding_keys(self) -> None:
        """Evaluates pairs of flag key and targeting key that are equal when concatenated."""
        first, second, third = self.generator.some(samples.WORDS, 3)
        separators = list(dict.fromkeys(["", ":", "|", *self.generator.some(samples.SEPARATORS, 5)]))
        callers = [(first, second + separator + third) for separator in separators] + [
            (first + j + second, third) for j in separators
        ]
        if self.has_own_flags and self.can_change:
            self.actions.append(Change(tuple(Flag(key, value=number) for number, (key, _) in enumerate(callers))))
        requests = (Request(key, "integer", 77, Context(caller)) for key, caller in callers)
        self.actions.append(Ask(tuple(requests)))

    def edit_structures(self) -> None:
        structures = [flag for flag in self.flags.values() if flag.type == "object"]
        requests = [self.generator.sample_requests(flag)[-1] for flag in self.generator.some(structures, 3)]
        edits = [replace(request, tamper=True) for request in requests]
        self.actions.append(Ask((*edits, *edits, *requests)))

    def make_other_calls(self) -> None:
        """Edits results, runs hooks and tracks an event. None of that may affect later evaluations."""
        self.edit_structures()
        self.actions += [Do("run hooks"), Do(self.generator.random.choice(["end the event loop", "initialize twice"]))]
        value = self.generator.scalar(self.generator.random.choice(["integer", "float"]), "tracking")
        attributes = {
            self.generator.name("tracking"): self.generator.attribute()
            for _ in range(self.generator.random.randint(0, 3))
        }
        details = dict(
            self.generator.some([("value", value), ("attributes", attributes)], self.generator.random.randint(0, 2))
        )
        context = self.generator.random.choice(
            [self.generator.unrelated_context(), self.generator.random.choice(self.asked).context]
        )
        name = self.generator.text("event") or "checkout"
        self.actions.append(
            Track(name, context, details if self.generator.chance(0.8) else None, self.generator.chance(0.5))
        )
        self.ask_again()

    def keep_asking(self, kind: str, answers: int, flag: Flag | None = None) -> None:
        """Evaluates one flag many times: in overlapping calls, repeatedly, for many callers, or as missing flags."""
        flag = flag or self.pick_with_rules()
        requests = self.generator.survey(flag, Context("user-1"))
        if kind == "overlap":
            style: Style = "async" if self.profile.has("@async") and self.generator.chance(0.4) else "sync"
            mixed = (
                replace(one, via="client", style=style)
                for one in (*requests, *self.generator.sample_requests(self.pick()))
            )
            self.actions.append(Ask(tuple(mixed), 10, together=True))
            return
        if kind == "repeats":
            many = self.generator.some(requests, 1)
        elif kind == "callers":
            many = [_from_a_new_caller(request, flag, self.profile) for request in requests[-2:]]
        else:
            many = [replace(requests[0], flag=f"missing-{ROUND}")]
        run = Ask(tuple(many), answers // len(many))
        # Evaluate for the first callers again, after a cache may have evicted them.
        again = replace(run, rounds=min(run.rounds, 20))
        self.ask(requests)
        self.actions += [run, again]
        self.ask_again()
        if self.can_change and self.has_own_flags:
            self.apply([flag.with_next_variant()])
            self.actions.append(again)

    def keep_changing(self, times: int, *, in_a_burst: bool = False) -> None:
        if not self.can_change:
            return
        flag = self.pick() if self.has_own_flags else self.flags[CHANGING_FLAG]
        requests = self.generator.sample_requests(flag)[:2]
        for left in reversed(range(times)):
            flag = self.generator.edited(flag) if self.has_own_flags and times < 5 else flag.with_next_variant()
            self.actions += [Ask(tuple(requests)), Change((flag,), awaited=not (in_a_burst and left))]
        self.flags[flag.key] = flag
        self.ask([*requests, *self.generator.sample_requests(flag)])

    def go_through_outages(self, times: int, changes: int) -> None:
        """Adds several outages. The flags change during the last one."""
        for left in reversed(range(times)):
            self.begin_trouble(may_be_a_fault=times < 3)
            self.ask_again()
            if not left:
                self.edit_structures()
            for _ in range(0 if left else changes):
                self.change()
            self.end_trouble()
            self.ask([*self.asked[-8:], *self.generator.some(self.asked, 3)])
        self.change("edit")

    def go_through_faults(self) -> None:
        """Tries each faulty response. Those that omit fields come last, since less can be checked after them."""
        for reply in self.generator.some(FAULTS, len(FAULTS)):
            self.actions.append(FaultyReply(reply))
            self.is_in_trouble = True
            self.ask_again()
            self.end_trouble()
            self.ask(self.asked[-4:])
        self.change("edit")
        self.change("add")
        for reply in LEAN_REPLIES:
            self.actions.append(FaultyReply(reply))
            self.ask(
                [
                    request
                    for flag in self.generator.some(list(self.flags.values()), 8)
                    for request in self.generator.sample_requests(flag)
                ]
            )
            self.ask(self.generator.for_missing(self.pick())[:3])
            self.end_trouble()

    def restart(self, times: int, meanwhile: str = "nothing", *, anew: bool = False) -> None:
        """Shuts the provider down and initialises it again. It builds a new one if it must, or with `anew`."""
        is_reused = self.profile.has("@reinitialization") and not anew
        for _ in range(times):
            self.actions += [Do("shut down")] * (2 if meanwhile == "a shutdown" else 1)
            if meanwhile == "a change":
                self.change()
            elif meanwhile == "a question":
                self.ask_again()
            elif meanwhile == "the backend":
                self.end_trouble() if self.is_in_trouble else self.begin_trouble()
            self.actions.append(Do("initialize" if is_reused else "take turns" if self.has_two else "replace"))
            self.ask([*self.asked[-6:], *self.generator.some(self.asked, 4)])
        self.change("edit")

    def use_another_provider(self) -> None:
        self.actions.append(Do("take turns" if self.has_two else "add a provider"))
        self.has_two = True
        self.ask_again()


def _from_a_new_caller(request: Request, flag: Flag, profile: Profile) -> Request:
    """Makes the request differ in each round, in a part of the context that the flag's rules do not read."""
    context = request.context or Context()
    if all(rule.attribute != TARGETING_KEY for rule in flag.rules):
        return replace(request, context=replace(context, targeting_key=f"visitor-{ROUND}"))
    more = {"visit": f"v{ROUND}"} if profile.has("@context-attributes") else {}
    return replace(request, context=replace(context, attributes=context.attributes | more))

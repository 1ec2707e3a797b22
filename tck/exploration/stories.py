"""Generates an endless series of cases. It cycles through a survey, a mixed scenario and a long scenario."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from tck.core.flags import CHANGING_FLAG, TARGETING_KEY, Flag, Rule
from tck.core.observations import Context, Request, Style
from tck.exploration import samples
from tck.exploration.actions import REPLIES, Action, Case, Verb
from tck.exploration.generator import Generator, with_attributes
from tck.exploration.profile import Profile
from tck.exploration.tables import ROUND
from tck.providers.harness import Tracking

# These keep one scenario to about a second for a provider in this process, so a default search runs each kind.
# An episode of a mixed scenario is about `_SHORTER` times shorter than a long scenario of it.
_SURVEYED_FLAGS, _SHORTER = 70, 300
_TWINS = 10  # For each survey. Three surveys then cover all of `samples.TWINS`.
# A flag that is evaluated many times must be small, or the scenario's text grows to megabytes.
_SMALL_FLAG_CHARACTERS = 600
# Over a network or a driver, a long scenario has time for this share of its repeats.
_REMOTE_SHARE = 0.1
_CHANGES = ["edit", "edit", "edit", "edit", "undo", "add", "delete", "rename", "swap", "all", "clear"]


def cases(profile: Profile, seed: int) -> Iterator[Case]:
    """Yields the cases. The same profile and seed give the same series."""
    generator = Generator(profile, seed)
    # Each episode that is possible, with how many repeats exceed what a counter or a cache is apt to allow.
    episodes: dict[Callable[[_Story, int], None], int] = {
        _Story.changes: 60 * profile.follows_changes,
        _Story.outages: 21 * profile.has("@recovery"),
        _Story.faults: 200 * profile.has("@backend-faults"),
        _Story.restarts: 30,
        _Story.callers: 10_200,
        _Story.flips: 105 * profile.follows_changes,
        _Story.crowd: 1050 * (profile.follows_changes and profile.backend != "canonical"),
        _Story.repeats: 10_200,
    }
    episodes = {episode: times for episode, times in episodes.items() if times}
    mixed = [*episodes, _Story.probes, _Story.other_calls, _Story.other_provider, _Story.global_context]
    for episode, times in itertools.cycle(episodes.items()):
        yield _survey(generator)
        story = _Story(generator)
        for short in generator.some(mixed, len(mixed)):
            short(story, generator.random.randint(1, 3) * (1 + episodes.get(short, 0) // _SHORTER))
        yield story.end()
        story = _Story(generator)
        episode(story, times if profile.is_in_process else max(4, round(times * _REMOTE_SHARE)))
        yield story.end()


def _survey(g: Generator) -> Case:
    """Many flags, of any size, each asked once. No order of actions meets as many odd values in the same time."""
    g.allows_large = True
    flags = [g.flag() for _ in range(_SURVEYED_FLAGS)]
    flags += [*map(g.twin_flag, g.some(flags, _SURVEYED_FLAGS // 5)), *_extremes(g), *_twins(g)]
    story = _Story(g, flags)
    asked = [request for flag in story.flags.values() for request in g.requests(flag)]
    g.allows_large = False
    small = [flag for flag in story.flags.values() if len(repr(flag.to_flagd()) + flag.key) < _SMALL_FLAG_CHARACTERS]
    story.ask(asked)
    for flag in g.some(small, 16):
        story.probe(flag)
    for flag in g.some(small, 4 * g.profile.has("@context-delivery")):
        context = Context("user-1", {g.name("delivery"): g.member("context") for _ in range(8)})
        story.do(Verb.REPLACE)
        story.do(Verb.DELIVER, requests=(g.request(flag, context),))
    return story.end()


def _extremes(g: Generator) -> list[Flag]:
    """Generates flags that exceed common limits on length, depth and size."""
    text = "abcdefghij" * (g.draw("extreme text", [7000, 500, 1700, 11_000]) if g.profile.has_known_rules else 490)
    deep: Any = {"leaf": [1]}
    for level in range(19 if g.profile.has_known_rules else 5):
        deep = {"inner": deep} if level % 5 != 2 else [deep]
    many = range(g.draw("extreme size", [1100, 300]))
    values = {"long-text": f"{text}z", f"long-{text[:1100]}": 1, "deep": deep, "long-list": {"items": list(many)}}
    values["wide"] = {f"m{number}": number for number in many}
    rules = [[Rule("note", f"{text[:4200]}z", "b")], [Rule(TARGETING_KEY, f"{text[:1100]}z", "b")]]
    rules.append([Rule("seats", number, "ab"[number // 40]) for number in range(41)])
    ruled = (Flag(f"long-rule-{n}", None, None, {"a": 1, "b": 2}, "a", rules=some) for n, some in enumerate(rules))
    return [*(Flag(key, value=value) for key, value in values.items()), *ruled]


def _twins(g: Generator) -> Iterator[Flag]:
    """Generates flags that differ only by twin keys, and rules that differ only by twin values or names."""
    for number in range(_TWINS):
        texts, numbers = g.draw("twins", samples.TWINS), g.draw("number twins", samples.NUMBER_TWINS)
        yield from (Flag(key, value=position) for position, key in enumerate(texts))
        pairs: list[Any] = [[(name, text) for text in texts] for name in (TARGETING_KEY, "plan")]
        pairs += [[(text, "pro") for text in texts], [("seats", one) for one in numbers]]
        for use, (one, other) in enumerate(pairs):
            rules = [Rule(one[0], one[1], "b"), Rule(other[0], other[1], "c")]
            yield Flag(f"twin-{use}-{number}", None, None, {"a": 0, "b": 1, "c": 2}, "a", rules=rules)


class _Story:
    """Builds a case. It tracks the flags and the requests, so that later requests can revisit them."""

    def __init__(self, g: Generator, flags: Sequence[Flag] = ()) -> None:
        self.g, self.has_own_flags = g, g.profile.backend != "canonical"
        self.actions: list[Action] = []
        self.asked: list[Request] = []
        self.is_down = False
        # Each flag as it was before its latest change.
        self.earlier: dict[str, Flag] = {}
        rules = [Rule("plan", "pro", "hit")] * g.profile.has("@context-attributes")
        self.plain = Flag("plain-flag", None, None, {"miss": "miss", "hit": "hit"}, "miss", rules=rules)
        nested = Flag("nested-flag", None, None, {"a": {"list": [{"count": 1}]}, "b": {"list": []}}, "a")
        own = flags or [*(few := [g.flag() for _ in range(4)]), g.twin_flag(few[0]), self.plain, nested]
        self.first = tuple(filter(g.profile.can_serve, own) if self.has_own_flags else g.profile.canonical.values())
        self.flags = {flag.key: flag for flag in self.first}
        if not flags:
            self.ask([request for flag in self.first for request in g.requests(flag)])

    def end(self) -> Case:
        self.ask_again()
        return Case(self.first, tuple(self.actions), tuple(sorted(self.g.profile.declared)))

    def do(self, verb: Verb, **members: Any) -> None:
        self.actions.append(Action(verb, **members))

    def pick(self) -> Flag:
        return self.g.choice(list((self.flags or self.earlier).values()))

    def ask(self, requests: Sequence[Request]) -> None:
        self.asked += requests
        # While the backend is down, each evaluation may wait for the provider's timeout.
        is_slow = self.is_down and not self.g.profile.is_in_process
        self.do(Verb.ASK, requests=tuple(self.g.some(requests, 8) if is_slow else requests))

    def ask_again(self) -> None:
        self.ask([*self.asked[-4:], *self.g.some(self.asked, 4), *self.g.requests(self.pick())])

    def probe(self, flag: Flag) -> None:
        """Asks with near misses, as other types, and for missing flags whose keys are twins of this one's."""
        g, value = self.g, flag.value
        own, *_ = requests = g.requests(flag, thorough=True)
        keys = [*g.some(samples.twins_of(flag.key), 2), g.key()]
        keys += [f"{flag.key}.{name}" for name in value][:1] if isinstance(value, dict) else []
        others = [g.request(flag, own.context, type) for type in g.types]
        self.ask([*requests, *g.some([*others, *(replace(own, flag=key) for key in keys)], 9), own])

    def apply(self, flags: Sequence[Flag], deleted: Sequence[str] = ()) -> None:
        """Changes flags, with the same requests before and after. That shows a cache which is not cleared."""
        old = [self.flags[key] for key in (*(flag.key for flag in flags), *deleted) if key in self.flags]
        requests = [request for flag in self.g.some([*old, *flags], 4) for request in self.g.requests(flag)]
        self.ask(requests)
        self.earlier |= {flag.key: flag for flag in old}
        self.flags = {key: flag for key, flag in self.flags.items() if key not in deleted} | {f.key: f for f in flags}
        self.do(Verb.CHANGE, flags=tuple(flags), deleted=tuple(deleted))
        self.ask([*requests, *self.g.some(self.asked, 3)])

    def probes(self, times: int) -> None:
        for _ in range(times):
            self.probe(self.pick())

    def changes(self, times: int) -> None:
        g = self.g
        if not self.has_own_flags:
            self.flips(times)
        for _ in range(times if self.has_own_flags and g.profile.follows_changes else 0):
            one, other, every = self.pick(), self.pick(), list(self.flags.values())
            match g.draw("change", _CHANGES):
                case "undo" if self.earlier:
                    self.apply(g.some(list(self.earlier.values()), 1))
                case "add":
                    missing = [request.flag for request in self.asked if request.flag not in self.flags]
                    self.apply([g.flag(missing[-1]) if missing else g.twin_flag(one)])
                case "delete":
                    self.apply([], [one.key])
                    self.apply([g.choice([one, g.edited(one), g.flag()])])
                case "rename":
                    self.apply([one.replace(key=g.twin_flag(one).key), g.edited(other)], [one.key])
                case "swap":
                    self.apply([one.replace(key=other.key), other.replace(key=one.key)])
                case "all":
                    self.apply([flag.with_next_variant() for flag in every])
                case "clear":
                    self.apply([], list(self.flags))
                    self.apply(every)
                case _:
                    self.apply([g.edited(one)])

    def flips(self, times: int) -> None:
        """Switches one flag's variant again and again. In a burst, only the last change is awaited."""
        flag, is_a_burst = self.pick() if self.has_own_flags else self.flags.get(CHANGING_FLAG), self.g.chance(0.4)
        if flag and self.g.profile.follows_changes:
            requests = self.g.requests(flag)[:2]
            for left in reversed(range(times)):
                self.ask(requests)
                flag = self.flags[flag.key] = flag.with_next_variant()
                self.do(Verb.CHANGE, flags=(flag,), awaited=not (is_a_burst and left and times < 5))
            self.ask(requests)

    def crowd(self, count: int) -> None:
        flags = [Flag(f"flag-{n}", None, None, {"a": n, "b": n + count}, "a") for n in range(count)]
        self.apply(flags)
        self.ask([Request(flag.key, "integer", 7777) for flag in flags])
        self.apply([flag.with_next_variant() for flag in flags])
        self.ask([Request(flag.key, "integer", 7777) for flag in flags])

    def trouble(self, verb: Verb, **members: Any) -> None:
        """Adds an outage or a fault, something that happens during it, and the recovery."""
        self.do(verb, awaited=self.g.chance(0.8), **members)
        self.is_down = True
        self.ask_again()
        self.changes(self.g.chance(0.7))
        self.g.draw("meanwhile", [_Story.restarts, _Story.edits, _Story.probes, _Story.probes])(self, 1)
        self.do(Verb.RECOVER)
        self.is_down = False
        self.ask([*self.asked[-8:], *self.g.some(self.asked, 3)])

    def outages(self, times: int) -> None:
        for _ in range(times):
            self.trouble(Verb.STOP_BACKEND)
        self.changes(1)

    def faults(self, times: int) -> None:
        """Lean replies come last, since less can be checked after them."""
        possible = [reply for reply in REPLIES if self.g.profile.has(*reply.tags)]
        replies = [self.g.draw("reply", possible) for _ in range(min(times, len(possible)))]
        for reply in sorted(replies, key=lambda reply: reply.kind == "lean"):
            self.trouble(Verb.FAULT, reply=reply)
        self.changes(1)

    def restarts(self, times: int) -> None:
        """Shuts the provider down and initialises it again, or builds a new one."""
        g = self.g
        for _ in range(times):
            self.do(Verb.SHUT_DOWN, is_interrupted=g.chance(0.2))
            match g.draw("while stopped", [Verb.SHUT_DOWN, Verb.CHANGE, Verb.ASK, Verb.RECOVER, None]):
                case Verb.SHUT_DOWN:
                    self.do(Verb.SHUT_DOWN)
                case Verb.CHANGE:
                    self.changes(1)
                case Verb.RECOVER:
                    self.do(Verb.RECOVER)
                case Verb.ASK:
                    self.ask_again()
            self.do(Verb.INITIALIZE if g.profile.has("@reinitialization") and g.chance(0.7) else Verb.REPLACE)
            self.ask_again()
        self.changes(1)

    def callers(self, count: int) -> None:
        """Asks for many callers, and then for the first ones again, which a cache may have evicted."""
        flag = self.flags.get(self.plain.key) or self.pick()
        first = self.g.request(flag, Context(f"visitor-{ROUND}"))
        hits = [with_attributes(Context(f"visitor-{ROUND}"), {r.attribute: r.value}) for r in flag.rules[:1]]
        requests = (first, *(replace(first, context=hit) for hit in hits))
        self.do(Verb.ASK, requests=requests, times=max(1, count // len(requests)))
        self.do(Verb.ASK, requests=requests, times=20)
        if self.has_own_flags and self.g.profile.follows_changes:
            self.apply([flag.with_next_variant()])
            self.do(Verb.ASK, requests=requests, times=20)

    def repeats(self, count: int) -> None:
        """Repeats one request, asks for many missing flags, and overlaps calls."""
        requests = [request for _ in range(2) for request in self.g.requests(self.pick())]
        self.do(Verb.ASK, requests=(self.g.request(self.plain, None),), times=count)
        self.do(Verb.ASK, requests=(Request(f"missing-{ROUND}", "string", "none"),), times=1 + count // 10)
        style: Style = "async" if self.g.profile.has("@async") and self.g.chance(0.4) else "sync"
        self.do(Verb.OVERLAP, requests=tuple(replace(one, via="client", style=style) for one in requests), times=10)

    def edits(self, _: int) -> None:
        """Edits the structures that were returned. That may not affect later answers."""
        structures = [flag for flag in self.flags.values() if flag.type == "object"]
        requests = [self.g.requests(flag)[0] for flag in self.g.some(structures, 3)]
        self.do(Verb.ASK, requests=(*[replace(request, tamper=True) for request in requests] * 2, *requests))

    def other_calls(self, times: int) -> None:
        g = self.g
        self.edits(1)
        for verb in (Verb.RUN_HOOKS, Verb.END_EVENT_LOOP, Verb.INTERRUPT):
            self.ask_again()
            self.do(verb)
        for _ in range(2 * times):
            value = g.scalar("tracking", g.choice(["integer", "float"]))
            details = dict(g.some([("value", value), ("attributes", g.context().attributes)], g.choice([0, 1, 2])))
            name, context = g.scalar("event", "string") or "checkout", g.choice([None, g.context()])
            event = Tracking(name, context, g.choice([None, *[details] * 3]), g.choice(["client", "provider"]))
            self.do(Verb.TRACK, event=event)
        self.ask_again()

    def global_context(self, _: int) -> None:
        """Initialises a provider with a context that matches a rule. A call's own context must win over it."""
        flag = self.g.choice([flag for flag in self.flags.values() if flag.rules] or [self.pick()])
        requests = self.g.requests(flag, thorough=True)
        self.ask([one for one in requests if one.context and flag.matching_rule(one.context.flat())][:1])
        self.do(Verb.REPLACE, with_context=True)
        self.ask(requests)
        self.do(Verb.REPLACE)

    def other_provider(self, _: int) -> None:
        self.do(Verb.ADD_PROVIDER, requests=tuple(self.g.some(self.asked, 8)))
        self.ask_again()
        self.changes(1)

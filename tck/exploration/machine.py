"""The state machine that puts actions in order. It runs nothing: it only has to know what is worth doing next."""

from __future__ import annotations

import contextlib
import itertools
import os
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import hypothesis
from hypothesis import strategies as st
from hypothesis.configuration import set_hypothesis_home_dir
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule, run_state_machine_as_test

from tck.core.flags import CHANGING_FLAG, Flag
from tck.core.observations import Context, Request
from tck.exploration import samples
from tck.exploration.actions import Action, Ask, Change, Deliver, Do, Fault, Outage, Start, Track
from tck.exploration.inventing import Inventor
from tck.exploration.tables import ROUND
from tck.exploration.terms import Terms
from tck.exploration.writing import LEAN_REPLIES
from tck.files.outputs import cache_folder

_BATCH, _STEPS, _SURVEYED = 13, 10, 50
_FAULTS = [*(f"status {status}" for status in (400, 401, 403, 404, 408, 429, 500, 502, 503, 504)), "a broken body"]
# How many answers a long run has. Each is just past a size that caches and counters like.
_RUNS = [20, 40, 70, 70, 140, 300]
_QUICK_RUNS = [70, 140, 300, 300, 600, 1100]


def scenarios(terms: Terms, seed: int) -> Iterator[list[Action]]:
    """Without end, and the same for the same seed."""
    inventor = Inventor(terms, seed)
    settings = hypothesis.settings(
        hypothesis.settings.get_profile("default"),
        max_examples=_BATCH,
        stateful_step_count=_STEPS,
        phases=[hypothesis.Phase.generate],
        database=None,
        deadline=None,
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    for batch in itertools.count():
        yield _survey(inventor)
        machines: list[_Machine] = []

        @hypothesis.seed(f"{seed}/{batch}")
        def make(machines: list[_Machine] = machines) -> _Machine:
            machines.append(_Machine(inventor))
            return machines[-1]

        with _caches_elsewhere():
            run_state_machine_as_test(make, settings=settings)  # type: ignore[no-untyped-call]
        # hypothesis begins each run with the simplest example, which would be the same each time.
        for position, actions in enumerate(machine.actions for machine in machines[1:] if machine.actions):
            yield actions
            if position % 2:
                yield _survey(inventor)
            if position % 5 == 2:
                yield _marathon(inventor)


def _marathon(new: Inventor) -> list[Action]:
    machine = _Machine(new)
    machine.start()
    machine.go_on_asking(new.deal("marathon", ["callers", "repeats"]), 10_500 if new.terms.is_quick else 1100)
    return machine.actions


@contextlib.contextmanager
def _caches_elsewhere() -> Iterator[None]:
    """hypothesis keeps caches even with no database, and by default in the working folder."""
    with contextlib.ExitStack() as cleanups:
        try:
            home = cache_folder(os.environ) / "hypothesis"
            home.mkdir(parents=True, exist_ok=True)
        except (RuntimeError, OSError):
            home = Path(cleanups.enter_context(tempfile.TemporaryDirectory(prefix="tck-")))
        set_hypothesis_home_dir(home)
        cleanups.callback(set_hypothesis_home_dir, None)
        yield


def _survey(new: Inventor) -> list[Action]:
    """Many flags, of any size, each asked once. No order of actions meets as many odd values in the same time."""
    new.is_lavish = True
    flags = [new.flag() for _ in range(_SURVEYED)]
    flags += [new.twin_flag(flag) for flag in new.some(flags, _SURVEYED // 5)]
    if new.terms.backend == "canonical":
        flags = list(new.terms.canonical.values())
    actions: list[Action] = [Start(tuple(flags)), Ask(tuple(request for flag in flags for request in new.survey(flag)))]
    new.is_lavish = False
    small = [flag for flag in flags if len(repr(flag.to_flagd())) + len(flag.key) < 600]
    actions.append(Ask(tuple(request for flag in new.some(small, 16) for request in new.as_other_types(flag))))
    actions.append(Ask(tuple(request for flag in new.some(small, 6) for request in new.for_missing(flag))))
    actions.append(Ask(tuple(request for flag in new.some(small, 6) for request in new.questions(flag))))
    for flag in new.some(small, 3 * new.terms.has("@context-delivery")):
        attributes = {new.name("delivery"): new.attribute() for _ in range(8)}
        actions += [Start((flag,)), Deliver(new.request(flag, Context("user-1", attributes)))]
    return actions


class _Machine(RuleBasedStateMachine):
    def __init__(self, inventor: Inventor) -> None:
        super().__init__()
        self.new, self.terms = inventor, inventor.terms
        self.actions: list[Action] = []
        self.flags: dict[str, Flag] = {}
        # Each flag as it was before its latest change.
        self.earlier: dict[str, Flag] = {}
        self.asked: list[Request] = []
        self.is_in_trouble = self.has_two = False

    @property
    def has_own_flags(self) -> bool:
        return self.terms.backend != "canonical"

    @property
    def can_change(self) -> bool:
        follows = self.terms.has("@live-updates") or self.terms.has("@configuration-change")
        return self.terms.can_change and follows and (self.has_own_flags or CHANGING_FLAG in self.flags)

    def pick(self) -> Flag:
        return self.new.random.choice(list((self.flags or self.earlier).values()))

    def ask(self, requests: Sequence[Request]) -> None:
        self.asked += requests
        # In trouble, each evaluation may take a provider's whole time limit.
        is_slow = self.is_in_trouble and not self.terms.is_quick
        self.actions.append(Ask(tuple(self.new.some(requests, 8) if is_slow else requests)))

    def ask_again(self) -> None:
        self.ask([*self.new.some(self.asked, 6), *self.new.glance(self.pick())])

    def apply(self, flags: Sequence[Flag], deleted: Sequence[str] = (), *, awaited: bool = True) -> None:
        """The same questions come before the change and after it, for any cache to get wrong."""
        old = [self.flags[key] for key in (*(flag.key for flag in flags), *deleted) if key in self.flags]
        touched = {flag.key for flag in self.new.some([*old, *flags], 4)}
        requests = [request for flag in (*old, *flags) if flag.key in touched for request in self.new.glance(flag)]
        requests += self.new.some([request for request in self.asked if request.flag in touched], 4)
        if self.new.chance(0.85):
            self.ask(requests)
        self.earlier |= {flag.key: flag for flag in old}
        self.flags = {key: flag for key, flag in self.flags.items() if key not in deleted} | {f.key: f for f in flags}
        self.actions.append(Change(tuple(flags), tuple(deleted), awaited))
        if awaited:
            self.ask([*requests, *self.new.some(self.asked, 3)])

    def change_one(self, *, awaited: bool = True) -> None:
        flag = self.pick() if self.has_own_flags else self.flags[CHANGING_FLAG]
        self.apply([self.new.edited(flag) if self.has_own_flags else flag.with_next_variant()], awaited=awaited)

    def change_any(self) -> None:
        kinds = ["edit", "edit", "undo", "add", "delete", "mixed", "rename", "swap", "many", "clear"]
        kind = self.new.deal("change", kinds) if self.has_own_flags else "edit"
        one, other = self.pick(), self.pick()
        match kind:
            case "undo" if self.earlier:
                self.apply(self.new.some(list(self.earlier.values()), 1))
            case "add":
                missing = [request for request in self.asked if request.flag not in self.flags][-1:]
                self.apply([self.new.flag(missing[0].flag, missing[0].type) if missing else self.new.twin_flag(one)])
            case "delete":
                self.apply([], [one.key])
                if self.new.chance(0.6):
                    self.apply([one if self.new.chance(0.5) else self.new.edited(one)])
            case "mixed":
                self.apply([self.new.edited(one), self.new.flag()], [other.key] if other is not one else [])
            case "rename":
                self.apply([one.replace(key=self.new.twin_flag(one).key)], [one.key])
            case "swap":
                self.apply([one.replace(key=other.key), other.replace(key=one.key)])
            case "many":
                self.apply([flag.with_next_variant() for flag in self.flags.values()])
            case "clear" if self.new.chance(0.5):
                flags = list(self.flags.values())
                self.apply([], list(self.flags))
                self.apply(flags)
            case _:
                self.change_one()

    def begin_trouble(self, *, awaited: bool = True) -> None:
        is_a_fault = self.terms.has("@backend-faults") and self.new.chance(0.3)
        self.actions.append(Fault(self.new.deal("fault", [*_FAULTS, *LEAN_REPLIES])) if is_a_fault else Outage(awaited))
        self.is_in_trouble = True

    def end_trouble(self) -> None:
        self.actions.append(Do("recover"))
        self.is_in_trouble = False

    @initialize()
    def start(self) -> None:
        flags = [self.new.flag() for _ in range(self.new.random.randint(3, 7))]
        flags += [self.new.twin_flag(flag) for flag in self.new.some(flags, 2)]
        if self.new.chance(0.08):
            count = self.new.deal("flags", [25, 55, 110, 260, *[1050] * self.terms.is_quick])
            variants = ({"a": number, "b": number + count} for number in range(count))
            crowd = [Flag(f"flag-{pair['a']}", variants=pair, default_variant="a") for pair in variants]
        else:
            crowd = []
        self.flags = {
            flag.key: flag for flag in ([*crowd, *flags] if self.has_own_flags else self.terms.canonical.values())
        }
        self.actions.append(Start(tuple(self.flags.values())))
        self.ask([request for flag in self.flags.values() for request in self.new.glance(flag)])

    @rule()
    def ask_about_rules(self) -> None:
        ruled = [flag for flag in self.flags.values() if flag.rules]
        for flag in self.new.some(ruled, 2) or [self.pick()]:
            self.ask(self.new.questions(flag))

    @rule()
    def ask_wrongly(self) -> None:
        self.ask([*self.new.as_other_types(self.pick()), *self.new.as_other_types(self.pick())])
        self.ask(self.new.for_missing(self.pick()))

    @precondition(lambda self: self.has_own_flags and not self.is_in_trouble and not self.has_two)
    @rule()
    def start_afresh(self) -> None:
        self.earlier, self.asked = {}, []
        self.start()

    @rule()
    def ask_across_a_joint(self) -> None:
        """Two flags and two callers, such that key and targeting key read alike once they are joined."""
        joint, (first, second, third) = self.new.deal("joint", samples.SEPARATORS), self.new.some(samples.WORDS, 3)
        short, long = self.new.flag(first, "integer"), self.new.flag(first + joint + second, "integer")
        if self.has_own_flags and self.can_change:
            self.apply([short, long])
        callers = {short.key: second + joint + third, long.key: third}
        self.ask([Request(key, "integer", 7, Context(caller)) for key, caller in callers.items()])

    @rule()
    def meddle(self) -> None:
        """Whatever an application does between evaluations, which must leave no trace on them."""
        structures = [flag for flag in self.flags.values() if flag.type == "object"]
        requests = [request for flag in self.new.some(structures, 2) for request in self.new.glance(flag)]
        edits = [replace(request, tamper=True) for request in requests]
        self.ask([*edits, *edits, *requests, *self.new.glance(self.pick())])
        self.actions += [Do("run hooks"), Do(self.new.random.choice(["end the event loop", "initialize twice"]))]
        value = self.new.scalar(self.new.random.choice(["integer", "float"]), "tracking")
        attributes = {self.new.name("tracking"): self.new.attribute() for _ in range(self.new.random.randint(0, 3))}
        details = dict(self.new.some([("value", value), ("attributes", attributes)], self.new.random.randint(0, 2)))
        context = self.new.random.choice([self.new.surroundings(), self.new.random.choice(self.asked).context])
        name = self.new.text("event") or "checkout"
        self.actions.append(Track(name, context, details if self.new.chance(0.8) else None, self.new.chance(0.5)))
        self.ask_again()

    @precondition(lambda self: not self.is_in_trouble)
    @rule(kind=st.sampled_from(["repeats", "callers", "strangers", "overlap"]))
    def ask_at_length(self, kind: str) -> None:
        self.go_on_asking(kind, self.new.deal(f"{kind} run", _QUICK_RUNS if self.terms.is_quick else _RUNS))

    def go_on_asking(self, kind: str, answers: int) -> None:
        ruled = [flag for flag in self.flags.values() if flag.rules]
        requests = [
            *self.new.glance(self.new.random.choice(ruled) if ruled else self.pick()),
            *self.new.glance(self.pick()),
        ]
        via, style = self.new.random.choice([(request.via, request.style) for request in requests])
        requests = [replace(request, via=via, style=style) for request in requests if len(repr(request)) < 500]
        if not requests:
            return
        if kind == "overlap":
            self.actions.append(
                Ask(
                    tuple(
                        replace(one, via="client", style="async" if style == "async" else "sync") for one in requests
                    ),
                    12,
                    together=True,
                )
            )
            return
        if kind == "repeats":
            many = self.new.some(requests, self.new.random.randint(1, 2))
        elif kind == "callers":
            many = [_from_a_new_caller(request, self.terms) for request in self.new.some(requests, 4)]
        else:
            many = [replace(requests[0], flag=f"missing-{ROUND}")]
        run = Ask(tuple(many), answers // len(many))
        self.ask(requests)
        # The first callers come back, when a cache may have put others in their place.
        self.actions += [run, replace(run, rounds=min(run.rounds, 20))]
        self.ask(requests)
        if self.can_change and self.has_own_flags and requests[0].flag in self.flags and self.new.chance(0.5):
            self.apply([self.new.edited(self.flags[requests[0].flag])])
            self.actions.append(replace(run, rounds=min(run.rounds, 20)))

    @precondition(lambda self: self.can_change)
    @rule()
    def change(self) -> None:
        self.change_any()

    @precondition(lambda self: self.can_change)
    @rule(in_a_burst=st.booleans())
    def keep_changing(self, in_a_burst: bool) -> None:
        times = self.new.deal("changes", [2, 2, 3, 3, 4, 6, 12, *[18, 35, 110] * self.terms.is_quick])
        flag = self.pick() if self.has_own_flags else self.flags[CHANGING_FLAG]
        requests = self.new.glance(flag)[:2]
        for left in reversed(range(times)):
            flag = self.new.edited(flag) if self.has_own_flags and times < 5 else flag.with_next_variant()
            self.actions += [Ask(tuple(requests)), Change((flag,), awaited=not (in_a_burst and left))]
        self.flags[flag.key] = flag
        self.ask([*requests, *self.new.glance(flag)])

    @precondition(lambda self: self.terms.has("@recovery") or self.terms.has("@backend-faults"))
    @rule(awaited=st.sampled_from([True, True, False]))
    def lose_or_regain_the_backend(self, awaited: bool) -> None:
        if self.is_in_trouble:
            self.end_trouble()
        else:
            self.begin_trouble(awaited=awaited)
        self.ask_again()

    @precondition(lambda self: self.terms.has("@recovery") and not self.is_in_trouble)
    @rule(changes=st.sampled_from([1, 0, 2]))
    def go_through_outages(self, changes: int) -> None:
        times = self.new.deal("outages", [1, 1, 1, 1, 2, 2, 3, 4, 6, *[12, 22] * self.terms.is_quick])
        for number in range(times):
            self.begin_trouble() if times < 3 else self.actions.append(Outage())
            self.is_in_trouble = True
            self.ask_again()
            for _ in range(changes if self.can_change and number == times - 1 else 0):
                self.change_any()
            self.end_trouble()
            self.ask([*self.asked[-10:], *self.new.some(self.asked, 4)])
        if self.can_change:
            self.change_one()

    @rule(meanwhile=st.sampled_from(["nothing", "a change", "a question", "a shutdown", "the backend"]))
    def restart(self, meanwhile: str) -> None:
        is_reusable = self.terms.has("@reinitialization")
        for _ in range(self.new.deal("restarts", [1, 1, 1, 1, 1, 2, 3, 6, *[12] * self.terms.is_quick])):
            self.actions.append(Do("shut down"))
            if meanwhile == "a change" and self.can_change:
                self.change_any()
            elif meanwhile == "a question":
                self.ask_again()
            elif meanwhile == "a shutdown":
                self.actions.append(Do("shut down"))
            elif meanwhile == "the backend":
                self.end_trouble() if self.is_in_trouble else self.begin_trouble()
            if self.has_two and (not is_reusable or self.new.chance(0.3)):
                self.actions.append(Do("take turns"))
            else:
                self.actions.append(Do("initialize" if is_reusable and self.new.chance(0.8) else "replace"))
            self.ask([*self.asked[-6:], *self.new.some(self.asked, 6)])
        if self.can_change and self.new.chance(0.5):
            self.change_one()

    @precondition(lambda self: self.terms.has("@multiple-providers") and (self.has_two or not self.is_in_trouble))
    @rule()
    def use_another_provider(self) -> None:
        self.actions.append(Do("take turns" if self.has_two else "add a provider"))
        self.has_two = True
        self.ask_again()

    def teardown(self) -> None:
        if self.actions:
            self.end_trouble()
            self.ask_again()


def _from_a_new_caller(request: Request, terms: Terms) -> Request:
    """It differs in each round, in what no rule of the flag reads."""
    context = request.context or Context()
    is_targeted = context.targeting_key not in (None, "user-1")
    if is_targeted and terms.has("@context-attributes"):
        return replace(request, context=Context(context.targeting_key, context.attributes | {"visit": f"v{ROUND}"}))
    return request if is_targeted else replace(request, context=replace(context, targeting_key=f"visitor-{ROUND}"))

"""Generates an endless series of scenarios. It cycles through a survey, a long scenario and a mixed scenario."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from tck.core.observations import Context
from tck.exploration.actions import Action, Ask, Deliver, Start
from tck.exploration.builder import CHANGES, PLAIN_FLAG, ScenarioBuilder
from tck.exploration.generator import RequestGenerator
from tck.exploration.profile import Profile

# These keep one scenario to about a second for a provider in this process, so a default search runs each kind.
_EPISODES, _SURVEYED_FLAGS = 9, 70
# A flag that is evaluated many times must be small, or the scenario's text grows to megabytes.
_SMALL_FLAG_CHARACTERS = 600
_LONG_KINDS = ["changes", "outages", "restarts", "callers", "faults", "flags", "repeats"]


def scenarios(profile: Profile, seed: int) -> Iterator[list[Action]]:
    """Yields each scenario's actions. The same profile and seed give the same series."""
    generator = RequestGenerator(profile, seed)
    possible = {
        "changes": profile.follows_changes,
        "outages": profile.has("@recovery"),
        "faults": profile.has("@backend-faults"),
        "flags": profile.backend != "canonical",
    }
    for kind in itertools.cycle(kind for kind in _LONG_KINDS if possible.get(kind, True)):
        yield _survey(generator)
        yield _long_scenario(generator, kind)
        yield _mixed_scenario(generator)


def _survey(generator: RequestGenerator) -> list[Action]:
    """Many flags, of any size, each asked once. No order of actions meets as many odd values in the same time."""
    generator.allows_large = True
    flags = [generator.flag() for _ in range(_SURVEYED_FLAGS)]
    flags += [generator.twin_flag(flag) for flag in generator.some(flags, _SURVEYED_FLAGS // 5)]
    flags += generator.extremes()
    if generator.profile.backend == "canonical":
        flags = list(generator.profile.canonical.values())
    actions: list[Action] = [
        Start(tuple(flags)),
        Ask(tuple(request for flag in flags for request in generator.survey(flag, generator.unrelated_context()))),
    ]
    generator.allows_large = False
    small = [flag for flag in flags if len(repr(flag.to_flagd())) + len(flag.key) < _SMALL_FLAG_CHARACTERS]
    actions.append(
        Ask(tuple(request for flag in generator.some(small, 12) for request in generator.as_other_types(flag)))
    )
    actions.append(Ask(tuple(request for flag in generator.some(small, 4) for request in generator.for_missing(flag))))
    actions.append(
        Ask(
            tuple(
                request
                for flag in generator.some([f for f in small if f.rules], 4)
                for request in generator.questions(flag)
            )
        )
    )
    if twins := generator.twins():
        actions += [Start(tuple(flag for flag, _ in twins)), Ask(tuple(one for _, asked in twins for one in asked))]
    for flag in generator.some(small, 3 * generator.profile.has("@context-delivery")):
        attributes = {generator.name("delivery"): generator.attribute() for _ in range(8)}
        actions += [Start((flag,)), Deliver(generator.request(flag, Context("user-1", attributes)))]
    return actions


def _long_scenario(generator: RequestGenerator, kind: str) -> list[Action]:
    """One thing, more often than a counter or a cache is apt to allow. Over a network there is time for less."""
    builder, is_in_process = ScenarioBuilder(generator), generator.profile.is_in_process
    builder.start(crowd=(1050 if is_in_process else 130) if kind == "flags" else 0)
    if kind == "changes":
        for change in generator.some([*CHANGES, *["edit"] * (45 if is_in_process else 10)], 99):
            builder.change(change)
        builder.keep_changing(105 if is_in_process else 4)
    elif kind == "outages":
        builder.change("edit")
        builder.go_through_outages(1, changes=2)
        builder.go_through_outages(21 if is_in_process else 5, changes=1)
        builder.begin_trouble(may_be_a_fault=False)
        builder.restart(1, "the backend")
    elif kind == "restarts":
        for meanwhile in generator.some(["a change", "a question", "a shutdown", "the backend"], 4):
            builder.restart(1, meanwhile)
            builder.end_trouble()
        builder.restart(8 if is_in_process else 2)
        builder.go_through_outages(1, changes=1)
    elif kind == "faults":
        builder.go_through_faults()
    elif kind == "flags":
        builder.change("many")
    else:
        builder.keep_asking(kind, 10_200 if is_in_process else 1050, builder.flags.get(PLAIN_FLAG))
    return builder.end()


def _mixed_scenario(generator: RequestGenerator) -> list[Action]:
    """Puts episodes in a random order, to find faults that need one thing to follow another."""
    builder, profile = ScenarioBuilder(generator), generator.profile
    builder.start()
    for _ in range(_EPISODES):
        is_healthy = not builder.is_in_trouble
        possible = {
            "ask": True,
            "other calls": True,
            "restart": True,
            "ask often": is_healthy,
            "change": profile.follows_changes,
            "change often": profile.follows_changes,
            "lose or regain the backend": profile.has("@recovery") or profile.has("@backend-faults"),
            "outages": is_healthy and profile.has("@recovery"),
            "another provider": is_healthy and profile.has("@multiple-providers"),
        }
        _add_episode(builder, generator.random.choice([name for name, is_possible in possible.items() if is_possible]))
    return builder.end()


def _add_episode(builder: ScenarioBuilder, name: str) -> None:
    generator, random = builder.generator, builder.generator.random
    match name:
        case "ask":
            builder.ask(generator.questions(builder.pick_with_rules()))
            builder.ask([*generator.as_other_types(builder.pick()), *generator.for_missing(builder.pick())])
        case "other calls":
            builder.make_other_calls()
        case "restart":
            between = generator.draw("restart", ["nothing", "a change", "a question", "a shutdown", "the backend"])
            builder.restart(1, between, anew=generator.chance(1 / 3))
        case "ask often":
            kind = generator.draw("ask often", ["overlap", "callers", "repeats", "missing flags", "colliding keys"])
            answers = random.choice([40, 70, 140, 300]) * (4 if generator.profile.is_in_process else 1)
            if kind == "colliding keys":
                builder.ask_with_colliding_keys()
            else:
                builder.keep_asking(kind, answers)
        case "change":
            builder.change()
        case "change often":
            builder.keep_changing(random.randint(2, 6), in_a_burst=generator.chance(1 / 2))
        case "lose or regain the backend":
            if builder.is_in_trouble:
                builder.end_trouble()
            else:
                builder.begin_trouble(awaited=generator.chance(2 / 3))
            builder.ask_again()
        case "outages":
            builder.go_through_outages(random.randint(1, 2), changes=random.randint(0, 2))
        case "another provider":
            builder.use_another_provider()

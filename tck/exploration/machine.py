"""The endless series of scenarios: what hypothesis's state machine puts in order, between surveys and long stories."""

from __future__ import annotations

import contextlib
import itertools
import os
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import hypothesis
from hypothesis import strategies as st
from hypothesis.configuration import set_hypothesis_home_dir
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test

from tck.core.observations import Context
from tck.exploration.actions import Action, Ask, Deliver, Start
from tck.exploration.inventing import Inventor
from tck.exploration.story import CHANGES, PLAIN_FLAG, Story
from tck.exploration.terms import Terms
from tck.files.outputs import cache_folder

_BATCH, _STEPS, _SURVEYED = 13, 9, 70
_LONG_STORIES = ["changes", "outages", "restarts", "callers", "faults", "flags", "repeats"]

_Episode = Callable[[Story], None]


def scenarios(terms: Terms, seed: int) -> Iterator[list[Action]]:
    """The same for the same seed."""
    inventor = Inventor(terms, seed)
    mixed = _mixed_stories(inventor, seed)
    possible = {
        "changes": terms.follows_changes,
        "outages": terms.has("@recovery"),
        "faults": terms.has("@backend-faults"),
        "flags": terms.backend != "canonical",
    }
    for kind in itertools.cycle(kind for kind in _LONG_STORIES if possible.get(kind, True)):
        yield _survey(inventor)
        yield _long_story(inventor, kind)
        yield next(mixed)


def _mixed_stories(inventor: Inventor, seed: int) -> Iterator[list[Action]]:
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
        plots: list[list[_Episode]] = []

        @hypothesis.seed(f"{seed}/{batch}")
        def make(plots: list[list[_Episode]] = plots) -> _Machine:
            plots.append([])
            return _Machine(inventor.terms, plots[-1])

        with _caches_elsewhere():
            run_state_machine_as_test(make, settings=settings)  # type: ignore[arg-type]
        # hypothesis begins each run with the simplest example, which would be the same each time.
        for plot in filter(None, plots[1:]):
            story = Story(inventor)
            story.start()
            for episode in plot:
                episode(story)
            yield story.end()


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
    flags += new.extremes()
    if new.terms.backend == "canonical":
        flags = list(new.terms.canonical.values())
    actions: list[Action] = [
        Start(tuple(flags)),
        Ask(tuple(request for flag in flags for request in new.survey(flag, new.surroundings()))),
    ]
    new.is_lavish = False
    small = [flag for flag in flags if len(repr(flag.to_flagd())) + len(flag.key) < 600]
    actions.append(Ask(tuple(request for flag in new.some(small, 12) for request in new.as_other_types(flag))))
    actions.append(Ask(tuple(request for flag in new.some(small, 4) for request in new.for_missing(flag))))
    actions.append(
        Ask(tuple(request for flag in new.some([f for f in small if f.rules], 4) for request in new.questions(flag)))
    )
    if twins := new.twins():
        actions += [Start(tuple(flag for flag, _ in twins)), Ask(tuple(one for _, asked in twins for one in asked))]
    for flag in new.some(small, 3 * new.terms.has("@context-delivery")):
        attributes = {new.name("delivery"): new.attribute() for _ in range(8)}
        actions += [Start((flag,)), Deliver(new.request(flag, Context("user-1", attributes)))]
    return actions


def _long_story(new: Inventor, kind: str) -> list[Action]:
    """One thing, more often than a counter or a cache is apt to allow. Over a network there is time for less."""
    story, is_quick = Story(new), new.terms.is_quick
    story.start(crowd=(1050 if is_quick else 130) if kind == "flags" else 0)
    if kind == "changes":
        for change in new.some([*CHANGES, *["edit"] * (45 if is_quick else 10)], 99):
            story.change(change)
        story.keep_changing(105 if is_quick else 4)
    elif kind == "outages":
        story.change("edit")
        story.go_through_outages(1, changes=2)
        story.go_through_outages(21 if is_quick else 5, changes=1)
        story.begin_trouble(may_be_a_fault=False)
        story.restart(1, "the backend")
    elif kind == "restarts":
        for meanwhile in new.some(["a change", "a question", "a shutdown", "the backend"], 4):
            story.restart(1, meanwhile)
            story.end_trouble()
        story.restart(8 if is_quick else 2)
        story.go_through_outages(1, changes=1)
    elif kind == "faults":
        story.go_through_faults()
    elif kind == "flags":
        story.change("many")
    else:
        story.keep_asking(kind, 10_200 if is_quick else 1050, story.flags.get(PLAIN_FLAG))
    return story.end()


class _Machine(RuleBasedStateMachine):
    """Chooses the order of episodes. Their values are dealt later, and only for a scenario that is run."""

    def __init__(self, terms: Terms, plot: list[_Episode]) -> None:
        super().__init__()
        self.terms, self.add = terms, plot.append
        self.can_change = terms.follows_changes
        self.is_in_trouble = False

    @rule()
    def ask(self) -> None:
        self.add(lambda story: story.ask(story.new.questions(story.ruled())))
        self.add(
            lambda story: story.ask([*story.new.as_other_types(story.pick()), *story.new.for_missing(story.pick())])
        )

    @rule()
    def meddle(self) -> None:
        self.add(Story.meddle)

    @precondition(lambda self: not self.is_in_trouble)
    @rule(
        kind=st.sampled_from(["overlap", "callers", "repeats", "strangers", "joints"]),
        answers=st.sampled_from([40, 70, 140, 300]),
    )
    def keep_asking(self, kind: str, answers: int) -> None:
        times = 4 if self.terms.is_quick else 1
        self.add(
            Story.ask_across_a_joint if kind == "joints" else lambda story: story.keep_asking(kind, answers * times)
        )

    @precondition(lambda self: self.can_change)
    @rule()
    def change(self) -> None:
        self.add(Story.change)

    @precondition(lambda self: self.can_change)
    @rule(times=st.integers(2, 6), in_a_burst=st.booleans())
    def keep_changing(self, times: int, in_a_burst: bool) -> None:
        self.add(lambda story: story.keep_changing(times, in_a_burst=in_a_burst))

    @precondition(lambda self: self.terms.has("@recovery") or self.terms.has("@backend-faults"))
    @rule(awaited=st.sampled_from([True, True, False]))
    def lose_or_regain_the_backend(self, awaited: bool) -> None:
        self.add(Story.end_trouble if self.is_in_trouble else lambda story: story.begin_trouble(awaited=awaited))
        self.add(Story.ask_again)
        self.is_in_trouble = not self.is_in_trouble

    @precondition(lambda self: self.terms.has("@recovery") and not self.is_in_trouble)
    @rule(times=st.integers(1, 2), changes=st.sampled_from([1, 0, 2]))
    def go_through_outages(self, times: int, changes: int) -> None:
        self.add(lambda story: story.go_through_outages(times, changes))

    @rule(
        meanwhile=st.sampled_from(["nothing", "a change", "a question", "a shutdown", "the backend"]),
        anew=st.sampled_from([False, False, True]),
    )
    def restart(self, meanwhile: str, anew: bool) -> None:
        self.add(lambda story: story.restart(1, meanwhile, anew=anew))
        self.is_in_trouble ^= meanwhile == "the backend"

    @precondition(lambda self: self.terms.has("@multiple-providers") and not self.is_in_trouble)
    @rule()
    def use_another_provider(self) -> None:
        self.add(Story.use_another_provider)

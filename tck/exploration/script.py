"""Holds a generated scenario's Gherkin, and adds steps to it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from tck.core.capabilities import DECLARABLE
from tck.exploration.profile import Profile
from tck.exploration.steering import (
    Steering,
    trait_of_assertion,
    traits_of_step,
)
from tck.exploration.tables import Row, table_lines
from tck.suite.needs import features_of_step
from tck.suite.traits import Trait


@dataclass
class Script:
    """One scenario. `sources` has, for each step, the position of the action that it came from."""

    lines: list[str] = field(default_factory=list)
    tags: set[str] = field(default_factory=set)
    sources: list[int] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)

    def gherkin(self, name: str) -> str:
        tags = [" ".join(sorted(self.tags))] if self.tags else []
        return "".join(f"  {line}\n" for line in (*tags, f"Scenario: {name}", *self.lines))


class StepWriter:
    """Adds steps to a script. It leaves out a step that needs what the adoption lacks, or has avoided traits."""

    def __init__(self, profile: Profile, steering: Steering) -> None:
        self.script, self.source = Script(), 0
        self._profile, self._steering = profile, steering
        self._history: set[Trait] = set()
        self._keyword = ""

    def _emit(self, keyword: str, text: str, tags: Iterable[str] = (), table: Sequence[Row] = ()) -> None:
        self.script.lines.append(f"  {'And' if keyword == self._keyword else keyword} {text}")
        self.script.lines += [f"    {line}" for line in table_lines(table)] if table else []
        self.script.sources.append(self.source)
        self.script.tags |= {*tags, *filter(None, (DECLARABLE[tag].requires for tag in tags))}
        self._keyword = keyword

    def _may(self, text: str, *tags: str, traits: Iterable[Trait] = ()) -> bool:
        added = {*traits_of_step(text, self._history), *traits}
        can_be_put = self._profile.driver_lacks.isdisjoint(features_of_step(text))
        return can_be_put and self._profile.has(*tags) and self._steering.allows(self._history | added)

    def _when(self, text: str, *tags: str, table: Sequence[Row] = (), counts_as: str | None = None) -> bool:
        if not self._may(text, *tags):
            return False
        self._history |= traits_of_step(text, self._history)
        self._emit("Given" if text.startswith("a ") and "moment" not in text else "When", text, tags, table)
        self.script.counts.update([counts_as] if counts_as else [])
        return True

    def _then(self, text: str, *tags: str, table: Sequence[Row] = ()) -> bool:
        if may := self._may(text, *tags, traits=[trait_of_assertion(text)]):
            self._emit("Then", text, tags, table)
        return may

"""The model of a budget: how many regressions each slice of the suite may have."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Annotated

from pydantic import Field

from tck.files.models import StrictModel
from tck.release_gate.changes import ScenarioChange
from tck.suite.slices import Traits, parse_slice, refuse_empty_slice

STRICTEST_BUDGET = 'calibrated = true\n[[rule]]\nslice = "all"\nmax_regressions = 0'


class BudgetRule(StrictModel):
    slice: str
    max_regressions: Annotated[int, Field(ge=0)]


class Budget(StrictModel):
    calibrated: bool = False
    rule: list[BudgetRule] = Field(default=[])


NO_REGRESSIONS = Budget(calibrated=True, rule=[BudgetRule(slice="all", max_regressions=0)])


def select(
    slice: str,
    pairs: Sequence[ScenarioChange],
    reported: Mapping[str, Traits],
    place: str,
    installed: Callable[[], Iterable[Traits]],
) -> list[ScenarioChange]:
    """Returns the scenarios in a slice. `reported` has the traits of the report's, and `place` is for the error.

    Raises SetupError if neither the two runs nor the `installed` suite have such a scenario.
    """

    def traits(pair: ScenarioChange) -> list[Traits]:
        # A baseline stores no title, level or situation, so both sides have the report's.
        today = reported.get(pair.id, Traits("", "", (), (), ()))
        return [
            today._replace(feature=s.feature, tags=s.tags, spec=s.spec, types=s.types, is_declared=s.is_declared)
            for s in pair.sides
        ]

    def known() -> Iterator[Traits]:
        yield from (side for pair in pairs for side in traits(pair))
        yield from installed()

    parsed = parse_slice(slice, (tag for pair in pairs for side in pair.sides for tag in side.tags), place)
    refuse_empty_slice(parsed, known(), place, "the baseline, the report or the installed suite")
    return [pair for pair in pairs if any(map(parsed.holds, traits(pair)))]

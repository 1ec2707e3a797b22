"""Judges `tck suite mutate`: each defect must be caught, and each scenario must catch one and be fair."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from tck.core.errors import Exit
from tck.core.evidence import Evidence
from tck.suite.scenarios import Scenario


@dataclass(frozen=True)
class ScenarioTrial:
    """One scenario on one provider. `asserted` is whether the failure came from a step that asserts."""

    id: str
    failure: str | None
    asserted: bool
    harm: str | None = None
    # It did not fail again when it was repeated alone.
    is_unsteady: bool = False


@dataclass(frozen=True)
class DefectResult:
    """`caught_by` starts with the scenario that catches the fewest other defects."""

    name: str
    summary: str
    caught_by: tuple[str, ...]


@dataclass(frozen=True)
class Mutation:
    """`unfair` scenarios fail a correct provider. `idle` ones catch nothing, and are not `exempt`.

    `correct` and `published` are the trials of each provider, by its name. The published ones decide nothing,
    and neither do the `redundant` rows, each of which is given with a row that catches all that it does.
    """

    defects: tuple[DefectResult, ...]
    catches: Mapping[str, tuple[str, ...]]
    correct: Mapping[str, Sequence[ScenarioTrial]]
    exempt: frozenset[str]
    published: Mapping[str, Sequence[ScenarioTrial]]
    redundant: Mapping[str, str]

    @cached_property
    def unfair(self) -> dict[str, tuple[str, str]]:
        return _first_failures(self.correct)

    @cached_property
    def unsteady(self) -> dict[str, tuple[str, str]]:
        """Like `unfair`, for failures of a correct provider that did not repeat."""
        return _first_failures(self.correct, unsteady=True)

    @property
    def survivors(self) -> list[DefectResult]:
        return [defect for defect in self.defects if not defect.caught_by]

    @property
    def idle(self) -> list[str]:
        return [id for id, caught in self.catches.items() if not caught and id not in self.unfair.keys() | self.exempt]

    @property
    def evidence(self) -> Evidence:
        """A defect that only keeps its provider from starting or answering is caught by any scenario at all."""
        return Evidence(len({name for names in self.catches.values() for name in names}), len(self.defects), "defects")

    @property
    def exit_code(self) -> Exit:
        if self.survivors or self.idle or self.unfair:
            return Exit.PROBLEM
        return Exit.HOLDS if self.evidence.is_enough and not self.unsteady else Exit.INCONCLUSIVE


def judge_mutation(
    scenarios: Sequence[Scenario],
    correct: Mapping[str, Sequence[ScenarioTrial]],
    defects: Mapping[tuple[str, str], Sequence[ScenarioTrial]],
    exempt: frozenset[str],
    published: Mapping[str, Sequence[ScenarioTrial]],
) -> Mutation:
    """A scenario is credited only where an assertion failed: any scenario fails when its provider cannot start."""
    unfair = _first_failures(correct)
    failing = {defect: [t for t in trials if t.failure and t.id not in unfair] for defect, trials in defects.items()}
    catches: dict[str, list[str]] = {scenario.id: [] for scenario in scenarios}
    for (name, _), trials in failing.items():
        for trial in trials:
            if trial.asserted:
                catches[trial.id].append(name)
    results = tuple(
        DefectResult(
            name, summary, tuple(t.id for t in sorted(trials, key=lambda t: (not t.asserted, len(catches[t.id]))))
        )
        for (name, summary), trials in failing.items()
    )
    redundant = _redundant_rows([s for s in scenarios if s.id not in unfair and s.id not in exempt], catches)
    return Mutation(results, {id: tuple(names) for id, names in catches.items()}, correct, exempt, published, redundant)


def _redundant_rows(scenarios: Sequence[Scenario], catches: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """All of them could go at once: the row that stands for one is not redundant itself, and needs no more tags."""
    kept: dict[str, list[Scenario]] = defaultdict(list)
    successors = {}
    for row in sorted((s for s in scenarios if s.example), key=lambda s: (-len(catches[s.id]), len(s.tags))):
        others = kept[row.id.rpartition("/")[0]]
        covering = (o for o in others if set(o.tags) <= set(row.tags) and set(catches[o.id]) >= set(catches[row.id]))
        if successor := next(covering, None):
            successors[row.id] = successor.id
        else:
            others.append(row)
    return {scenario.id: successors[scenario.id] for scenario in scenarios if scenario.id in successors}


def _first_failures(
    trials: Mapping[str, Sequence[ScenarioTrial]], *, unsteady: bool = False
) -> dict[str, tuple[str, str]]:
    """For each scenario that fails, the first provider that it fails, and how."""
    found: dict[str, tuple[str, str]] = {}
    for provider, own in trials.items():
        chosen = (trial for trial in own if trial.is_unsteady == unsteady and trial.id not in found)
        found |= {trial.id: (provider, trial.failure) for trial in chosen if trial.failure}
    return found

"""Judges `tck suite mutate`: each defect must be caught, and each scenario must catch one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tck.core.errors import Exit
from tck.core.evidence import Evidence


@dataclass(frozen=True)
class ScenarioTrial:
    """One scenario on one provider. `asserted` is whether the failure came from a step that asserts."""

    id: str
    failure: str | None
    asserted: bool


@dataclass(frozen=True)
class DefectResult:
    """`caught_by` starts with the scenario that catches the fewest other defects."""

    name: str
    summary: str
    caught_by: tuple[str, ...]


@dataclass(frozen=True)
class Mutation:
    """`unfair` scenarios fail a correct provider. `idle` ones catch nothing, and are not `exempt`."""

    defects: tuple[DefectResult, ...]
    catches: Mapping[str, tuple[str, ...]]
    unfair: Mapping[str, str]
    exempt: frozenset[str]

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
        return Exit.HOLDS if self.evidence.is_enough else Exit.CANNOT_TELL


def judge_mutation(
    scenario_ids: Sequence[str],
    correct: Sequence[ScenarioTrial],
    defects: Mapping[tuple[str, str], Sequence[ScenarioTrial]],
    exempt: frozenset[str],
) -> Mutation:
    """A scenario is credited only where an assertion failed: any scenario fails when its provider cannot start."""
    unfair = {trial.id: trial.failure for trial in correct if trial.failure}
    failing = {defect: [t for t in trials if t.failure and t.id not in unfair] for defect, trials in defects.items()}
    catches: dict[str, list[str]] = {id: [] for id in scenario_ids}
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
    return Mutation(results, {id: tuple(names) for id, names in catches.items()}, unfair, exempt)

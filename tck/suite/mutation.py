"""Judges `tck suite mutate`. Each defect must be caught. Each scenario must catch one, and pass correct providers."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass

from pydantic import Field, computed_field

from tck.core.errors import Exit
from tck.core.evidence import Evidence
from tck.files.results import CommandResult, NotInJson, ResultPart
from tck.suite.scenarios import Scenario


@dataclass(frozen=True)
class ScenarioTrial:
    """One scenario on one provider. `asserted` is whether the failure came from a step that asserts."""

    id: str
    failure: str | None
    asserted: bool
    harm: str | None = None
    # It failed, and passed when it was repeated.
    is_unsteady: bool = False
    # It waited for a timeout, or needs a server.
    is_slow: bool = False


Trials = Mapping[str, Sequence[ScenarioTrial]]


class DefectResult(ResultPart):
    name: str
    summary: str
    caught_by: list[str] = Field(description="The first is the scenario that catches the fewest other defects.")


class ProviderFailure(ResultPart):
    id: str
    failure: str
    provider: str


class PublishedFailure(ResultPart):
    adoption: str
    id: str
    harm: str | None
    failure: str


class MutateResult(CommandResult):
    """`tck suite mutate --format json`."""

    defects: list[DefectResult]
    survivors: list[str] = Field(description="The defects that fail no scenario.")
    idle: list[str] = Field(description="The scenarios that catch no defect.")
    unfair: list[ProviderFailure] = Field(description="Scenarios that fail a correct provider, each with the first.")
    unsteady: list[ProviderFailure] = Field(description="They failed a correct provider, and passed when repeated.")
    unsteady_catches: list[ProviderFailure] = Field(
        description="They failed a defect, and passed when repeated. They do not count as catches."
    )
    unproven: list[str] = Field(description="The defects and scenarios whose only catches are unsteady.")
    correct: list[str] = Field(description="The correct providers that were tried.")
    redundant: dict[str, str] = Field(
        description="Rows that catch nothing that another row of their outline does not, each with that row."
    )
    # The defects that each scenario's assertions catch.
    catches: NotInJson[Mapping[str, Sequence[str]]]
    # For each defect, scenarios that catch it. They are few, and include every scenario that catches anything.
    pairs: NotInJson[Mapping[str, Sequence[str]]]
    published: NotInJson[Trials]

    @computed_field(description="New scenarios that fail a provider of --published. They do not affect `exit`.")
    @property
    def turns_red(self) -> list[PublishedFailure]:
        return [
            PublishedFailure(adoption=name, id=trial.id, harm=trial.harm, failure=trial.failure)
            for name, trials in self.published.items()
            for trial in trials
            if trial.failure
        ]

    @property
    def evidence(self) -> Evidence:
        """Counts the defects that an assertion caught. One that cannot even start fails every scenario."""
        return Evidence(len({name for names in self.catches.values() for name in names}), len(self.defects), "defects")

    @computed_field(alias="exit")
    @property
    def exit_code(self) -> Exit:
        if self.survivors or self.idle or self.unfair:
            return Exit.PROBLEM
        return Exit.HOLDS if self.evidence.is_enough and not (self.unsteady or self.unproven) else Exit.INCONCLUSIVE


def judge_mutation(
    scenarios: Sequence[Scenario],
    correct: Trials,
    defects: Trials,
    summaries: Mapping[str, str],
    exempt: Set[str] = frozenset(),
    published: Trials | None = None,
) -> MutateResult:
    """Judges each provider's trials. The `exempt` scenarios need not catch a defect.

    A scenario gets credit only for a failed assertion, and only if that failure and the scenario itself are steady.
    """
    unfair, unsteady = _first_failures(correct, is_unsteady=False), _first_failures(correct, is_unsteady=True)
    failing = {name: [t for t in trials if t.failure and t.id not in unfair] for name, trials in defects.items()}
    steady = {name: [t for t in own if not t.is_unsteady and t.id not in unsteady] for name, own in failing.items()}
    catches: dict[str, list[str]] = {scenario.id: [] for scenario in scenarios}
    for name, trials in steady.items():
        for trial in trials:
            catches[trial.id] += [name] * trial.asserted
    useless = [id for id, caught in catches.items() if not caught and id not in unfair and id not in exempt]
    doubtful = {trial.id for trials in failing.values() for trial in trials if trial.asserted} | unsteady.keys()
    return MutateResult(
        defects=[
            DefectResult(
                name=name,
                summary=summaries[name],
                caught_by=[t.id for t in sorted(trials, key=lambda t: (not t.asserted, len(catches[t.id])))],
            )
            for name, trials in steady.items()
        ],
        survivors=[name for name, trials in failing.items() if not trials],
        idle=[id for id in useless if id not in doubtful],
        unfair=list(unfair.values()),
        unsteady=list(unsteady.values()),
        unsteady_catches=[
            ProviderFailure(id=trial.id, failure=trial.failure, provider=name)
            for name, trials in failing.items()
            for trial in trials
            if trial.is_unsteady and trial.failure
        ],
        unproven=[
            *(name for name in steady if failing[name] and not steady[name]),
            *filter(doubtful.__contains__, useless),
        ],
        correct=list(correct),
        redundant=_redundant_rows([s for s in scenarios if s.id not in unfair and s.id not in exempt], catches),
        catches=catches,
        pairs=_covering_pairs(steady, exempt),
        published=published or {},
    )


def _covering_pairs(catching: Trials, exempt: Set[str]) -> dict[str, list[str]]:
    """Chooses one catch for each scenario, and one for each defect that is left. It prefers quick and specific ones."""
    breadth = Counter(trial.id for trials in catching.values() for trial in trials)
    candidates = [(t.is_slow, len(own), name, t.id) for name, own in catching.items() for t in own if t.asserted]
    chosen: dict[str, str] = {}
    for *_, name, id in sorted(candidates):
        chosen.setdefault(id, name)
    pairs = {
        name: [t.id for t in own if chosen.get(t.id) == name and t.id not in exempt] for name, own in catching.items()
    }
    for name, trials in catching.items():
        if trials and not pairs[name]:
            pairs[name] = [min(trials, key=lambda t: (not t.asserted, t.is_slow, breadth[t.id])).id]
    return pairs


def _redundant_rows(scenarios: Sequence[Scenario], catches: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """Maps each redundant row to a row that catches as much with no more tags. That row is never redundant itself."""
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


def _first_failures(trials: Trials, *, is_unsteady: bool) -> dict[str, ProviderFailure]:
    """Returns the first provider that each scenario fails."""
    found: dict[str, ProviderFailure] = {}
    for provider, own in trials.items():
        for trial in own:
            if trial.failure and trial.is_unsteady == is_unsteady:
                found.setdefault(trial.id, ProviderFailure(id=trial.id, failure=trial.failure, provider=provider))
    return found

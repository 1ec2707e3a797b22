"""The snapshot that `--save` writes. It has no targeting key in it: subjects are known by their position."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from tck.core.values import FlagType
from tck.files.models import StrictModel
from tck.files.population import Population
from tck.judges.parity.plan import Rollout
from tck.model.sample import MAX_SUBJECTS, MAX_VALUES, NO_VALUE, Sample, label_of_json, unpack

Count = Annotated[int, Field(ge=0, le=MAX_SUBJECTS)]


class Served(StrictModel):
    value: Any
    count: Count


class GoldFlag(StrictModel):
    type: FlagType
    values: Annotated[list[Served], Field(max_length=MAX_VALUES)]
    errors: dict[str, Count]
    answers: str

    @model_validator(mode="after")
    def _counts_are_those_of_the_answers(self) -> Self:
        sample = self.sample(per_subject=True)
        try:
            answers = unpack(self.answers)
        except ValueError:
            raise ValueError("answers is damaged") from None
        found = [answers.count(position) for position in (*range(len(self.values)), NO_VALUE)]
        if found != [*sample.counts.values(), sample.size - sample.resolved] or len(answers) != sample.size:
            raise ValueError("the counts are not those of the answers. To give counts by hand, use a CSV file")
        return self

    def sample(self, *, per_subject: bool) -> Sample:
        counts = {label_of_json(served.value): served.count for served in self.values}
        return Sample(counts, self.errors, self.answers if per_subject else None)


class GoldSubjects(StrictModel):
    size: Count
    digest: str


class Snapshot(StrictModel):
    version: Literal[1]
    source: str
    population: GoldSubjects
    flags: dict[str, GoldFlag]

    def samples(self, population: Population) -> dict[str, Sample]:
        per_subject = population.digest == self.population.digest
        return {flag: gold.sample(per_subject=per_subject) for flag, gold in self.flags.items()}


def snapshot_of(
    source: str, population: Population, rollouts: Sequence[Rollout], samples: Mapping[str, Sample]
) -> dict[str, Any]:
    flags = {}
    for rollout in rollouts:
        sample = samples[rollout.flag]
        flags[rollout.flag] = {
            "type": rollout.type,
            "values": [{"value": json.loads(label), "count": count} for label, count in sample.counts.items()],
            "errors": dict(sorted(sample.errors.items())),
            "answers": sample.answers,
        }
    subjects = {"size": population.size, "digest": population.digest}
    return {"version": 1, "source": source, "population": subjects, "flags": flags}

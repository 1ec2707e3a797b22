"""Reads and writes gold: the snapshot of `--save`, which stores subjects by position, or a user's CSV file."""

from __future__ import annotations

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeInt, field_validator, model_validator

from tck.core.errors import SetupError, folded, meant_by
from tck.core.flags import TARGETING_KEY
from tck.core.values import FlagType, show
from tck.files.models import StrictModel
from tck.files.tables import Column, CsvTable, Row, open_table
from tck.parity.plan import Rollout
from tck.parity.population import Population
from tck.parity.sample import MAX_EVALUATIONS, MAX_VALUES, NO_VALUE, Sample, label_of, label_of_json, pack, unpack

_MAX_COUNT = 10**15  # Still exact as a float.
_NUMBERS = re.compile(r"\d+")
_FORMS = f"Gold has the columns flag,value,count or flag,{TARGETING_KEY},value."


class ValueCount(StrictModel):
    value: Any
    count: NonNegativeInt


class GoldFlag(StrictModel):
    type: FlagType
    values: Annotated[list[ValueCount], Field(max_length=MAX_VALUES)]
    errors: dict[str, NonNegativeInt] = Field(description="Subjects by error code.")
    answers: str = Field(
        description="Base64 of zlib of a byte for each subject: the position in values, or 255 for an error."
    )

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


class GoldPopulation(StrictModel):
    size: NonNegativeInt
    digest: str = Field(description="generated-1, or a digest of a file's targeting keys in their order.")


class Snapshot(StrictModel):
    """The file that `tck parity --save` writes."""

    version: Literal[1]
    source: str = Field(description="The adoption and its provider.")
    population: GoldPopulation
    flags: dict[str, GoldFlag]

    @field_validator("flags", mode="before")
    @classmethod
    def _within_the_limit(cls, flags: Any) -> Any:
        """Measures the answers before they are counted. A few kilobytes can unpack to millions of them."""
        total = 0
        for flag in flags.values() if isinstance(flags, dict) else ():
            with suppress(KeyError, TypeError, ValueError):  # GoldFlag reports it.
                total += len(unpack(flag["answers"]))
            if total > MAX_EVALUATIONS:
                raise ValueError(f"they hold more than the limit of {MAX_EVALUATIONS:,} answers")
        return flags

    def samples(self, population: Population) -> dict[str, Sample]:
        per_subject = population.digest == self.population.digest
        return {flag: gold.sample(per_subject=per_subject) for flag, gold in self.flags.items()}


def snapshot_of(
    source: str, population: Population, rollouts: Sequence[Rollout], samples: Mapping[str, Sample]
) -> Snapshot:
    flags = {rollout.flag: _gold_flag(rollout.type, samples[rollout.flag]) for rollout in rollouts}
    subjects = GoldPopulation(size=population.size, digest=population.digest)
    return Snapshot(version=1, source=source, population=subjects, flags=flags)


def _gold_flag(type: FlagType, sample: Sample) -> GoldFlag:
    assert sample.answers is not None
    values = [ValueCount(value=json.loads(label), count=count) for label, count in sample.counts.items()]
    return GoldFlag(type=type, values=values, errors=dict(sorted(sample.errors.items())), answers=sample.answers)


def read_gold_table(path: Path, types: Mapping[str, FlagType], population: Population) -> dict[str, Sample]:
    """Reads the samples of the flags in `types`. Ignores rows for other flags, unless they look misspelt."""
    with open_table(path, ("flag", "value")) as table:
        rows = _labelled(table, types)
        count, key = table.find("count"), table.find(TARGETING_KEY)
        if count and not key:
            return _counted(table, rows, count)
        if key and not count:
            return _per_subject(table, rows, key, population)
        names = ", ".join(show(column.name, 40) for column in table.columns[:20])
        raise SetupError(f"{path} needs either a column count or a column {TARGETING_KEY}, and has {names}.", _FORMS)


def _labelled(table: CsvTable, types: Mapping[str, FlagType]) -> Iterator[tuple[Row, str, str]]:
    """Yields each row with its flag and the label of its value."""
    flags, values = table.require("flag"), table.require("value")
    labels: dict[str, dict[str, str]] = {flag: {} for flag in types}
    identifying = table.find(TARGETING_KEY) or values
    covered: dict[str | None, set[str]] = defaultdict(set)
    meant: dict[str, str | None] = {}
    suspects: list[Row] = []
    # A flag may be called Total, and then it has a value.
    for row in table.rows(
        lambda row: bool(row.cells[values.index if row.cells[flags.index] in types else flags.index])
    ):
        flag, text = row.cells[flags.index], row.cells[values.index]
        if not flag:
            raise table.error(row, "the flag is empty", "Name the flag in every row.")
        if (known := labels.get(flag)) is None:
            if flag not in meant:
                meant[flag] = _flag_meant(flag, types)
            if meant[flag]:
                suspects.append(row)
            continue
        covered[flag].add(row.cells[identifying.index])
        if text not in known:
            known[text] = label_of(table.value(row, values, types[flag]))
            if len(known) > MAX_VALUES:
                raise table.error(row, f"the flag has more than the limit of {MAX_VALUES} different values")
        yield row, flag, known[text]
    # If a similar name repeats the planned flag's values or subjects, it is a different flag and not a typo.
    others = {
        row.cells[flags.index]
        for row in suspects
        if row.cells[identifying.index] in covered[meant[row.cells[flags.index]]]
    }
    for row in suspects:
        flag = row.cells[flags.index]
        if flag not in others or folded(flag) == folded(meant[flag] or ""):
            cause = f"{show(flag)} could be another flag, or the plan's {show(meant[flag])} misspelt"
            raise table.error(row, cause, "Correct the name, or delete the other flag's rows.")


def _flag_meant(flag: str, planned: Iterable[str]) -> str | None:
    """Returns the planned flag that this one may be a misspelling of. Flags that differ in a number are not."""
    return meant_by(flag, [name for name in planned if _NUMBERS.findall(name) == _NUMBERS.findall(flag)], 0.85)


def _counted(table: CsvTable, rows: Iterator[tuple[Row, str, str]], column: Column) -> dict[str, Sample]:
    counts: dict[str, dict[str, int]] = defaultdict(dict)
    for row, flag, label in rows:
        if label in counts[flag]:
            raise table.error(row, f"{show(flag)} has a second count for {label[:80]}", "Add the two up in one row.")
        counts[flag][label] = count = table.value(row, column, "integer")
        if not 0 <= count <= _MAX_COUNT:
            raise table.error(row, f"the count {count} is not a number of subjects")
    return {flag: Sample(served) for flag, served in counts.items()}


def _per_subject(
    table: CsvTable, rows: Iterator[tuple[Row, str, str]], column: Column, population: Population
) -> dict[str, Sample]:
    served: dict[str, dict[str | None, str]] = defaultdict(dict)
    for row, flag, label in rows:
        if not (key := row.cells[column.index]):
            raise table.error(row, f"the {TARGETING_KEY} is empty")
        if served[flag].setdefault(key, label) != label:
            raise table.error(row, f"an earlier row gives this subject another value of {show(flag)}")
    counts = {flag: Counter(labels.values()) for flag, labels in served.items()}
    positions = {flag: {label: position for position, label in enumerate(counts[flag])} for flag in served}
    answers = {flag: bytearray() for flag in served}
    for context in population:
        for flag, labels in served.items():
            answers[flag].append(positions[flag].get(labels.get(context.targeting_key, ""), NO_VALUE))
    return {flag: Sample(counts[flag], answers=pack(answers[flag])) for flag in served}

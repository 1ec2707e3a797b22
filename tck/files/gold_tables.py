"""Gold that was made by hand: `flag,value,count` or `flag,targetingKey,value`."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

from tck.files.population import Population
from tck.files.tables import Column, Row, Table, open_table
from tck.model.errors import SetupError
from tck.model.flags import TARGETING_KEY
from tck.model.sample import MAX_VALUES, NO_VALUE, Sample, label_of, pack
from tck.model.values import FlagType, show

_MAX_COUNT = 10**15
_FORMS = f"Gold has the columns flag,value,count or flag,{TARGETING_KEY},value."


def read_gold_table(path: Path, types: Mapping[str, FlagType], population: Population) -> dict[str, Sample]:
    """The samples of the flags in `types`. Rows for other flags are passed over."""
    with open_table(path, ("flag", "value", "count", TARGETING_KEY)) as table:
        rows = _labelled(table, types)
        count, key = table.find("count"), table.find(TARGETING_KEY)
        if count and not key:
            return _counted(table, rows, count)
        if key and not count:
            return _per_subject(table, rows, key, population)
        names = ", ".join(show(column.name, 40) for column in table.columns[:20])
        raise SetupError(f"{path} needs either a column count or a column {TARGETING_KEY}, and has {names}.", _FORMS)


def _labelled(table: Table, types: Mapping[str, FlagType]) -> Iterator[tuple[Row, str, str]]:
    """Each row with its flag and the label of its value."""
    flags, values = table.require("flag"), table.require("value")
    labels: dict[str, dict[str, str]] = {flag: {} for flag in types}
    for row in table:
        flag, text = row.cells[flags.index], row.cells[values.index]
        if not flag:
            raise table.error(row, "the flag is empty", "Name the flag in every row.")
        if (known := labels.get(flag)) is None:
            continue
        if text not in known:
            known[text] = label_of(table.value(row, values, types[flag]))
            if len(known) > MAX_VALUES:
                raise table.error(row, f"the flag has more than the limit of {MAX_VALUES} different values")
        yield row, flag, known[text]


def _counted(table: Table, rows: Iterator[tuple[Row, str, str]], column: Column) -> dict[str, Sample]:
    counts: dict[str, dict[str, int]] = defaultdict(dict)
    for row, flag, label in rows:
        if label in counts[flag]:
            raise table.error(row, f"{show(flag)} has a second count for {label[:80]}", "Add the two up in one row.")
        counts[flag][label] = count = table.value(row, column, "integer")
        if not 0 <= count <= _MAX_COUNT:
            raise table.error(row, f"the count {count} is not a number of subjects")
    return {flag: Sample(served) for flag, served in counts.items()}


def _per_subject(
    table: Table, rows: Iterator[tuple[Row, str, str]], column: Column, population: Population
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

"""Applies an allow list to findings, counts the findings, and computes the exit status."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field, WithJsonSchema

from tck.comparison.findings import (
    CATEGORIES,
    SEVERITIES,
    AnyFinding,
    Category,
    DiffFinding,
    DiffVerdict,
    Entity,
    Severity,
)
from tck.comparison.older_captures import without_false_echoes
from tck.core.answers import FIELDS
from tck.core.errors import Exit
from tck.core.globs import matches_glob
from tck.core.values import same
from tck.files.results import ResultPart

_COUNT = {"type": "integer", "minimum": 0}
# An exception or a hang changes the whole answer, so no entry for a field can allow it.
ALLOWABLE_FIELDS = tuple(field for field in FIELDS if field != "outcome")


@dataclass(frozen=True)
class PinnedAllowance:
    """Allows one finding, for as long as its evidence is exactly `left` and `right`."""

    finding: str
    left: Any
    right: Any
    rationale: str

    def __str__(self) -> str:
        return self.finding


@dataclass(frozen=True)
class FieldAllowance:
    """Allows any difference in one field, for the flags whose keys match a glob."""

    field: str
    flags: str
    rationale: str

    def __str__(self) -> str:
        return f"{self.field} of {self.flags}"


@dataclass(frozen=True)
class ContextAllowance:
    """Allows any difference in the generated contexts of one kind, such as "wrong-type", for a glob of flags."""

    contexts: str
    flags: str
    rationale: str

    def __str__(self) -> str:
        return f"{self.contexts} contexts of {self.flags}"


@dataclass(frozen=True)
class GapAllowance:
    """Accepts that no case reached a part of a rule, for a glob of flags. `gap` is a glob of its id."""

    gap: str
    flags: str
    rationale: str

    def __str__(self) -> str:
        return f"the gap {self.gap} of {self.flags}"


Allowance = PinnedAllowance | FieldAllowance | ContextAllowance | GapAllowance


class UnusedEntry(ResultPart):
    """An entry of the allow list that allowed nothing."""

    number: int = Field(ge=1)
    entry: str
    why: str


class AllowList:
    """Allows findings one by one, and remembers which of its entries were used."""

    def __init__(self, entries: Sequence[Allowance]) -> None:
        self._entries = dict(enumerate(entries, 1))
        self._used: set[int] = set()
        self._why_unused: dict[int, str] = {}
        self._pinned: dict[str, dict[int, PinnedAllowance]] = defaultdict(dict)
        self._by_field: dict[str, dict[int, FieldAllowance]] = defaultdict(dict)
        self._by_contexts: dict[str | None, dict[int, ContextAllowance]] = defaultdict(dict)
        self._gaps: dict[int, GapAllowance] = {}
        for number, entry in self._entries.items():
            if isinstance(entry, PinnedAllowance):
                self._pinned[entry.finding][number] = entry
            elif isinstance(entry, FieldAllowance):
                self._by_field[entry.field][number] = entry
            elif isinstance(entry, ContextAllowance):
                self._by_contexts[entry.contexts][number] = entry
            else:
                self._gaps[number], self._why_unused[number] = entry, "there is no such gap"

    def __bool__(self) -> bool:
        return bool(self._entries)

    def accepting(self, gap: str, flag: str) -> tuple[str, ...]:
        """Returns the rationales of the entries that accept a gap in a flag's coverage."""
        numbers = [number for number in _for_flag(self._gaps, flag) if matches_glob(gap, self._gaps[number].gap)]
        self._used.update(numbers)
        return self._rationales(numbers)

    def applied_to(self, finding: AnyFinding) -> AnyFinding:
        """Returns the finding with its rationales, if the list allows everything that differs in it."""
        pinned = self._pinned_matches(finding)
        if finding.verdict is not DiffVerdict.DIVERGENT:
            return finding
        whole = [*pinned, *_for_flag(self._by_contexts[finding.context_kind], finding.flag)]
        by_field = [_for_flag(self._by_field[field], finding.flag) for field in finding.fields]
        self._used.update(whole, *by_field)
        rationales = self._rationales(whole or ([n for found in by_field for n in found] if all(by_field) else []))
        allowed = frozenset(field for field, found in zip(finding.fields, by_field, strict=True) if found)
        if not rationales and not allowed:
            return finding
        return finding.model_copy(update={"rationales": rationales, "allowed_fields": allowed})

    def unused(self) -> tuple[UnusedEntry, ...]:
        return tuple(
            UnusedEntry(
                number=number, entry=str(entry), why=self._why_unused.get(number, "no such difference was found")
            )
            for number, entry in self._entries.items()
            if number not in self._used
        )

    def _pinned_matches(self, finding: DiffFinding) -> list[int]:
        numbers = []
        ids = dict.fromkeys((finding.id, finding.public_id) if self._pinned else ())
        for number, entry in (found for id in ids for found in self._pinned.get(id, {}).items()):
            pins = [without_false_echoes(side, finding.asked_with) for side in (entry.left, entry.right)]
            if finding.verdict is not DiffVerdict.DIVERGENT:
                self._why_unused[number] = "only a proven difference can be allowed"
            elif same(pins, [finding.left, finding.right], one_number_type=False):
                numbers.append(number)
            else:
                self._why_unused[number] = "the values are no longer those that it pins"
        return numbers

    def _rationales(self, numbers: Iterable[int]) -> tuple[str, ...]:
        return tuple(sorted({self._entries[number].rationale for number in numbers}))


def _for_flag(entries: Mapping[int, FieldAllowance | ContextAllowance | GapAllowance], flag: str | None) -> list[int]:
    return [number for number, entry in entries.items() if flag is not None and matches_glob(flag, entry.flags)]


def _object_of(names: Iterable[str], member: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the schema of an object that has exactly these members."""
    members = dict.fromkeys(map(str, names), member)
    return {"type": "object", "additionalProperties": False, "properties": members, "required": list(members)}


class Summary(ResultPart):
    """Counts the findings by severity, and all that was compared by category and verdict."""

    findings: Annotated[dict[Severity, int], WithJsonSchema(_object_of(SEVERITIES, _COUNT))]
    entities: Annotated[
        dict[Category, dict[DiffVerdict, int]], WithJsonSchema(_object_of(CATEGORIES, _object_of(DiffVerdict, _COUNT)))
    ]

    @property
    def verdict(self) -> DiffVerdict:
        found = (verdict for counts in self.entities.values() for verdict, count in counts.items() if count)
        return DiffVerdict.worst(verdict for verdict in found if verdict is not DiffVerdict.INFORMATION)


def summarise(
    findings: Sequence[DiffFinding], totals: Mapping[Category, int], doubts: Iterable[Entity] = ()
) -> Summary:
    """Counts verdicts. `totals` counts all entities; one that is in no finding and not in `doubts` is equivalent."""
    verdicts: dict[Entity, set[DiffVerdict]] = defaultdict(
        set, {entity: {DiffVerdict.INCONCLUSIVE} for entity in doubts}
    )
    for finding in findings:
        verdict = finding.verdict
        for entity in finding.covers:
            verdicts[entity].add(verdict)
    counts = Counter((category, DiffVerdict.worst(found)) for (category, _), found in verdicts.items())
    covered = Counter(category for category, _ in verdicts)
    counts.update({(category, DiffVerdict.EQUIVALENT): total - covered[category] for category, total in totals.items()})
    severities = Counter(finding.severity for finding in findings)
    return Summary(
        findings={severity: severities[severity] for severity in SEVERITIES},
        entities={category: {verdict: counts[category, verdict] for verdict in DiffVerdict} for category in CATEGORIES},
    )


def exit_status(verdict: DiffVerdict, unused: Sequence[UnusedEntry]) -> Exit:
    """Returns the exit status. An unused entry may be for something uncompared, so INCONCLUSIVE comes first."""
    if verdict is DiffVerdict.INCONCLUSIVE:
        return Exit.INCONCLUSIVE
    return Exit.PROBLEM if verdict is DiffVerdict.DIVERGENT or unused else Exit.HOLDS


def unused_clause(unused: Sequence[UnusedEntry]) -> str:
    return f" The allow list has {len(unused)} unused {'entry' if len(unused) == 1 else 'entries'}." if unused else ""

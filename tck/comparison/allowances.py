"""Holds findings against an allow list, counts what is left, and gives the exit status."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Any

from tck.comparison.findings import CATEGORIES, SEVERITIES, Category, DiffVerdict, Entity, Finding, Severity
from tck.core.answers import FIELDS
from tck.core.errors import Exit
from tck.core.values import same

# That one side raises or never answers is not a matter of one field.
ALLOWABLE_FIELDS = tuple(field for field in FIELDS if field != "outcome")


@dataclass(frozen=True)
class PinnedAllowance:
    """One finding, for as long as its evidence is exactly `left` and `right`."""

    finding: str
    left: Any
    right: Any
    rationale: str

    def __str__(self) -> str:
        return self.finding


@dataclass(frozen=True)
class FieldAllowance:
    """Any difference in one field, for the flags whose keys match a glob."""

    field: str
    flags: str
    rationale: str

    def __str__(self) -> str:
        return f"{self.field} of {self.flags}"


Allowance = PinnedAllowance | FieldAllowance


@dataclass(frozen=True)
class UnusedEntry:
    """An entry that allowed nothing. `number` counts the file's entries from 1."""

    number: int
    entry: Allowance
    why: str


class AllowList:
    """Allows findings one by one, and remembers which of its entries were used."""

    def __init__(self, entries: Sequence[Allowance]) -> None:
        self._entries = dict(enumerate(entries, 1))
        self._used: set[int] = set()
        self._why_unused: dict[int, str] = {}
        self._pinned: dict[str, dict[int, PinnedAllowance]] = defaultdict(dict)
        self._by_field: dict[str, dict[int, FieldAllowance]] = defaultdict(dict)
        for number, entry in self._entries.items():
            if isinstance(entry, PinnedAllowance):
                self._pinned[entry.finding][number] = entry
            else:
                self._by_field[entry.field][number] = entry

    def applied_to(self, finding: Finding) -> Finding:
        """The finding with its rationales, if all that differs in it is listed."""
        pinned = self._pinned_matches(finding)
        if finding.verdict is not DiffVerdict.DIVERGENT:
            return finding
        by_field = [self._field_matches(field, finding.flag) for field in finding.fields]
        self._used.update(pinned, *by_field)
        numbers = pinned or ([number for found in by_field for number in found] if all(by_field) else [])
        rationales = tuple(sorted({self._entries[number].rationale for number in numbers}))
        allowed = frozenset(field for field, found in zip(finding.fields, by_field, strict=True) if found)
        return replace(finding, rationales=rationales, allowed_fields=allowed) if rationales or allowed else finding

    def unused(self) -> tuple[UnusedEntry, ...]:
        return tuple(
            UnusedEntry(number, entry, self._why_unused.get(number, "no such difference was found"))
            for number, entry in self._entries.items()
            if number not in self._used
        )

    def _pinned_matches(self, finding: Finding) -> list[int]:
        numbers = []
        for number, entry in self._pinned.get(finding.id, {}).items():
            if finding.verdict is not DiffVerdict.DIVERGENT:
                self._why_unused[number] = "only a proven difference can be allowed"
            elif same([entry.left, entry.right], [finding.left, finding.right], one_number_type=False):
                numbers.append(number)
            else:
                self._why_unused[number] = "the values are no longer those that it pins"
        return numbers

    def _field_matches(self, field: str, flag: str | None) -> list[int]:
        entries = self._by_field.get(field, {}).items()
        return [
            n for n, entry in entries if flag is not None and (flag == entry.flags or fnmatchcase(flag, entry.flags))
        ]


@dataclass(frozen=True)
class Summary:
    """The findings counted by severity, and all that was compared by category and verdict."""

    findings: Mapping[Severity, int]
    entities: Mapping[Category, Mapping[DiffVerdict, int]]

    @property
    def verdict(self) -> DiffVerdict:
        found = (verdict for counts in self.entities.values() for verdict, count in counts.items() if count)
        return DiffVerdict.gravest(verdict for verdict in found if verdict is not DiffVerdict.INFORMATION)


def summarise(findings: Sequence[Finding], totals: Mapping[Category, int], doubts: Iterable[Entity] = ()) -> Summary:
    """`totals` count every entity. Those that no finding covers are equivalent, unless they are among the `doubts`."""
    verdicts: dict[Entity, set[DiffVerdict]] = defaultdict(set, {entity: {DiffVerdict.UNKNOWN} for entity in doubts})
    for finding in findings:
        verdict = finding.verdict
        for entity in finding.covers:
            verdicts[entity].add(verdict)
    counts = Counter((category, DiffVerdict.gravest(found)) for (category, _), found in verdicts.items())
    covered = Counter(category for category, _ in verdicts)
    counts.update({(category, DiffVerdict.EQUIVALENT): total - covered[category] for category, total in totals.items()})
    severities = Counter(finding.severity for finding in findings)
    return Summary(
        {severity: severities[severity] for severity in SEVERITIES},
        {category: {verdict: counts[category, verdict] for verdict in DiffVerdict} for category in CATEGORIES},
    )


def exit_status(verdict: DiffVerdict, unused: Sequence[UnusedEntry]) -> Exit:
    """While something is unknown, an entry may be unused only because its difference could not be seen."""
    if verdict is DiffVerdict.UNKNOWN:
        return Exit.CANNOT_TELL
    return Exit.PROBLEM if verdict is DiffVerdict.DIVERGENT or unused else Exit.HOLDS

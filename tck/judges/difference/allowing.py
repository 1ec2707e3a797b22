"""Holds findings against an allow list."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from tck.core.values import same
from tck.judges.difference.findings import Finding, Verdict
from tck.model.allowances import Allowance, FieldAllowance, PinnedAllowance


@dataclass(frozen=True)
class Unused:
    """An entry that allowed nothing. `number` counts the file's entries from 1."""

    number: int
    entry: Allowance
    why: str


class AllowList:
    """It remembers which entries were of use."""

    def __init__(self, entries: Sequence[Allowance]) -> None:
        self._entries = dict(enumerate(entries, 1))
        self._used: set[int] = set()
        self._misses: dict[int, str] = {}
        self._pinned: dict[str, dict[int, PinnedAllowance]] = defaultdict(dict)
        self._by_field: dict[str, dict[int, FieldAllowance]] = defaultdict(dict)
        for number, entry in self._entries.items():
            if isinstance(entry, PinnedAllowance):
                self._pinned[entry.finding][number] = entry
            else:
                self._by_field[entry.field][number] = entry

    def applied_to(self, finding: Finding) -> Finding:
        """The finding with its rationales, if all that differs in it is listed."""
        pinned = self._pinning(finding)
        if finding.verdict is not Verdict.DIVERGENT:
            return finding
        by_field = [self._naming(field, finding.flag) for field in finding.fields]
        self._used.update(pinned, *by_field)
        numbers = pinned or ([number for found in by_field for number in found] if all(by_field) else [])
        rationales = tuple(sorted({self._entries[number].rationale for number in numbers}))
        return replace(finding, rationales=rationales) if rationales else finding

    def unused(self) -> tuple[Unused, ...]:
        return tuple(
            Unused(number, entry, self._misses.get(number, "no such difference was found"))
            for number, entry in self._entries.items()
            if number not in self._used
        )

    def _pinning(self, finding: Finding) -> list[int]:
        numbers = []
        for number, entry in self._pinned.get(finding.id, {}).items():
            if finding.verdict is not Verdict.DIVERGENT:
                self._misses[number] = "only a proven difference can be allowed"
            elif same([entry.left, entry.right], [finding.left, finding.right], one_number_type=False):
                numbers.append(number)
            else:
                self._misses[number] = "the values are no longer those that it pins"
        return numbers

    def _naming(self, field: str, flag: str | None) -> list[int]:
        entries = self._by_field.get(field, {}).items()
        return [
            n for n, entry in entries if flag is not None and (flag == entry.flags or fnmatchcase(flag, entry.flags))
        ]

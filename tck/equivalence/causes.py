"""What a migration changes, told by flag and cause."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from tck.comparison.causes import Difference, differences_of
from tck.comparison.findings import Finding
from tck.equivalence.cases import Fixture, FixtureCase


@dataclass(frozen=True)
class FlagCause:
    """One way in which two stacks differ on one flag, of whose cases there are `asked`.

    `example` is one of its findings, and `place` that one's line in a file of contexts, or else its case's id.
    """

    fixture: str
    flag: str
    difference: Difference
    asked: int
    example: Finding
    place: str

    @property
    def gravity(self) -> tuple[Any, ...]:
        return *self.difference.gravity[:3], self.flag, self.fixture, self.example.stacks, self.difference.text


def flag_causes(fixture: Fixture, findings: Sequence[Finding]) -> Iterator[FlagCause]:
    by_flag: dict[tuple[str, tuple[str, ...]], list[Finding]] = defaultdict(list)
    for finding in findings:
        if finding.type == "different" and finding.flag is not None:
            by_flag[finding.flag, finding.stacks].append(finding)
    if not by_flag:
        return
    asked = Counter(case.flag for case in fixture.cases)
    cases: dict[object, FixtureCase] = {(fixture.name, case.id): case for case in fixture.cases}

    def place_of(finding: Finding) -> str:
        case = cases[finding.covers[0][1]]
        return case.source or case.id

    for (flag, _), own in by_flag.items():
        for difference in differences_of(own):
            # Of two lines in one file, the shorter number is the earlier.
            example = min(difference.findings, key=lambda finding: (len(place := place_of(finding)), place))
            yield FlagCause(fixture.name, flag, difference, asked[flag], example, place_of(example))

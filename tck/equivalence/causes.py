"""Groups a fixture's findings by flag and cause."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from tck.comparison.causes import differences_of
from tck.comparison.findings import DiffFinding
from tck.equivalence.cases import Fixture, FixtureCase
from tck.equivalence.result import FlagCause


def flag_causes(fixture: Fixture, findings: Sequence[DiffFinding]) -> Iterator[FlagCause]:
    by_flag: dict[tuple[str, tuple[str, ...]], list[DiffFinding]] = defaultdict(list)
    for finding in findings:
        if finding.type == "different" and finding.flag is not None:
            by_flag[finding.flag, finding.stacks].append(finding)
    if not by_flag:
        return
    asked = Counter(case.flag for case in fixture.cases)
    cases: dict[object, FixtureCase] = {(fixture.name, case.id): case for case in fixture.cases}

    def place_of(finding: DiffFinding) -> str:
        case = cases[finding.covers[0][1]]
        return case.source or case.id

    for (flag, stacks), own in by_flag.items():
        for difference in differences_of(own):
            # Of two lines in one file, the shorter number is the earlier.
            example = min(difference.findings, key=lambda finding: (len(place := place_of(finding)), place))
            yield FlagCause(
                flag=flag,
                fixture=fixture.name,
                stacks=stacks,
                cause=difference.text,
                verdict=difference.verdict,
                changes_value=difference.changes_value,
                contexts=len(difference.findings),
                asked=asked[flag],
                difference=difference,
                example=example,
                place=place_of(example),
            )

"""Counts findings and entities, and gives the exit status."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from tck.core.errors import Exit
from tck.judges.difference.allowing import Unused
from tck.judges.difference.findings import CATEGORIES, SEVERITIES, Category, Entity, Finding, Severity, Verdict


@dataclass(frozen=True)
class Summary:
    findings: Mapping[Severity, int]
    entities: Mapping[Category, Mapping[Verdict, int]]

    @property
    def verdict(self) -> Verdict:
        found = (verdict for counts in self.entities.values() for verdict, count in counts.items() if count)
        return Verdict.gravest(verdict for verdict in found if verdict is not Verdict.INFORMATION)


def summarise(findings: Sequence[Finding], totals: Mapping[Category, int], doubts: Iterable[Entity] = ()) -> Summary:
    """`totals` count every entity. Those that no finding covers are equivalent, unless they are among the `doubts`."""
    verdicts: dict[Entity, set[Verdict]] = defaultdict(set, {entity: {Verdict.UNKNOWN} for entity in doubts})
    for finding in findings:
        verdict = finding.verdict
        for entity in finding.covers:
            verdicts[entity].add(verdict)
    counts = Counter((category, Verdict.gravest(found)) for (category, _), found in verdicts.items())
    covered = Counter(category for category, _ in verdicts)
    counts.update({(category, Verdict.EQUIVALENT): total - covered[category] for category, total in totals.items()})
    severities = Counter(finding.severity for finding in findings)
    return Summary(
        {severity: severities[severity] for severity in SEVERITIES},
        {category: {verdict: counts[category, verdict] for verdict in Verdict} for category in CATEGORIES},
    )


def exit_status(verdict: Verdict, unused: Sequence[Unused]) -> Exit:
    """While something is unknown, an entry may be unused only because its difference could not be seen."""
    if verdict is Verdict.UNKNOWN:
        return Exit.CANNOT_TELL
    return Exit.PROBLEM if verdict is Verdict.DIVERGENT or unused else Exit.HOLDS

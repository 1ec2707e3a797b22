"""Writes the README's table of providers from their reports, and checks it against new ones."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from tck.core.harm import Harm
from tck.output.document import Table
from tck.output.markdown import to_markdown
from tck.report.report import Outcome, Report, ScenarioResult
from tck.show.command import read_reports
from tck.show.labels import side_by_side
from tck.show.overview import OverviewRow, overview
from tck.show.result import ShownReport

_HEADER = ["Provider", "Adoption", "Everyday", "Outage", "Edge cases", "MUSTs", "For example"]
_TABLE = re.compile(rf"^\| {_HEADER[0]} \| {_HEADER[1]} \|.*?\n\n", re.MULTILINE | re.DOTALL)


def write_table(reports: Iterable[Path], readme: Path) -> None:
    """Rewrites the table. If some of its rows have no report, they stay, and so does the order."""
    text, lines = readme.read_text(encoding="utf-8"), _table(reports).strip().splitlines()
    old, new = (
        {line.split("|")[2]: line for line in rows} for rows in (_TABLE.findall(text)[0].strip().splitlines(), lines)
    )
    table = "\n".join(lines if old.keys() <= new.keys() else (old | new).values())
    readme.write_text(_TABLE.sub(lambda _: f"{table}\n\n", text), encoding="utf-8")


def outdated_rows(reports: Iterable[Path], readme: Path) -> list[str]:
    """Returns the rows that these reports give, and that the README lacks."""
    lines = readme.read_text(encoding="utf-8").splitlines()
    return [row for row in _table(reports).splitlines() if row not in lines]


def _table(reports: Iterable[Path]) -> str:
    # Our own reference is no published provider, and the relay's reports repeat those of the OFREP providers.
    published = [path for path in reports if not path.stem.startswith("reference") and not path.stem.endswith("-relay")]
    steady = list(map(_without_intermittent_failures, read_reports(published).reports)) if published else []
    rows = overview(side_by_side(steady)) if steady else []
    return to_markdown([Table(_HEADER, [list(_cells(row)) for row in rows])])


def _cells(row: OverviewRow) -> Iterator[str]:
    yield from (f"{row.package.removeprefix('github.com/open-feature/')} {row.version}", row.shown.label)
    yield from (cell.line.text + f", {cell.figure}" * bool(cell.figure) for cell in row.cells)
    failing = [cell for cell in row.cells if cell.cause]
    serious = [cell for cell in failing if cell.line.text not in (Harm.RESOURCE, Harm.SIGNAL)]
    yield next((f"{cell.label.capitalize()}: {cell.cause}" for cell in serious or failing), "")


def _without_intermittent_failures(shown: ShownReport) -> ShownReport:
    """Counts them as passes, so that a row does not change from run to run."""
    assert shown.report and shown.report.facts
    report: Report = shown.report
    deviations = shown.report.facts.deviations

    def steady(result: ScenarioResult) -> ScenarioResult:
        comes_and_goes = result.deviations and all(deviations[position].intermittent for position in result.deviations)
        return replace(result, outcome=Outcome.PASSED, failures=()) if comes_and_goes else result

    verification = shown.verification.model_copy(
        update={"report": replace(report, results=tuple(map(steady, report.results)))}
    )
    return ShownReport(label=shown.label, verification=verification)

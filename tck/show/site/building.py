"""Builds the site's files in a scratch folder. It holds one report at a time, so memory does not grow with them."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from packageurl import PackageURL

from tck.files.documents import to_json
from tck.release_gate.baseline import Baseline, freeze
from tck.report.envelope import Envelope
from tck.show.badge import to_badge
from tck.show.html import to_html, to_plain_html
from tck.show.overview import cells_of
from tck.show.render import backend_of, suite_of
from tck.show.result import ReportStatus, ShownReport, ShownReports
from tck.show.site.addresses import package_name, provider_folder, segment
from tck.show.site.history import FrozenRelease, changes_between, version_order
from tck.show.site.index import SiteIndex, SiteProvider, SiteRelease, SiteReport, UnplacedReport
from tck.suite.scenarios import digest
from tck.verification.policy import parse_purl

INDEX = "index.json"
_TRUST = [ReportStatus.UNSOUND, ReportStatus.UNCHECKED, ReportStatus.VERIFIED]


@dataclass(frozen=True)
class _Entry:
    """What is kept of a report. Its page, badge and frozen results are in the scratch folder, named after `id`."""

    id: str
    envelope: Envelope
    package: PackageURL | None
    language: str
    summary: SiteReport
    scenario_count: int

    @property
    def has_results(self) -> bool:
        return self.scenario_count > 0 and self.summary.verification is not ReportStatus.UNSOUND

    @property
    def preference(self) -> tuple[object, ...]:
        """Sorts last the report that stands for a release: the most trusted, then the largest, then the newest."""
        return _TRUST.index(self.summary.verification), self.scenario_count, self.summary.ran_at or "", self.id


class SiteBuilder:
    """`files` maps each address to a function that returns its text."""

    def __init__(self, scratch: Path) -> None:
        self.files: dict[str, Callable[[], str]] = {}
        self._scratch = scratch
        self._entries: dict[str, dict[str, _Entry]] = defaultdict(dict)
        self._unplaced: list[UnplacedReport] = []

    def add(self, shown: ShownReport) -> None:
        if (envelope := shown.verification.envelope) is None:
            self._unplaced.append(UnplacedReport(file=shown.verification.path.name, verification=shown.status))
            return
        # Copies of one report get one id. A damaged copy has another status, and cannot take the place of a sound one.
        id, report, alone = digest([envelope.to_json(), shown.status], 12), shown.report, ShownReports(reports=[shown])
        self._keep(f"{id}.html", to_html(alone, home="index.html"))
        self._keep(f"{id}.svg", to_badge(alone))
        summary = SiteReport(
            verification=shown.status,
            suite=suite_of(shown),
            ran_at=report.ran_at.strftime("%Y-%m-%dT%H:%M:%SZ") if report and report.ran_at else None,
            tool=f"{envelope.tck.implementation} {envelope.tck.version}",
            sdk=f"{envelope.sdk.name} {envelope.sdk.version}",
            backend=backend_of(shown),
            assessment=shown.assessment_summary,
            cells=cells_of(shown),
            rank=shown.assessment.rank,
        )
        entry = _Entry(
            id, envelope, parse_purl(shown.purl), shown.language, summary, len(report.results) if report else 0
        )
        if report and entry.has_results:
            causes = {failure.id: cause.text for cause in shown.assessment.causes for failure in cause.failures}
            self._keep(f"{id}.json", json.dumps([freeze(report).model_dump(), causes]))
        self._entries[provider_folder(entry.package, envelope)][id] = entry

    def finish(self) -> SiteIndex:
        providers = [self._provider(folder, list(self._entries[folder].values())) for folder in sorted(self._entries)]
        index = SiteIndex(providers=sorted(providers, key=_safest_first), unplaced=self._unplaced)
        self.files["index.html"] = lambda: to_plain_html("site.jinja", site=index)
        self.files[INDEX] = lambda: to_json(index.to_json())
        return index

    def _provider(self, folder: str, entries: Sequence[_Entry]) -> SiteProvider:
        by_version: dict[str | None, list[_Entry]] = defaultdict(list)
        for entry in sorted(entries, key=lambda entry: entry.preference, reverse=True):
            by_version[entry.envelope.provider.version].append(entry)
        package = entries[0].package
        is_python = package.type == "pypi" if package else entries[0].envelope.provider.language == "python"
        groups = [by_version[it] for it in sorted(by_version, key=lambda it: version_order(it, is_python=is_python))]
        # A report that could not be fully checked does not displace a verified one, whatever version it claims.
        latest = max(range(len(groups)), key=lambda number: (groups[number][0].preference[0], number))
        shown = groups[latest][0]
        provider = SiteProvider(
            package=package_name(package) if package else shown.envelope.provider.name,
            purl=PackageURL(package.type, package.namespace, package.name).to_string() if package else None,
            configuration=shown.envelope.provider.configuration,
            language=shown.language,
            page=f"{folder}/index.html",
            badge=f"{folder}/badge.svg",
            latest=None if shown.summary.verification is ReportStatus.UNSOUND else latest,
            releases=list(self._releases(folder, groups)),
        )
        self.files[provider.page] = lambda: to_plain_html("provider.jinja", provider=provider)
        self.files[provider.badge] = self._kept(f"{shown.id}.svg")
        return provider

    def _releases(self, folder: str, groups: Iterable[Sequence[_Entry]]) -> Iterator[SiteRelease]:
        earlier = None
        for group in groups:
            version, reports = group[0].envelope.provider.version, list[SiteReport]()
            stem = f"{folder}/{'no_version' if version is None else segment(version)}"
            for entry in group:
                own = f"{stem}__{entry.id}" if reports else stem
                reports.append(entry.summary.model_copy(update={"page": f"{own}.html", "badge": f"{own}.svg"}))
                self.files |= {own + suffix: self._kept(entry.id + suffix) for suffix in (".html", ".svg")}
            frozen = self._frozen(group[0]) if group[0].has_results else None
            changes = changes_between(earlier, frozen) if earlier and frozen else None
            yield SiteRelease(version=version, reports=reports, changes=changes)
            earlier = frozen or earlier

    def _frozen(self, entry: _Entry) -> FrozenRelease:
        baseline, causes = json.loads(self._kept(f"{entry.id}.json")())
        return FrozenRelease(Baseline.model_validate(baseline), causes)

    def _keep(self, name: str, text: str) -> None:
        (self._scratch / name).write_text(text, encoding="utf-8", errors="backslashreplace")

    def _kept(self, name: str) -> Callable[[], str]:
        return lambda: (self._scratch / name).read_text(encoding="utf-8")


def _safest_first(provider: SiteProvider) -> tuple[object, ...]:
    report = (provider.latest_release or provider.releases[-1]).report
    return -_TRUST.index(report.verification), report.rank

"""Are the pickles what the sources compile to, and the sources a whole suite?"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from tck.report.accounting import Accounts
from tck.report.envelope import Tck
from tck.report.problems import Code, Problem, some_of
from tck.report.stream import Stream
from tck.suite.compiling import BoundedCompiler
from tck.suite.loading import Release, Suite, source_hash
from tck.suite.scenarios import EXTENSIONS, Scenario, plain_uri
from tck.verification.envelope_file import EnvelopeFile

_COMMIT = re.compile("[0-9a-f]{7,64}")
_ASPECTS = {
    "name": "name",
    "tags": "tags",
    "steps": "steps",
    "id": "id",
    "feature": "feature name",
    "requirements": "requirements",
    "quality": "description",
}
_REVISION = ("tck", "specRevision")


@dataclass(frozen=True)
class KnownSuite:
    """What is needed of a suite at hand. Its syntax trees are large. `compiled` is by uri and text."""

    release: Release
    compiled: Mapping[tuple[str, str], Sequence[Scenario]]

    @classmethod
    def of(cls, suite: Suite) -> KnownSuite:
        return cls(suite.release, {(file.uri, file.text): file.scenarios for file in suite.files})


def check_pickles(accounts: Accounts, suites: Sequence[KnownSuite]) -> Iterator[Problem]:
    """Raises TooLarge."""
    stream = accounts.stream
    if stream.pickles and not stream.sources:
        hint = "Ask for a report whose stream has its source messages."
        yield Problem(Code.SOURCES_UNCHECKED, "The stream carries no sources, so its suite is unknown.", 1, hint)
        return
    pickles: dict[str, list[tuple[int, Scenario | None]]] = defaultdict(list)
    for id, (line, pickle) in stream.pickles.items():
        pickles[plain_uri(pickle["uri"])].append((line, accounts.scenarios.get(id)))
    for uri in pickles.keys() - stream.sources.keys():
        yield Problem(Code.SOURCE_MISSING, f"The stream has pickles of {uri}, but not its source.", pickles[uri][0][0])
    compiled = {file: scenarios for suite in suites for file, scenarios in suite.compiled.items()}
    compiler = BoundedCompiler()
    for uri, (line, source) in stream.sources.items():
        if uri.endswith(".md"):
            yield Problem(Code.SOURCES_UNCHECKED, f"{uri} is Markdown, which is not compiled.", line, "Use Gherkin.")
            continue
        try:
            expected = compiled.get((uri, source["data"])) or compiler.scenarios(source["data"], uri)
        except ValueError as error:
            yield Problem(Code.SOURCE_INVALID, f"{uri} is not Gherkin: {error}.", line)
        else:
            yield from _compare(expected, pickles[uri], line)


def _compare(
    expected: Sequence[Scenario], carried: Sequence[tuple[int, Scenario | None]], source_line: int
) -> Iterator[Problem]:
    unmatched = {scenario.line: scenario for scenario in expected}
    for line, scenario in carried:
        if scenario is None:
            continue
        if (original := unmatched.pop(scenario.line, None)) is None:
            yield Problem(Code.PICKLE_DIFFERS, f"{scenario.id} is one pickle more than its source has.", line)
        elif aspects := [word for name, word in _ASPECTS.items() if getattr(original, name) != getattr(scenario, name)]:
            yield Problem(Code.PICKLE_DIFFERS, f"{original.id} differs from its source in: {', '.join(aspects)}.", line)
    if all(scenario for _, scenario in carried):  # An unreadable pickle has its own problem, and may be any of these.
        for scenario in unmatched.values():
            yield Problem(Code.PICKLE_MISSING, f"{scenario.id} is in the source, but has no pickle.", source_line)


def names_release(revision: str, release: Release) -> bool:
    """A commit may be abbreviated to any length."""
    revision = revision.lower()
    if not _COMMIT.fullmatch(revision):
        return revision in release.revisions
    return any(known.startswith(revision) or revision.startswith(known) for known in release.revisions)


def label_of(release: Release) -> str:
    return f"{release.suite} {release.name}" if release.name else release.revisions[0]


def recognise(
    stream: Stream, claim: Tck, releases: Sequence[Release], file: EnvelopeFile
) -> tuple[Release | None, list[Problem]]:
    """The release that the sources are, and what is wrong with the envelope's claim."""
    if stream.pickles and not stream.sources:
        return None, []
    hashes = {
        uri: source_hash(source.body["data"])
        for uri, source in stream.sources.items()
        if not uri.startswith(f"{EXTENSIONS}/")
    }
    named = [release for release in releases if names_release(claim.spec_revision, release)]
    found = next((release for release in (*named, *releases) if release.files == hashes), None)
    if found is None and named:
        return None, list(_departures(stream, hashes, named[0], file))
    if found is None:
        message = f"The sources are not those of a known release{_nearest(hashes, releases)}."
        hint = "Pass the suite's folder as --suite DIR, or try a newer provider-tck."
        return None, [file.problem(Code.UNKNOWN_SUITE, _REVISION, message, hint)]
    claims = {
        _REVISION: named,
        ("tck", "specRelease"): [r for r in releases if r.name and r.name == claim.spec_release],
    }
    return found, [
        file.problem(
            Code.REVISION_MISMATCH,
            place,
            f"{place[1]} names {label_of(others[0])}, but the sources are those of {label_of(found)}.",
        )
        for place, others in claims.items()
        if others and all(other.files != hashes for other in others)
    ]


def _departures(stream: Stream, hashes: Mapping[str, str], release: Release, file: EnvelopeFile) -> Iterator[Problem]:
    label = label_of(release)
    for uri in sorted(release.files.keys() - hashes.keys()):
        yield file.problem(Code.SUITE_INCOMPLETE, _REVISION, f"specRevision names {label}, but its {uri} is missing.")
    for uri, hash in hashes.items():
        if hash != release.files.get(uri):
            how = "differs from that of" if uri in release.files else "is not in"
            yield Problem(
                Code.SUITE_ALTERED, f"{uri} {how} {label}, which specRevision names.", stream.sources[uri].line
            )


def _nearest(hashes: Mapping[str, str], releases: Sequence[Release]) -> str:
    nearest = max(reversed(releases), key=lambda release: len(release.files.items() & hashes.items()), default=None)
    if nearest is None or not nearest.files.items() & hashes.items():
        return ""
    differing = sorted({uri for uri, _ in nearest.files.items() ^ hashes.items()})
    return f": they differ from {label_of(nearest)} in {some_of(differing)}"

"""Checks what a report claims against its stream: the tool, the provider, the suite and the declaration."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from tck.core.capabilities import RESERVED
from tck.core.harm import Harm
from tck.core.symptoms import Symptom
from tck.core.values import show
from tck.report.accounts import Accounts
from tck.report.attachments import AttemptFacts
from tck.report.attempt import AttemptResult
from tck.report.envelope import Tck
from tck.report.problems import Code, Problem, some_of
from tck.report.protocol import Status
from tck.report.report import Outcome, Report, was_gated
from tck.report.stream import OUR_TOOL, Stream
from tck.suite.compiling import BoundedCompiler
from tck.suite.ledger import Release
from tck.suite.loading import Suite, source_hash
from tck.suite.parsing import FeatureFile
from tck.suite.scenarios import EXTENSIONS, Scenario, missing_capabilities, plain_uri
from tck.verification.envelope_file import EnvelopeFile
from tck.verification.newer import how_to_know_suite, our_suite_of

_COMMIT = re.compile("[0-9a-f]{7,64}")
# The attributes in which a pickle must equal its source, each with its name in a message.
_ASPECTS = {
    "name": "name",
    "tags": "tags",
    "steps": "steps",
    "id": "id",
    "feature": "feature name",
    "requirements": "requirements",
    "quality": "description",
    "situation": "situation",
}
_REVISION = ("tck", "specRevision")
_DEVIATIONS = "knownDeviations"
_DECLARED = ("declaration", "declared")


@dataclass(frozen=True)
class KnownSuite:
    """A suite that is installed or given, without its large syntax trees. `compiled` is by each file's uri and text.

    `with_flags` is a given folder's suite, without its files. It is None if this tool cannot read its flags.
    """

    release: Release
    compiled: Mapping[tuple[str, str], Sequence[Scenario]]
    with_flags: Suite | None = None

    @classmethod
    def of(cls, release: Release, files: Iterable[FeatureFile], with_flags: Suite | None = None) -> KnownSuite:
        return cls(release, {(file.uri, file.text): file.scenarios for file in files}, with_flags)


def check_tool(accounts: Accounts, claim: Tck, file: EnvelopeFile) -> Iterator[Problem]:
    if accounts.is_coarse and claim.implementation == OUR_TOOL:
        message = f"The stream has no results of steps, but {OUR_TOOL}, which the envelope names, always writes them."
        yield file.problem(Code.STEPS_DIFFER, ("tck", "implementation"), message)


def check_identity(report: Report, file: EnvelopeFile) -> Iterator[Problem]:
    """Checks the envelope's provider, SDK and backend against the stream, since no digest covers the envelope."""
    if report.facts is None or (tested := report.facts.tested) is None:
        return
    provider, sdk = report.envelope.provider, report.envelope.sdk
    pairs = {
        ("provider", "name"): (provider.name, tested.name),
        ("provider", "language"): (provider.language, tested.language),
        ("provider", "version"): (provider.version, tested.version),
        ("provider", "configuration"): (provider.configuration, tested.configuration),
        ("sdk", "name"): (sdk.name, tested.sdk),
        ("sdk", "version"): (sdk.version, tested.sdk_version),
        ("backend", "description"): (report.envelope.backend.description, tested.backend),
    }
    for place, (claimed, seen) in pairs.items():
        if claimed != seen and not file.is_faulty(place):
            one, another = ("none" if text is None else show(text, 80) for text in (claimed, seen))
            message = f"{'.'.join(place)} is {one}, but the run recorded {another}."
            yield file.problem(Code.IDENTITY_MISMATCH, place, message)


def check_deviations(report: Report, file: EnvelopeFile) -> Iterator[Problem]:
    """Checks the envelope's known deviations against the stream's. An older stream has only their number."""
    claimed = report.envelope.known_deviations or ()
    if report.facts is None or file.is_faulty((_DEVIATIONS,)):
        return
    if len(claimed) != len(recorded := report.facts.deviations):
        message = f"{_DEVIATIONS} lists {len(claimed):,}, but the run recorded {len(recorded):,}."
        yield file.problem(Code.DEVIATIONS_DIFFER, (_DEVIATIONS,), message)
        return
    for position, (deviation, facts) in enumerate(zip(claimed, recorded, strict=True)):
        for name in ("summary", "issue", "capability") if facts.summary is not None else ():
            pair, place = (getattr(deviation, name), getattr(facts, name)), (_DEVIATIONS, position, name)
            if pair[0] != pair[1] and not file.is_faulty(place):
                one, another = ("none" if text is None else show(text, 80) for text in pair)
                message = f"The {name} of known deviation {position + 1} is {one}, but the run recorded {another}."
                yield file.problem(Code.DEVIATIONS_DIFFER, place, message)


def understated(report: Report, accounts: Accounts) -> list[str]:
    """Returns the ids of the scenarios that did more harm than their attachment says."""
    stated = {
        one.scenario.id: Harm.worst([failure.harm for failure in one.facts.body.failures] or [one.facts.body.harm])
        for one in accounts.executions
        if one.facts
    }
    known = ((result, stated.get(result.id, Harm.UNKNOWN)) for result in report.results if result.harm)
    return [
        result.id
        for result, harm in known
        if harm is not Harm.UNKNOWN and not (result.harm and result.harm.is_within(harm))
    ]


def check_recorded_failures(accounts: Accounts) -> Iterator[Problem]:
    """Checks that no failure in a scenario's attachment is presented as a pass, or as excused without a cause."""
    for execution in accounts.executions:
        if execution.facts is None:
            continue
        facts, id = execution.facts.body, execution.scenario.id
        messages = [
            f"Attempt {number} at {id} is marked as {attempt.result}, which its own record contradicts."
            for number, attempt in enumerate(facts.attempts, 1)
            if not _supports_its_result(attempt)
        ]
        if facts.failures and execution.status <= Status.SKIPPED:
            messages.append(f"{id} is shown as {execution.status.name}, but its attachment records a failure.")
        yield from (
            Problem(Code.ATTACHMENT_INVALID, text, execution.facts.line, may_be_newer=True) for text in messages
        )


def _supports_its_result(attempt: AttemptFacts) -> bool:
    if attempt.result is AttemptResult.EXCUSED:
        # Its length is not checked, so that stored reports stay sound if the run's threshold changes.
        return any(failure.stalls or failure.symptom == Symptom.INTERRUPTED.id for failure in attempt.failures)
    return bool(attempt.failures) != (attempt.result in (AttemptResult.PASSED, AttemptResult.NOT_TESTED))


def check_pickles(accounts: Accounts, suites: Sequence[KnownSuite]) -> Iterator[Problem]:
    """Checks that the pickles are what the stream's sources compile to. Raises TooLarge."""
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
            yield from _compare_pickles(expected, pickles[uri], line)


def _compare_pickles(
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
    """Whether the revision is that release's. A commit may be abbreviated."""
    revision = revision.lower()
    if not _COMMIT.fullmatch(revision):
        return revision in release.revisions
    return any(known.startswith(revision) or revision.startswith(known) for known in release.revisions)


def recognise_suite(
    stream: Stream, claim: Tck, releases: Sequence[Release], file: EnvelopeFile
) -> tuple[Release | None, list[Problem]]:
    """Returns the release that the sources match, and the problems with the envelope's claim about it."""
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
        return None, list(_differences_from(stream, hashes, named[0], file))
    # Two commits may have the same suite. Our revisions are digests, so an unknown one must have different flags.
    if found is None or (not named and our_suite_of(claim.spec_revision)):
        if found is None:
            message = f"The sources are not those of a known release{_nearest_release(hashes, releases)}."
        else:
            message = f"The sources are those of {found.label}, but {claim.spec_revision} has flags that are not known."
        return None, [file.problem(Code.UNKNOWN_SUITE, _REVISION, message, how_to_know_suite(claim))]
    claims = {
        _REVISION: named,
        ("tck", "specRelease"): [r for r in releases if claim.spec_release and r.spec_release == claim.spec_release],
    }
    return found, [
        file.problem(
            Code.REVISION_MISMATCH,
            place,
            f"{place[1]} names {others[0].label}, but the sources are those of {found.label}.",
        )
        for place, others in claims.items()
        if others and all(other.files != hashes for other in others)
    ]


def _differences_from(
    stream: Stream, hashes: Mapping[str, str], release: Release, file: EnvelopeFile
) -> Iterator[Problem]:
    label = release.label
    for uri in sorted(release.files.keys() - hashes.keys()):
        yield file.problem(Code.SUITE_INCOMPLETE, _REVISION, f"specRevision names {label}, but its {uri} is missing.")
    for uri, hash in hashes.items():
        if hash != release.files.get(uri):
            how = "differs from that of" if uri in release.files else "is not in"
            yield Problem(
                Code.SUITE_ALTERED, f"{uri} {how} {label}, which specRevision names.", stream.sources[uri].line
            )


def _nearest_release(hashes: Mapping[str, str], releases: Sequence[Release]) -> str:
    nearest = max(reversed(releases), key=lambda release: len(release.files.items() & hashes.items()), default=None)
    if nearest is None or not nearest.files.items() & hashes.items():
        return ""
    differing = sorted({uri for uri, _ in nearest.files.items() ^ hashes.items()})
    return f": they differ from {nearest.label} in {some_of(differing)}"


def check_declaration(report: Report, scenarios: Iterable[Scenario], file: EnvelopeFile) -> Iterator[Problem]:
    carried = {tag for scenario in scenarios for tag in scenario.tags}
    for position, tag in enumerate(report.envelope.declaration.declared):
        place = (*_DECLARED, position)
        if tag in report.inexpressible:
            message = f"{tag} is declared, but it cannot be: {report.inexpressible[tag]}."
            # A newer SDK may be able to express it, unless the report itself says that it cannot.
            admits_it = tag in report.envelope.not_applicable or (report.facts and tag in report.facts.inexpressible)
            yield replace(file.problem(Code.INEXPRESSIBLE_DECLARED, place, message), may_be_newer=not admits_it)
        elif tag not in carried and tag not in RESERVED:
            yield file.problem(Code.DECLARED_WITHOUT_SCENARIO, place, f"{tag} is declared, but no scenario carries it.")


def check_gate(report: Report) -> Iterator[Problem]:
    """Checks that each scenario ran if, and only if, its capabilities are declared."""
    declared = frozenset(report.envelope.declaration.declared)
    suite_results = [result for result in report.results if not result.scenario.is_extension]
    suite_tags = {tag for result in suite_results for tag in result.scenario.tags}
    gaps = {frozenset(result.missing) for result in suite_results if result.missing}
    for result in report.results:
        missing = result.missing
        if result.scenario.is_extension:
            # An envelope omits a tag that only extensions use. That explains nothing if the suite uses it too.
            omitted = missing_capabilities(result.scenario, declared, suite_tags)
            missing = omitted if omitted and any(gap.issubset(omitted) for gap in gaps) else ()
        elif result.outcome is Outcome.SKIPPED and report.inexpressible.keys().isdisjoint(result.scenario.tags):
            why = f"it needs only {', '.join(result.scenario.tags)}" if result.scenario.tags else "it is mandatory"
            message = f"{result.id} was skipped, and the declaration does not explain it: {why}."
            yield Problem(Code.SKIP_UNEXPLAINED, message, result.stream_line)
        if missing and not was_gated(result.steps):
            message = f"{result.id} ran, but the declaration lacks {', '.join(missing)}."
            yield Problem(Code.UNDECLARED_RAN, message, result.stream_line)


def unexamined(report: Report) -> tuple[str, ...]:
    """Returns the declared capabilities of which no scenario ran. An adopter's own scenarios do not count."""
    examined = {tag for r in report.results if r.outcome.ran and not r.scenario.is_extension for tag in r.scenario.tags}
    return tuple(sorted(set(report.envelope.declaration.declared) - examined))

"""Decides whether a report is sound: complete, consistent, and supported by its own stream."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

from tck.core.capabilities import CLIENT_ONLY, SERVER_ONLY, inexpressible_in
from tck.core.errors import Limit
from tck.core.values import show
from tck.report.accounts import Accounts
from tck.report.problems import Code, clipped, some_of
from tck.report.reading import report_of
from tck.report.report import Report
from tck.suite.ledger import Release
from tck.verification.acceptance import judge_policy
from tck.verification.claims import (
    KnownSuite,
    check_declaration,
    check_deviations,
    check_gate,
    check_identity,
    check_pickles,
    check_recorded_failures,
    check_tool,
    names_release,
    recognise_suite,
    understated,
    unexamined,
)
from tck.verification.envelope_file import EnvelopeFile
from tck.verification.policy import Policy
from tck.verification.required import check_required
from tck.verification.result import Verification

_KNOWN_VERSIONS = tuple(map(str, range(21, 36)))  # The major versions of Cucumber Messages that the reader knows.


def judge_stream(
    begun: Verification,
    file: EnvelopeFile,
    accounts: Accounts,
    suites: Sequence[KnownSuite],
    ledger: Sequence[Release],
    policy: Policy | None = None,
) -> Verification:
    """Completes a verification that has an envelope. `accounts` holds the problems found while reading."""
    assert begun.envelope
    stream, claim = accounts.stream, begun.envelope.tck
    release, of_suite = recognise_suite(stream, claim, [*ledger, *(suite.release for suite in suites)], file)
    given = next((suite.with_flags for suite in suites if suite.release is release), None)
    report = report_of(begun.envelope, accounts, given)
    stream.problems.extend(
        itertools.chain(
            of_suite,
            check_tool(accounts, report.envelope.tck, file),
            check_identity(report, file),
            check_deviations(report, file),
            check_recorded_failures(accounts),
            check_pickles(accounts, suites),
            check_declaration(report, accounts.scenarios.values(), file),
            check_gate(report),
            check_required(report, begun.required, file),
        )
    )
    if stream.facts and stream.facts.body.partial:
        stream.problems.add(Code.PARTIAL_RUN, stream.facts.line, "The stream is that of a partial run.")
    return begun.model_copy(
        update={
            "report": report,
            "problems": tuple(stream.problems),
            "notes": tuple(map(clipped, _notes(report, accounts, release))),
            "suite": release.label if release else None,
            "unexamined": unexamined(report),
            "acceptance": judge_policy(policy, report, release) if policy else None,
        }
    )


def _notes(report: Report, accounts: Accounts, release: Release | None) -> Iterator[str]:
    """Yields what a consumer should know, though it does not make the report unsound."""
    revision, version = report.envelope.tck.spec_revision, accounts.stream.version
    if release and not names_release(revision, release):
        yield f"The sources are {release.label}, but the revision {revision} is unknown: its flags may differ."
    if version and version.partition(".")[0] not in _KNOWN_VERSIONS:
        yield f"The stream is in Messages {version}. It was read like those from 21 to 35."
    if accounts.failed_outside_scenarios:
        yield "The run failed outside its scenarios."
    if accounts.is_coarse:
        yield (
            "The stream has one result for each scenario, and none for its steps. So it could not be checked that "
            "every step ran, or that a skip came before the first."
        )
    language, sdk_version = report.envelope.provider.language, report.envelope.sdk.version
    known_limits = inexpressible_in(language, sdk_version)
    if in_doubt := sorted(known_limits.keys() - inexpressible_in(language, sdk_version, declared=known_limits).keys()):
        yield f"The SDK's version {show(sdk_version, 40)} does not say whether it can express {some_of(in_doubt)}."
    if report.is_client_side and report.facts:
        yield f"The provider is client-side, and such a provider is not asked about {some_of(sorted(SERVER_ONLY))}."
    excused = {tag for result in report.results for tag in result.missing if tag in report.inexpressible}
    by_paradigm = CLIENT_ONLY if not report.is_client_side else SERVER_ONLY if report.facts else {}
    if own_word := sorted(excused - known_limits.keys() - by_paradigm.keys()):
        yield f"Inexpressible by the report's own word only: {some_of(own_word)}."
    if lacked := sorted({name for result in report.results for name in result.missing_features}):
        count = len(report.beyond(Limit.DRIVER))
        yield f"Not everything was tested: the driver is said to lack {some_of(lacked)} ({count:,} scenarios)."
    for limit in (Limit.SDK, Limit.BACKEND):
        if ids := [result.id for result in report.beyond(limit)]:
            yield f"Not everything was tested: the {limit} is said to be unable to ask {some_of(ids)}."
    untested = report.untested
    missing_flags = sorted(report.facts.missing_flags) if report.facts else []
    if untested and missing_flags:
        yield f"Not everything was tested: the backend is said to lack {some_of(missing_flags)}."
    if unwitnessed := [result.id for result in untested if not result.scenario.mentioned(missing_flags)]:
        yield f"Not everything was tested: the question is said not to have been put in {some_of(unwitnessed)}."
    if milder := understated(report, accounts):
        yield f"The recorded harm is milder than the stream shows, and is not used, in {some_of(milder)}."
    if repeated := [result.id for result in report.results if result.excused_because]:
        yield f"Repeated after a failure that a stall or another provider caused: {some_of(repeated)}."
    if extensions := sum(result.scenario.is_extension for result in report.results):
        yield f"The adopter wrote {extensions:,} of the scenarios. They are no evidence for a capability."

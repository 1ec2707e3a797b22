"""Is a report sound: whole, consistent, and borne out by its own evidence?"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tck.core.capabilities import CLIENT_ONLY, SERVER_ONLY, inexpressible_in
from tck.core.errors import Exit
from tck.core.values import show
from tck.report.accounts import Accounts
from tck.report.envelope import Envelope
from tck.report.problems import Code, Problem, clipped, some_of
from tck.report.reading import report_of
from tck.report.report import Outcome, Report
from tck.suite.ledger import Release
from tck.verification.acceptance import Acceptance, judge_policy
from tck.verification.claims import (
    KnownSuite,
    check_declaration,
    check_gate,
    check_identity,
    check_pickles,
    check_required,
    check_tool,
    names_release,
    recognise_suite,
    unexamined,
)
from tck.verification.envelope_file import EnvelopeFile
from tck.verification.policy import Policy

_KNOWN_VERSIONS = tuple(map(str, range(21, 36)))


@dataclass(frozen=True)
class Verification:
    """`suite` labels the suite that the sources were recognised as. `unexamined` are declared, but never ran.

    An unsound report still has a `report` if its stream could be read. Do not trust it.
    """

    name: str
    path: Path
    envelope: Envelope | None = None
    report: Report | None = None
    problems: tuple[Problem, ...] = ()
    notes: tuple[str, ...] = ()
    suite: str | None = None
    unexamined: tuple[str, ...] = ()
    stream_path: Path | None = None
    required: tuple[str, ...] = ()
    # How it stands to the policy, if there is one.
    acceptance: Acceptance | None = None

    @property
    def exit_code(self) -> Exit:
        return Exit.worst([self._judged_by(self.problems), self.policy or Exit.HOLDS])

    @property
    def soundness(self) -> Exit:
        """The exit code if nothing were required of the provider."""
        return self._judged_by([problem for problem in self.problems if not problem.is_about_requirement])

    @property
    def requirements(self) -> Exit | None:
        """Whether the provider is what was required, if anything was. Only a sound report can show that it is."""
        if not self.required:
            return None
        return self._if_sound(self._judged_by([problem for problem in self.problems if problem.is_about_requirement]))

    @property
    def policy(self) -> Exit | None:
        """Whether the provider meets the policy, if there is one."""
        return None if self.acceptance is None else self._if_sound(self.acceptance.exit_code)

    def file_of(self, problem: Problem) -> Path:
        return self.path if problem.in_envelope else self.stream_path or self.path

    def _if_sound(self, own: Exit) -> Exit:
        return Exit.CANNOT_TELL if own is Exit.HOLDS and self.soundness is not Exit.HOLDS else own

    def _judged_by(self, problems: Sequence[Problem]) -> Exit:
        if any(problem.is_proven for problem in problems):
            return Exit.PROBLEM
        return Exit.CANNOT_TELL if problems or self.report is None else Exit.HOLDS


def judge_stream(
    begun: Verification,
    file: EnvelopeFile,
    accounts: Accounts,
    suites: Sequence[KnownSuite],
    ledger: Sequence[Release],
    policy: Policy | None = None,
) -> Verification:
    """Completes a verification that has an envelope. The accounts hold the problems that were found on the way."""
    assert begun.envelope
    stream, report = accounts.stream, report_of(begun.envelope, accounts)
    release, of_suite = recognise_suite(
        stream, report.envelope.tck, [*ledger, *(suite.release for suite in suites)], file
    )
    stream.problems.extend(
        itertools.chain(
            of_suite,
            check_tool(accounts, report.envelope.tck, file),
            check_identity(report, file),
            check_pickles(accounts, suites),
            check_declaration(report, accounts.scenarios.values(), file),
            check_gate(report),
            check_required(report, begun.required, file),
        )
    )
    if stream.facts and stream.facts.body.partial:
        stream.problems.add(Code.PARTIAL_RUN, stream.facts.line, "The stream is that of a partial run.")
    return replace(
        begun,
        report=report,
        problems=tuple(stream.problems),
        notes=tuple(map(clipped, _notes(report, accounts, release))),
        suite=release.label if release else None,
        unexamined=unexamined(report),
        acceptance=judge_policy(policy, report, release) if policy else None,
    )


def _notes(report: Report, accounts: Accounts, release: Release | None) -> Iterator[str]:
    """What a consumer should know, though it is no fault of the report's."""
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
    if any(result.outcome is Outcome.NOT_TESTED for result in report.results) and report.facts:
        yield f"Not everything was tested: the backend is said to lack {some_of(sorted(report.facts.missing_flags))}."
    if repeated := [result.id for result in report.results if result.repeated_because]:
        yield f"Run again after a failure that may have been the backend's: {some_of(repeated)}."
    if extensions := sum(result.scenario.is_extension for result in report.results):
        yield f"The adopter wrote {extensions:,} of the scenarios. They are no evidence for a capability."

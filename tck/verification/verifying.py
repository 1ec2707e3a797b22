"""`tck.verify`: reads a report's files and verifies them. Every command opens reports through this module."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

from tck.core.errors import Exit, SetupError
from tck.files.lines import read_lines
from tck.output.progress import NO_PROGRESS, Progress
from tck.report.accounts import Accounts
from tck.report.envelope import Envelope, Tck
from tck.report.folder import newer_unfinished
from tck.report.problems import Code, Problem, Problems
from tck.report.stream import Stream
from tck.suite.compiling import TooLarge
from tck.suite.ledger import DRAFT_MARK, releases
from tck.suite.loading import OUR_SUITES, load_suite, readings_of
from tck.verification.acceptance import packages_without_a_report
from tck.verification.claims import KnownSuite, names_release
from tck.verification.envelope_file import EnvelopeFile
from tck.verification.files import (
    MessagesSchema,
    ResultsFile,
    envelopes_in,
    locate_results,
    open_results,
    read_envelope,
    runs_without_a_report,
)
from tck.verification.judge import judge_stream
from tck.verification.newer import allowing_for_newer, is_newer_tool, our_suite_of
from tck.verification.policy import Policy, read_policy
from tck.verification.policy_names import refuse_unknown_names
from tck.verification.required import required_tags
from tck.verification.result import Acceptance, Unusable, Verification, VerifyResult

PathLike = str | os.PathLike[str]

_MAX_IN_REFUSAL = 10  # Enough to see what kind of problems there are. `tck verify` lists them all.
_TASK = "verify"


def verify(
    report: PathLike,
    *,
    suites: Iterable[PathLike] = (),
    require: Iterable[str] = (),
    results: PathLike | None = None,
    messages_schema: PathLike | None = None,
    policy: PathLike | None = None,
) -> Verification:
    """Check a report as `tck verify` does. `report` is its envelope. Raises SetupError for unusable input."""
    return _Verifier(suites, require, messages_schema, policy).verify(Path(report), results)


def verify_all(
    paths: Iterable[PathLike],
    *,
    suites: Iterable[PathLike] = (),
    require: Iterable[str] = (),
    results: PathLike | None = None,
    messages_schema: PathLike | None = None,
    policy: PathLike | None = None,
    progress: Progress = NO_PROGRESS,
) -> VerifyResult:
    """Verifies each report. An unusable one does not stop the others."""
    verifier = _Verifier(suites, require, messages_schema, policy)
    checked = list(_each_verified(verifier, paths, results, progress))
    reports = (one.report for one in checked if isinstance(one, Verification) and one.report)
    missing = packages_without_a_report(verifier.policy, reports) if verifier.policy else []
    return VerifyResult(reports=checked, packages_without_a_report=missing)


def verify_each(
    paths: Iterable[PathLike], suites: Iterable[PathLike], results: PathLike | None, progress: Progress
) -> Iterator[Verification | Unusable]:
    """Verifies one report at a time, so that the caller need not keep them all."""
    return _each_verified(_Verifier(suites, (), None, None), paths, results, progress)


def _each_verified(
    verifier: _Verifier, paths: Iterable[PathLike], results: PathLike | None, progress: Progress
) -> Iterator[Verification | Unusable]:
    paths = list(paths)
    envelopes = find_envelopes(paths)
    if results is not None and len(envelopes) > 1:
        raise SetupError(f"--results names the stream of one report, and there are {len(envelopes)}.")
    progress = progress if len(envelopes) > 1 else NO_PROGRESS
    progress.add(_TASK, len(envelopes))
    for path in envelopes:
        try:
            yield verifier.verify(path, results)
        except SetupError as error:
            # A new error, since the traceback of this one would keep the stream in memory.
            yield Unusable(path=path, error=SetupError(error.message, error.hint))
        progress.advance(_TASK)
    for folder in filter(os.path.isdir, dict.fromkeys(paths)):
        for name, stream in runs_without_a_report(Path(folder)).items():
            yield _with_problems(verifier.begin(name, stream), [_unfinished_problem(stream)])


def open_report(path: PathLike, suites: Iterable[PathLike] = ()) -> Verification:
    """Opens a report for another command. Raises SetupError if it is unsound or its results cannot be read."""
    verification = verify(path, suites=suites)
    is_unsound = verification.exit_code is Exit.PROBLEM
    if not is_unsound and verification.report is not None:
        return verification
    problems = sorted(verification.problems, key=lambda problem: not problem.is_proven)
    lines = [f"{verification.file_of(p)}:{p.line}: {p.code}: {p.message}" for p in problems[:_MAX_IN_REFUSAL]]
    lines += [f"… and {len(problems) - len(lines):,} more."] * (len(problems) > len(lines))
    what = "fails verification" if is_unsound else "has no results that can be read"
    raise SetupError(f"{path} {what}.", f"`tck verify {path}` says more.", "\n".join(lines))


def find_envelopes(paths: Iterable[PathLike]) -> list[Path]:
    """Returns the given files, and the envelopes in the given folders, without duplicates."""
    found: dict[str, Path] = {}
    for given in map(Path, paths):
        for path in envelopes_in(given) if os.path.isdir(given) else [given]:  # noqa: PTH112 (it never raises)
            found.setdefault(os.path.realpath(path), path)
    return list(found.values())


class _Verifier:
    """Verifies reports, loading the suites, schema and policy once for all of them."""

    def __init__(
        self,
        suites: Iterable[PathLike],
        require: Iterable[str],
        messages_schema: PathLike | None,
        policy: PathLike | None,
    ) -> None:
        self._required = required_tags([require] if isinstance(require, str) else require)
        folders = [suites] if isinstance(suites, (str, os.PathLike)) else suites
        self._suites = [KnownSuite.of(*reading) for folder in folders for reading in readings_of(os.fspath(folder))]
        self._schema = None if messages_schema is None else MessagesSchema(Path(messages_schema))
        self.policy = None if policy is None else self._read_policy(Path(policy))

    def _read_policy(self, path: Path) -> Policy:
        tags = {tag for suite in self._suites for file in suite.compiled.values() for s in file for tag in s.tags}
        policy = read_policy(path, datetime.now(UTC).date(), tags)
        refuse_unknown_names(policy, path, self._suites)
        return policy

    def begin(self, name: str, path: Path) -> Verification:
        """Returns the verification of a report whose results have not been read."""
        acceptance = Acceptance() if self.policy else None
        return Verification(name=name, path=path, required=self._required, acceptance=acceptance)

    def verify(self, path: Path, results: PathLike | None) -> Verification:
        file = read_envelope(path)
        found = self._check(path, file, results)
        if file.claim is None or not any(problem.may_be_newer for problem in found.problems):
            return found
        is_newer, is_recognised = self._may_be_newer(file.claim, found.suite), found.suite is not None
        problems = allowing_for_newer(
            found.problems, file, found.report, is_newer=is_newer, is_recognised=is_recognised
        )
        return _with_problems(found, problems)

    def _may_be_newer(self, claim: Tck, recognised: str | None) -> bool:
        """Whether the tool is newer, the suite is unknown, or the suite is ours but known only from an export."""
        if is_newer_tool(claim):
            return True
        known = (*releases(), *(suite.release for suite in self._suites_for(claim)))
        named = next((release for release in known if names_release(claim.spec_revision, release)), None)
        if named is None:
            return recognised is None
        return named.suite in OUR_SUITES and named not in releases() and named != load_suite(named.suite).release

    def _check(self, path: Path, file: EnvelopeFile, results: PathLike | None) -> Verification:
        problems = Problems()
        problems.extend(file.problems)
        if (envelope := file.envelope) is None:
            return _with_problems(self.begin(path.stem, path), problems)
        begun = self.begin(envelope.name, path).model_copy(update={"envelope": envelope})
        problems.extend(_cannot_be_checked(envelope, file))
        is_readable = envelope.results.format == "cucumber-messages"
        found = locate_results(envelope.results.location, path, file) if results is None else Path(results)
        if isinstance(found, Problem):
            problems.extend([found])
        elif is_readable or results is not None or os.path.lexists(found):
            begun = begun.model_copy(update={"stream_path": found})
            if unfinished := newer_unfinished(path, found):
                problems.extend([_unfinished_problem(unfinished)])
            with open_results(found) as stream:
                if envelope.results.digest:
                    problems.extend(stream.check_digest(envelope.results.digest, file))
                if is_readable:
                    return self._judge(begun, file, stream, problems)
        return _with_problems(begun, problems)

    def _judge(self, begun: Verification, file: EnvelopeFile, stream: ResultsFile, problems: Problems) -> Verification:
        def on_malformed(line: int, why: str) -> None:
            problems.add(Code.NOT_ONE_MESSAGE, line, f"{why[:1].upper()}{why[1:]}.")

        assert begun.envelope
        messages = read_lines(stream.lines(), begun.stream_path, on_malformed)
        if self._schema:
            messages = self._schema.checking(messages, problems)
        try:
            accounts = Accounts(Stream(messages, problems))
            return judge_stream(begun, file, accounts, self._suites_for(begun.envelope.tck), releases(), self.policy)
        except TooLarge as error:
            raise SetupError(f"{begun.stream_path}: {error}.") from None

    def _suites_for(self, claim: Tck) -> Sequence[KnownSuite]:
        """Returns the given suites, and the installed ones (even drafts) if needed. Those are slow to load."""
        if installed := _installed_release(claim.spec_revision):
            return [*self._suites, installed]
        says_draft = (claim.spec_release or "").endswith(DRAFT_MARK)
        known = (*(() if says_draft else releases()), *(suite.release for suite in self._suites))
        suites = list(self._suites)
        for name in OUR_SUITES:
            if any(names_release(claim.spec_revision, release) for release in known):
                break
            suites.append(KnownSuite.of(load_suite(name).release, load_suite(name).files))
            known = (suites[-1].release,)
        return suites


def _installed_release(revision: str) -> KnownSuite | None:
    """Returns the installed suite if it is that release. It is compiled once, instead of once for each report."""
    name = our_suite_of(revision)
    latest = next((release for release in reversed(releases()) if release.suite == name), None)
    if name is None or latest is None or revision not in latest.revisions:
        return None
    suite = load_suite(name)
    return KnownSuite.of(suite.release, suite.files) if suite.release == latest else None


def _with_problems(verification: Verification, problems: Iterable[Problem]) -> Verification:
    return verification.model_copy(update={"problems": tuple(problems)})


def _unfinished_problem(stream: Path) -> Problem:
    message = f"The latest run did not finish, or is still going, so its result is not here. It left {stream.name}."
    hint = "Run it again. To use the report that is here, delete that file."
    return Problem(Code.NEWER_RUN_UNFINISHED, message, hint=hint, in_envelope=True)


def _cannot_be_checked(envelope: Envelope, file: EnvelopeFile) -> Iterable[Problem]:
    results = envelope.results
    if results.digest is None:
        message = "The envelope has no valid digest, so nothing ties it to these results."
        yield file.problem(Code.NO_DIGEST, ("results",), message, "Ask for a report with results.digest.")
    if results.format != "cucumber-messages":
        message = f"The results are {results.format}, which keeps too little of a run to check it."
        yield file.problem(Code.LOSSY_FORMAT, ("results", "format"), message, "Ask for cucumber-messages.")

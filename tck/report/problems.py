"""Lists the problems that a report can have. The codes are public, and docs/reports.md explains each."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

_MAX_PER_CODE = 1000
_MAX_MESSAGE = 600
_MAX_NAMED = 5


class Code(StrEnum):
    ENVELOPE_INVALID = "envelope-invalid"
    LOCATION_ESCAPES = "location-escapes"
    DIGEST_MISMATCH = "digest-mismatch"

    NOT_ONE_MESSAGE = "not-one-message"
    MESSAGE_INVALID = "message-invalid"
    SCHEMA_VIOLATION = "schema-violation"
    DUPLICATE_ID = "duplicate-id"
    DANGLING_REFERENCE = "dangling-reference"
    OUT_OF_ORDER = "out-of-order"
    CASE_MISSING = "case-missing"
    CASE_REPEATED = "case-repeated"
    CASE_UNFINISHED = "case-unfinished"
    CASE_RETRIED = "case-retried"
    STEPS_DIFFER = "steps-differ"
    RESULT_MISSING = "result-missing"
    RESULT_REPEATED = "result-repeated"
    RUN_UNFINISHED = "run-unfinished"
    RUN_REPEATED = "run-repeated"
    SUCCESS_MISMATCH = "success-mismatch"
    ATTACHMENT_INVALID = "attachment-invalid"

    SOURCE_MISSING = "source-missing"
    SOURCE_INVALID = "source-invalid"
    PICKLE_MISSING = "pickle-missing"
    PICKLE_DIFFERS = "pickle-differs"
    UNDECLARED_RAN = "undeclared-ran"
    SKIP_UNEXPLAINED = "skip-unexplained"
    RESERVED_CAPABILITY = "reserved-capability"
    INEXPRESSIBLE_DECLARED = "inexpressible-declared"
    DECLARED_WITHOUT_SCENARIO = "declared-without-scenario"
    PARTIAL_RUN = "partial-run"
    SUITE_INCOMPLETE = "suite-incomplete"
    SUITE_ALTERED = "suite-altered"
    REVISION_MISMATCH = "revision-mismatch"
    IDENTITY_MISMATCH = "identity-mismatch"
    DEVIATIONS_DIFFER = "deviations-differ"

    REQUIRED_FAILED = "required-failed"
    REQUIRED_NOT_RUN = "required-not-run"

    NO_DIGEST = "no-digest"
    DIGEST_CONVERTED = "digest-converted"
    REMOTE_RESULTS = "remote-results"
    LOSSY_FORMAT = "lossy-format"
    UNKNOWN_SUITE = "unknown-suite"
    NEWER_FORMAT = "newer-format"
    SOURCES_UNCHECKED = "sources-unchecked"
    REQUIRED_NOT_TESTED = "required-not-tested"
    NEWER_RUN_UNFINISHED = "newer-run-unfinished"


_INCONCLUSIVE = frozenset(
    {
        Code.NO_DIGEST,
        Code.DIGEST_CONVERTED,
        Code.REMOTE_RESULTS,
        Code.LOSSY_FORMAT,
        Code.UNKNOWN_SUITE,
        Code.NEWER_FORMAT,
        Code.SOURCES_UNCHECKED,
        Code.REQUIRED_NOT_TESTED,
        Code.NEWER_RUN_UNFINISHED,
    }
)


@dataclass(frozen=True)
class Problem:
    """One problem, at a `line` of the stream, or of the envelope if it is `in_envelope`.

    It `may_be_newer` if it breaks a rule that a later release may have relaxed.
    """

    code: Code
    message: str
    line: int = 1
    hint: str | None = None
    in_envelope: bool = False
    may_be_newer: bool = False

    @property
    def is_proven(self) -> bool:
        """Whether it shows a fault. Otherwise it says only that something could not be checked."""
        return self.code not in _INCONCLUSIVE

    @property
    def is_about_requirement(self) -> bool:
        """Whether it is an unmet requirement of the user's, and not a fault in the report."""
        return self.code in (Code.REQUIRED_FAILED, Code.REQUIRED_NOT_RUN, Code.REQUIRED_NOT_TESTED)


class Problems:
    """A report's problems, in the order of their lines. A hostile file may have any number, so only some are kept."""

    def __init__(self) -> None:
        self._kept: list[Problem] = []
        self._first_dropped: dict[Code, Problem] = {}
        self._counts: Counter[Code] = Counter()

    def add(self, code: Code, line: int, message: str, *, may_be_newer: bool = False) -> None:
        self.extend([Problem(code, message, line, may_be_newer=may_be_newer)])

    def extend(self, problems: Iterable[Problem]) -> None:
        for problem in problems:
            self._counts[problem.code] += 1
            if self._counts[problem.code] <= _MAX_PER_CODE:
                self._kept.append(replace(problem, message=clipped(problem.message)))
            else:
                self._first_dropped.setdefault(problem.code, problem)

    def __iter__(self) -> Iterator[Problem]:
        rest = (
            replace(first, message=f"{self._counts[code] - _MAX_PER_CODE:,} more problems of this kind are not listed.")
            for code, first in self._first_dropped.items()
        )
        return iter(sorted([*self._kept, *rest], key=lambda problem: (not problem.in_envelope, problem.line)))


def clipped(text: str) -> str:
    """Puts the text on one line, and cuts out its middle if it is long."""
    short = text if len(text) <= _MAX_MESSAGE else f"{text[: _MAX_MESSAGE // 2]}…{text[-_MAX_MESSAGE // 2 :]}"
    return short.replace("\n", "\\n")


def some_of(names: Sequence[str]) -> str:
    more = len(names) - _MAX_NAMED
    return ", ".join(names[:_MAX_NAMED]) + (f" and {more:,} more" if more > 0 else "")

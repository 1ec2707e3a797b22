"""What can be wrong with a report. The codes are public, and docs/verifying.md explains each."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum


class Code(StrEnum):
    DIGEST_MISMATCH = "digest-mismatch"
    NO_DIGEST = "no-digest"
    UNKNOWN_SUITE = "unknown-suite"


_CANNOT_TELL = frozenset({Code.NO_DIGEST, Code.UNKNOWN_SUITE})


@dataclass(frozen=True)
class Problem:
    """`line` is a line of the stream, or of the envelope if the problem is `in_envelope`."""

    code: Code
    message: str
    line: int = 1
    hint: str | None = None
    in_envelope: bool = False

    @property
    def is_proven(self) -> bool:
        """Otherwise something could not be checked."""
        return self.code not in _CANNOT_TELL

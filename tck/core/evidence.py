"""Decides whether a command got enough answers to exit 0.

A general error, an exception, a hang or a skip is not an answer. A command exits 0 only if each side answered at least
half of the cases, and the user's own files excuse the gaps. With too few answers, exit 0 becomes exit 3
(inconclusive), and exit 1 stays. A specific error, such as FLAG_NOT_FOUND, counts only where it was expected.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from tck.core.answers import GENERAL_ERRORS, Answer


@dataclass(frozen=True)
class Evidence:
    """Counts how many of the `wanted` things were `answered` on every side. `what` names them, in the plural.

    `unexcused` counts the unanswered ones that nothing in the user's files expects. Each may hide a problem, so there
    may be at most `tolerated` of them.
    """

    answered: int
    wanted: int
    what: str
    unexcused: int = 0
    tolerated: int = 0

    @property
    def is_enough(self) -> bool:
        return self._is_half and self.unexcused <= self.tolerated

    @property
    def _is_half(self) -> bool:
        return self.answered > 0 and 2 * self.answered >= self.wanted

    def sentence(self, verb: str = "had answers on both sides") -> str:
        count = f"{self.answered:,} of {self.wanted:,} {self.what} {verb}"
        if not self._is_half:
            return f"{count}, and a pass takes at least half." if self.wanted else f"No {self.what} {verb}."
        if self.unexcused > self.tolerated:
            most = f"at most {self.tolerated:,}" if self.tolerated else "none"
            return f"{count}; {self.unexcused:,} had a general error or no answer, and {most} may."
        return f"{count}."


def is_answer(answer: Answer) -> bool:
    """Whether it says something about the flag. A specific error, such as FLAG_NOT_FOUND, does."""
    return not answer.backend_failure and (answer.error_code is not None or answer.reason != "ERROR")


def is_evidence(answer: Answer, *, expects_error: bool = False) -> bool:
    """Whether it counts towards the half that must be answered."""
    return is_answer(answer) and (expects_error or answer.error_code is None)


def general_errors(counts: Mapping[str, int]) -> int:
    """Adds up the general errors among counts by error code."""
    return sum(counts.get(code, 0) for code in GENERAL_ERRORS)

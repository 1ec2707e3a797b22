"""The one vocabulary of the release gates."""

from __future__ import annotations

from collections.abc import Iterable
from enum import StrEnum

from tck.model.errors import Exit


class Verdict(StrEnum):
    """From best to worst."""

    PASS = "PASS"
    UNTESTED = "UNTESTED"
    INCONCLUSIVE = "INCONCLUSIVE"
    BLOCK = "BLOCK"

    @property
    def exit_code(self) -> Exit:
        return {Verdict.PASS: Exit.HOLDS, Verdict.BLOCK: Exit.PROBLEM}.get(self, Exit.CANNOT_TELL)

    @classmethod
    def worst(cls, verdicts: Iterable[Verdict]) -> Verdict:
        return max(verdicts, key=list(cls).index, default=cls.UNTESTED)

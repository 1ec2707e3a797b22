"""Evaluations, reduced to the parts that must be equal when one provider replaces another."""

from __future__ import annotations

from collections.abc import Container
from typing import Any, NamedTuple

from tck.core.observations import Evaluation
from tck.core.values import FlagType, same

ANSWERED, RAISED, NO_ANSWER = OUTCOMES = ("answered", "raised", "no-answer")
# They say nothing about the flag that was asked for.
GENERAL_ERRORS = ("GENERAL", "PROVIDER_NOT_READY", "PROVIDER_FATAL")
_VAGUE_REASONS = (None, "DEFAULT", "ERROR", "UNKNOWN")
_NO_VARIANT = (None, "", "Passed in default")  # The last is that of the SDKs' no-op provider.


class FlagQuestion(NamedTuple):
    """The flag, type and code default of an evaluation."""

    flag: str
    type: FlagType
    default: Any


class Answer(NamedTuple):
    """The comparable part of an evaluation. Of an error message, which may leak data, only the presence is kept."""

    outcome: str = ANSWERED
    value: Any = None
    error_code: Any = None
    reason: Any = None
    variant: Any = None
    has_error_message: bool = False
    metadata: Any = None

    @classmethod
    def given(cls, value: Any, error_code: Any, reason: Any, variant: Any, message: Any, metadata: Any) -> Answer:
        """Builds an answer in which empty parts are None, since SDKs disagree on which of the two they use."""
        return cls(ANSWERED, value, error_code or None, reason, variant, bool(message), metadata or None)

    @classmethod
    def of(cls, e: Evaluation) -> Answer:
        if e.raised:
            return cls(RAISED)
        return cls.given(e.value, e.error_code, e.reason, e.variant, e.error_message, e.metadata)

    @property
    def backend_failure(self) -> str | None:
        """The general error code, exception or hang, if it is one that an unreachable backend could cause."""
        if self.outcome != ANSWERED:
            return self.outcome
        return self.error_code if self.error_code in GENERAL_ERRORS else None

    def is_resolved(self, default: Any) -> bool:
        """Whether it is the flag's. Some providers return the code default for a missing flag, with no error."""
        if self.outcome != ANSWERED or self.error_code is not None:
            return False
        return self.reason not in _VAGUE_REASONS or self.variant not in _NO_VARIANT or not same(self.value, default)

    def by_field(self) -> dict[str, Any]:
        return dict(zip(FIELDS, self, strict=True))


# The members' names in captures, findings and allow lists.
FIELDS = ("outcome", "value", "errorCode", "reason", "variant", "hasErrorMessage", "metadata")


def has_one_number_type(inexpressible: Container[str], driver_lacks: Container[str] = ()) -> bool:
    """Whether 10 and 10.0 cannot be told apart, in a language with these limits or through such a driver."""
    return "@numeric-coercion" in inexpressible or "tagged" in driver_lacks

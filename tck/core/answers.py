"""An evaluation reduced to what must be equal when one provider takes another's place."""

from __future__ import annotations

from collections.abc import Container
from typing import Any, NamedTuple

from tck.core.observations import Evaluation
from tck.core.values import FlagType

ANSWERED, RAISED, NO_ANSWER = OUTCOMES = ("answered", "raised", "no-answer")
# They say nothing about the flag that was asked for.
GENERAL_ERRORS = ("GENERAL", "PROVIDER_NOT_READY", "PROVIDER_FATAL")


class Question(NamedTuple):
    """A flag to ask for, without a context."""

    flag: str
    type: FlagType
    default: Any


class Answer(NamedTuple):
    """Messages are wording and may echo a context or a URL, so only their presence is kept."""

    outcome: str = ANSWERED
    value: Any = None
    error_code: Any = None
    reason: Any = None
    variant: Any = None
    has_error_message: bool = False
    metadata: Any = None

    @classmethod
    def given(cls, value: Any, error_code: Any, reason: Any, variant: Any, message: Any, metadata: Any) -> Answer:
        """SDKs disagree on whether what is absent is null or empty."""
        return cls(ANSWERED, value, error_code or None, reason, variant, bool(message), metadata or None)

    @classmethod
    def of(cls, e: Evaluation) -> Answer:
        if e.raised:
            return cls(RAISED)
        return cls.given(e.value, e.error_code, e.reason, e.variant, e.error_message, e.metadata)

    @property
    def backend_failure(self) -> str | None:
        """How it failed, if a provider that reaches no backend might answer so."""
        if self.outcome != ANSWERED:
            return self.outcome
        return self.error_code if self.error_code in GENERAL_ERRORS else None

    def by_field(self) -> dict[str, Any]:
        return dict(zip(FIELDS, self, strict=True))


# The members' names in captures, findings and allow lists.
FIELDS = ("outcome", "value", "errorCode", "reason", "variant", "hasErrorMessage", "metadata")


def has_one_number_type(inexpressible: Container[str]) -> bool:
    """Whether a language with these limits cannot tell 10 from 10.0."""
    return "@numeric-coercion" in inexpressible

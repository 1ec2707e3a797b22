"""An evaluation reduced to what must be equal when one provider takes another's place."""

from __future__ import annotations

from typing import Any, NamedTuple

from tck.model.observations import Evaluation

ANSWERED, RAISED, NO_ANSWER = OUTCOMES = ("answered", "raised", "no-answer")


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
    def of(cls, evaluation: Evaluation) -> Answer:
        if evaluation.raised:
            return cls(RAISED)
        return cls(
            ANSWERED,
            evaluation.value,
            evaluation.error_code or None,
            evaluation.reason,
            evaluation.variant,
            bool(evaluation.error_message),
            evaluation.metadata or None,
        )

    def by_field(self) -> dict[str, Any]:
        return dict(zip(FIELDS, self, strict=True))


# The members' names in captures, findings and allow lists.
FIELDS = ("outcome", "value", "errorCode", "reason", "variant", "hasErrorMessage", "metadata")

"""The one shape that a failure's message has."""

from __future__ import annotations

from tck.model.errors import ProviderFault
from tck.model.observations import Evaluation


class Mismatch(ProviderFault):
    def __init__(self, asked: str | None, expected: str, observed: str) -> None:
        lines = (("asked:   ", asked), ("expected:", expected), ("observed:", observed))
        super().__init__("\n".join(f"{label} {text}" for label, text in lines if text))


def expect(evaluation: Evaluation, holds: bool, expected: str, observed: str | None = None) -> None:
    """Fail unless `holds`. Nothing holds of an evaluation from which an exception escaped."""
    if evaluation.raised or not holds:
        answer = observed if observed and not evaluation.raised and not evaluation.error_code else evaluation.answer
        raise Mismatch(str(evaluation.request), expected, answer)

"""The one shape that a failure's message has."""

from __future__ import annotations

from typing import Any

from tck.core.errors import ProviderFault
from tck.core.observations import Evaluation
from tck.core.values import same, show


class Mismatch(ProviderFault):
    def __init__(self, asked: str | None, expected: str, observed: str) -> None:
        lines = (("asked:   ", asked), ("expected:", expected), ("observed:", observed))
        super().__init__("\n".join(f"{label} {text}" for label, text in lines if text))

    @staticmethod
    def together(mismatches: list[Mismatch]) -> ProviderFault:
        return ProviderFault("\n".join(map(str, mismatches)))


def expect(evaluation: Evaluation, holds: bool, expected: str, observed: str | None = None) -> None:
    """Fail unless `holds`. Nothing holds of an evaluation from which an exception escaped."""
    if evaluation.raised or not holds:
        answer = observed if observed and not evaluation.raised and not evaluation.error_code else evaluation.answer
        raise Mismatch(str(evaluation.request), expected, answer)


def expect_members(evaluation: Evaluation, structure: Any, wanted: dict[str, Any], name: str) -> None:
    """Other members may be there too. All that are wrong are reported together."""
    members = structure if isinstance(structure, dict) else {}
    wrong = {key: value for key, value in wanted.items() if key not in members or not same(members[key], value)}
    observed = f"{name} {show(structure)}" if structure else f"no {name} at all"
    expect(evaluation, not wrong, f"{name} {show(wrong or wanted)}", observed)

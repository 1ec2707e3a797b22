"""Findings grouped by what changes for an application, or by the failure behind them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from tck.comparison.findings import DiffVerdict, Finding
from tck.core.harm import Harm
from tck.core.values import decode, same, show

_PHRASES = {
    "reason": "the reason differs",
    "variant": "the variant differs",
    "hasErrorMessage": "only one side has an error message",
    "metadata": "the flag metadata differs",
    "altered": "the caller's arguments are treated differently",
    "kind": "the kind of event differs",
    "flagsChanged": "an event names other flags",
    "events": "events come in another order",
    "result": "a call's result differs",
}
# Lower is graver. A failure that costs the application its value leads, and other failures follow any change of value.
_VALUE, _NUMBER_TYPE, _ERROR, _DETAIL, _OTHER = 3, 4, 8, 9, 10
_HARM_RANKS = dict(zip(Harm, (0, 1, 2, 5, 6, 7), strict=True))


@dataclass(frozen=True)
class Difference:
    """Findings with one cause. `fields` are those of their evidence that show it, or none for all of it."""

    text: str
    rank: int
    verdict: DiffVerdict
    fields: tuple[str, ...]
    findings: tuple[Finding, ...]

    @property
    def changes_value(self) -> bool:
        return self.rank <= _NUMBER_TYPE

    @property
    def gravity(self) -> tuple[int, int, int, str]:
        return list(DiffVerdict).index(self.verdict), self.rank, -len(self.findings), self.text


def differences_of(findings: Iterable[Finding]) -> list[Difference]:
    """Gravest first. A finding with several causes is under each.

    Another variant or reason goes with another value, so it is a cause only if it also comes without one.
    """
    groups: dict[tuple[str, int, DiffVerdict], list[Finding]] = defaultdict(list)
    shown_by: dict[str, tuple[str, ...]] = {}
    for finding in findings:
        for text, rank, fields in _causes_of(finding):
            is_allowed = bool(fields) and finding.allowed_fields.issuperset(fields)
            groups[text, rank, DiffVerdict.ALLOWED if is_allowed else finding.verdict].append(finding)
            shown_by[text] = fields
    differences = [
        Difference(text, rank, verdict, shown_by[text], tuple(members))
        for (text, rank, verdict), members in groups.items()
        if shown_by[text] not in (("variant",), ("reason",)) or not all(map(_follows_the_value, members))
    ]
    return sorted(differences, key=lambda difference: difference.gravity)


def _follows_the_value(finding: Finding) -> bool:
    return "value" in finding.fields and (
        finding.verdict is DiffVerdict.ALLOWED or "value" not in finding.allowed_fields
    )


def _causes_of(finding: Finding) -> Iterator[tuple[str, int, tuple[str, ...]]]:
    fields, left, right = finding.fields, finding.left or {}, finding.right or {}
    if "scenario" in fields and finding.failures:
        sides = (f"the {failure.side} side fails: {failure.cause}" for failure in finding.failures)
        yield "; ".join(sides), min(_HARM_RANKS[failure.harm] for failure in finding.failures), ()
    elif not fields or "scenario" in fields:
        yield finding.gist or finding.message, _OTHER, ()
    elif "outcome" in fields:
        yield f"the outcome changes from {left['outcome']} to {right['outcome']}", _VALUE, ("outcome",)
    elif "errorCode" in fields and finding.allowed_fields.isdisjoint(("errorCode", "value")):
        # All else in an answer follows from its error.
        codes = f"the error code changes from {_code(left)} to {_code(right)}"
        if "value" in fields:
            yield f"the value changes, as {codes}", _VALUE, ("value", "errorCode")
        else:
            yield codes, _ERROR, ("errorCode",)
    else:
        for field in fields:
            if field == "value" and same(decode(left[field]), decode(right[field])):
                yield "a number in the value changes between integer and float", _NUMBER_TYPE, (field,)
            elif field == "value":
                yield "the value changes", _VALUE, (field,)
            elif field == "errorCode":
                yield f"the error code changes from {_code(left)} to {_code(right)}", _ERROR, (field,)
            else:
                yield _PHRASES.get(field, f"{field} differs"), _DETAIL, (field,)


def _code(evidence: Any) -> str:
    code = decode(evidence["errorCode"])
    return "none" if code is None else show(code, 40).strip('"')

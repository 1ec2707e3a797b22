"""Groups findings by what changes for an application, or by the failure behind them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from pydantic import Field, computed_field

from tck.comparison.findings import DiffFinding, DiffVerdict, FindingVerdict, SideFailure
from tck.core.harm import Harm
from tck.core.values import decode, same, show
from tck.files.results import NotInJson, ResultPart
from tck.suite.requirements import Level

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
# Causes are sorted by these ranks: failures that lose the value, then changes of value, then other failures.
_VALUE, _NUMBER_TYPE, _ERROR, _DETAIL, _OTHER = 3, 4, 8, 9, 10
_HARM_RANKS = dict(zip(Harm, (0, 1, 2, 5, 6, 7), strict=True))


class Difference(ResultPart):
    """The findings that have one cause."""

    text: str = Field(serialization_alias="cause")
    verdict: FindingVerdict
    findings: NotInJson[tuple[DiffFinding, ...]]
    rank: NotInJson[int]
    fields: NotInJson[tuple[str, ...]]  # The fields of the evidence that show it, or none if all do.

    @computed_field(description="The worst, if the cause is a failure.")
    @property
    def harm(self) -> Harm | None:
        return Harm.worst(failure.harm for failure in failures) if (failures := self._failures()) else None

    @computed_field(description="The firmest, if the cause is a failure.")
    @property
    def level(self) -> Level | None:
        return Level.firmest(failure.level for failure in failures) if (failures := self._failures()) else None

    @computed_field
    @property
    def flags(self) -> list[str]:
        return sorted({finding.flag for finding in self.findings if finding.flag is not None})

    @computed_field(alias="findings", description="Their ids. A finding with several causes is under each.")
    @property
    def finding_ids(self) -> list[str]:
        return [finding.id for finding in self.findings]

    @property
    def changes_value(self) -> bool:
        return self.rank <= _NUMBER_TYPE

    @property
    def sort_key(self) -> tuple[int, int, int, str]:
        return list(DiffVerdict).index(self.verdict), self.rank, -len(self.findings), self.text

    def _failures(self) -> list[SideFailure]:
        return [failure for finding in self.findings if "scenario" in finding.fields for failure in finding.failures]


def differences_of(findings: Iterable[DiffFinding]) -> list[Difference]:
    """Groups findings by cause, worst first. A finding with several causes is under each.

    A changed variant or reason is a cause of its own only if it also occurs without a changed value.
    """
    groups: dict[tuple[str, int, DiffVerdict], list[DiffFinding]] = defaultdict(list)
    shown_by: dict[str, tuple[str, ...]] = {}
    for finding in findings:
        for text, rank, fields in _causes_of(finding):
            is_allowed = bool(fields) and finding.allowed_fields.issuperset(fields)
            groups[text, rank, DiffVerdict.ALLOWED if is_allowed else finding.verdict].append(finding)
            shown_by[text] = fields
    differences = [
        Difference(text=text, rank=rank, verdict=verdict, fields=shown_by[text], findings=tuple(members))
        for (text, rank, verdict), members in groups.items()
        if shown_by[text] not in (("variant",), ("reason",)) or not all(map(_follows_the_value, members))
    ]
    return sorted(differences, key=lambda difference: difference.sort_key)


def _follows_the_value(finding: DiffFinding) -> bool:
    return "value" in finding.fields and (
        finding.verdict is DiffVerdict.ALLOWED or "value" not in finding.allowed_fields
    )


def _causes_of(finding: DiffFinding) -> Iterator[tuple[str, int, tuple[str, ...]]]:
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

"""What `tck backend check` prints."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Annotated

from pydantic import Field, WithJsonSchema

from tck.backends.check.judge import BackendCheck, BackendVerdict
from tck.backends.check.promises import Claim, ClaimStatus
from tck.core.errors import Exit
from tck.files.models import JsonModel, JsonOutput
from tck.output.document import EXIT_TONES, Block, Heading, Items, Line, Table, Tone
from tck.report.summary import offer_missing_flags

_TONES: dict[ClaimStatus, Tone] = {
    ClaimStatus.HOLDS: "good",
    ClaimStatus.ABSENT: "quiet",
    ClaimStatus.UNCLEAR: "doubt",
    ClaimStatus.BROKEN: "bad",
}
_Exit = Annotated[
    Exit, WithJsonSchema({"description": "0 it holds, 1 something is broken, 3 cannot tell.", "enum": [0, 1, 3]})
]


class ClaimJson(JsonModel):
    id: str
    claim: str
    verdict: ClaimStatus = Field(description='"absent" is an optional call that the testbed does not have.')
    detail: str | None


class BackendJson(JsonModel):
    name: str = Field(description="The adoption's name, or the control URL without its credentials.")
    exit: _Exit
    promises: list[ClaimJson] = Field(description="Empty for a backend that has no HTTP control API.")
    flags: list[ClaimJson] = Field(
        min_length=1,
        description='One for each flag, whose key is its id. If no flag could be read, one with the id "flags".',
    )
    not_found: list[str] = Field(description="Canonical flags that are not found and are not yet in missing_flags.")


class BackendCheckOutput(JsonOutput):
    """`tck backend check --format json`."""

    exit: _Exit
    backends: list[BackendJson] = Field(min_length=1)


def backend_check_document(check: BackendCheck) -> list[Block]:
    return [block for verdict in check.verdicts for block in _one_backend(verdict)]


def backend_check_json(check: BackendCheck) -> BackendCheckOutput:
    def listed(claims: Sequence[Claim]) -> list[ClaimJson]:
        return [ClaimJson(id=one.id, claim=one.text, verdict=one.status, detail=one.detail) for one in claims]

    backends = [
        BackendJson(
            name=verdict.name,
            exit=verdict.exit_code,
            promises=listed(verdict.promises),
            flags=listed(verdict.flags),
            not_found=list(verdict.not_found),
        )
        for verdict in check.verdicts
    ]
    return BackendCheckOutput(exit=check.exit_code, backends=backends)


def _one_backend(verdict: BackendVerdict) -> Iterator[Block]:
    claims = (*verdict.promises, *verdict.flags)
    yield Heading(verdict.name)
    if verdict.promises:
        yield _table("Control API", verdict.promises)
    else:
        yield Line("This backend has no HTTP control API, so only its flags are checked.")
    yield _table("Flags", verdict.flags)
    for title, kind in (("Broken", ClaimStatus.BROKEN), ("Cannot tell", ClaimStatus.UNCLEAR)):
        by_detail: dict[str | None, list[str]] = {}
        for claim in (claim for claim in claims if claim.status is kind):
            by_detail.setdefault(claim.detail, []).append(claim.id)
        if by_detail:
            yield Heading(title, 2)
            yield Items([f"{', '.join(ids)}: {detail}" for detail, ids in by_detail.items()])
    if verdict.not_found:
        yield from offer_missing_flags(verdict.not_found, verdict.missing_flags)
    counts = Counter(claim.status for claim in claims)
    totals = ", ".join(
        f"{counts[kind]} {'hold' if kind is ClaimStatus.HOLDS else kind}" for kind in ClaimStatus if counts[kind]
    )
    yield Line(f"{verdict.name}: {totals}.", EXIT_TONES[verdict.exit_code])


def _table(title: str, claims: Sequence[Claim]) -> Table:
    return Table([title, "Verdict"], [[one.text, Line(str(one.status), _TONES[one.status])] for one in claims])

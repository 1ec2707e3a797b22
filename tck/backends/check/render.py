"""What `tck backend check` prints."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from tck.backends.check.findings import Finding, Verdict
from tck.backends.check.judge import BackendCheck, BackendVerdict
from tck.output.document import EXIT_TONES, Block, Heading, Items, Line, Table, Tone
from tck.report.summary import offer_missing_flags

_TONES: dict[Verdict, Tone] = {
    Verdict.HOLDS: "good",
    Verdict.ABSENT: "quiet",
    Verdict.UNCLEAR: "doubt",
    Verdict.BROKEN: "bad",
}


def backend_check_document(check: BackendCheck) -> list[Block]:
    return [block for verdict in check.verdicts for block in _one_backend(verdict)]


def backend_check_json(check: BackendCheck) -> dict[str, Any]:
    backends = [
        {
            "name": verdict.name,
            "exit": int(verdict.exit_code),
            "promises": [vars(finding) for finding in verdict.promises],
            "flags": [vars(finding) for finding in verdict.flags],
            "notFound": list(verdict.not_found),
        }
        for verdict in check.verdicts
    ]
    return {"version": 1, "exit": int(check.exit_code), "backends": backends}


def _one_backend(verdict: BackendVerdict) -> Iterator[Block]:
    findings = (*verdict.promises, *verdict.flags)
    yield Heading(verdict.name)
    if verdict.promises:
        yield _table("Control API", verdict.promises)
    else:
        yield Line("This backend has no HTTP control API, so only its flags are checked.")
    yield _table("Flags", verdict.flags)
    for title, kind in (("Broken", Verdict.BROKEN), ("Cannot tell", Verdict.UNCLEAR)):
        claims: dict[str | None, list[str]] = {}
        for finding in (finding for finding in findings if finding.verdict is kind):
            claims.setdefault(finding.detail, []).append(finding.id)
        if claims:
            yield Heading(title, 2)
            yield Items([f"{', '.join(ids)}: {detail}" for detail, ids in claims.items()])
    if verdict.not_found:
        yield from offer_missing_flags(verdict.not_found, verdict.missing_flags)
    counts = Counter(finding.verdict for finding in findings)
    totals = ", ".join(
        f"{counts[kind]} {'hold' if kind is Verdict.HOLDS else kind}" for kind in Verdict if counts[kind]
    )
    yield Line(f"{verdict.name}: {totals}.", EXIT_TONES[verdict.exit_code])


def _table(title: str, findings: Sequence[Finding]) -> Table:
    return Table([title, "Verdict"], [[f.claim, Line(str(f.verdict), _TONES[f.verdict])] for f in findings])

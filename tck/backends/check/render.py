"""The text of `tck backend check`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from tck.backends.check.result import BackendCheck, BackendCheckResult, CheckedBackend
from tck.core.status import CheckStatus
from tck.output.document import EXIT_TONES, Block, Heading, Items, Line, Table, status_line, status_totals
from tck.report.summary import offer_missing_flags


def backend_check_document(result: BackendCheckResult) -> list[Block]:
    return [block for backend in result.backends for block in _one_backend(backend)]


def _one_backend(backend: CheckedBackend) -> Iterator[Block]:
    checks = (*backend.promises, *backend.flags)
    yield Heading(backend.name)
    if backend.promises:
        yield _table("Control API", backend.promises)
    else:
        yield Line("This backend has no HTTP control API, so only its flags are checked.")
    yield _table("Flags", backend.flags)
    for status in (CheckStatus.BROKEN, CheckStatus.INCONCLUSIVE):
        by_reason: dict[str | None, list[str]] = {}
        for check in (check for check in checks if check.status is status):
            by_reason.setdefault(check.reason, []).append(check.name)
        if by_reason:
            yield Heading(str(status).capitalize(), 2)
            yield Items([f"{', '.join(names)}: {reason}" for reason, names in by_reason.items()])
    if backend.not_found:
        yield from offer_missing_flags(backend.not_found, backend.missing_flags)
    yield Line(f"{backend.name}: {status_totals(check.status for check in checks)}.", EXIT_TONES[backend.exit_code])


def _table(title: str, checks: Sequence[BackendCheck]) -> Table:
    return Table([title, "Verdict"], [[check.claim, status_line(check.status)] for check in checks])

"""What `tck driver check` prints."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from tck.core.errors import Exit
from tck.output.document import EXIT_TONES, Block, Document, Heading, Line, Table, Tone, Verbatim
from tck.providers.driver.check.judge import DriverCheck, DriverVerdict

_TONES: dict[str, Tone] = {"kept": "good", "broken": "bad", "unclear": "doubt", "inexpressible": "quiet"}
_CONCLUSIONS = {
    Exit.HOLDS: "keeps the protocol",
    Exit.PROBLEM: "breaks the protocol",
    Exit.CANNOT_TELL: "cannot tell, since its provider may be at fault",
}


def driver_check_document(result: DriverCheck) -> Document:
    return [block for driver in result.drivers for block in _blocks(driver)]


def driver_check_json(result: DriverCheck) -> dict[str, Any]:
    drivers = [
        {
            "name": driver.name,
            "exit": int(driver.exit_code),
            "language": driver.language,
            "sdk": driver.sdk and {"name": driver.sdk, "version": driver.sdk_version},
            "checks": [asdict(check) for check in driver.checks],
        }
        for driver in result.drivers
    ]
    return {"version": 1, "exit": int(result.exit_code), "drivers": drivers}


def _blocks(driver: DriverVerdict) -> Iterator[Block]:
    yield Heading(f"{driver.name}: {driver.language}, {driver.sdk} {driver.sdk_version}" if driver.sdk else driver.name)
    # Without a handshake nothing else was tried.
    checks = driver.checks if driver.sdk else driver.checks[:1]
    yield Table(["check", "outcome", "rule"], [[c.id, Line(c.outcome, _TONES[c.outcome]), c.rule] for c in checks])
    for check in checks:
        if check.outcome in ("broken", "unclear"):
            yield Line(f"{check.id}: {check.rule}", _TONES[check.outcome])
            yield Verbatim("\n".join(filter(None, (check.reason, check.stderr))))
    totals = ", ".join(f"{count} {outcome}" for outcome, count in Counter(check.outcome for check in checks).items())
    yield Line(f"{driver.name}: {_CONCLUSIONS[driver.exit_code]} ({totals}).", EXIT_TONES[driver.exit_code])

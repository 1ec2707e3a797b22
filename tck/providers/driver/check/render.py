"""The text of `tck driver check`."""

from __future__ import annotations

from collections.abc import Iterator

from tck.core.errors import Exit
from tck.core.status import CheckStatus
from tck.output.document import EXIT_TONES, Block, Document, Heading, Line, Table, Verbatim, status_line, status_totals
from tck.providers.driver.check.result import CheckedDriver, DriverCheckResult, DriverFeatures, DriverReach
from tck.providers.driver.features import FEATURES

_CONCLUSIONS = {
    Exit.HOLDS: "keeps the protocol",
    Exit.PROBLEM: "breaks the protocol",
    Exit.INCONCLUSIVE: "inconclusive, since its provider may be at fault",
}


def driver_check_document(result: DriverCheckResult) -> Document:
    return [block for driver in result.drivers for block in _blocks(driver)]


def _blocks(driver: CheckedDriver) -> Iterator[Block]:
    sdk = driver.sdk
    yield Heading(f"{driver.name}: {driver.language}, {sdk.name} {sdk.version}" if sdk else driver.name)
    # Without a handshake nothing else was tried.
    checks = [c for c in driver.checks if c.status is not CheckStatus.NOT_APPLICABLE] if sdk else driver.checks[:1]
    yield Table(["check", "verdict", "rule"], [[check.name, status_line(check.status), check.rule] for check in checks])
    for check in checks:
        if check.status in (CheckStatus.BROKEN, CheckStatus.INCONCLUSIVE):
            yield Line(f"{check.name}: {check.rule}", EXIT_TONES[check.status.exit_code])
            yield Verbatim("\n".join(filter(None, (check.reason, check.stderr))))
    if driver.features:
        yield from _features(driver.features)
    if driver.reach:
        yield from _reach(driver.reach)
    totals = status_totals(check.status for check in checks)
    yield Line(f"{driver.name}: {_CONCLUSIONS[driver.exit_code]} ({totals}).", EXIT_TONES[driver.exit_code])


def _features(features: DriverFeatures) -> Iterator[Block]:
    if not features.is_announced:
        yield Line("It lists no features, so it has those of version 1.")
    untried = [name for name in features.present if name not in (*features.working, *features.broken)]
    if features.working:
        yield Line(f"Features that work: {', '.join(features.working)}.", "good")
    if features.broken:
        yield Line(f"Features in a broken check: {', '.join(features.broken)}.", "bad")
    if untried:
        yield Line(f"Features that this check cannot vouch for: {', '.join(untried)}.")
    if features.unknown:
        yield Line(f"This release does not know the features {', '.join(features.unknown)}.", "doubt")
    if features.unexamined:
        yield Line(f"Its search for leaks does not examine: {'; '.join(features.unexamined)}.", "quiet")


def _reach(reach: DriverReach) -> Iterator[Block]:
    yield Line(f"They admit {reach.admitted:,} of the full suite's {reach.total:,} scenarios that its SDK can express.")
    if reach.next:
        abilities = {feature.name: feature.ability for feature in FEATURES}
        rows: list[list[str | int]] = [
            [" and ".join(step.features), step.scenarios, "; ".join(map(abilities.__getitem__, step.features))]
            for step in reach.next
        ]
        yield Table(["add next", "admits", "the driver can then"], rows)

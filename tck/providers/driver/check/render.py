"""What `tck driver check` prints."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import Annotated

from pydantic import Field, WithJsonSchema

from tck.core.errors import Exit
from tck.files.models import JsonModel, JsonOutput
from tck.output.document import EXIT_TONES, Block, Document, Heading, Line, Table, Tone, Verbatim
from tck.providers.driver.check.judge import DriverCheck, DriverVerdict, Outcome

_TONES: dict[str, Tone] = {"kept": "good", "broken": "bad", "unclear": "doubt", "inexpressible": "quiet"}
_CONCLUSIONS = {
    Exit.HOLDS: "keeps the protocol",
    Exit.PROBLEM: "breaks the protocol",
    Exit.CANNOT_TELL: "cannot tell, since its provider may be at fault",
}
_Exit = Annotated[Exit, WithJsonSchema({"enum": [0, 1, 3]})]


class SdkJson(JsonModel):
    name: str
    version: str


class RuleJson(JsonModel):
    id: str
    rule: str
    outcome: Outcome = Field(
        description='"unclear" means that the check was not tried, or that the provider may be at fault.'
    )
    reason: str | None
    stderr: str | None = Field(description="The last lines that the driver printed.")


class DriverJson(JsonModel):
    name: str = Field(description="The adoption's name.")
    exit: _Exit
    language: str | None = Field(description="Null if the handshake failed, like the SDK.")
    sdk: SdkJson | None
    checks: list[RuleJson]


class DriverCheckOutput(JsonOutput):
    """`tck driver check --format json`."""

    exit: _Exit
    drivers: list[DriverJson]


def driver_check_document(result: DriverCheck) -> Document:
    return [block for driver in result.drivers for block in _blocks(driver)]


def driver_check_json(result: DriverCheck) -> DriverCheckOutput:
    drivers = [
        DriverJson(
            name=driver.name,
            exit=driver.exit_code,
            language=driver.language,
            sdk=SdkJson(name=driver.sdk, version=driver.sdk_version) if driver.sdk and driver.sdk_version else None,
            checks=[RuleJson(**vars(check)) for check in driver.checks],
        )
        for driver in result.drivers
    ]
    return DriverCheckOutput(exit=result.exit_code, drivers=drivers)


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

"""`tck driver check`: probe each driver in a worker, and judge what was seen."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from tck.core.errors import Exit, SetupError
from tck.providers.driver.check.judge import DriverVerdict, judge_driver
from tck.worker.pool import Worker, must_survive


@dataclass(frozen=True)
class DriverCheck:
    drivers: Sequence[DriverVerdict]

    @property
    def exit_code(self) -> Exit:
        return Exit.worst(driver.exit_code for driver in self.drivers)


def check_drivers(targets: Sequence[str], argv: Sequence[str] = ()) -> DriverCheck:
    """The drivers of the targets' adoptions, or else the program `argv`."""
    if bool(targets) == bool(argv):
        hint = "Write `tck driver check conformance.py`, or `tck driver check -- PROGRAM ARGUMENT...`."
        raise SetupError("Name either targets or a program to check.", hint)
    verdicts = []
    for target in dict.fromkeys(targets or argv[:1]):
        with Worker(target) as worker, must_survive(target):
            examined = worker.call("tck.providers.driver.check.jobs:examine", argv=argv)
        verdicts += [judge_driver(driver["name"], driver["probes"]) for driver in examined]
    return DriverCheck(verdicts)

"""How long we wait."""

from __future__ import annotations

import math
from dataclasses import asdict, dataclass

from tck.model.errors import AdoptionError


@dataclass(frozen=True)
class Timeouts:
    """Seconds. `TCK_TIMEOUT_SCALE` multiplies them all.

    `event` bounds the wait for an event or a new value, `ready` the initialisation, and `call` every other call into
    the provider. `quiet` is how long a scenario watches to see that nothing more happens.
    """

    event: float = 12.0
    ready: float = 30.0
    call: float = 15.0
    quiet: float = 0.2

    def __post_init__(self) -> None:
        for name, seconds in asdict(self).items():
            if isinstance(seconds, bool) or not isinstance(seconds, (int, float)) or not 0 < seconds < math.inf:
                raise AdoptionError(f"Timeouts({name}={seconds!r}) is not a positive number of seconds.")

    def scaled(self, factor: float) -> Timeouts:
        return Timeouts(**{name: seconds * factor for name, seconds in asdict(self).items()})

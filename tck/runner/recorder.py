"""Where a run's results go as they come."""

from __future__ import annotations

from typing import Any, Protocol

from tck.core.observations import Observation
from tck.model.messages import Status


class Recorder(Protocol):
    """A case's steps are the gate, the scenario's own steps and the release, in that order."""

    def start_case(self, pickle_id: str) -> None: ...

    def hold(self) -> None:
        """Keep back what follows, until the case is finished."""

    def discard_held(self) -> None:
        """Go back to where `hold` was called."""

    def start_step(self) -> None: ...

    def describe_scenario(self, facts: Any) -> None: ...

    def observe(self, observation: Observation) -> None: ...

    def finish_step(self, status: Status, message: str | None = None) -> None: ...

    def finish_case(self) -> None: ...

    def flush(self) -> None: ...

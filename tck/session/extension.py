"""`context.tck`: what an adopter's own steps are given."""

from __future__ import annotations

from typing import Any

from tck.core.endpoint import Endpoint
from tck.core.observations import Observation
from tck.worker.session import ScenarioError, Session


class ExtensionContext:
    def __init__(self, session: Session) -> None:
        self._session = session

    @property
    def client(self) -> Any:
        """The SDK's client, bound to the provider under test."""
        return self._live_objects()[0]

    @property
    def provider(self) -> Any:
        return self._live_objects()[1]

    @property
    def endpoint(self) -> Endpoint:
        return self._session.endpoint

    @property
    def last(self) -> Observation | None:
        """The latest evaluation, event or call that one of the suite's steps observed."""
        return self._session.observations[-1] if self._session.observations else None

    def _live_objects(self) -> tuple[Any, Any]:
        objects = self._session.subject.live_objects()
        if objects is None:
            raise ScenarioError(
                "The client and the provider are in the driver's process, out of a step's reach.",
                "Use the suite's own steps, and read context.tck.last.",
            )
        return objects

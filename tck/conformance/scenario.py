"""What a correct provider answers, worked out from the flags that the backend was given."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from tck.core.endpoint import Endpoint
from tck.core.flags import Flag, FlagSet
from tck.core.observations import Context, Evaluation, Observation, Request
from tck.core.values import same, show
from tck.worker.session import ScenarioError, Session

_DEFAULTS: dict[str, Any] = {"string": "fallback", "integer": 7, "float": 7.5, "object": {"fallback": [True]}}


@dataclass(frozen=True)
class Expected:
    value: Any
    error_code: str | None = None
    is_default: bool = False

    def is_met_by(self, evaluation: Evaluation) -> bool:
        if evaluation.raised or (evaluation.error_code or None) != self.error_code:
            return False
        return bool(self.error_code) or (same(evaluation.value, self.value) and not evaluation.error_message)

    def __str__(self) -> str:
        if self.error_code:
            return f"error {self.error_code}"
        return f"{show(self.value)}{' (the code default)' * self.is_default}, with no error"


def expected_for(request: Request, flags: FlagSet) -> Expected:
    if (flag := flags.get(request.flag)) is None:
        return Expected(request.default, "FLAG_NOT_FOUND")
    value = _served(flag, request.context) if flag.enabled else None
    return Expected(request.default, is_default=True) if value is None else Expected(value)


def request_for(flag: Flag, context: Context | None) -> Request:
    """With a default that cannot be taken for the flag's value."""
    default = not _served(flag, context) if flag.type == "boolean" else _DEFAULTS[flag.type]
    return Request(flag.key, flag.type, default, context)


def _served(flag: Flag, context: Context | None) -> Any:
    rule = flag.matching_rule(context.flat()) if context else None
    return flag.variants[rule.variant] if rule else flag.value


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

"""What a correct provider answers, worked out from the flags that the backend was given."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from tck.core.flags import Flag, FlagSet
from tck.core.observations import Context, Evaluation, Request
from tck.core.values import same, show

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

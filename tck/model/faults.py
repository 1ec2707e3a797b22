"""Ways in which a backend can be told to misbehave."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

FaultKind = Literal["status", "stall", "broken-body", "omit-optional", "unknown-fields"]


@dataclass(frozen=True)
class Fault:
    """It applies to every reply to a provider until it is lifted. `status` is the HTTP status of kind "status"."""

    kind: FaultKind
    status: int | None = None

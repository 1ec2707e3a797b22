"""Ways in which a backend can be told to misbehave."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

FaultKind = Literal["status", "stall", "broken-body", "omit-optional", "unknown-fields", "bare-error"]
OptionalMember = Literal["variant", "metadata", "errorDetails", "value"]


@dataclass(frozen=True)
class Fault:
    """It applies to every reply to a provider until it is lifted.

    `status` is the HTTP status of kind "status". With a `member`, "omit-optional" leaves out that one alone. The value
    is left out only when it is the member named, and that tells the provider to use the code default.
    """

    kind: FaultKind
    status: int | None = None
    member: OptionalMember | None = None

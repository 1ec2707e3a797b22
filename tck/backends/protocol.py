"""The constants that the control API's server and clients share, and the faults that can be injected."""

from __future__ import annotations

import importlib.util
from dataclasses import dataclass
from typing import Literal

CONTROL = "control"
OFREP = "ofrep"
HTTP = "http"
FLAGD_PORTS = ("flagd-rpc", "flagd-sync")

DEFAULT_CONFIGURATION = "default"
# The flags that were last sent to /additions/flags.
UPLOADED_CONFIGURATION = "uploaded"
ADDITIONS = ("flags", "fault", "traffic", "received", "malformed", "overtake", "deliveries", "streams", "variations")

# Optional members of the reply to /healthz: the time since the server's latest stall, and how long that one lasted.
STEADY_SECONDS, STALLED_SECONDS = "steadySeconds", "stalledSeconds"
# Faster than anyone polls on purpose, and far slower than a loop with no pause.
HASTY_SECONDS = 0.005
PORTS_LINE = "Listening on "


def has_flagd_extra() -> bool:
    try:
        return all(
            importlib.util.find_spec(name) for name in ("grpc", "openfeature.schemas.protobuf.flagd.evaluation.v2")
        )
    except ImportError:
        return False


FaultKind = Literal[
    "status",
    "stall",
    "overtake",
    "broken-body",
    "empty-body",
    "omit-optional",
    "unknown-fields",
    "bare-error",
    "listed-reasons",
    "malformed-rule",
    "malformed-flag",
    "stream-refused",
    "stream-cut",
    "stream-silent",
    "stream-broken",
    "stream-garbled",
]
# The faults that can be applied without understanding the response.
HTTP_FAULTS: tuple[FaultKind, ...] = ("status", "stall", "broken-body", "empty-body")
# These leave every other response alone.
STREAM_FAULTS: tuple[FaultKind, ...] = (
    "stream-refused",
    "stream-cut",
    "stream-silent",
    "stream-broken",
    "stream-garbled",
)
OptionalMember = Literal["variant", "metadata", "errorDetails", "value"]


@dataclass(frozen=True)
class Deliveries:
    """What a backend has given to providers.

    `served` counts the requests for flags that it understood and the messages that it sent on streams, and `faulty` the
    responses that a fault changed or held back. `refused` describes the latest requests and connections that it did not
    understand. `hasty` counts the requests that came within `HASTY_SECONDS` of the one before, and is None if the
    backend does not. `streams` counts the SSE and WebSocket streams that have been opened. `error_code` is the code
    that the latest "bare-error" had on the wire, where a protocol may have only a more general one.
    """

    served: int
    faulty: int
    refused: tuple[str, ...] = ()
    hasty: int | None = None
    streams: int = 0
    error_code: str | None = None


@dataclass(frozen=True)
class Fault:
    """A fault that applies to every response to a provider, until it is lifted.

    `status` is the HTTP status of kind "status". With a `member`, "omit-optional" leaves out that one alone. The value
    is left out only when it is the member named, and that tells the provider to use the code default.

    A status with `times` is given to only that many requests, and ends the open streams. One that is `dated` has a
    Retry-After that is a date. `code` is the error code of a "bare-error", by default PARSE_ERROR.
    """

    kind: FaultKind
    status: int | None = None
    member: OptionalMember | None = None
    times: int | None = None
    dated: bool = False
    code: str | None = None

    @property
    def is_a_variation(self) -> bool:
        """Whether it needs the addition "variations"."""
        return bool(self.times or self.dated or self.code) or self.kind in ("empty-body", "stream-garbled")

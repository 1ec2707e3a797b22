"""What the server and its clients agree on."""

from __future__ import annotations

import importlib.util

CONTROL = "control"
OFREP = "ofrep"
FLAGD_PORTS = ("flagd-rpc", "flagd-sync")

DEFAULT_CONFIGURATION = "default"
# The flags that were last sent to /additions/flags.
UPLOADED_CONFIGURATION = "uploaded"
ADDITIONS = ("flags", "fault", "traffic")

# An optional member of the reply to /healthz: for how long the server has not stood still.
STEADY_SECONDS = "steadySeconds"
PORTS_LINE = "Listening on "


def has_flagd_extra() -> bool:
    try:
        return all(
            importlib.util.find_spec(name) for name in ("grpc", "openfeature.schemas.protobuf.flagd.evaluation.v2")
        )
    except ImportError:
        return False

"""Our own server, in a process of its own."""

from __future__ import annotations

import importlib
import json
import sys
import time
from collections.abc import Mapping

from tck.backends.child import Child, ProcessTestbed
from tck.backends.client import ControlClient
from tck.backends.protocol import CONTROL, PORTS_LINE
from tck.backends.testbed import TestbedBackend

DESCRIPTION = "provider-tck's embedded server (not flagd or any vendor's server)"
_POLL_SECONDS = 0.005
# Tracing that is meant for the provider would flood the log in which the server names its ports.
_QUIET = {"GRPC_TRACE": "", "GRPC_VERBOSITY": "ERROR"}


class Embedded(TestbedBackend):
    """Serves OFREP on the port "ofrep" and, with the flagd extra, flagd's protocols on "flagd-rpc" and "flagd-sync".

    The report always says that the backend was ours. A `description` is put before that.
    """

    def __init__(
        self,
        *,
        startup_timeout: float = 60,
        description: str | None = None,
        missing_flags: Mapping[str, str] | None = None,
    ) -> None:
        description = f"{description}, on {DESCRIPTION}" if description else DESCRIPTION
        super().__init__(
            _EmbeddedTestbed(), startup_timeout=startup_timeout, description=description, missing_flags=missing_flags
        )


class _EmbeddedTestbed(ProcessTestbed):
    def _launch(self, deadline: float) -> None:
        # -P keeps a folder of the user's that is called "tck" from standing in for us.
        self.child = child = Child([sys.executable, "-P", "-m", "tck.backends.server"], None, _QUIET)
        importlib.import_module("httpx")  # While the server does its own imports.
        while not (ports := _announced_ports(child.tail())):
            if child.wait(_POLL_SECONDS) is not None:
                raise self.failure("ended before it was ready")
            if time.monotonic() > deadline:
                raise self.not_ready("it named no ports")
        self._client = ControlClient(f"http://{self.backend.host}:{ports.pop(CONTROL)}")
        self.ports = dict(ports.items())


def _announced_ports(log: str) -> dict[str, int]:
    for line in log.splitlines():
        if line.startswith(PORTS_LINE) and line.endswith("}"):
            return dict(json.loads(line.removeprefix(PORTS_LINE)))
    return {}

"""A testbed that is already running."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping

from tck.backends.client import ControlClient, NoAnswer
from tck.backends.network import checked_ports
from tck.backends.protocol import DEFAULT_CONFIGURATION
from tck.backends.testbed import Testbed, TestbedBackend
from tck.core.endpoint import PortKey

_HANDBACK_SECONDS = 10


class Http(TestbedBackend):
    """`ports` names the ports that providers connect to, on the control URL's host. `headers` go to the control API.

    After a run the testbed is left running its configuration, with no outage or fault.
    """

    def __init__(
        self,
        control_url: str,
        ports: Mapping[PortKey, int] | None = None,
        headers: Mapping[str, str] | None = None,
        *,
        backend_configuration: str = DEFAULT_CONFIGURATION,
        startup_timeout: float = 60,
        description: str | None = None,
        missing_flags: Mapping[str, str] | None = None,
    ) -> None:
        client = ControlClient(control_url, headers)
        super().__init__(
            _RunningTestbed(client, checked_ports({} if ports is None else ports)),
            backend_configuration=backend_configuration,
            startup_timeout=startup_timeout,
            description=description,
            missing_flags=missing_flags,
        )
        self.host = client.host


class _RunningTestbed(Testbed):
    def __init__(self, client: ControlClient, ports: dict[PortKey, int]) -> None:
        super().__init__()
        self._client, self.ports, self.exclusive_key = client, ports, client.key

    def _end(self) -> None:
        if self._has_failed or not (self._is_stopped or self._fault or self._has_uploaded or self._is_changed):
            return
        with contextlib.suppress(NoAnswer):  # The results are in, whatever the testbed does now.
            if self._fault:
                self.api.call("DELETE", "/additions/fault", self.limit(_HANDBACK_SECONDS))
            self.api.call("POST", "/start", self.limit(_HANDBACK_SECONDS), config=self.backend.backend_configuration)
        self._fault, self._wanted, self._is_stopped, self._has_uploaded = None, self._seeded, False, False

"""A testbed that is already running."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping

from tck.backends.client import ControlClient, NoAnswer
from tck.backends.ports import checked_ports
from tck.backends.protocol import DEFAULT_CONFIGURATION
from tck.backends.testbed import Testbed
from tck.model.endpoint import PortKey

_HANDBACK_SECONDS = 10


class Http(Testbed):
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
        super().__init__(
            backend_configuration=backend_configuration,
            startup_timeout=startup_timeout,
            description=description,
            missing_flags=missing_flags,
        )
        self._client = ControlClient(control_url, headers)
        self._ports = checked_ports({} if ports is None else ports)
        self._exclusive_key = self._client.key
        self.host = self._client.host

    def _end(self) -> None:
        if self._has_failed or not (self._is_stopped or self._fault or self._has_uploaded or self._is_changed):
            return
        with contextlib.suppress(NoAnswer):  # The results are in, whatever the testbed does now.
            if self._fault:
                self._api.call("DELETE", "/additions/fault", self._limit(_HANDBACK_SECONDS))
            self._api.call("POST", "/start", self._limit(_HANDBACK_SECONDS), config=self.backend_configuration)
        self._fault, self._wanted, self._is_stopped, self._has_uploaded = None, self._seeded, False, False

"""HttpStub: serves a vendor's HTTP API from one function."""

from __future__ import annotations

import contextlib
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from tck.backends.client import ControlClient
from tck.backends.protocol import CONTROL, HTTP
from tck.backends.stub_messages import STUBS_FAULT, Render, StubRequest, check_function
from tck.backends.stub_process import StubProcess
from tck.backends.testbed import Testbed, TestbedBackend
from tck.core.capabilities import Need
from tck.core.errors import AdoptionError, SetupError
from tck.core.flags import FlagSet
from tck.core.version import VERSION
from tck.files.temporary import command_folder

_STUB = "a stub of an HTTP API, written for this adoption (not any vendor's server)"


class HttpStub(TestbedBackend):
    """Answers each request on the port "http" with `render(flags, request)`, and adds outages and faults.

    `render` returns a dict or list (sent as JSON), a str, bytes, a Stream, None (404), or a tuple: (body, status) or
    (body, status, headers). It is called for one request at a time, in a fork of this process. An exception in it is a
    set-up error. With `tls`, the port serves HTTPS, and `endpoint.ca_file` is the certificate to trust.

    The report always says that the backend was a stub. A `description` is put before that.
    """

    version = f"provider-tck {VERSION}"

    def __init__(
        self,
        render: Render,
        *,
        tls: bool = False,
        description: str | None = None,
        missing_flags: Mapping[str, str] | None = None,
    ) -> None:
        hint = "Write HttpStub(lambda flags, request: {key: flag.value for key, flag in flags.items()})."
        check_function(render, "HttpStub", "the flags and the request", hint)
        if not isinstance(tls, bool):
            raise AdoptionError("HttpStub's tls= takes True or False.", "The stub makes its own certificate.")
        self._tck_stub = _StubTestbed(render, tls)
        description = f"{description}, as {_STUB}" if description else _STUB
        super().__init__(self._tck_stub, description=description, missing_flags=missing_flags)

    @property
    def requests(self) -> Sequence[StubRequest]:
        """The providers' requests since the scenario began, oldest first. Only the latest thousand are kept."""
        return self._tck_stub.requests()


class _StubTestbed(Testbed):
    def __init__(self, render: Render, tls: bool) -> None:
        super().__init__()
        self._render, self._tls = render, tls
        self._process: StubProcess | None = None
        self._cleanups = contextlib.ExitStack()

    def requests(self) -> list[StubRequest]:
        return self._process.requests() if self._process else []

    def _launch(self, deadline: float) -> None:
        host = self.backend.host
        self._process = StubProcess(self._render, self.backend.missing_flags, host, self._tls)
        self._cleanups.callback(self._process.close)
        if (started := self._process.await_start(deadline)) is None:
            raise self.not_ready("it named no ports")
        ports, certificate = started
        self._client = ControlClient(f"http://{host}:{ports[CONTROL]}")
        self.ports = {HTTP: ports[HTTP]}
        if certificate:
            folder = self._cleanups.enter_context(tempfile.TemporaryDirectory(dir=command_folder()))
            (file := Path(folder, "ca.pem")).write_bytes(certificate)
            self.ca_file = str(file)

    def _end(self) -> None:
        self._cleanups.close()

    def _how_it_ended(self, wait: float = 0) -> str | None:
        return "has exited or frozen" if self._process and self._process.is_lost else None

    def open(self, backend: TestbedBackend) -> None:
        super().open(backend)
        self.health_check = None  # It would send `render` a request of ours. /healthz is served by the same thread.

    def seed(self, flags: FlagSet) -> None:
        self._raise_if_render_failed()
        super().seed(flags)
        if self._process:
            self._process.forget_requests()

    def close(self) -> None:
        try:
            self._raise_if_render_failed()
        finally:
            super().close()

    def abilities(self, *, opened: bool) -> set[Need]:
        return super().abilities(opened=opened) - {Need.FIELDS, Need.MALFORMED}

    def failure(self, what: str, hint: str = STUBS_FAULT) -> SetupError:
        return (self._process.render_error() if self._process else None) or super().failure(what, hint)

    def _log_tail(self) -> str:
        return "\n".join(map(str, self.requests()[-5:]))

    def _raise_if_render_failed(self) -> None:
        """Raises render's error, since a scenario that expects an error may have passed on the resulting 500."""
        if self._process and (error := self._process.render_error()):
            raise error

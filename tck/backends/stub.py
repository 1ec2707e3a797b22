"""HttpStub: serves a vendor's HTTP API from one function."""

from __future__ import annotations

import inspect
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from tck.backends.client import ControlClient
from tck.backends.protocol import CONTROL
from tck.backends.stub_messages import STUBS_FAULT, Render, StubRequest
from tck.backends.testbed import Testbed, TestbedBackend
from tck.core.capabilities import Need
from tck.core.errors import AdoptionError, SetupError
from tck.core.flags import FlagSet
from tck.core.version import VERSION

if TYPE_CHECKING:
    from tck.backends.server.stub import StubServer

_STUB = "a stub of an HTTP API, written for this adoption (not any vendor's server)"


class HttpStub(TestbedBackend):
    """Answers each request on the port "http" with `render(flags, request)`, and adds outages and faults.

    `render` returns a dict or list (sent as JSON), a str, bytes, None (404), or a tuple: (body, status) or
    (body, status, headers). It is called for one request at a time. An exception in it is a set-up error.

    The report always says that the backend was a stub. A `description` is put before that.
    """

    version = f"provider-tck {VERSION}"

    def __init__(
        self, render: Render, *, description: str | None = None, missing_flags: Mapping[str, str] | None = None
    ) -> None:
        self._tck_stub = _StubTestbed(_checked(render))
        description = f"{description}, as {_STUB}" if description else _STUB
        super().__init__(self._tck_stub, description=description, missing_flags=missing_flags)

    @property
    def requests(self) -> Sequence[StubRequest]:
        """The providers' requests since the scenario began, oldest first. Only the latest thousand are kept."""
        return self._tck_stub.server.requests.copy() if self._tck_stub.server else []


def _checked(render: Render) -> Render:
    hint = "Write HttpStub(lambda flags, request: {key: flag.value for key, flag in flags.items()})."
    if not callable(render):
        raise AdoptionError(f"HttpStub takes a function, and was given a {type(render).__name__}.", hint)
    if inspect.iscoroutinefunction(render):
        raise AdoptionError("HttpStub takes an ordinary function, not an async one.")
    try:
        inspect.signature(render).bind(None, None)
    except TypeError:
        raise AdoptionError("HttpStub's function must take two arguments, the flags and the request.", hint) from None
    except ValueError:
        pass  # Some built-in functions have no signature.
    return render


class _StubTestbed(Testbed):
    """Runs the server on a thread of this process, since a lambda or a closure cannot be sent to another."""

    def __init__(self, render: Render) -> None:
        super().__init__()
        self._render = render
        self.server: StubServer | None = None

    def _launch(self, deadline: float) -> None:
        from tck.backends.server.stub import StubServer  # noqa: PLC0415 (a provider's own Python has no aiohttp)

        missing = self.backend.missing_flags  # `tck backend check` serves the canonical flags whole.
        self.server = StubServer(lambda flags, request: self._render(flags.without(missing), request))
        ports = self.server.start(self.backend.host)
        self._client = ControlClient(f"http://{self.backend.host}:{ports.pop(CONTROL)}")
        self.ports = dict(ports.items())

    def _end(self) -> None:
        if self.server:
            self.server.stop()

    def open(self, backend: TestbedBackend) -> None:
        super().open(backend)
        self.health_check = None  # It would send `render` a request of ours. /healthz is served by the same thread.

    def seed(self, flags: FlagSet) -> None:
        self._raise_if_render_failed()
        super().seed(flags)
        if self.server:
            self.server.requests.clear()

    def close(self) -> None:
        super().close()
        self._raise_if_render_failed()

    def abilities(self, *, opened: bool) -> set[Need]:
        return super().abilities(opened=opened) - {Need.FIELDS, Need.MALFORMED}

    def failure(self, what: str, hint: str = STUBS_FAULT) -> SetupError:
        return (self.server.render_error if self.server else None) or super().failure(what, hint)

    def _log_tail(self) -> str:
        return "\n".join(map(str, self.server.requests.copy()[-5:])) if self.server else ""

    def _raise_if_render_failed(self) -> None:
        """Raises render's error, since a scenario that expects an error may have passed on the resulting 500."""
        if self.server and self.server.render_error:
            raise self.server.render_error

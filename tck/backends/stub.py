"""HttpStub: a vendor's HTTP API made from one function. What that function is given, and what it may return."""

from __future__ import annotations

import inspect
import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from tck.backends.client import ControlClient
from tck.backends.protocol import CONTROL
from tck.backends.testbed import Testbed, TestbedBackend
from tck.core.capabilities import Need
from tck.core.errors import AdoptionError, SetupError
from tck.core.flags import FlagSet
from tck.core.version import VERSION

if TYPE_CHECKING:
    from tck.backends.server.stub import StubServer

_STUB = "a stub of an HTTP API, written for this adoption (not any vendor's server)"
_REPLIES = "Return a dict, list, str, bytes or None, or a tuple: (body, status) or (body, status, headers)."
_HEADER = re.compile(r"[\w!#$%&'*+.^`|~-]+\n[\t -~]*", re.ASCII)
# They describe the bytes on the wire, which the server chooses.
_FRAMING = ("content-length", "transfer-encoding")


@dataclass(frozen=True)
class StubRequest:
    """A provider's request. `path` and `query` are percent-decoded, and the names in `headers` match in any case."""

    method: str
    path: str
    query: Mapping[str, str]
    headers: Mapping[str, str]
    body: bytes

    def json(self) -> Any:
        """The body, parsed. None if there is none."""
        return json.loads(self.body) if self.body.strip() else None

    def __str__(self) -> str:
        return f"{self.method} {ascii(self.path)[1:-1]}"


Render = Callable[[FlagSet, StubRequest], object]


@dataclass(frozen=True)
class StubReply:
    """The names in `headers` are in lower case."""

    status: int
    headers: Mapping[str, str]
    body: bytes

    @classmethod
    def of(cls, returned: object) -> StubReply:
        """Raises ValueError with words that complete "render returned …"."""
        match returned:
            case None:
                return cls(404, {}, b"")
            case tuple((body, int(status))):
                headers: Mapping[Any, Any] = {}
            case tuple((body, int(status), Mapping() as headers)):
                pass
            case tuple():
                raise ValueError(f"a tuple of {', '.join(type(part).__name__ for part in returned) or 'nothing'}")
            case _:
                body, status, headers = returned, 200, {}
        if not 200 <= status <= 599:
            raise ValueError(f"the status {status}, which is not from 200 to 599")
        if odd := [name for name, value in headers.items() if not _HEADER.fullmatch(f"{name}\n{value}")]:
            raise ValueError(f"the header {odd[0]!r}, whose name or value HTTP does not allow")
        content, content_type = _encoded(body)
        given = {str(name).lower(): str(value) for name, value in headers.items() if str(name).lower() not in _FRAMING}
        return cls(status, {"content-type": content_type} | given, content)


def _encoded(body: object) -> tuple[bytes, str]:
    try:
        if isinstance(body, (dict, list)):
            return json.dumps(body, allow_nan=False).encode(), "application/json"
        if isinstance(body, (str, type(None))):
            return (body or "").encode(), "text/plain; charset=utf-8"
    except (TypeError, ValueError, RecursionError) as error:
        raise ValueError(f"a {type(body).__name__} that cannot be sent ({error})") from None
    if isinstance(body, bytes):
        return body, "application/octet-stream"
    raise ValueError(f"a body of type {type(body).__name__}")


def unusable_reply(request: StubRequest, error: ValueError) -> SetupError:
    return SetupError(f"For {request}, HttpStub's render returned {error}.", _REPLIES)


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
        """What providers have asked since the scenario began, oldest first: the latest thousand at most."""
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
        pass  # It has no signature to ask.
    return render


class _StubTestbed(Testbed):
    """The server is a thread of this process, since a lambda or a closure cannot be sent to another."""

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
        self.health_check = None  # It would put a request of ours to `render`. /healthz comes from the same thread.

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

    def failure(self, what: str, hint: str = "This is the stub's fault, not the provider's.") -> SetupError:
        return (self.server.render_error if self.server else None) or super().failure(what, hint)

    def _log_tail(self) -> str:
        return "\n".join(map(str, self.server.requests.copy()[-5:])) if self.server else ""

    def _raise_if_render_failed(self) -> None:
        """A scenario that expects an error may have passed on the 500 that the provider got."""
        if self.server and self.server.render_error:
            raise self.server.render_error

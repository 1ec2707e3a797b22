"""The request that an HttpStub's function is given, and the responses that it may return."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from tck.core.errors import SetupError
from tck.core.flags import FlagSet

STUBS_FAULT = "This is the stub's fault, not the provider's."
_REPLIES = "Return a dict, list, str, bytes or None, or a tuple: (body, status) or (body, status, headers)."
_HEADER = re.compile(r"[\w!#$%&'*+.^`|~-]+\n[\t -~]*", re.ASCII)
# The server sets these headers itself.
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
    """An HTTP response. The names in `headers` are in lower case."""

    status: int
    headers: Mapping[str, str]
    body: bytes

    @classmethod
    def of(cls, returned: object) -> StubReply:
        """Converts what render returned. A ValueError's text completes "render returned …"."""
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

"""The request that an HttpStub's function is given, and the responses that it may return."""

from __future__ import annotations

import inspect
import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tck.core.errors import AdoptionError
from tck.core.flags import FlagSet

STUBS_FAULT = "This is the stub's fault, not the provider's."
REPLIES = "Return a dict, list, str, bytes, Stream or None, or a tuple: (body, status) or (body, status, headers)."
MESSAGES = "Return a list. A message is text, bytes or a JSON value, or for SSE a pair (event, data)."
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
class Stream:
    """A response that stays open: server-sent events (SSE), or a WebSocket if the request asks for one.

    `messages(flags, changed)` returns the list to send. At the opening `changed` is None, and after a change it has the
    keys of the flags that were added, changed or deleted. A message is text, bytes or a JSON value, or for SSE a pair
    (event, data).
    """

    messages: Callable[[FlagSet, list[str] | None], Sequence[object]]

    def __post_init__(self) -> None:
        hint = "Write Stream(lambda flags, changed: [flags.to_flagd()])."
        check_function(self.messages, "Stream", "the flags and the changed keys", hint)


def check_function(function: object, owner: str, arguments: str, hint: str) -> None:
    """Raises AdoptionError unless it is an ordinary function of two arguments."""
    if not callable(function):
        raise AdoptionError(f"{owner} takes a function, and was given a {type(function).__name__}.", hint)
    if inspect.iscoroutinefunction(function):
        raise AdoptionError(f"{owner} takes an ordinary function, not an async one.")
    try:
        inspect.signature(function).bind(None, None)
    except TypeError:
        raise AdoptionError(f"{owner}'s function must take two arguments, {arguments}.", hint) from None
    except ValueError:
        pass  # Some built-in functions have no signature.


@dataclass(frozen=True)
class StreamMessage:
    """One message. Only SSE has an `event`, and only a WebSocket tells text from bytes."""

    data: bytes | str
    event: str | None = None

    @classmethod
    def all_of(cls, returned: object, *, is_websocket: bool) -> list[StreamMessage]:
        """Converts what a Stream's function returned. A ValueError's text completes "it returned …"."""
        if not isinstance(returned, list):
            raise ValueError(f"a {type(returned).__name__} in place of a list")
        return [cls._of(message, is_websocket) for message in returned]

    @classmethod
    def _of(cls, message: object, is_websocket: bool) -> StreamMessage:
        event: str | None
        match message:
            case tuple() if is_websocket:
                raise ValueError("a tuple for a WebSocket, whose messages have no event")
            case tuple((str(event), data)) if event.isprintable():
                pass
            case tuple():
                raise ValueError("a tuple that is not an event's name, on one line, and its data")
            case _:
                event, data = None, message
        if not isinstance(data, bytes):
            data = _utf8(data, is_json=not isinstance(data, str)).decode()
        return cls(data, event)


@dataclass(frozen=True)
class StubReply:
    """An HTTP response. The names in `headers` are in lower case."""

    status: int
    headers: Mapping[str, str]
    body: bytes | Stream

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
        given = {str(name).lower(): str(value) for name, value in headers.items() if str(name).lower() not in _FRAMING}
        if isinstance(body, Stream):
            if status != 200:
                raise ValueError(f"a Stream with the status {status}, which must be 200")
            return cls(status, given, body)
        content, content_type = _encoded(body)
        return cls(status, {"content-type": content_type} | given, content)


def _encoded(body: object) -> tuple[bytes, str]:
    if isinstance(body, (dict, list)):
        return _utf8(body, is_json=True), "application/json"
    if isinstance(body, (str, type(None))):
        return _utf8(body or "", is_json=False), "text/plain; charset=utf-8"
    if isinstance(body, bytes):
        return body, "application/octet-stream"
    raise ValueError(f"a body of type {type(body).__name__}")


def _utf8(value: Any, *, is_json: bool) -> bytes:
    try:
        return (json.dumps(value, allow_nan=False) if is_json else str(value)).encode()
    except (TypeError, ValueError, RecursionError) as error:
        raise ValueError(f"a {type(value).__name__} that cannot be sent ({error})") from None

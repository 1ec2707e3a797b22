"""Requests and replies. A driver that breaks the protocol is a set-up error, never a provider's fault."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from tck.core.errors import Hang, ProviderFault, SetupError
from tck.core.values import show
from tck.subjects.driver.process import MAX_LINE_BYTES, DriverProcess, Launch

T = TypeVar("T")

# The trip is not the provider's time, and a driver that keeps time itself gets to say so first.
_GRACE_SECONDS = 1.0
_KINDS = {"result", "error", "fault", "hang", "progress"}


class BrokenProtocol(SetupError):
    """`summary` says what was wrong, without naming the driver."""

    def __init__(self, name: str, op: str, cause: str, stderr: str) -> None:
        hint = "Its stdout is for replies alone, and all else belongs on stderr. `tck driver check` tries each request."
        super().__init__(f'{name} broke the protocol in its reply to "{op}": {cause}.', hint, stderr or None)
        self.summary = f'In its reply to "{op}", {cause}.'


class Conversation:
    def __init__(self, launch: Launch) -> None:
        self.process = DriverProcess(launch)
        self._launch = launch
        self._id = 0
        self._is_waiting = False

    def ask(self, op: str, arguments: Mapping[str, Any], read: Callable[[Any], T], seconds: float, what: str) -> T:
        """The result as `read` makes it, which raises ValueError for a malformed one.

        Raises what the driver reports (SetupError, ProviderFault, or a Hang of `what`), BrokenProtocol, or DriverLost.
        """
        self._id += 1
        request = {"id": self._id, "op": op, **arguments}
        self.process.send(json.dumps(request, separators=(",", ":"), allow_nan=False).encode() + b"\n")
        try:
            reply = self._reply(seconds + _GRACE_SECONDS, len(arguments.get("requests", ())))
            if "result" in reply:
                return read(reply["result"])
            problem = _problem(reply, what, seconds)
        except (ValueError, RecursionError) as error:
            self.process.kill()
            cause = "it is nested too deeply" if isinstance(error, RecursionError) else str(error)
            raise BrokenProtocol(self._launch.name, op, cause, self.process.stderr()) from None
        raise problem

    def close(self) -> None:
        """A driver in the middle of a request may be hanging, so it gets no time to leave by itself."""
        if self._is_waiting:
            self.process.kill()
        self.process.close()

    def _reply(self, seconds: float, evaluations: int) -> dict[str, Any]:
        deadline = time.monotonic() + seconds * (evaluations + 1)
        self._is_waiting = True
        try:
            while "progress" in (reply := self._parsed(self.process.receive(seconds))):
                if not evaluations:
                    raise ValueError('only "evaluate" may report progress')
                if time.monotonic() > deadline:
                    raise ValueError("it reports progress for longer than all the evaluations may take")
            return reply
        finally:
            self._is_waiting = False

    def _parsed(self, line: bytes) -> dict[str, Any]:
        if len(line) >= MAX_LINE_BYTES:
            raise ValueError(f"a line is longer than the limit of {MAX_LINE_BYTES >> 20} MiB")
        try:
            reply = json.loads(line.decode(), parse_constant=_refuse_constant)
        except ValueError:
            raise ValueError(f"this line is not JSON: {self._excerpt(line)}") from None
        if not isinstance(reply, dict) or len(reply.keys() & _KINDS) != 1:
            raise ValueError(f"this line is not a reply: {self._excerpt(line)}")
        if type(reply.get("id")) is not int or reply["id"] != self._id:
            raise ValueError(f'its "id" is {show(reply.get("id"), 40)}, and the request\'s was {self._id}')
        return reply

    def _excerpt(self, line: bytes) -> str:
        return show(self._launch.scrub(line.decode(errors="replace").rstrip("\r\n")))


def _problem(reply: dict[str, Any], what: str, seconds: float) -> Exception:
    match reply:
        case {"hang": True}:
            return Hang(what, seconds)
        case {"fault": str(message)} if message:
            return ProviderFault(message)
        case {"error": {"message": str(message), **rest}} if message:
            hint, detail = (text if isinstance(text := rest.get(name), str) else None for name in ("hint", "detail"))
            return SetupError(message, hint, detail)
    raise ValueError(f'its "{min(reply.keys() & _KINDS)}" is malformed')


def _refuse_constant(name: str) -> None:
    raise ValueError(name)

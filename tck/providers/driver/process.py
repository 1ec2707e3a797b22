"""Sends requests to one driver process, and checks the form of its replies. Every wait has a timeout."""

from __future__ import annotations

import contextlib
import json
import re
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from tck.core.errors import CallFailed, Hang, Limit, OutOfReach, ProviderFault, SetupError
from tck.core.redaction import shortened
from tck.core.values import show
from tck.files.logs import ending
from tck.providers.driver.features import missing_features, require_features
from tck.providers.driver.launch import Launch
from tck.providers.driver.plain import plain_request, tagged_result
from tck.providers.driver.protocol import CALLS, MAX_LINE_BYTES, PROMPT_LINES, Handshake
from tck.worker.debugger import CLOCK, DEBUGGER, now
from tck.worker.supervision import SupervisedProcess

T = TypeVar("T")

_POLL_SECONDS = 0.25  # The longest that a driver's death goes unnoticed, if a child of its own holds its output open.
_EXIT_SECONDS = 5  # The protocol asks a driver to exit at once. This leaves room for a busy machine.
# Added to each timeout, for the round trip, and so that a driver with timers of its own can report the hang first.
_GRACE_SECONDS = 1.0
_KINDS = {"result", "error", "fault", "cannot", "hang", "progress"}
# The protocol's line that names the provider that crashed.
_CRASH_LINE = re.compile(r"provider-tck: provider (\d{1,9}) crashed$", re.MULTILINE)
# Go cannot catch a goroutine's panic. The traceback starts with that goroutine, labelled with its provider's number.
_GO_CRASH = re.compile(
    r'^(?:panic|fatal error): .*\n(?:(?!goroutine \d).*\n){0,50}goroutine \d.*"provider-tck": "(\d{1,9})"', re.MULTILINE
)


class DriverLost(Exception):
    """The driver exited, or was killed after a timeout (`silent`). `how` is a phrase such as "closed its output".

    `provider` is the number of the provider that crashed, counted from 1, if the driver named it.
    """

    def __init__(self, how: str, stderr: str, *, silent: bool = False, provider: int | None = None) -> None:
        super().__init__(how)
        self.how, self.stderr, self.silent, self.provider = how, stderr, silent, provider


class BrokenProtocol(SetupError):
    """The driver sent a reply that the protocol does not allow. `summary` says so without naming the driver."""

    def __init__(self, name: str, op: str, cause: str, stderr: str) -> None:
        hint = "Its stdout is for replies alone, and all else belongs on stderr. `tck driver check` tries each request."
        super().__init__(f'{name} broke the protocol in its reply to "{op}": {cause}.', hint, stderr or None)
        self.summary = f'In its reply to "{op}", {cause}.'


class DriverProcess:
    """One running driver. It stays in the worker's process group, which is killed however a run ends."""

    def __init__(self, launch: Launch) -> None:
        self._launch = launch
        self._id = 0
        self.handshake: Handshake | None = None
        self._is_waiting = False
        self._prompt = contextlib.ExitStack()
        # Whether the process has ended and a caller has been told so.
        self.is_loss_known = False
        # The scenario of each provider that it was asked to build.
        self.scenarios: list[str] = []
        terminal = DEBUGGER.terminal if launch.can_debug and DEBUGGER.terminal else ()
        try:
            self._process = SupervisedProcess(
                launch.argv,
                env={**launch.env, **({"TCK_TERMINAL": " ".join(map(str, terminal))} if terminal else {})},
                cwd=launch.cwd,
                pass_fds=terminal,
                pipes_variable="TCK_DRIVER_PIPES" if launch.has_own_pipes else None,
                echo=True,  # `--show-output` prints the worker's stderr.
                intercept=self._follow_prompt,
                max_line=MAX_LINE_BYTES,
            )
        except OSError as error:
            raise SetupError(f"{launch.name} cannot be started: {launch.argv[0]}: {error.strerror}.") from None

    @property
    def is_running(self) -> bool:
        return self._process.is_running

    @property
    def _features(self) -> frozenset[str]:
        return self.handshake.features if self.handshake else frozenset()

    @property
    def pid(self) -> int:
        return self._process.pid

    def ask(self, op: str, arguments: Mapping[str, Any], read: Callable[[Any], T], seconds: float, what: str) -> T:
        """Sends a request, and returns `read(result)`. `read` raises ValueError for a malformed result.

        Raises MissingFeatures if the request uses a feature that the driver lacks. Otherwise it raises what the driver
        reports (SetupError, ProviderFault, or a Hang of `what`), BrokenProtocol, or DriverLost.
        """
        if op != "hello":
            require_features(op, arguments, self._features)
        if op == "hello" or "tagged" in self._features:
            result = self.probe(op, arguments, read, seconds, what)
        else:
            sent = plain_request(arguments)
            result = self.probe(op, sent, lambda plain: read(tagged_result(op, sent, plain)), seconds, what)
        if isinstance(result, Handshake):  # The greeting can be checked only against its own reply.
            self.handshake = result
            require_features(op, arguments, self._features)
            if "tagged" not in self._features and json.dumps(plain_request(arguments)) != json.dumps(arguments):
                raise missing_features(["tagged"])
        return result

    def probe(self, op: str, arguments: Mapping[str, Any], read: Callable[[Any], T], seconds: float, what: str) -> T:
        """Like `ask`, without the check of features. `tck driver check` sends unknown requests and members with it."""
        self._id += 1
        request = {"id": self._id, "op": op, **arguments}
        began = now()
        self._process.send(json.dumps(request, separators=(",", ":"), allow_nan=False).encode() + b"\n")
        try:
            reply = self._reply(seconds + _GRACE_SECONDS, len(arguments.get("requests", ())))
            if "result" in reply:
                return read(_timed(reply["result"], now() - began) if op in CALLS else reply["result"])
            problem = _problem(reply, what, seconds)
        except (ValueError, RecursionError) as error:
            cause = "it is nested too deeply" if isinstance(error, RecursionError) else str(error)
            raise BrokenProtocol(self._launch.name, op, cause, self._kill()) from None
        raise problem

    def loss(self) -> DriverLost:
        """Describes how the driver ended. One that has only closed its output is killed."""
        status = self._process.wait(_EXIT_SECONDS)
        stderr, log = self._kill(), self._process.output(whole=True)
        named = _CRASH_LINE.findall(log) or _GO_CRASH.findall(log)
        how = "closed its output" if status is None else ending(status)
        return DriverLost(how, stderr, provider=int(named[-1]) if named else None)

    def close(self) -> bool:
        """Ends the driver, and returns whether it exited by itself. In the middle of a request it is killed at once."""
        return self._process.close(0 if self._is_waiting else _EXIT_SECONDS)

    def _kill(self) -> str:
        """Kills the driver, and returns the last lines of its stderr, redacted."""
        self.is_loss_known = True
        self._process.kill()
        return self._launch.redact(self._process.output()).strip("\n")

    def _reply(self, seconds: float, evaluations: int) -> dict[str, Any]:
        deadline = now() + seconds * (evaluations + 1)
        self._is_waiting = True
        try:
            while "progress" in (reply := self._parsed(self._next_line(seconds))):
                if not evaluations:
                    raise ValueError('only "evaluate" may report progress')
                if now() > deadline:
                    raise ValueError("it reports progress for longer than all the evaluations may take")
            return reply
        finally:
            self._is_waiting = False

    def _next_line(self, seconds: float) -> bytes:
        deadline = now() + seconds
        while (line := self._process.receive(min(_POLL_SECONDS, deadline - now()))) is None:
            if now() >= deadline and self.is_running:
                raise DriverLost("did not answer in time", self._kill(), silent=True)
        if not line:
            raise self.loss()
        return line

    def _follow_prompt(self, line: bytes) -> bool:
        """Stops our clock while the Python driver's debugger has a prompt open."""
        if not self._launch.can_debug or line not in (*PROMPT_LINES.values(), b""):
            return False
        if line == PROMPT_LINES[True]:
            DEBUGGER.was_used = True
            self._prompt.enter_context(CLOCK.stopped())
        else:
            self._prompt.close()
        return True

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
        return show(self._launch.redact(line.decode(errors="replace").rstrip("\r\n")))


def _timed(call: Any, seconds: float) -> Any:
    """Gives a call the time of its round trip, unless the driver has timed it. Null is a call that returned."""
    return {"seconds": seconds} | (call or {}) if isinstance(call, (dict, type(None))) else call


def _problem(reply: dict[str, Any], what: str, seconds: float) -> Exception:
    match reply:
        case {"hang": True}:
            return Hang(what, seconds)
        case {"cannot": str(thing)} if thing:
            return OutOfReach(Limit.SDK, f"The SDK has no way to express {shortened(thing, 200)}.")
        case {"fault": str(message)} if message:
            return ProviderFault(message)
        case {"error": {"message": str(message), **rest}} if message:
            hint, detail = (text if isinstance(text := rest.get(name), str) else None for name in ("hint", "detail"))
            return CallFailed(message, hint, detail)
    raise ValueError(f'its "{min(reply.keys() & _KINDS)}" is malformed')


def _refuse_constant(name: str) -> None:
    raise ValueError(name)

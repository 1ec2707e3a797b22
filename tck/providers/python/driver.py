"""The driver behind `Driver.python`. As in a worker, the provider's calls run on the main thread."""

from __future__ import annotations

import atexit
import contextlib
import inspect
import json
import os
import queue
import threading
import time
import traceback
from collections.abc import Callable
from types import ModuleType
from typing import IO, Any, NoReturn

from tck.core.adoption import Timeouts
from tck.core.errors import AdoptionError, Hang, ProviderFault, SetupError, suggest, users_traceback
from tck.core.observations import Call, Evaluation, Request
from tck.core.targets import import_source
from tck.core.values import decode, encode
from tck.providers import surroundings
from tck.providers.driver import protocol
from tck.providers.harness import LEFTOVERS, LateCrash
from tck.providers.python.factory import checked_factory
from tck.providers.python.harness import PythonHarness
from tck.providers.python.ownership import OVERLOOKED
from tck.worker.debugger import CLOCK, DEBUGGER
from tck.worker.watchdog import Watchdog

Message = dict[str, Any]

_FEATURES = """
events status metadata version shutdown initialize echo baseContext direct minimal async together tamper watch hooks
track leaks batch tagged altered dateRules swap blockers endLoop holdsLoop debug hold caFile
"""
_CALL_MEMBERS = ("result", "raised", "errorCode")
_PROGRESS_SECONDS = 0.25  # The protocol's interval.
_EXIT_HANDLERS_SECONDS = 3  # Enough for coverage to write its data.


class _Operations:
    """Handles each request of the protocol."""

    def __init__(self, module: ModuleType, source: str, function: str, hello: Message, watchdog: Watchdog) -> None:
        functions = {name: member for name, member in vars(module).items() if callable(member)}
        if not hasattr(module, function):
            raise AdoptionError(f"{source} has no function {function}.{suggest(function, functions)}")
        self._exports = {name: functions[name] for name in protocol.EXPORTS if name in functions}
        self._watchdog, self._timeouts = watchdog, Timeouts(**hello["timeouts"])
        unavailable = self._exports.get("unavailable")
        self._harness = PythonHarness(
            checked_factory("provider", getattr(module, function)),
            None if unavailable is None else checked_factory("unavailable", unavailable),
            protocol.context_in(hello),
            watchdog,
            self._timeouts,
        )
        self._harness.adds_base_context = False  # The parent has added it where it is wanted.
        self._harness.on_late_crash = _exit_after
        self._builds = 0

    def handshake(self) -> Message:
        runtime = self._harness.runtime()
        sdk = {"name": runtime.sdk, "version": runtime.sdk_version}
        return {
            "version": protocol.PROTOCOL_VERSION,
            "language": runtime.language,
            "sdk": sdk,
            "inexpressible": dict(runtime.inexpressible),
            "exports": [*self._exports],
            "features": _FEATURES.split(),
            "examines": list(LEFTOVERS),
            "overlooks": list(OVERLOOKED),
        }

    def do(self, request: Message) -> Any:
        result = self._do(request["op"], request)
        DEBUGGER.raise_refusal()
        if isinstance(result, Call):
            members = {name: member for name, member in result.to_json().items() if name in _CALL_MEMBERS}
            return members | _frames_of(result)
        return result

    def _do(self, op: str, given: Message) -> Any:
        harness = self._harness
        match op:
            case "build":
                self._builds += 1
                harness.scenario = str(self._builds)  # A driver knows its providers only by number.
                return harness.build(protocol.endpoint_from_json(given["endpoint"]), unavailable=given["unavailable"])
            case "evaluate":
                answers = harness.evaluate([*map(Request.from_json, given["requests"])], together=given["together"])
                return [answer.answer_to_json() | _frames_of(answer) for answer in answers]
            case "events":
                events = [event.to_json() for event in harness.events(given["start"], given["wait"])]
                return [{name: member for name, member in event.items() if name != "record"} for event in events]
            case "version":
                return vars(harness.package())
            case "register" | "initialize":
                return getattr(harness, op)(given.get("hold", 0))
            case "status" | "shutdown" | "metadata" | "swap":
                return getattr(harness, op)()
            case "watch":
                return [answer.answer_to_json() for answer in harness.watch(Request.from_json(given["request"]))]
            case "hooks":
                return harness.hooks(Request.from_json(given["request"]))
            case "track":
                return harness.track(protocol.tracking_from_json(given))
            case "leaks" | "blockers":
                return getattr(harness, op)(given["wait"])
            case "endLoop":
                return harness.end_event_loop()
            case "holdsLoop":
                return harness.holds_event_loop(Request.from_json(given["request"]))
            case "release":
                harness.release()
                return None
            case "debug":
                request = Request.from_json(given["request"]) if given["request"] else None
                return harness.debug(given["explanation"], given["frames"], request)
            case "echo":
                return encode(decode(given["value"]))
            case "seed" | "stop" | "start" if op in self._exports:
                return self._control(
                    op, self._exports[op], *([protocol.flags_from_json(given)] if op == "seed" else [])
                )
        raise SetupError(f"The driver has no request {op!r}.")

    def _control(self, op: str, export: Callable[..., object], *arguments: object) -> None:
        if inspect.iscoroutinefunction(export):
            raise AdoptionError(f"The backend's {op} must be an ordinary function, not an async one.")
        try:
            self._watchdog.call(lambda: export(*arguments), self._timeouts.ready, f"The backend's {op}")
        except (SetupError, Hang):
            raise
        except BaseException as error:
            raise SetupError(f"The backend's {op} failed.", detail=users_traceback(error)) from None


def _exit_after(crash: LateCrash) -> None:
    """Reports a released provider's crash in the protocol's way: it names the provider on stderr, and exits."""
    os.write(2, f"{crash.message}\nprovider-tck: provider {crash.scenario} crashed\n".encode(errors="replace"))
    os._exit(1)


def _frames_of(seen: Call | Evaluation) -> Message:
    return {"frames": list(seen.frames)} if seen.frames else {}


class DriverLoop:
    """Reads requests and writes replies. `factory` is "source:function"."""

    def __init__(self, requests: IO[bytes], replies: IO[bytes], factory: str):
        self._requests, self._replies, self._factory = requests, replies, factory
        self._pending: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()
        self._watchdog = Watchdog()
        self._operations: _Operations | None = None
        self._sending = threading.Lock()
        self._evaluating: int | None = None

    def serve(self) -> NoReturn:
        terminal = [int(descriptor) for descriptor in os.environ.pop("TCK_TERMINAL", "").split()]
        DEBUGGER.install((terminal[0], terminal[1]) if terminal else None)
        CLOCK.on_change = lambda is_stopped: self._write_alone(protocol.PROMPT_LINES[is_stopped])
        with surroundings.in_this_process(os.environ.get(surroundings.VARIABLE, "").split(",")):
            for task in (self._listen, self._work, self._report_progress):
                threading.Thread(target=task, name="tck-driver", daemon=True).start()
            self._watchdog.serve()

    def _listen(self) -> None:
        try:
            for line in self._requests:
                self._pending.put(json.loads(line))
            # Coverage needs atexit handlers, but one that joins a provider's thread may hang.
            handlers = threading.Thread(target=atexit._run_exitfuncs, daemon=True)
            handlers.start()
            handlers.join(_EXIT_HANDLERS_SECONDS)
        finally:
            os._exit(0)

    def _work(self) -> None:
        while True:
            request = self._pending.get()
            self._evaluating = request["id"] if request["op"] == "evaluate" else None
            reply = self._reply_to(request)
            with self._sending:
                self._evaluating = None
                self._send({"id": request["id"], **reply})

    def _report_progress(self) -> None:
        """Sends progress for as long as Python's threads run. The watchdog times each evaluation."""
        while True:
            time.sleep(_PROGRESS_SECONDS)
            with self._sending:
                if self._evaluating is not None:
                    self._send({"id": self._evaluating, "progress": True})

    def _send(self, reply: dict[str, Any]) -> None:
        self._write(protocol.reply_line(reply))

    def _write_alone(self, line: bytes) -> None:
        with self._sending:
            self._write(line)

    def _write(self, line: bytes) -> None:
        with contextlib.suppress(OSError):
            self._replies.write(line)
            self._replies.flush()

    def _reply_to(self, request: dict[str, Any]) -> dict[str, Any]:
        try:
            if self._operations:
                return {"result": self._operations.do(request)}
            self._operations = self._watchdog.call(lambda: self._start(request), threading.TIMEOUT_MAX, "The import")
            return {"result": self._operations.handshake()}
        except Hang:
            return {"hang": True}
        except ProviderFault as fault:
            return {"fault": str(fault)}
        except SetupError as error:
            parts = vars(error)
        except BaseException:
            message = "provider-tck itself failed, in its Python driver. This is no fault of the provider's."
            parts = vars(SetupError(message, "Please report it, with this traceback.", traceback.format_exc()))
        return {"error": {name: parts[name] for name in ("message", "hint", "detail") if parts[name]}}

    def _start(self, hello: dict[str, Any]) -> _Operations:
        source, _, function = self._factory.rpartition(":")
        return _Operations(import_source(source), source, function, hello, self._watchdog)

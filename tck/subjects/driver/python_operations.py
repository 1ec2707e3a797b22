"""The Python driver's side of each request: a PythonSubject, and the module's backend."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from types import ModuleType
from typing import Any

from tck.core.adoption import Timeouts
from tck.core.errors import AdoptionError, Hang, SetupError, suggest, users_traceback
from tck.core.observations import Call, Request
from tck.core.values import decode, encode
from tck.model.watchdog import Watchdog
from tck.subjects.driver import wire
from tck.subjects.python.factory import checked_factory
from tck.subjects.python.subject import PythonSubject

Message = dict[str, Any]


class Operations:
    def __init__(self, module: ModuleType, source: str, function: str, hello: Message, watchdog: Watchdog) -> None:
        functions = {name: member for name, member in vars(module).items() if callable(member)}
        if not hasattr(module, function):
            raise AdoptionError(f"{source} has no function {function}.{suggest(function, functions)}")
        self._exports = {name: functions[name] for name in wire.EXPORTS if name in functions}
        self._watchdog, self._timeouts = watchdog, Timeouts(**hello["timeouts"])
        unavailable = self._exports.get("unavailable")
        self._subject = PythonSubject(
            checked_factory("provider", getattr(module, function)),
            None if unavailable is None else checked_factory("unavailable", unavailable),
            wire.context_in(hello),
            watchdog,
            self._timeouts,
        )

    def greeting(self) -> Message:
        runtime = self._subject.runtime()
        sdk = {"name": runtime.sdk, "version": runtime.sdk_version}
        return {"version": wire.PROTOCOL_VERSION, "language": runtime.language, "sdk": sdk, "exports": [*self._exports]}

    def do(self, request: Message) -> Any:
        result = self._do(request["op"], request)
        if isinstance(result, Call):
            return {name: member for name, member in result.to_json().items() if name not in ("record", "name")}
        return result

    def _do(self, op: str, given: Message) -> Any:
        subject = self._subject
        match op:
            case "build":
                return subject.build(wire.endpoint_from_json(given["endpoint"]), unavailable=given["unavailable"])
            case "evaluate":
                answers = subject.evaluate([*map(Request.from_json, given["requests"])], together=given["together"])
                return [answer.answer_to_json() for answer in answers]
            case "events":
                events = [event.to_json() for event in subject.events(given["start"], given["wait"])]
                return [{name: member for name, member in event.items() if name != "record"} for event in events]
            case "register" | "status" | "initialize" | "shutdown" | "metadata" | "version":
                return getattr(subject, op)()
            case "watch":
                return [answer.answer_to_json() for answer in subject.watch(Request.from_json(given["request"]))]
            case "hooks":
                return subject.hooks(Request.from_json(given["request"]))
            case "track":
                return subject.track(wire.tracking_from_json(given))
            case "leaks":
                return subject.leaks(given["wait"])
            case "release":
                subject.release()
                return None
            case "echo":
                return encode(decode(given["value"]))
            case "seed" | "stop" | "start" if op in self._exports:
                return self._control(op, self._exports[op], *([wire.flags_from_json(given)] if op == "seed" else []))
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

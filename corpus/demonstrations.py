"""Shows, without the suite, that a Python re-enactment misbehaves on its trigger and that its base does not."""

from __future__ import annotations

import contextlib
import json
import queue
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from typing import Any, TypeVar
from urllib.parse import unquote, urlsplit

from openfeature.evaluation_context import EvaluationContext
from openfeature.exception import OpenFeatureError

from tck.core.flags import Flag, FlagSet, Rule
from tck.core.values import type_of
from tck.reference.networked import NetworkedProvider
from tck.reference.provider import ReferenceProvider, Store
from tck.reference.streaming import StreamingProvider

Provider = TypeVar("Provider", bound=type)

FLAGS = FlagSet(
    [
        Flag("on", value=True),
        Flag("text", value="hello", metadata={"owner": "us"}),
        Flag("count", value=3),
        Flag("ratio", value=0.5),
        Flag("shape", value={"sides": 4}),
        Flag("off", value=3, enabled=False),
        Flag(
            "aimed",
            variants={"hit": "hit", "miss": "miss"},
            default_variant="miss",
            rules=[Rule("targetingKey", "ann", "hit"), Rule("plan", "pro", "hit")],
        ),
    ]
)
# Ten times the bases' polling interval. It bounds only the waits for something that a defect never does.
PATIENCE_SECONDS = 0.5
# It bounds the waits for something that does come, so it can suit a busy machine.
LIMIT_SECONDS = 20


@dataclass(frozen=True)
class Demonstration:
    act: Callable[[Any], object]
    correct: object
    faulty: object
    fixed: type | None


def shows(
    act: Callable[[Any], object], *, correct: object, faulty: object, fixed: type | None = None
) -> Callable[[Provider], Provider]:
    """Marks a re-enactment. Given a stage, `act` returns `faulty` for it, and `correct` for its base.

    `fixed` takes the base's place if the base lacks the feature that the original fix repaired.
    """

    def mark(provider: Provider) -> Provider:
        provider.demonstration = Demonstration(act, correct, faulty, fixed)
        return provider

    return mark


def base_of(provider: type) -> type:
    return next(parent for parent in provider.__mro__ if parent.__module__.startswith("tck.reference."))


def soon(condition: Callable[[], object], seconds: float = LIMIT_SECONDS) -> bool:
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)
    return bool(condition())


def outcome(call: Callable[[], object]) -> object:
    """What the call returns, or the code of its OpenFeature error, or the name of any other exception."""
    try:
        return call()
    except OpenFeatureError as error:
        return error.error_code.value
    except Exception as error:
        return type(error).__name__


class Stage:
    """A provider on a flag store in memory. The methods that act return the stage, so that they can be chained."""

    def __init__(self, provider: type) -> None:
        self.store, self.events, self.emitted = Store(), [], []
        self.store.seed(FLAGS)
        self.provider = self.build(provider)
        self.provider.attach(self._record)

    def build(self, provider: type) -> Any:
        return provider(self.store)

    def close(self) -> None:
        self.store.start()
        outcome(self.provider.shutdown)
        base_of(type(self.provider)).shutdown(self.provider)

    def _record(self, provider: object, event: Any, details: object) -> None:
        self.emitted.append(details)
        self.events.append(event.name.removeprefix("PROVIDER_"))

    def start(self) -> Stage:
        self.provider.initialize(EvaluationContext())
        return self

    def shut_down(self) -> Stage:
        self.provider.shutdown()
        return self

    def serve(self, *flags: Flag) -> Stage:
        self.store.seed(self.store.flags.with_flags(flags))
        return self

    def down(self) -> Stage:
        self.store.stop()
        return self

    def up(self) -> Stage:
        self.store.start()
        return self

    def details(self, key: str, default: object, who: str | None = None, **attributes: Any) -> Any:
        resolver = getattr(self.provider, f"resolve_{type_of(default)}_details")
        return resolver(key, default, EvaluationContext(who, attributes))

    def value(self, key: str, default: object, who: str | None = None, **attributes: Any) -> object:
        return outcome(lambda: self.details(key, default, who, **attributes).value)

    def hears(self, event: str) -> bool:
        return soon(lambda: event in self.events, PATIENCE_SECONDS * 4)

    def ends(self, call: Callable[[], object]) -> bool:
        """Whether the call returns or raises within four times the provider's own time limit."""
        thread = threading.Thread(target=outcome, args=(call,), daemon=True)
        thread.start()
        thread.join(PATIENCE_SECONDS * 4)
        return not thread.is_alive()


class _ServerStage(Stage):
    def listen(self) -> str:
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self.server.stage = self
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()
        return f"http://127.0.0.1:{self.server.server_port}"

    def close(self) -> None:
        super().close()
        self.server.shutdown()
        self.server.server_close()


class StreamStage(_ServerStage):
    """A provider on a small server of events. Each stream begins with `first`, and goes on with what is sent."""

    END, CUT = b"0\r\n\r\n", b"9\r\n"

    def build(self, provider: type) -> Any:
        self.first = {"type": "put", "flags": FLAGS.to_flagd()["flags"]}
        self.opened, self.streams, self.ending = 0, [], None
        url = self.listen()
        return provider(SimpleNamespace(url=lambda name: url, ca_file=None), LIMIT_SECONDS)

    def close(self) -> None:
        super().close()
        self.end(self.END)

    def send(self, message: object) -> StreamStage:
        for stream in self.streams:
            stream.put(message)
        return self

    def end(self, how: bytes, *, always: bool = False) -> StreamStage:
        """Ends the open streams, and with `always` also each later one after its first message."""
        self.ending = how if always else None
        return self.send(how)

    def storms(self) -> bool:
        """Whether streams are opened faster than a pause between them allows."""
        began, before = time.monotonic(), self.opened
        return soon(lambda: self.opened - before > 5 + (time.monotonic() - began) / self.provider.retry_interval, 1)

    def serves_soon(self, key: str, value: object) -> bool:
        return soon(lambda: self.value(key, value) == value, PATIENCE_SECONDS * 2)

    def follow(self, handler: BaseHTTPRequestHandler) -> None:
        stream: queue.Queue[object] = queue.Queue()
        self.streams, self.opened = [*self.streams, stream], self.opened + 1
        handler.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
        message = self.first
        while not isinstance(message, bytes):
            data = f"data: {json.dumps(message)}\n\n".encode()
            handler.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
            message = self.ending or stream.get()
        handler.wfile.write(message)


class HttpStage(_ServerStage):
    """A provider on a small OFREP server, which serves the store's flags unless it is told to misbehave."""

    def build(self, provider: type) -> Any:
        self.requests: list[tuple[str, Any, Any]] = []
        self.replies: dict[bool, list[tuple[int, object]]] = {False: [], True: []}
        self.responsive = threading.Event()
        self.responsive.set()
        return provider(self.listen(), PATIENCE_SECONDS)

    def close(self) -> None:
        self.responsive.set()
        super().close()

    def reply(self, status: int, body: object, *, to_poll: bool = False) -> HttpStage:
        """Queues a reply for the next evaluation, or for the next poll."""
        self.replies[to_poll].append((status, body))
        return self

    def stall(self) -> HttpStage:
        self.responsive.clear()
        return self

    def is_polled(self) -> bool:
        before = len(self.requests)
        return soon(lambda: len(self.requests) > before + 1, PATIENCE_SECONDS * 2)

    def respond(self, key: str, context: dict[str, Any]) -> tuple[int, object]:
        flags = self.store.flags
        if queued := self.replies[not key]:
            return queued.pop(0)
        if not key:
            revisions = {key: json.dumps(flag.to_flagd()) for key, flag in flags.items()}
            return 200, {"flags": [_answer(flag, context) for flag in flags.values()], "revisions": revisions}
        if key not in flags:
            return 404, {"key": key, "errorCode": "FLAG_NOT_FOUND", "errorDetails": "no such flag"}
        return 200, _answer(flags[key], context)


def _answer(flag: Flag, context: dict[str, Any]) -> dict[str, Any]:
    if not flag.enabled:
        return {"key": flag.key, "reason": "DISABLED", "metadata": flag.metadata}
    rule = flag.matching_rule(context)
    variant = rule.variant if rule else flag.default_variant
    reason = "TARGETING_MATCH" if rule else "DEFAULT" if flag.rules else "STATIC"
    value = flag.variants[variant]
    return {"key": flag.key, "value": value, "variant": variant, "reason": reason, "metadata": flag.metadata}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        with contextlib.suppress(OSError):  # The provider may have closed the stream.
            self.server.stage.follow(self)

    def do_POST(self) -> None:
        stage = self.server.stage
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        stage.requests.append((self.path, self.headers, request))
        stage.responsive.wait()
        if not stage.store.is_up:
            return
        key = unquote(urlsplit(self.path).path.removeprefix("/ofrep/v1/evaluate/flags").removeprefix("/"))
        status, body = stage.respond(key, request.get("context") or {})
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        with contextlib.suppress(OSError):  # The provider may have stopped waiting.
            self.send_response(status)
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, format: str, *arguments: object) -> None:
        """Keeps requests out of the test's output."""


@contextlib.contextmanager
def staged(provider: type) -> Iterator[Stage]:
    stages = {ReferenceProvider: Stage, NetworkedProvider: HttpStage, StreamingProvider: StreamStage}
    with contextlib.closing(next(stages[base] for base in provider.__mro__ if base in stages)(provider)) as stage:
        yield stage

"""Redacts what plain behave prints and writes. Under `tck run` a worker's output goes to a log, which is redacted.

Formatters write JSON and XML, which redaction could break. So they are given redacted results, and their output is left
alone. All other output of the process is redacted line by line.
"""

from __future__ import annotations

import atexit
import bdb
import io
import os
import sys
import threading
import traceback
from collections.abc import Callable
from types import TracebackType
from typing import Any, TextIO

from behave.capture import Captured
from behave.model_core import BasicStatement

from tck.core.errors import message_of
from tck.core.redaction import REDACTOR
from tck.core.targets import being_imported

# A process that the provider started can hold a pipe open, and must not keep behave from ending.
_DRAIN_SECONDS = 1


def redact_output(context: Any) -> None:
    """Starts redacting, until the process ends. Call it before the target is imported."""
    for name in ("stdout", "stderr", "log"):
        _filter_attribute(Captured, name, REDACTOR.text)
    _filter_attribute(BasicStatement, "error_message", REDACTOR.text)
    _filter_attribute(BasicStatement, "exception", _redacted_exception)
    _filter_attribute(BasicStatement, "exc_traceback", _traceback_without_secrets)
    formatters = context._runner.formatters
    writers = [*formatters, *(formatter.stream_opener for formatter in formatters), *context.config.reporters]
    for name, descriptor in (("stdout", 1), ("stderr", 2)):
        original = getattr(sys, name)
        direct = _redact_stream(name, descriptor)
        for writer in writers:
            if getattr(writer, "stream", None) is original:
                writer.stream = direct


def _filter_attribute(owner: type, name: str, redact: Callable[[Any], Any]) -> None:
    """Redacts the attribute whenever it is read. behave has no hook between a result and its formatters."""

    def get(instance: object) -> Any:
        value = vars(instance).get(name)
        return value if value is None else redact(value)

    setattr(owner, name, property(get, lambda instance, value: vars(instance).update({name: value})))


def _redacted_exception(error: BaseException) -> Any:
    """Returns the exception, or a proxy for it that prints a redacted message."""
    if REDACTOR.text(message := message_of(error)) == message and not REDACTOR.finds_a_secret(repr(error)):
        return error
    members = {
        "__class__": type(error),
        "__getattr__": lambda _, name: getattr(error, name),
        "__str__": lambda _: REDACTOR.text(message),
    }
    return type(type(error).__name__, (), members)()


def _traceback_without_secrets(frames: TracebackType) -> TracebackType | None:
    return None if REDACTOR.finds_a_secret("".join(traceback.format_tb(frames))) else frames


def _redact_stream(name: str, descriptor: int) -> TextIO:
    """Redacts one of the standard streams, and returns a stream that bypasses the redaction."""
    original = getattr(sys, name)
    original.flush()
    direct = os.fdopen(os.dup(descriptor), "w", 1, original.encoding, original.errors)
    # Python's own writes skip the pipe, so that they keep their order and survive a crash.
    from_python, from_pipe = _RedactedLines(direct, descriptor), _RedactedLines(direct, descriptor)
    setattr(sys, name, io.TextIOWrapper(from_python, original.encoding, original.errors, write_through=True))
    reading, writing = os.pipe()
    os.dup2(writing, descriptor)
    os.close(writing)

    def relay() -> None:
        """Forwards what native code, drivers and child processes write."""
        while chunk := os.read(reading, io.DEFAULT_BUFFER_SIZE):
            from_pipe.write(chunk)

    def drain() -> None:
        original.flush()
        os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
        relaying.join(_DRAIN_SECONDS)
        being_imported.clear()  # An import may have hung.
        from_python.flush()
        from_pipe.flush()

    relaying = threading.Thread(target=relay, name="tck-redaction", daemon=True)
    relaying.start()
    atexit.register(drain)
    return direct


class _RedactedLines(io.BytesIO):
    """Passes on whole lines, redacted. Output is held back during the import, when not all secrets are known."""

    def __init__(self, direct: TextIO, descriptor: int) -> None:
        self._direct, self._descriptor = direct, descriptor
        self._pending = bytearray()
        self._lock = threading.RLock()
        REDACTOR.listeners.append(lambda: self._pass_on(partial_line=False))

    def fileno(self) -> int:
        return self._descriptor

    def isatty(self) -> bool:
        return self._direct.isatty()

    def write(self, data: Any) -> int:
        with self._lock:
            self._pending += data
            if b"\n" in bytes(data):
                self._pass_on(partial_line=False)
        return len(data)

    def flush(self) -> None:
        self._pass_on(partial_line=True)

    def _pass_on(self, *, partial_line: bool) -> None:
        is_debugging = isinstance(getattr(sys.gettrace(), "__self__", None), bdb.Bdb)
        with self._lock:
            end = len(self._pending) if partial_line else self._pending.rfind(b"\n") + 1
            if end and (is_debugging or not being_imported):
                text = self._pending[:end].decode(self._direct.encoding, "backslashreplace")
                del self._pending[:end]
                self._direct.write(REDACTOR.text(text))
                self._direct.flush()

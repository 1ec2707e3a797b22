"""A real flagd, as a child process that watches a flag file."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from tck.backends import relay
from tck.backends.backend import Backend
from tck.backends.child import ChildProcess
from tck.backends.network import reserve_port
from tck.backends.protocol import FLAGD_PORTS, OFREP, has_flagd_extra
from tck.backends.waiting import backend_error, polls_until
from tck.core.adoption import PortKey
from tck.core.errors import AdoptionError, Limit, OutOfReach, SetupError
from tck.core.flags import DateRule, Flag, FlagSet
from tck.core.values import FlagType
from tck.files.logs import ending
from tck.worker.scale import timeout_scale

_INSTALL = (
    "Install a release of flagd (see flagd.dev), and put it on PATH or name it: Flagd('/path/to/flagd'). "
    "Embedded() serves the same protocols with nothing to install."
)
_MANAGEMENT = "management"
_PORT_OPTIONS = dict(zip((*FLAGD_PORTS, OFREP), ("--port", "--sync-port", "--ofrep-port"), strict=True))
_REMOVE_FOLDER = [sys.executable, "-I", "-S", "-c", "import shutil, sys; shutil.rmtree(sys.argv[1], True)"]
_RELAY = [sys.executable, "-I", "-S", relay.__file__]
# Enough to announce its shutdown. Left alone, flagd would go on serving a browser's event stream for 5 s.
_GRACE_SECONDS = 0.2
_VERSION_SECONDS = 20  # The first start of a large program from a cold disk takes seconds.
# Less than the default timeout of a backend call, so that the error can say what flagd did not serve.
_SERVING_SECONDS = 20


class Flagd(Backend):
    """flagd itself, on PATH or at a path, with the ports of Embedded. It needs provider-tck's flagd extra.

    flagd listens on every interface, so it runs in a network namespace. Where there can be none, it serves only the
    suite's own flags. The report gives its version, and a `description` is put before that.
    """

    def __init__(
        self,
        executable: str | os.PathLike[str] = "flagd",
        *,
        description: str | None = None,
        missing_flags: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(description=description, missing_flags=missing_flags)
        if not isinstance(executable, (str, os.PathLike)):
            raise AdoptionError(f"Flagd takes a program's name or path, not a {type(executable).__name__}.")
        self._tck_server = _Server(os.fspath(executable))
        self._tck_own_description = self.description

    def open(self) -> None:
        version, own = self._tck_server.open(), self._tck_own_description
        self.description = f"{own}, on {version}" if own else version
        self.version = version

    def close(self) -> None:
        self._tck_server.close()

    def ports(self) -> Mapping[PortKey, int]:
        return {name: port for name, port in self._tck_server.ports.items() if name != _MANAGEMENT}

    def cannot_carry(self, port: PortKey, key: str, type: FlagType, flag: Flag | None) -> str | None:
        if port == OFREP and ("/" in key or key in (".", "..")):
            return "flagd's OFREP service takes a slash in a key for part of the path, even when it is escaped"
        has_a_fraction = (
            flag and flag.enabled and any(isinstance(it, float) and it % 1 for it in flag.variants.values())
        )
        if port == FLAGD_PORTS[0] and type == "integer" and has_a_fraction:
            return "flagd's evaluation service drops the fraction of a number that is asked for as an integer"
        return None

    def seed(self, flags: FlagSet) -> None:
        if any(isinstance(rule, DateRule) for flag in flags.values() for rule in flag.rules):
            raise OutOfReach(Limit.BACKEND, "flagd has no rule that compares dates.")
        own = _suite_flags()
        self._tck_server.refuse_to_expose([key for key, flag in flags.items() if flag != own.get(key)])
        self._tck_server.serve(flags)
        self._tck_server.start()

    def change(self, flags: FlagSet, keys: Sequence[str]) -> None:
        self._tck_server.refuse_to_expose(sorted(flags.keys() - _suite_flags().keys()))  # Steps edit the suite's flags.
        self._tck_server.serve(flags)

    def stop(self) -> None:
        self._tck_server.stop()

    def start(self) -> None:
        self._tck_server.start()


class _Server:
    """Starts and stops flagd on the same ports. Each process has a temporary folder, removed when it ends."""

    def __init__(self, executable: str) -> None:
        self.ports: dict[str, int] = {}
        self._executable = executable
        self._why_unconfined: str | None = None
        self._flags = FlagSet()
        self._text = _file_text(self._flags)
        self._file = Path()
        self._child: ChildProcess | None = None
        self._reservations = contextlib.ExitStack()
        self._launching = threading.Lock()  # `close` may come from another thread.

    def open(self) -> str:
        """Starts flagd, and returns its version line."""
        if not (program := shutil.which(self._executable)):
            raise SetupError(f"There is no program {self._executable!r} to run as flagd.", _INSTALL)
        if not has_flagd_extra():
            raise SetupError("Flagd() needs flagd's packages.", "Install provider-tck with its flagd extra.")
        self._executable = str(Path(program).absolute())
        version, self._why_unconfined = _version(self._executable), _why_no_namespace()
        try:
            self.ports = {name: reserve_port(self._reservations) for name in (*_PORT_OPTIONS, _MANAGEMENT)}
            self.start()
        except BaseException:
            self.close()
            raise
        return version

    def close(self) -> None:
        with self._launching, self._reservations:
            self.ports = {}
            self.stop()

    def refuse_to_expose(self, keys: Sequence[str]) -> None:
        """Raises SetupError if there are such flags, and other machines could read them."""
        if keys and self._why_unconfined:
            raise SetupError(
                f"flagd would serve the flag {keys[0]!r} on every interface, so it takes only the suite's flags.",
                "Use Embedded(), or Linux with unprivileged user namespaces, where flagd is kept to loopback.",
                f"No network namespace could be made: {self._why_unconfined}",
            )

    def serve(self, flags: FlagSet) -> None:
        if flags is self._flags or (text := _file_text(flags)) == self._text:
            return
        self._flags, self._text = flags, text
        if child := self._child:
            self._write()
            self._await_flags(child)

    def start(self) -> None:
        with self._launching:
            if not self.ports:
                raise SetupError("The backend is not open.", "Call its open() first.")
            if child := self._child:
                _require_running(child)
                return
            folder = Path(tempfile.mkdtemp(prefix="tck-flagd-"))
            self._file = folder / "flags.json"
            self._write()
            # With `--uri file:` flagd would look at the file only once a second.
            sources = json.dumps([{"uri": str(self._file), "provider": "fsnotify"}])
            argv = [self._executable, "start", "--sources", sources]
            for name, option in (_PORT_OPTIONS | {_MANAGEMENT: "--management-port"}).items():
                argv += [option, str(self.ports[name])]
            if not self._why_unconfined:
                argv = [*_RELAY, ",".join(str(self.ports[name]) for name in _PORT_OPTIONS), *argv]
            self._child = child = ChildProcess(
                argv, None, _environment(), [*_REMOVE_FOLDER, str(folder)], _GRACE_SECONDS
            )
        self._await_flags(child)

    def stop(self) -> None:
        if child := self._child:
            child.close()
        self._child = None

    def _write(self) -> None:
        # Written in place, the file would be empty for a moment, and flagd would announce that every flag has gone.
        draft = self._file.with_suffix(".draft")
        draft.write_text(self._text, encoding="utf-8")
        draft.replace(self._file)

    def _await_flags(self, child: ChildProcess) -> None:
        from tck.backends.flagd_probe import unserved  # noqa: PLC0415 (only with the flagd extra)

        for _ in polls_until(time.monotonic() + _SERVING_SECONDS * timeout_scale()):
            if not (problem := unserved(self._flags, self.ports)):
                return
            _require_running(child)
        raise backend_error(f"flagd did not come to serve the flags: {problem}.", child.tail())


def _suite_flags() -> FlagSet:
    # A provider's own Python may import this package, and has neither the suite's files nor their readers.
    from tck.files.documents import canonical_flags, extended_flags  # noqa: PLC0415

    return canonical_flags().with_flags(extended_flags().values())


def _why_no_namespace() -> str | None:
    if sys.platform != "linux":
        return "only Linux has them."
    tried = subprocess.run(_RELAY, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    return (tried.stderr.strip().rpartition("\n")[2] or ending(tried.returncode)) if tried.returncode else None


def _file_text(flags: FlagSet) -> str:
    return json.dumps(flags.to_flagd(), allow_nan=False)


def _environment() -> dict[str, str]:
    """Blanks the variables meant for a provider, which would give flagd other sources or a telemetry address."""
    blanked = {name: "" for name in os.environ if name.startswith(("FLAGD_", "OTEL_"))}
    return blanked | {"OTEL_TRACES_EXPORTER": "none"}


def _version(program: str) -> str:
    with contextlib.closing(ChildProcess([program, "version"], None, _environment())) as child:
        status = child.wait(_VERSION_SECONDS * timeout_scale())
        said = child.tail().strip()
    if status != 0 or "flagd" not in said:
        how = "did not end" if status is None else ending(status) if status else "did not name flagd"
        raise SetupError(f"`{program} version` {how}.", _INSTALL, said or None)
    return next(line.strip() for line in reversed(said.splitlines()) if "flagd" in line)


def _require_running(child: ChildProcess) -> None:
    if (status := child.wait(0)) is not None:
        raise backend_error(f"flagd {ending(status)}.", child.tail())

"""Testbeds that run as a child process: the user's command, and our own embedded server."""

from __future__ import annotations

import contextlib
import json
import os
import re
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from tck.backends.child import ChildProcess
from tck.backends.client import ControlClient
from tck.backends.network import accepts_connections, address_key, checked_ports, reserve_port
from tck.backends.protocol import CONTROL, DEFAULT_CONFIGURATION, PORTS_LINE
from tck.backends.testbed import Testbed, TestbedBackend
from tck.backends.waiting import polls_until
from tck.core.adoption import PortKey
from tck.core.errors import AdoptionError, SetupError
from tck.core.version import VERSION
from tck.files.logs import ending

_PLACEHOLDER = re.compile(r"(?<!\$)\{([\w-]+)_port\}")  # ${name_port} is a shell's.
_EXAMPLE = 'Command(["./testbed", "--control", "{control_port}", "--ofrep", "{ofrep_port}"])'
_EMBEDDED = "provider-tck's embedded server (not flagd or any vendor's server)"
# Tracing that is meant for the provider would flood the log in which the server names its ports.
_QUIET = {"GRPC_TRACE": "", "GRPC_VERBOSITY": "ERROR"}
# The server calls nobody, and aiohttp would spend a tenth of a second on loading the system's certificates.
_NO_CERTIFICATES = {"SSL_CERT_FILE": os.devnull}

Word = str | os.PathLike[str]


class Command(TestbedBackend):
    """A testbed that the run starts with `argv`, and ends.

    Each `{NAME_port}` in `argv` or `env` becomes a free port, which providers find as `endpoint.port("NAME")`.
    The control API must listen on `{control_port}`. A testbed whose ports are fixed takes `control_url` and `ports`.
    """

    def __init__(
        self,
        argv: Sequence[Word],
        control_url: str | None = None,
        ports: Mapping[PortKey, int] | None = None,
        headers: Mapping[str, str] | None = None,
        *,
        env: Mapping[str, Word] | None = None,
        cwd: Word | None = None,
        backend_configuration: str = DEFAULT_CONFIGURATION,
        startup_timeout: float = 60,
        description: str | None = None,
        missing_flags: Mapping[str, str] | None = None,
    ) -> None:
        control_url = control_url or f"http://{self.host}:{{control_port}}"
        super().__init__(
            testbed := _CommandTestbed(argv, control_url, ports, headers, env, cwd),
            backend_configuration=backend_configuration,
            startup_timeout=startup_timeout,
            description=description,
            missing_flags=missing_flags,
        )
        self.host = testbed.host


class Embedded(TestbedBackend):
    """Serves OFREP on the port "ofrep" and, with the flagd extra, flagd's protocols on "flagd-rpc" and "flagd-sync".

    Like flagd, it gives the reason DEFAULT where no rule matches. With `listed_reasons`, OFREP replies have UNKNOWN
    instead, since OFREP's document does not list DEFAULT.

    The report always says that the backend was ours. A `description` is put before that.
    """

    version = f"provider-tck {VERSION}"

    def __init__(
        self,
        *,
        startup_timeout: float = 60,
        description: str | None = None,
        missing_flags: Mapping[str, str] | None = None,
        listed_reasons: bool = False,
    ) -> None:
        description = f"{description}, on {_EMBEDDED}" if description else _EMBEDDED
        description += ", with only the reasons that OFREP lists" if listed_reasons else ""
        super().__init__(
            _EmbeddedTestbed(listed_reasons),
            startup_timeout=startup_timeout,
            description=description,
            missing_flags=missing_flags,
        )


class _ProcessTestbed(Testbed):
    """A testbed that lasts as long as one child process."""

    child: ChildProcess | None = None

    def _end(self) -> None:
        if self.child:
            self.child.close()

    def _how_it_ended(self, wait: float = 0) -> str | None:
        status = self.child.wait(wait) if self.child else None
        return None if status is None else ending(status)

    def _log_tail(self) -> str:
        return self.child.tail() if self.child else ""


class _CommandTestbed(_ProcessTestbed):
    def __init__(
        self,
        argv: Sequence[Word],
        control_url: str,
        ports: Mapping[PortKey, int] | None,
        headers: Mapping[str, str] | None,
        env: Mapping[str, Word] | None,
        cwd: Word | None,
    ) -> None:
        super().__init__()
        if not isinstance(argv, (list, tuple)) or not argv:
            raise AdoptionError("Command takes a list of the program and its arguments.", f"Write {_EXAMPLE}.")
        if not isinstance(env, Mapping | None):
            raise AdoptionError("env= maps the names of variables to their values.")
        self._argv = [_text(word, "argv") for word in argv]
        self._env = {_text(name, "env="): _text(value, "env=") for name, value in (env or {}).items()}
        self._cwd = Path(_text(cwd or ".", "cwd="))
        self._fixed_ports = checked_ports({} if ports is None else ports)
        self._control_url = control_url
        self._headers = headers
        self._reservations = contextlib.ExitStack()
        words = [*self._argv, *self._env.values()]
        self._names = list(dict.fromkeys(name for word in words for name in _PLACEHOLDER.findall(word)))
        is_fixed = not _PLACEHOLDER.search(_text(self._control_url, "control_url="))
        if not is_fixed and CONTROL not in self._names:
            hint = f"Write {_EXAMPLE}, or give control_url= if the port is fixed."
            raise AdoptionError("Command does not say where the control API is to listen.", hint)
        checked = self._client_for({CONTROL: 1, **self._fixed_ports})
        self.host = checked.host
        if is_fixed or self._fixed_ports:
            self.exclusive_key = checked.key
        self.fixed_addresses = {address_key(self.host, port) for port in self._fixed_ports.values()}
        if is_fixed:
            self.fixed_addresses.add(checked.key)

    def _launch(self, deadline: float) -> None:
        if not (folder := self.folder / self._cwd).is_dir():
            raise SetupError(f"There is no folder {folder} for the backend's command to run in.", "Check cwd=.")
        chosen = {name: reserve_port(self._reservations) for name in self._names if name not in self._fixed_ports}
        ports: dict[PortKey, int] = {**self._fixed_ports, **dict(chosen.items())}
        self._client = self._client_for(ports)
        if accepts_connections(self.host, self._client.port, 1):
            hint = "End it, use {control_port} for a free port, or use Http(…) to test against what is running."
            raise SetupError(f"Something already listens at {self._client.url}.", hint)
        env = {name: _filled(value, ports) for name, value in self._env.items()}
        self.child = ChildProcess([_filled(word, ports) for word in self._argv], folder, env)
        self.ports = {name: port for name, port in ports.items() if name != CONTROL}

    def _end(self) -> None:
        with self._reservations:
            super()._end()

    def _client_for(self, ports: Mapping[PortKey, int]) -> ControlClient:
        return ControlClient(_filled(self._control_url, ports), self._headers)


def _filled(word: str, ports: Mapping[PortKey, int]) -> str:
    return _PLACEHOLDER.sub(lambda found: str(ports.get(found[1], found[0])), word)


def _text(word: object, option: str) -> str:
    if not isinstance(word, (str, os.PathLike)):
        raise AdoptionError(f"{option} takes text or paths, and holds a value of type {type(word).__name__}.")
    return str(os.fspath(word))


class _EmbeddedTestbed(_ProcessTestbed):
    def __init__(self, listed_reasons: bool) -> None:
        super().__init__()
        self._options = ["--listed-reasons"] if listed_reasons else []

    def _launch(self, deadline: float) -> None:
        # -P keeps a folder of the user's that is called "tck" from being imported in our place.
        argv = [sys.executable, "-P", "-m", "tck.backends.server.serving", *self._options]
        self.child = child = ChildProcess(argv, None, _QUIET | _NO_CERTIFICATES)
        for _ in polls_until(deadline):
            if ports := _announced_ports(child.tail()):
                break
            if self._how_it_ended():
                raise self.failure("ended before it was ready")
        else:
            raise self.not_ready("it named no ports")
        self._client = ControlClient(f"http://{self.backend.host}:{ports.pop(CONTROL)}")
        self.ports = dict(ports.items())


def _announced_ports(log: str) -> dict[str, int]:
    for line in log.splitlines():
        if line.startswith(PORTS_LINE) and line.endswith("}"):
            return dict(json.loads(line.removeprefix(PORTS_LINE)))
    return {}

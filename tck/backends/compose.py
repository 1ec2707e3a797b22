"""A testbed that is a Compose project, driven through the `docker compose` command."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import subprocess
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from tck.backends.child import ChildProcess
from tck.backends.client import ControlClient
from tck.backends.network import checked_port, http_url
from tck.backends.protocol import DEFAULT_CONFIGURATION
from tck.backends.testbed import Testbed, TestbedBackend
from tck.core.errors import AdoptionError, SetupError
from tck.core.redaction import shortened
from tck.files.logs import TAIL_LINES, ending
from tck.worker.scale import timeout_scale

_QUERY_SECONDS = 10  # `docker compose port` and `logs` only read the engine's state.
_DOWN = ["down", "--volumes", "--remove-orphans", "--timeout", "3"]
_ADDRESS = re.compile(r"^\[?([\w.:]*?)\]?:([1-9]\d*)\s*$", re.MULTILINE)


class Compose(TestbedBackend):
    """A testbed in a Compose file. It starts once, as a project of its own, and outages go through its control API.

    Ports are the numbers inside the containers. `additional_ports` maps other services to theirs.
    """

    def __init__(
        self,
        compose_file: str | os.PathLike[str],
        backend_ports: Iterable[int],
        *,
        backend_service: str = "backend",
        control_port: int = 8080,
        additional_ports: Mapping[str, Iterable[int]] | None = None,
        backend_configuration: str = DEFAULT_CONFIGURATION,
        startup_timeout: float = 60,
        description: str | None = None,
        missing_flags: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(
            _ComposeTestbed(),
            backend_configuration=backend_configuration,
            startup_timeout=startup_timeout,
            description=description,
            missing_flags=missing_flags,
        )
        if not isinstance(compose_file, (str, os.PathLike)):
            raise AdoptionError("compose_file= is the path of a Compose file.")
        if not isinstance(additional_ports, Mapping | None):
            raise AdoptionError('additional_ports= maps services to their ports, as in {"proxy": [9211]}.')
        self.compose_file = Path(compose_file)
        self.backend_ports = _port_list(backend_ports, "backend_ports=")
        self.backend_service = _service(backend_service)
        self.control_port = checked_port(control_port, "control_port=")
        self.additional_ports = {
            _service(name): _port_list(ports, "additional_ports=") for name, ports in (additional_ports or {}).items()
        }


class _ComposeTestbed(Testbed):
    backend: Compose

    def __init__(self) -> None:
        super().__init__()
        self._compose: list[str] = []
        self._up: ChildProcess | None = None

    def _launch(self, deadline: float) -> None:
        backend = self.backend
        file = (self.folder / backend.compose_file).absolute()
        if not file.is_file():
            raise SetupError(f"There is no Compose file {file}.", "A relative path starts at the adoption's file.")
        if not (docker := shutil.which("docker")):
            raise SetupError("Compose needs the docker command, and it is not on PATH.", "Embedded() needs no Docker.")
        self._compose = [docker, "compose", "-f", str(file), "-p", f"tck-{os.urandom(6).hex()}"]
        self._up = up = ChildProcess([*self._compose, "up", "-d"], file.parent, {}, cleanup=[*self._compose, *_DOWN])
        status = up.wait(deadline - time.monotonic())
        if status is None:
            raise self.not_ready("`docker compose up` had not ended")
        if status:
            raise self.failure(f"did not start: `docker compose up` {ending(status)}", f"Check {file}.")
        backend.host, control_port = self._published(backend.backend_service, backend.control_port)
        self._client = ControlClient(http_url(backend.host, control_port))
        self.ports = {}
        for service, ports in [(backend.backend_service, backend.backend_ports), *backend.additional_ports.items()]:
            for port in ports:
                self.ports[service, port] = self._published(service, port)[1]
                if service == backend.backend_service:
                    self.ports[port] = self.ports[service, port]

    def _end(self) -> None:
        if (up := self._up) is None:
            return
        up.close()
        self._up = None
        if up.cleanup_status != 0:
            hint = f"Take it down with: {shlex.join([*self._compose, *_DOWN])}"
            raise SetupError("`docker compose down` failed, so the stack may still be running.", hint, up.tail())

    def _log_tail(self) -> str:
        if (up := self._up) is None:
            return ""
        logs = self._run_compose("logs", "--no-color", "--tail", str(TAIL_LINES))
        lines = [*up.tail().splitlines(), *(logs.stdout.splitlines() if logs.returncode == 0 else ())]
        return "\n".join(lines[-2 * TAIL_LINES :])

    def _published(self, service: str, port: int) -> tuple[str, int]:
        answer = self._run_compose("port", service, str(port))
        if answer.returncode or not (found := _ADDRESS.search(answer.stdout)):
            said = f" ({shortened(answer.stderr.strip(), 300)})" if answer.stderr.strip() else ""
            hint = f'The service must be running, and list the port without a host port: ports: ["{port}"]'
            raise self.failure(f"does not publish port {port} of service {service}{said}", hint)
        return _engine_host() if found[1] in ("", "0.0.0.0", "::") else found[1], int(found[2])

    def _run_compose(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        argv, seconds = [*self._compose, *arguments], _QUERY_SECONDS * timeout_scale()
        try:
            return subprocess.run(
                argv, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", errors="replace", timeout=seconds
            )
        except subprocess.TimeoutExpired:
            return subprocess.CompletedProcess(argv, 1, "", f"docker did not answer within {seconds:g} s")


def _engine_host() -> str:
    """The Docker engine's host, where a port that is published on every interface can be reached."""
    engine = urlsplit(os.environ.get("DOCKER_HOST", ""))
    return engine.hostname if engine.scheme in ("tcp", "ssh") and engine.hostname else "127.0.0.1"


def _port_list(ports: Any, option: str) -> list[int]:
    listed = list(ports) if isinstance(ports, Iterable) and not isinstance(ports, str) else []
    if not listed:
        raise AdoptionError(f"{option} takes a list of the port numbers inside the container, such as [8013].")
    return [checked_port(port, option) for port in listed]


def _service(name: Any) -> str:
    if not isinstance(name, str) or not re.fullmatch(r"\w[\w.-]*", name):
        raise AdoptionError(f"{name!r} is not the name of a Compose service.")
    return name

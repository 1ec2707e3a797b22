"""`tck serve`: the embedded server in this process."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import click

from tck.backends.network import http_url, is_loopback
from tck.backends.protocol import CONTROL, FLAGD_PORTS, OFREP, has_flagd_extra
from tck.backends.server import serving
from tck.backends.server.state import Catalog
from tck.core.errors import SetupError
from tck.files.documents import canonical_flags, read_flags
from tck.output.document import counted
from tck.output.options import Command, format_option
from tck.output.printing import write_result


@dataclass(frozen=True)
class Addresses:
    host: str
    ports: Mapping[str, int]
    flag_count: int

    @property
    def is_exposed(self) -> bool:
        return self.host in ("0.0.0.0", "::") or not is_loopback(self.host)


def serve(flag_file: str | None, host: str, ports: Mapping[str, int], on_ready: Callable[[Addresses], None]) -> None:
    if len(set(ports.values())) < len(ports):
        raise SetupError("Two of the options name the same port.", "Each service needs a port of its own.")
    if (needing := [name for name in FLAGD_PORTS if name in ports]) and not has_flagd_extra():
        raise SetupError(f"--{needing[0]}-port needs flagd's packages.", "Install provider-tck with its flagd extra.")
    try:
        catalog = Catalog(canonical_flags() if flag_file is None else read_flags(Path(flag_file)))
    except ValueError as error:
        raise SetupError(f"{flag_file}: {error}.") from None
    serving.serve(catalog, host, ports, lambda bound: on_ready(Addresses(host, bound, len(catalog.flags))))


def addresses_text(addresses: Addresses) -> str:
    lines = [f"{name:<11} {url}" for name, url in _urls(addresses).items()]
    if not set(FLAGD_PORTS) <= set(addresses.ports):
        lines.append("flagd's gRPC services are off: they need provider-tck's flagd extra.")
    return "\n".join([*lines, f"Serving {counted(addresses.flag_count, 'flag')}. Ctrl-C ends it.", ""])


def addresses_json(addresses: Addresses) -> str:
    """One line, so that a reader knows where it ends while the server runs on."""
    return json.dumps({"version": 1, "host": addresses.host, "ports": addresses.ports, "urls": _urls(addresses)}) + "\n"


def _urls(addresses: Addresses) -> dict[str, str]:
    names = [name for name in (CONTROL, OFREP, *FLAGD_PORTS) if name in addresses.ports]
    return {name: http_url(addresses.host, addresses.ports[name]) for name in names}


def _port_option(name: str, what: str) -> Callable[[Command], Command]:
    help = f"For {what}. Default: any free port."
    return click.option(f"--{name}-port", default=0, type=click.IntRange(0, 65535), metavar="N", help=help)


@click.command("serve")
@click.option(
    "--flags", type=click.Path(), metavar="FILE", help="Flags in flagd's format. Default: the canonical ones."
)
@click.option("--host", default="127.0.0.1", metavar="ADDRESS", help="Where to listen. Default: 127.0.0.1.")
@_port_option("control", "the control API")
@_port_option("ofrep", "OFREP")
@_port_option("flagd-rpc", "flagd's evaluation service")
@_port_option("flagd-sync", "flagd's sync service")
@format_option("text", "json")
def command(flags: str | None, host: str, format: str, **options: int) -> None:
    """Run the embedded server until it is interrupted.

    It serves the control API, OFREP and, with the flagd extra, flagd's gRPC services. It prints its addresses once
    they are served; as JSON they take one line.

    \b
    Example:
      tck serve --control-port 8080 --ofrep-port 8016
    """

    def announce(addresses: Addresses) -> None:
        if addresses.is_exposed:
            click.echo(f"Anyone who can reach {host} can control this server: it asks for no credentials.", err=True)
        write_result(addresses_json(addresses) if format == "json" else addresses_text(addresses))

    ports = {name.removesuffix("_port").replace("_", "-"): port for name, port in options.items() if port}
    serve(flags, host, ports, announce)

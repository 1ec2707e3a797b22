"""`tck serve`: the embedded server in this process."""

from __future__ import annotations

import json
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import click
from pydantic import Field

from tck.backends.catalog import Catalog
from tck.backends.network import http_url, is_loopback
from tck.backends.protocol import CONTROL, FLAGD_PORTS, OFREP, has_flagd_extra
from tck.backends.server.serving import serve
from tck.core.errors import SetupError
from tck.files.documents import canonical_flags, read_flags
from tck.files.models import JsonModel, JsonOutput
from tck.output.document import counted
from tck.output.options import Command, format_option
from tck.output.printing import write_result

_Port = Annotated[int, Field(ge=1, le=65535)]
_Url = Annotated[str, Field(json_schema_extra={"format": "uri"})]


class Ports(JsonModel):
    ofrep: _Port
    flagd_rpc: _Port = Field(default=0, alias="flagd-rpc")
    flagd_sync: _Port = Field(default=0, alias="flagd-sync")
    control: _Port


class Urls(JsonModel):
    control: _Url
    ofrep: _Url
    flagd_rpc: _Url = Field(default="", alias="flagd-rpc")
    flagd_sync: _Url = Field(default="", alias="flagd-sync")


class ServeOutput(JsonOutput):
    """`tck serve --format json`.

    Printed on one line, once every address is served. The flagd members need the flagd extra.
    """

    host: str
    ports: Ports
    urls: Urls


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
    ports = {name.removesuffix("_port").replace("_", "-"): port for name, port in options.items() if port}
    if len(set(ports.values())) < len(ports):
        raise SetupError("Two of the options name the same port.", "Each service needs a port of its own.")
    if (needing := [name for name in FLAGD_PORTS if name in ports]) and not has_flagd_extra():
        raise SetupError(f"--{needing[0]}-port needs flagd's packages.", "Install provider-tck with its flagd extra.")
    try:
        catalog = Catalog(canonical_flags() if flags is None else read_flags(Path(flags)))
    except ValueError as error:
        raise SetupError(f"{flags}: {error}.") from None
    serve(catalog, host, ports, lambda bound: _announce(host, bound, len(catalog.flags), format))


def _announce(host: str, ports: dict[str, int], flag_count: int, format: str) -> None:
    if host in ("0.0.0.0", "::") or not is_loopback(host):
        click.echo(f"Anyone who can reach {host} can control this server: it asks for no credentials.", err=True)
    urls = {name: http_url(host, ports[name]) for name in (CONTROL, OFREP, *FLAGD_PORTS) if name in ports}
    if format == "json":
        # One line, so that a reader knows where it ends while the server runs on.
        lines = [json.dumps(ServeOutput.model_validate({"host": host, "ports": ports, "urls": urls}).to_json())]
    else:
        lines = [f"{name:<11} {url}" for name, url in urls.items()]
        if not ports.keys() >= set(FLAGD_PORTS):
            lines.append("flagd's gRPC services are off: they need provider-tck's flagd extra.")
        lines.append(f"Serving {counted(flag_count, 'flag')}. Ctrl-C ends it.")
    write_result("\n".join([*lines, ""]))

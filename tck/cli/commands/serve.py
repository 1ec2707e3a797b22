from __future__ import annotations

from collections.abc import Callable

import click

from tck.output.options import Command, format_option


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
    from tck.operations.serve import Addresses, serve
    from tck.output.printing import write_result
    from tck.render.serve import addresses_json, addresses_text

    def announce(addresses: Addresses) -> None:
        if addresses.is_exposed:
            click.echo(f"Anyone who can reach {host} can control this server: it asks for no credentials.", err=True)
        write_result(addresses_json(addresses) if format == "json" else addresses_text(addresses))

    ports = {name.removesuffix("_port").replace("_", "-"): port for name, port in options.items() if port}
    serve(flags, host, ports, announce)

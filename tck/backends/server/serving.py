"""Assembles and runs the embedded server. As a script, it is the process behind `Embedded()`."""

from __future__ import annotations

import asyncio
import contextlib
import json
import signal
import sys
from collections.abc import Callable, Mapping

from tck.backends.catalog import Catalog
from tck.backends.protocol import CONTROL, OFREP, PORTS_LINE, has_flagd_extra
from tck.backends.server.control_api import ControlApi
from tck.backends.server.listening import MAX_FLAG_SET_BYTES, MAX_REQUEST_BYTES, Listener, http_protocol
from tck.backends.server.ofrep import Ofrep
from tck.backends.server.state import State
from tck.files.documents import canonical_flags

OnReady = Callable[[dict[str, int]], None]


def serve(
    catalog: Catalog, host: str, ports: Mapping[str, int], on_ready: OnReady, *, listed_reasons: bool = False
) -> None:
    """Serves until SIGINT or SIGTERM. A port that is not given is any free one. `on_ready` gets all ports by name."""
    state = State(catalog)
    state.has_listed_reasons = listed_reasons
    with contextlib.suppress(KeyboardInterrupt):
        asyncio.run(_serve(state, host, ports, on_ready))


async def _serve(state: State, host: str, ports: Mapping[str, int], on_ready: OnReady) -> None:
    ended = asyncio.Event()
    with contextlib.suppress(NotImplementedError):  # Windows.
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, ended.set)
    async with contextlib.AsyncExitStack() as cleanups:
        protocols: dict[str, Callable[[], asyncio.Protocol]] = {
            OFREP: await http_protocol(Ofrep(state).routes(), state, MAX_REQUEST_BYTES)
        }
        if has_flagd_extra():
            from tck.backends.server.flagd_ports import flagd_protocols  # noqa: PLC0415 (only with the flagd extra)

            protocols |= await flagd_protocols(state, cleanups)
        listeners = {
            name: Listener(host, ports.get(name, 0), protocol, state.refuse) for name, protocol in protocols.items()
        }
        control = await http_protocol(ControlApi(state, list(listeners.values())).routes(), state, MAX_FLAG_SET_BYTES)
        listeners[CONTROL] = Listener(host, ports.get(CONTROL, 0), control)
        for listener in listeners.values():
            await listener.open()
            cleanups.push_async_callback(listener.close)
        cleanups.callback(asyncio.create_task(state.watch_for_stalls()).cancel)
        await asyncio.sleep(0)  # Let the watcher start, so that start-up does not count as a stall.
        on_ready({name: listener.port for name, listener in listeners.items()})
        await ended.wait()


def _print_ports(ports: dict[str, int]) -> None:
    print(PORTS_LINE + json.dumps(ports), flush=True)


if __name__ == "__main__":
    serve(Catalog(canonical_flags()), "127.0.0.1", {}, _print_ports, listed_reasons="--listed-reasons" in sys.argv)

"""Forwards TCP connections from one port to another.

Run as a script, it starts a server in a Linux network namespace that has only loopback, and forwards ports into it:

    python relay.py PORT,PORT,… COMMAND…

With no arguments it only tries to make the namespace. It imports nothing of ours, to start quickly.
"""

from __future__ import annotations

import contextlib
import os
import signal
import socket
import struct
import subprocess
import sys
import threading
import time

_BACKLOG = 1024  # The concurrency scenarios open hundreds of connections at once.
_CLONE_NEWUSER, _CLONE_NEWNET = 0x10000000, 0x40000000
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 1
_POLL_SECONDS = 0.005  # Short beside the time that a server takes to start.
_DRAIN_SECONDS = 0.02  # For the last bytes that the server sent.


class Relay:
    """A loopback port that refuses connections until `forward_to`, and after `close`."""

    def __init__(self, port: int = 0) -> None:
        self._socket = socket.socket()
        if os.name == "posix":
            self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._socket.bind(("127.0.0.1", port))
        self.port: int = self._socket.getsockname()[1]
        self.was_used = False

    def forward_to(self, host: str, port: int) -> None:
        self._socket.listen(_BACKLOG)
        threading.Thread(target=self._accept, args=(host, port), daemon=True).start()

    def close(self) -> None:
        """Stops listening. Open connections last until one of their ends closes."""
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)  # On Linux, closing alone does not wake `accept`.
        self._socket.close()

    def _accept(self, host: str, port: int) -> None:
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._socket.accept()
                self.was_used = True
                threading.Thread(target=_connect, args=(client, host, port), daemon=True).start()


def _connect(client: socket.socket, host: str, port: int) -> None:
    with contextlib.suppress(OSError), client, socket.create_connection((host, port)) as server:
        for end in (client, server):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        requests = threading.Thread(target=_copy, args=(client, server), daemon=True)
        requests.start()
        _copy(server, client)
        client.shutdown(socket.SHUT_RDWR)
        requests.join()


def _copy(source: socket.socket, sink: socket.socket) -> None:
    with contextlib.suppress(OSError):
        while data := source.recv(1 << 16):
            sink.sendall(data)
    with contextlib.suppress(OSError):
        sink.shutdown(socket.SHUT_WR)


def _enter_a_namespace() -> None:
    """Moves this process to a new network namespace. The sockets that it already has stay in the old one."""
    import ctypes  # noqa: PLC0415 (not in every build of Python)
    import fcntl  # noqa: PLC0415 (not on Windows)

    if ctypes.CDLL(None, use_errno=True).unshare(_CLONE_NEWUSER | _CLONE_NEWNET):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def _run_confined(ports: list[int], argv: list[str]) -> None:
    relays = [Relay(port) for port in ports]
    _enter_a_namespace()

    def close(*_: object) -> None:
        for relay in relays:
            relay.close()

    # The server gets its own SIGTERM, and may still have something to tell its clients.
    signal.signal(signal.SIGTERM, close)
    with subprocess.Popen(argv) as server, contextlib.suppress(OSError):
        for relay in relays:
            while server.poll() is None and not _is_listening(relay.port):
                time.sleep(_POLL_SECONDS)
            relay.forward_to("127.0.0.1", relay.port)
    time.sleep(_DRAIN_SECONDS)
    if server.returncode < 0:  # End in the same way, so that the parent can say how the server ended.
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        os.kill(os.getpid(), -server.returncode)
    sys.exit(server.returncode)


if __name__ == "__main__":
    if sys.argv[1:]:
        _run_confined([int(port) for port in sys.argv[1].split(",")], sys.argv[2:])
    _enter_a_namespace()

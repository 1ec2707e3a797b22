"""Stands in for `docker compose`. Like an engine, it runs the stack detached, so that only `down` ends it.

Its "Compose file" is JSON with the stock testbed's `quirks`, and optionally a subcommand that `fails`.
"""

import argparse
import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

parser = argparse.ArgumentParser()
parser.add_argument("-f", required=True)
parser.add_argument("-p", required=True)
parser.add_argument("command")
parser.add_argument("rest", nargs=argparse.REMAINDER)
assert sys.argv[1] == "compose"
given = parser.parse_args(sys.argv[2:])
stack, folder = json.loads(Path(given.f).read_text()), Path(given.f).parent
state, log = folder / f"{given.p}.stack", folder / f"{given.p}.log"
with (folder / "calls").open("a") as calls:
    print(given.p, given.command, file=calls)

if given.command == "up":
    # Bound and not listening, so that they are the testbed's to take and nobody else's.
    held = {inner: socket.socket() for inner in ("backend:8080", "backend:8016")}
    for one in held.values():
        one.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        one.bind(("127.0.0.1", 0))
    ports = {inner: one.getsockname()[1] for inner, one in held.items()}
    process = subprocess.Popen(
        [sys.executable, Path(__file__).with_name("stock_testbed.py"), *map(str, ports.values()), *stack["quirks"]],
        stdout=log.open("w"),
        stderr=subprocess.STDOUT,
        start_new_session=True,
        pass_fds=[one.fileno() for one in held.values()],
    )
    (folder / f"{process.pid}.pid").touch()
    state.write_text(json.dumps({"pid": process.pid, "ports": ports | {"proxy:9211": ports["backend:8016"]}}))
elif given.command == "port":
    port = json.loads(state.read_text())["ports"].get(":".join(given.rest))
    print(f"0.0.0.0:{port}\n[::]:{port}" if port else sys.exit(f"no port {given.rest[1]} for container"))
elif given.command == "logs":
    print(log.read_text())
elif given.command == "down":
    os.kill(json.loads(state.read_text())["pid"], signal.SIGKILL)
    state.unlink()
if given.command == stack.get("fails"):
    sys.exit("the engine has run out of space")

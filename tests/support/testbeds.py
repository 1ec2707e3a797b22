"""Backends, testbeds and adoptions for the tests of networked providers."""

import contextlib
import json
import os
import socket
import sys
from pathlib import Path

import httpx

from tck.files.documents import canonical_flags

from support import write

STOCK = Path(__file__).with_name("stock_testbed.py")
CANONICAL = canonical_flags()
HTTP = httpx.Client(trust_env=False, timeout=60, limits=httpx.Limits(max_keepalive_connections=0))


@contextlib.contextmanager
def opened(backend):
    try:
        backend.open()
        yield backend
    finally:
        backend.close()


def ask(port, key, context=None, **options):
    """`key` goes into the path as it is. None asks for every flag."""
    path = "" if key is None else f"/{key}"
    body = {} if "content" in options else {"json": {"context": context or {}}}
    return HTTP.post(f"http://127.0.0.1:{port}/ofrep/v1/evaluate/flags{path}", **body, **options)


def changing_value(port):
    return ask(port, "changing-flag").json()["value"]


def changed(flags=CANONICAL):
    return flags.with_flags([flags["changing-flag"].with_next_variant()])


def is_refused(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) != 0


def stock_command(*quirks):
    return [sys.executable, str(STOCK), "{control_port}", "{ofrep_port}", *quirks]


def adoption(folder, backend, provider='OFREPProvider(endpoint.url("ofrep"))', name="tested"):
    """A target for the published OFREP provider, which passes but for one known deviation."""
    return write(
        folder / f"{name}.py",
        f"""
        import pathlib, time
        from openfeature.contrib.provider.ofrep import OFREPProvider
        from tck import Adoption, KnownDeviation
        from tck.backends import Command, Compose, Embedded, Http

        def hang():
            pathlib.Path(__file__).with_name("hanging").touch()
            time.sleep(600)

        adoption = Adoption(
            name={name!r},
            backend={backend},
            provider=lambda endpoint: {provider},
            capabilities=set(),
            known_deviations=[KnownDeviation("True is 1", scenarios=["core/errors/*/boolean-flag,Integer,7"])],
        )
        """,
    )


def stand_in_docker(folder, *quirks, fails=None):
    """Writes compose.json and a `docker`, and returns a PATH that finds it."""
    write(folder / "compose.json", json.dumps({"quirks": quirks, "fails": fails}))
    script = Path(__file__).with_name("stand_in_docker.py")
    write(folder / "bin/docker", f'#!/bin/sh\nexec "{sys.executable}" -S "{script}" "$@"\n').chmod(0o755)
    return f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}"


def recorded_pids(folder):
    return [int(path.stem) for path in folder.glob("*.pid")]


def descendants(pid):
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            if int(stat.read_text().rpartition(")")[2].split()[1]) == pid:
                found += [int(stat.parent.name), *descendants(int(stat.parent.name))]
    return found

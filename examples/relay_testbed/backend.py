"""GO Feature Flag's relay proxy as a backend: a real server of OFREP. `make servers` builds it."""

import contextlib
import json
import re
import tempfile
import time
from pathlib import Path

import httpx

from tck.backends import Backend
from tck.backends.network import accepts_connections, reserve_port
from tck.backends.process import ChildProcess

ROOT = Path(__file__).resolve().parents[2]
RELAY = ROOT / "build/servers/relay"
_VERSION = re.search(r"/go-feature-flag (v\S+)", (ROOT / "tests/servers/relay/go.mod").read_text())[1]
_ADMIN_KEY = "refresh"
UNREACHABLE_KEYS = ("string-flag/child", "team:checkout", "with&ampersand", "with+plus")


class Relay(Backend):
    """It calls out only to retrievers, exporters, notifiers and a trace collector. It has a file, and no others."""

    description = f"GO Feature Flag's relay proxy {_VERSION}"
    missing_flags = dict.fromkeys(UNREACHABLE_KEYS, "the relay does not unescape / : & or + in a key")

    def open(self):
        self._held = contextlib.ExitStack()
        if not RELAY.exists():
            raise FileNotFoundError(f"There is no {RELAY}. Build it with `make servers`.")
        self._http = self._held.enter_context(httpx.Client(trust_env=False, timeout=60))
        self._port = reserve_port(self._held)
        self._folder = Path(self._held.enter_context(tempfile.TemporaryDirectory()))
        self._held.callback(self.stop)
        self._child = self._text = None
        (self._folder / "flags.json").write_text("{}")
        settings = {
            "server": {"mode": "http", "host": "127.0.0.1", "port": self._port},
            "retrievers": [{"kind": "file", "path": "flags.json"}],
            "fileFormat": "json",
            "pollingInterval": -1,
            "authorizedKeys": {"admin": [_ADMIN_KEY]},
            "otel": {"sdk": {"disabled": True}},
            "envVariablePrefix": "TCK_RELAY_",  # Otherwise any variable may be taken for a setting.
            "logLevel": "error",
        }
        (self._folder / "relay.json").write_text(json.dumps(settings))
        self.start()

    def close(self):
        self._held.close()

    def ports(self):
        return {"ofrep": self._port}

    def seed(self, flags):
        self.change(flags, ())
        self.start()

    def change(self, flags, keys):
        text = json.dumps({key: _translated(flag) for key, flag in flags.items()})
        if text == self._text:
            return
        self._text = text
        (self._folder / "flags.json").write_text(text)
        if self._child:
            url = f"http://127.0.0.1:{self._port}/admin/v1/retriever/refresh"
            reply = self._http.post(url, headers={"X-API-Key": _ADMIN_KEY, "Connection": "close"})
            assert reply.json() == {"refreshed": True}, reply.text

    def stop(self):
        if self._child:
            self._child.close()
        self._child = None

    def start(self):
        if not self._child:
            self._child = child = ChildProcess([str(RELAY), "--config", "relay.json"], self._folder, {})
            deadline = time.monotonic() + self.startup_timeout
            while not accepts_connections(self.host, self._port, 1):
                if child.wait(0.01) is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"The relay did not start.\n{child.tail()}")


def _translated(flag):
    assert not flag.has_complex_targeting, flag
    branches = flag.to_flagd().get("targeting", {"if": []})["if"]
    return {
        "variations": flag.variants,
        "targeting": [
            {"query": json.dumps(test), "variation": variant}
            for test, variant in zip(branches[::2], branches[1::2], strict=False)
        ],
        "defaultRule": {"variation": flag.default_variant},
        "disable": not flag.enabled,
        "metadata": flag.metadata,
    }

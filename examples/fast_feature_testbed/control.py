"""A small control API in front of fast-feature, an independent OFREP server.

    python control.py FLAG_FILE CONTROL_PORT OFREP_PORT

It has the required calls, /reset and /healthz, and none of provider-tck's additions. An outage ends the server.
"""

import json
import os
import subprocess
import sys
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import httpx

CHANGING = "changing-flag"


class FastFeature:
    def __init__(self, flags, port):
        self.flags, self.port = flags, port
        self.admin = httpx.Client(base_url=f"http://127.0.0.1:{port}/admin/api", trust_env=False, timeout=30)
        self.process = None

    def start(self):
        if self.process and self.process.poll() is None:
            self.put(self.flags[CHANGING]["defaultVariant"])
            return
        program = Path(sys.executable).with_name("fast-feature")
        self.process = subprocess.Popen(
            [program, "serve", "--host", "127.0.0.1", "--port", self.port],
            env=os.environ | {"FAST_FEATURE_ADMIN": "true", "FAST_FEATURE_BACKEND": "inmemory"},
        )
        self.wait_until_up()
        for key, flag in self.flags.items():
            self.admin.post("/flags", json=translated(key, flag)).raise_for_status()

    def wait_until_up(self):
        while self.process.poll() is None:
            try:
                return self.admin.get("/flags").raise_for_status()
            except httpx.TransportError:
                time.sleep(0.02)
        raise RuntimeError(f"fast-feature exited with status {self.process.returncode}")

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def change(self):
        current = self.admin.get(f"/flags/{CHANGING}").raise_for_status().json()["default_variant"]
        self.put(next(name for name in self.flags[CHANGING]["variants"] if name != current))

    def put(self, variant):
        flag = translated(CHANGING, self.flags[CHANGING] | {"defaultVariant": variant})
        self.admin.put(f"/flags/{CHANGING}", json=flag).raise_for_status()


def translated(key, flag):
    return flag | {"key": key, "default_variant": flag["defaultVariant"]}


class Control(BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer(200 if self.path == "/healthz" else 404)

    def do_POST(self):
        url = urlsplit(self.path)
        actions = {"/start": server.start, "/reset": server.start, "/stop": server.stop, "/change": server.change}
        if url.path not in actions:
            return self.answer(404)
        if parse_qs(url.query).get("config", ["default"]) != ["default"]:
            return self.answer(400, message="The only configuration is default.")
        try:
            actions[url.path]()
        except (httpx.HTTPError, OSError, RuntimeError) as error:
            return self.answer(500, message=str(error))
        return self.answer(200)

    def answer(self, status, **body):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


flag_file, control_port, ofrep_port = sys.argv[1:]
server = FastFeature(json.loads(Path(flag_file).read_bytes())["flags"], ofrep_port)
HTTPServer(("127.0.0.1", int(control_port)), Control).serve_forever()

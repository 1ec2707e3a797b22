"""A testbed with none of our additions and none of our code, which can be given quirks.

As a script: stock_testbed.py CONTROL_PORT OFREP_PORT [QUIRK…]
"""

import contextlib
import json
import os
import socket
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

FLAGS = json.loads((Path(__file__).parents[2] / "features/flags/canonical.json").read_bytes())["flags"]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, reply = self.server.answer(self, body)
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    do_GET = do_PUT = do_DELETE = do_POST

    def setup(self):
        super().setup()
        self.server.connections.append(self.connection)

    def log_message(self, *_):
        pass


def listen(port, answer):
    server = ThreadingHTTPServer(("127.0.0.1", port), Handler)
    server.answer, server.connections = answer, []
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    return server


class StockTestbed:
    def __init__(self, *quirks, control_port=0, ofrep_port=0):
        self.quirks, self.calls, self.headers, self.changed = set(quirks), [], [], False
        self.released = threading.Event()
        self.ofrep, self.control = listen(ofrep_port, self.evaluate), listen(control_port, self.obey)
        self.port = self.ofrep.server_port
        self.url = f"http://127.0.0.1:{self.control.server_port}"

    def close(self):
        self.released.set()
        self.stop()
        self.control.shutdown()
        self.control.server_close()

    def stop(self):
        if server := self.ofrep:
            self.ofrep = None
            server.shutdown()
            server.server_close()
            for connection in () if "lingers" in self.quirks else server.connections:
                with contextlib.suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)

    def obey(self, request, _):
        url = urlsplit(request.path)
        self.calls.append(request.path)
        self.headers.append(request.headers)
        if f"stalls{url.path}" in self.quirks:
            self.released.wait()
        if f"fails{url.path}" in self.quirks:
            print("the disk is full", file=sys.stderr, flush=True)
            return 500, {"message": f"cannot do that for {request.headers.get('Authorization')} at {request.path}"}
        if f"ignores{url.path}" in self.quirks:
            return 200, {}
        if f"lacks{url.path}" in self.quirks or url.path not in ("/start", "/reset", "/stop", "/change", "/healthz"):
            return 404, {}
        if parse_qs(url.query).get("config", ["default"]) != ["default"] and "any-config" not in self.quirks:
            return 400, {"message": "no such configuration"}
        if url.path == "/stop" or (url.path == "/change" and "restarts" in self.quirks):
            self.stop()
        if url.path in ("/start", "/reset", "/change"):
            self.changed = not self.changed if url.path == "/change" else self.changed and "forgets" in self.quirks
            self.ofrep = self.ofrep or listen(self.port, self.evaluate)
        return (503 if url.path == "/healthz" and not self.ofrep else 200), {}

    def evaluate(self, request, body):
        key = request.path.rpartition("/")[2]
        if f"dies-on/{key}" in self.quirks:
            print("out of memory", file=sys.stderr, flush=True)
            os._exit(7)
        if "evaluations-stall" in self.quirks:
            self.released.wait()
        if "evaluations-fail" in self.quirks:
            return 500, {}
        if key not in FLAGS or f"lacks/{key}" in self.quirks:
            return 404, {"key": key, "errorCode": "FLAG_NOT_FOUND", "errorDetails": "not found"}
        variant = FLAGS[key]["defaultVariant"]
        is_hit = "targeting" in FLAGS[key] and b"5c3d8535" in body
        if is_hit or (key == "changing-flag" and self.changed) or f"mistakes/{key}" in self.quirks:
            variant = next(name for name in FLAGS[key]["variants"] if name != variant)
        value = {"value": FLAGS[key]["variants"][variant]} if FLAGS[key]["state"] == "ENABLED" else {}
        return 200, {"key": key, "reason": "STATIC", "variant": variant, **value}


if __name__ == "__main__":
    StockTestbed(*sys.argv[3:], control_port=int(sys.argv[1]), ofrep_port=int(sys.argv[2]))
    if folder := os.environ.get("PID_FOLDER"):
        Path(folder, f"{os.getpid()}.pid").touch()
    threading.Event().wait()

import contextlib
import json
import signal
import socket
import subprocess

import pytest

from tck.backends.network import reserve_port

from support import TCK, tck, write
from support.schemas import conforming
from support.testbeds import HTTP, ask, is_refused

FLAG = {"state": "ENABLED", "variants": {"old": 1, "new": 2}, "defaultVariant": "old"}
RULE = {"if": [{"sem_ver": [{"var": "version"}, ">=", "2.0.0"]}, "new", None]}


@contextlib.contextmanager
def serving(*arguments, how=signal.SIGINT, env=None):
    command = [*TCK, "serve", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, env=env) as process:
        try:
            yield process.stdout
        finally:
            process.send_signal(how)
        assert (process.stderr.read(), process.wait()) == ("", 0)


def test_it_serves_a_users_flags_at_the_addresses_that_it_prints(tmp_path):
    flags = write(tmp_path / "flags.json", json.dumps({"flags": {"f": FLAG | {"targeting": RULE, "$comment": "x"}}}))
    with serving("--flags", flags, "--format", "json", how=signal.SIGTERM) as out:
        addresses = json.loads(out.readline())
        conforming(addresses, "serve")
        ports = addresses["ports"]
        assert (addresses["host"], len(ports)) == ("127.0.0.1", 4)
        assert HTTP.post(addresses["urls"]["control"] + "/start").status_code == 200
        assert [ask(ports["ofrep"], "f", {"version": v}).json()["value"] for v in ("1.9.0", "2.1.0")] == [1, 2]
    assert all(map(is_refused, ports.values()))


def test_without_the_flagd_extra_it_serves_ofrep_and_says_what_is_off(tmp_path):
    write(tmp_path / "sitecustomize.py", "import sys; sys.modules['grpc'] = None")
    env = {"PYTHONPATH": str(tmp_path)}
    with contextlib.ExitStack() as held, serving("--ofrep-port", port := reserve_port(held), env=env) as out:
        lines = [out.readline() for _ in range(4)]
        assert lines[1].split() == ["ofrep", f"http://127.0.0.1:{port}"]
        assert "flagd extra" in lines[2]
        assert ask(port, "string-flag").json()["value"] == "hi"
    done = tck("serve", "--flagd-rpc-port", port, env=env)
    assert (done.code, "flagd extra" in done.err) == (2, True)


def test_a_port_that_is_taken_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = tck("serve", "--control-port", port := taken.getsockname()[1])
    assert (done.code, done.out) == (2, "")
    assert f"Cannot listen on 127.0.0.1, port {port}" in done.err


@pytest.mark.parametrize(
    ("text", "words"),
    [('{"flags": ', "flags.json:1:11: this is not JSON"), ('{"flags": {}, "metadata": 1}', "flags.json: the flag set")],
)
def test_a_bad_flag_file_is_named(tmp_path, text, words):
    done = tck("serve", "--flags", write(tmp_path / "flags.json", text))
    assert (done.code, words in done.err) == (2, True)

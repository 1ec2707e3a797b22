"""Two commands never use one testbed at once."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tck import SetupError
from tck.backends import Command, Http

from support import tck, wait_until, write
from support.adoptions import adoption, suite_folder
from support.drivers import another_command
from support.testbeds import opened, stock_command

HOLDER = "import sys; from tck.backends import Http; Http(sys.argv[1]).open(); print(flush=True); sys.stdin.read()"


def test_a_second_command_is_refused_and_a_killed_one_leaves_no_stale_lock(stock, tmp_path):
    testbed = stock()
    target = adoption(
        tmp_path,
        "from openfeature.contrib.provider.ofrep import OFREPProvider\nfrom tck.backends import Http",
        backend=f'Http("{testbed.url.replace("127.0.0.1", "localhost")}/", ports={{"ofrep": {testbed.port}}})',
        provider='lambda endpoint: OFREPProvider(endpoint.url("ofrep"))',
        capabilities="set()",
    )
    run = ("run", target, "--suite", suite_folder(tmp_path))
    others = {"TMPDIR": str(write(tmp_path / "other/file", "").parent), "TCK_CACHE_DIR": str(tmp_path / "other")}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HOLDER, testbed.url], env=os.environ | others, **pipes) as holder:
        assert holder.stdout.readline()
        calls = list(testbed.calls)
        with ThreadPoolExecutor() as threads:
            for done in threads.map(lambda command: tck(*command), [run, ("backend", "check", target)]):
                assert (done.code, "Another tck command on this machine is using" in done.err) == (2, True)
        assert testbed.calls == calls
        holder.send_signal(signal.SIGKILL)
    assert tck(*run).code == 0


def test_commands_that_share_a_fixed_port_exclude_each_other_and_no_others(stock):
    one, other = ({"fixed": stock().port} for _ in range(2))
    with opened(Command(stock_command(), ports=one)), another_command():
        with opened(Command(stock_command(), ports=other)):
            pass
        with pytest.raises(SetupError, match=f"is using the testbed at localhost:{one['fixed']}"):
            Command(stock_command(), ports=one).open()


def test_a_command_that_has_had_the_testbed_waits_for_it(stock, monkeypatch):
    monkeypatch.setattr("tck.backends.locking._GRACE_SECONDS", 0)
    testbed = stock()
    second = Http(testbed.url)
    with ThreadPoolExecutor() as threads:
        with opened(Http(testbed.url)):
            calls, opening = list(testbed.calls), threads.submit(second.open)
            wait_until(opening.running)
            with pytest.raises(TimeoutError):
                opening.result(0.2)
            assert testbed.calls == calls
        opening.result()
    second.close()

"""What a Python provider is held to have left behind, and what is not its own."""

import pytest

from support.adoptions import adoption, failures, outcomes, run_one

QUICK = "Timeouts(event=0.3, quiet=0.05)"
SHUTDOWN = "extended/shutdown/shutdown-is-prompt-*"
STARTING = """
import multiprocessing, socket, subprocess
from concurrent.futures import ThreadPoolExecutor
pool = []
class Provider(ReferenceProvider):
    def initialize(self, context):
        {start}
        super().initialize(context)
    def shutdown(self):
        {end}
        super().shutdown()
"""
SLEEPER = "subprocess.Popen(['sleep', '5'])"
FORK = "multiprocessing.Process(target=time.sleep, args=(5,), daemon=True); self.held.start()"


def run(folder, only, start, end="pass"):
    return run_one(adoption(folder, STARTING.format(start=start, end=end), timeouts=QUICK), partial=True, only=only)


@pytest.mark.parametrize(
    "start, end, name",
    [
        ("self.held = {'deep': [socket.socket()]}", "self.held['deep'][0].close()", '"socket"'),
        (f"self.held = {SLEEPER}", "self.held.kill()", '"child process sleep"'),
        (f"self.held = {FORK}", "self.held.kill()", '"child process Process"'),
    ],
    ids=["socket", "subprocess", "multiprocessing"],
)
def test_it_is_named_unless_the_shutdown_ends_it(tmp_path, start, end, name):
    [message] = failures(run(tmp_path, SHUTDOWN, start)).values()
    assert f"still running: [{name}]" in message
    assert set(outcomes(run(tmp_path, SHUTDOWN, start, end)).values()) == {"passed"}


def test_a_socket_in_a_pool_of_the_whole_process_is_not_the_providers(tmp_path):
    assert set(outcomes(run(tmp_path, SHUTDOWN, "pool.append(socket.socket())")).values()) == {"passed"}


@pytest.mark.parametrize(
    "work, outcome", [("int", "passed"), ("time.sleep, 0.05", "passed"), ("self.stop.wait", "failed")]
)
def test_an_executor_keeps_the_process_from_exiting_only_while_it_is_busy(tmp_path, work, outcome):
    start = f"self.stop, self.held = threading.Event(), ThreadPoolExecutor(); self.held.submit({work})"
    assert set(outcomes(run(tmp_path, "extended/exit", start, "self.stop.set()")).values()) == {outcome}


@pytest.mark.parametrize("daemon, outcome", [("True", "passed"), ("False", "failed")])
def test_a_process_keeps_its_parent_from_exiting_unless_it_is_a_daemon(tmp_path, daemon, outcome):
    start = f"self.held = {FORK.replace('True', daemon)}"
    assert set(outcomes(run(tmp_path, "extended/exit", start, "self.held.kill()")).values()) == {outcome}

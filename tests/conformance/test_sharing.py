"""Several workers give the report that one would."""

import os
import signal
import socket
import subprocess
import textwrap

import pytest

from support import TCK, is_running, tck, wait_until, write
from support.adoptions import adoption, outcomes, run_one
from support.commands import invoke

# Each evaluation takes a moment, so that the other workers are up before the first has done everything.
SLOW = """
from pathlib import Path
HERE = Path(__file__).parent
class Slow(ReferenceProvider):
    def initialize(self, context):
        (HERE / f"{os.getpid()}.pid").touch()
        deadline = time.monotonic() + 20
        while len(list(HERE.glob("*.pid"))) < int(os.environ.get("AWAIT", 1)) and time.monotonic() < deadline:
            time.sleep(0.01)
        time.sleep(0.02)
        super().initialize(context)
class Provider(Slow): pass
"""


def shared(folder, code="", **arguments):
    limits = "Timeouts(event=0.6, quiet=0.05)"
    return adoption(folder, SLOW + textwrap.dedent(code), **{"parallel": "True", "timeouts": limits} | arguments)


def pids(folder):
    return [int(file.stem) for file in folder.glob("*.pid")]


@pytest.fixture(autouse=True)
def two_at_least(monkeypatch):
    monkeypatch.setenv("AWAIT", "2")


def test_the_stream_is_in_order_with_the_same_outcomes_and_observations(tmp_path, monkeypatch):
    write(
        tmp_path / "more/own.feature",
        "Feature: f\n" + "".join(f" Scenario: s{n}\n  Given a stable provider\n" for n in "21"),
    )
    code = """
    from tck.reference.defects import lifecycle, values
    class Provider(Slow, values.BooleanIsANumber, lifecycle.ChangeIsNotAnnounced): pass
    """
    target = shared(tmp_path, code, extensions='"more"')
    three = run_one(target, suite="core", workers=3, report_dir=tmp_path / "three")
    assert len(pids(tmp_path)) > 1
    one = run_one(target, suite="core", workers=1, report_dir=tmp_path / "one")
    assert list(outcomes(three).items()) == list(outcomes(one).items())
    assert list(outcomes(one).values()).count("failed") == 3
    assert three.unshared_because is None
    for side in ("one", "three"):
        assert invoke("baseline", tmp_path / side / "mine.json", "-o", tmp_path / f"{side}.json").code == 0
    assert (tmp_path / "one.json").read_text() == (tmp_path / "three.json").read_text()
    assert not any(map(is_running, pids(tmp_path)))


def test_a_backend_of_the_adopters_own_is_not_copied_unasked(tmp_path, monkeypatch):
    monkeypatch.setenv("AWAIT", "1")
    done = tck("run", shared(tmp_path, parallel="None"), "--suite", "core", "--workers", "3")
    assert (done.code, len(pids(tmp_path)), "parallel=True" in done.out) == (0, 1, True)


def test_a_timeout_that_comes_only_beside_other_workers_is_unsteady(tmp_path):
    code = """
    class Provider(Slow):
        def emit_provider_configuration_changed(self, details):
            if sum(Path("/proc", file.stem).exists() for file in HERE.glob("*.pid")) == 1:
                super().emit_provider_configuration_changed(details)
    """
    run = run_one(shared(tmp_path, code), suite="core", workers=2)
    assert run.exit_code == 3
    assert {id: outcome for id, outcome in outcomes(run).items() if outcome != "passed"} == {
        "core/events/a-change-is-announced-and-then-served": "unsteady"
    }


@pytest.mark.parametrize("kind", ["port", "port in the factory", "file"])
def test_copies_that_share_a_port_or_a_file_blame_nobody_and_are_told_what_to_set(tmp_path, kind):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    code = f"""
    import socket
    from openfeature.exception import FlagNotFoundError
    class Provider(Slow):
        def initialize(self, context):
            (HERE / "owner").write_text(str(os.getpid()))
            super().initialize(context)
            if "{kind}" == "port":
                self.listener = socket.create_server(("127.0.0.1", {port}))
                time.sleep(0.02)
        def find(self, key):
            if "{kind}" == "file" and (HERE / "owner").read_text() != str(os.getpid()):
                raise FlagNotFoundError(key)
            return super().find(key)
        def shutdown(self):
            getattr(self, "listener", socket.socket()).close()
            super().shutdown()
    held = []
    def factory(endpoint):
        if "{kind}" == "port in the factory" and not held:
            (HERE / f"{{os.getpid()}}.pid").touch()
            held.append(socket.create_server(("127.0.0.1", {port})))
        return Provider(store)
    """
    done = tck("run", shared(tmp_path, code, provider="factory"), "--suite", "core", "--workers", 3)
    assert (done.code, "parallel=False" in done.out + done.err) == (2 if "factory" in kind else 3, True)
    assert "✗" not in done.out
    assert run_one(shared(tmp_path, code, provider="factory", parallel="False"), suite="core").exit_code == 0


def test_a_death_beside_other_workers_is_confirmed_alone_and_leaves_no_process(tmp_path):
    code = """
    class Provider(Slow):
        def find(self, key):
            return os._exit(7) if key == "huge-integer-flag" else super().find(key)
    """
    run = run_one(shared(tmp_path, code), suite="core", workers=3, report_dir=tmp_path / "out")
    [failed] = [result for result in run.report.results if result.outcome != "passed"]
    assert (run.exit_code, failed.id) == (1, "core/evaluation/the-largest-safe-integer-is-exact")
    assert [(one.result, one.message) for one in failed.attempts] == [
        ("failed", "The process exited with status 7.")
    ] * 2
    assert not any(map(is_running, pids(tmp_path)))


def test_ctrl_c_leaves_no_process(tmp_path, monkeypatch):
    monkeypatch.setenv("AWAIT", "9")
    command = [*TCK, "run", shared(tmp_path), "--workers", "3", "--report-dir", tmp_path / "out"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
        wait_until(lambda: len(pids(tmp_path)) == 3)
        os.kill(run.pid, signal.SIGINT)
    assert (run.returncode, any(map(is_running, pids(tmp_path)))) == (130, False)
    assert [file.name for file in (tmp_path / "out").iterdir()] == ["mine.unfinished.ndjson"]


def test_our_own_backend_is_shared_by_default_if_the_scenarios_wait(tmp_path):
    code = """
    from pathlib import Path
    from tck.backends import Embedded
    from tck.reference import NetworkedProvider
    def factory(endpoint):
        Path(__file__).with_name(f"{os.getpid()}.pid").touch()
        time.sleep(0.15)
        return NetworkedProvider(endpoint.url("ofrep"), 10)
    """
    run = run_one(adoption(tmp_path, code, backend="Embedded()", provider="factory"), suite="core")
    assert (run.exit_code, len(pids(tmp_path)) > 1) == (0, True)

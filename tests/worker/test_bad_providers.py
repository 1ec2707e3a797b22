"""Whatever a provider does, the run ends, and is not green."""

import json
import os
import re
import resource
import signal
import subprocess

import pytest

from support import TCK, is_running, messages, tck, wait_until
from support.adoptions import adoption, failures, outcomes, run_one, suite_folder

QUICK = "Timeouts(event=1, ready=1, call=1)"
SWALLOWS_EVERYTHING = "exec('while True:\\n try: time.sleep(0.01)\\n except BaseException: pass')"
ONCE = """
class Provider(ReferenceProvider):
    done = False
    def {method}(self, *arguments):
        if not Provider.done:
            Provider.done = True
            {misdeed}
        return super().{method}(*arguments)
"""


def misbehaving(folder, method, misdeed, **arguments):
    return adoption(folder, ONCE.format(method=method, misdeed=misdeed), **{"timeouts": QUICK} | arguments)


def in_the_scenario(folder, name, misdeed, **arguments):
    code = f"""
    class Provider(ReferenceProvider):
        def find(self, key):
            if key == "{name}-flag":
                {misdeed}
            return super().find(key)
    """
    return adoption(folder, code, **arguments)


@pytest.mark.parametrize(
    ("method", "misdeed", "said"),
    [
        ("__init__", "threading.Event().wait()", "constructor did not return within 1 s"),
        ("initialize", "time.sleep(999)", "initialisation did not return"),
        ("resolve", "while True: pass", "An evaluation did not return"),
        ("resolve", SWALLOWS_EVERYTHING, "An evaluation did not return"),
        ("resolve", "time.sleep(1.3)", "An evaluation did not return"),
        ("shutdown", "threading.Event().wait()", "shutdown did not return"),
        ("__init__", "sys.exit(0)", "sys.exit(0)"),
        ("initialize", "sys.exit(0)", "sys.exit(0)"),
        ("resolve", "sys.exit(0)", "sys.exit(0)"),
        ("shutdown", "sys.exit(0)", "sys.exit(0)"),
        ("resolve", "raise KeyboardInterrupt", "KeyboardInterrupt"),
        ("__init__", "raise OSError('no licence')", "its constructor raised OSError: no licence"),
        ("shutdown", "raise OSError('still busy')", "OSError: still busy"),
    ],
)
def test_a_hang_or_an_exit_fails_that_scenario_and_the_run_goes_on(tmp_path, method, misdeed, said):
    run = run_one(misbehaving(tmp_path, method, misdeed), suite=suite_folder(tmp_path))
    assert outcomes(run) == {"gherkin/two/boolean": "failed", "gherkin/two/string": "passed"}
    assert said in failures(run)["gherkin/two/boolean"]
    assert run.exit_code == 1


def test_a_call_that_stays_blocked_does_not_freeze_the_scenarios_that_trace(tmp_path):
    hangs = "core/errors/a-flag-that-does-not-exist-is-not-found"
    traces = "extended/concurrency/overlapping-calls-each-get-their-own-flag"
    arguments = {"capabilities": '["@concurrency"]', "timeouts": "Timeouts(call=3)"}
    target = misbehaving(tmp_path, "resolve", "time.sleep(999)", **arguments)
    run = run_one(target, suite="full", partial=True, only=[hangs, traces])
    assert outcomes(run) == {hangs: "failed", traces: "passed"}


def test_a_busy_loop_that_overran_is_ended(tmp_path):
    code = """
    ended = threading.Event()
    class Provider(ReferenceProvider):
        def find(self, key):
            try:
                while key == "boolean-flag":
                    pass
            finally:
                if key == "boolean-flag":
                    ended.set()
            ended.wait()
            return super().find(key)
    """
    run = run_one(adoption(tmp_path, code, timeouts=QUICK), suite=suite_folder(tmp_path))
    assert outcomes(run) == {"gherkin/two/boolean": "failed", "gherkin/two/string": "passed"}


@pytest.mark.parametrize(
    ("misdeed", "how"),
    [
        ("os._exit(0)", "exited with status 0"),
        ("import ctypes; ctypes.string_at(0)", "signal 11"),
        ("import ctypes; ctypes.PyDLL(None).sleep(999)", "froze"),
        ("os.fork() and os._exit(0); time.sleep(999)", "exited with status 0"),
    ],
)
def test_a_dead_worker_fails_its_scenario_and_the_run_goes_on(tmp_path, misdeed, how):
    target = in_the_scenario(tmp_path, "boolean", misdeed, timeouts=QUICK)
    run = run_one(target, suite=suite_folder(tmp_path), report_dir=tmp_path / "out")
    assert (run.exit_code, outcomes(run)) == (1, {"gherkin/two/boolean": "failed", "gherkin/two/string": "passed"})
    assert how in failures(run)["gherkin/two/boolean"]
    assert tck("verify", run.envelope_path, "--suite", tmp_path / "assets").code == 0


def test_threads_children_and_noise_neither_hold_the_run_up_nor_reach_the_report(tmp_path):
    misdeed = (
        'threading.Thread(target=time.sleep, args=(999,)).start(); print(\'{"result": "NOISE"}\'); '
        "os.write(1, b'NOISE'); sys.stdin.read(); import subprocess; "
        "open('pid', 'w').write(str(subprocess.Popen(['sleep', '999']).pid))"
    )
    arguments = ("--suite", suite_folder(tmp_path), "--report-dir", "out", "--format", "json")
    finished = tck("run", misbehaving(tmp_path, "initialize", misdeed, timeouts="Timeouts()"), *arguments, cwd=tmp_path)
    assert (finished.code, finished.json["runs"][0]["tally"]["passed"]) == (0, 2)
    assert "NOISE" not in finished.out + finished.err + (tmp_path / "out/mine.ndjson").read_text()
    wait_until(lambda: not is_running(int((tmp_path / "pid").read_text())))


def test_a_provider_runs_on_the_main_thread_as_in_an_application(tmp_path):
    code = """
    import signal, sqlite3
    database = sqlite3.connect(":memory:")
    class Provider(ReferenceProvider):
        def find(self, key):
            signal.signal(signal.SIGUSR1, signal.SIG_IGN)
            database.execute("select 1")
            return super().find(key)
    """
    assert run_one(adoption(tmp_path, code), suite=suite_folder(tmp_path)).exit_code == 0


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_run_leaves_no_envelope_and_no_worker(tmp_path, number):
    backend = "type('Own', (InProcess,), {'close': lambda self: open('closed', 'w')})(store.seed)"
    target = in_the_scenario(
        tmp_path, "string", "open('pid', 'w').write(str(os.getpid())); time.sleep(999)", backend=backend
    )
    command = [*TCK, "run", target, "--suite", suite_folder(tmp_path), "--report-dir", "out"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as parent:
        worker = int(wait_until(lambda: (tmp_path / "pid").exists() and (tmp_path / "pid").read_text()))
        parent.send_signal(number)
        printed = parent.stderr.read()
    assert ("Traceback" in printed, "Interrupted" in printed) == (False, number != signal.SIGKILL), printed
    assert parent.returncode == (-signal.SIGKILL if number == signal.SIGKILL else 130)
    wait_until(lambda: not is_running(worker))
    assert (tmp_path / "closed").exists()
    [left] = (tmp_path / "out").iterdir()
    assert left.name.startswith("mine.unfinished")
    assert len(messages(left, "testCaseFinished")) == (number != signal.SIGKILL)  # The parent writes the stream.


def test_an_interrupt_that_does_not_wake_the_main_thread_still_ends_the_run(tmp_path):
    # Linux gives a signal to the thread that it names. The pause lets the main one come to its wait.
    misdeed = (
        "time.sleep(2); run = int(open(f'/proc/{os.getppid()}/stat').read().split()[3]); "  # The fork server's parent.
        "threads = set(map(int, os.listdir(f'/proc/{run}/task'))) - {run}; "
        "os.kill(min(threads), 2); time.sleep(999)"
    )
    target = in_the_scenario(tmp_path, "string", misdeed, timeouts="Timeouts(call=20)")
    finished = tck("run", target, "--suite", suite_folder(tmp_path), "--report-dir", "out", cwd=tmp_path)
    assert "Interrupted" in finished.err
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["mine.unfinished.ndjson"]


def test_a_full_disk_is_a_setup_error_and_leaves_whole_lines(tmp_path):
    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, 400_000))

    done = tck("run", adoption(tmp_path), "--suite", "core", "--report-dir", tmp_path / "out", preexec_fn=limit)
    assert (done.code, "Cannot write the results" in done.err) == (2, True)
    assert os.listdir(tmp_path / "out") == ["mine.unfinished.ndjson"]  # noqa: PTH208
    assert messages(tmp_path / "out/mine.unfinished.ndjson", "testCaseFinished")


def test_values_that_json_cannot_hold_are_recorded(tmp_path):
    code = """
    class Unprintable:
        def __repr__(self): raise ValueError
    loop = []
    loop.append(loop)
    class Provider(ReferenceProvider):
        def resolve(self, *arguments):
            odd = {"nan": float("nan"), "bytes": b"x", "object": Unprintable(), "loop": loop}
            odd |= {"half": "\\ud800", "big": 10**5000}
            return replace(super().resolve(*arguments), flag_metadata=odd, variant=object())
    """
    run = run_one(adoption(tmp_path, code), suite=suite_folder(tmp_path), report_dir=tmp_path)
    bodies = [json.loads(attachment["body"]) for attachment in messages(run.stream_path, "attachment")]
    recorded = next(body for body in bodies if body.get("record") == "evaluation")
    assert recorded["variant"] == {"$opaque": {"type": "object", "text": "<object object>"}}
    assert recorded["metadata"]["nan"] == {"$float": "NaN"}
    assert recorded["metadata"]["bytes"] == {"$opaque": {"type": "bytes", "text": "b'x'"}}


def test_secrets_and_the_base_contexts_values_are_never_written(tmp_path):
    code = """
    class Provider(ReferenceProvider):
        def find(self, key):
            print("token s3cr3t/+")
            raise OSError("s3cr3t/+ s3cr3t%2F%2B refused by https://ann:hunter2@flags.example/path?sig=SIGNED")
    """
    arguments = {"secrets": '["s3cr3t/+"]', "context": 'EvaluationContext("PERSON", {"team": "TEAM"})'}
    target = adoption(tmp_path, code, backend='InProcess(store.seed, description="key s3cr3t/+")', **arguments)
    finished = tck("run", target, "--suite", suite_folder(tmp_path), "--report-dir", tmp_path / "out", "--show-output")
    written = finished.out + finished.err + "".join(path.read_text() for path in (tmp_path / "out").iterdir())
    assert [word for word in ("s3cr3t", "hunter2", "SIGNED", "PERSON", "TEAM") if word in written] == []
    assert "https://[redacted]@flags.example/path?[redacted]" in finished.out
    assert "token [redacted]" in finished.out
    assert "A base context (targetingKey, team) was added." in finished.out


def test_one_root_cause_is_reported_once(tmp_path):
    code = """
    class Provider(ReferenceProvider):
        def initialize(self, context):
            raise OSError(f"no route from {object()}")
    """
    finished = tck("run", adoption(tmp_path, code, capabilities="set()"), "--suite", "core")
    assert finished.code == 1
    assert (finished.out.count("observed:"), finished.out.count("✗")) == (1, 1)
    assert "no route from <object object at …>: crash, unknown, 19 scenarios" in re.sub("0x\\w+", "…", finished.out)


def test_jobs_run_side_by_side_and_one_death_spares_the_others(tmp_path):
    code = """
    def meet(mine, theirs):
        open(f"{os.path.dirname(__file__)}/{mine}", "w")
        while not os.path.exists(f"{os.path.dirname(__file__)}/{theirs}"):
            time.sleep(0.01)
        return Provider(store)
    other = Adoption("other", store.backend(), lambda _: meet("b", "a") and os._exit(3))
    """
    target = adoption(tmp_path, code, provider='lambda _: meet("a", "b")')
    finished = tck("run", target, "--jobs", 2, "--suite", suite_folder(tmp_path), "--format", "json")
    assert {run["name"]: run["exit"] for run in finished.json["runs"]} == {"other": 1, "mine": 0}
    assert finished.code == 1


def test_a_provider_that_hangs_every_time_fails_every_scenario_and_no_more(tmp_path):
    target = adoption(tmp_path, "Provider.find = lambda *_: time.sleep(999)", timeouts=QUICK)
    run = run_one(target, suite=suite_folder(tmp_path), report_dir=tmp_path / "out")
    assert {message.splitlines()[0] for message in failures(run).values()} == {
        "An evaluation did not return within 1 s"
    }
    assert len(failures(run)) == 2
    assert tck("verify", run.envelope_path, "--suite", tmp_path / "assets").code == 0
